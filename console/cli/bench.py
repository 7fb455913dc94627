"""``twindeck bench``: every figure in the docs, beside its target."""

import importlib
import os
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from twindeck.console.cli.garbage_collection import collect_briefly
from twindeck.console.cli.options import Json, show
from twindeck.console.cli.windows import require_display
from twindeck.twin.errors import InputError, listed, require

_ON_SCREEN = ("window", "line", "fleet", "reading", "cameras", "endurance")
_SIMULATED = (
    *_ON_SCREEN,
    "link",
    "kills",
    "joining",
    "recorder",
    "policies",
    "faults",
    "healthy",
    "visual_faults",
    "gate",
    "gate_errors",
    "incidents",
    "camera_policy",
    "loop",
    "loop_others",
    "prediction",
    "probation",
)
_ON_REAL_LOGS = (
    "base_faults",
    "base_state",
    "screen",
    "render",
    "pictures",
    "hand_eye",
    "calibration",
    "check",
    "commands",
    "detection",
    "fitting",
    "positions",
    "residual_diagnosis",
    "rewards",
    "reinforcement",
    "release",
    "rollouts",
    "stopping",
    "walker_gate",
    "warning",
    "window_actions",
    "window_humanoid",
    "zones",
)
_MEASURING_PROCESSES = ("screen", "window_actions", "window_humanoid", "line", "endurance")
SUITES = (*_SIMULATED, *_ON_REAL_LOGS)


def bench(
    suites: Annotated[list[str] | None, typer.Argument(help=f"Any of {', '.join(SUITES)}. All by default.")] = None,
    repeats: Annotated[
        int | None, typer.Option(min=1, help="Trials, presses, episodes or hours, for a quicker look.")
    ] = None,
    data: Annotated[Path, typer.Option(help="The folder with the public logs and models.")] = Path("../shared"),
    as_json: Json = False,
) -> None:
    """Measure twindeck on this machine. Run nothing else meanwhile."""
    chosen = suites or [name for name in SUITES if name != "cameras"]  # which "reading" runs
    if unknown := [name for name in chosen if name not in SUITES]:
        raise InputError(f"there is no benchmark {unknown[0]!r}; the benchmarks are {listed(SUITES)}")
    if set(chosen) & set(_MEASURING_PROCESSES):
        require("psutil")
    if set(chosen) & set(_ON_REAL_LOGS) and not (data / "logs").is_dir():
        raise InputError(f"{data} has no logs folder: give --data, or name only {listed(_SIMULATED)}")
    if set(chosen) & {*_ON_SCREEN, "screen", "render", "commands", "window_actions", "window_humanoid"}:
        require_display("twindeck bench")
    collect_briefly()  # as in the window and the agent, which some suites run in this process
    results: dict[str, list[object]] = {}
    for name in chosen:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["TWINDECK_HOME"] = folder  # so that no benchmark touches the user's cells or recordings
            results[name] = figures = []
            arguments: list[Path | int] = []
            if name in _ON_REAL_LOGS:
                arguments.append(data)
            elif repeats:
                arguments.append(repeats)
            for figure in importlib.import_module(f"twindeck.console.bench.{name}").run(*arguments):
                figures.append(figure)
                if not as_json:
                    print(figure, flush=True)
    if as_json:
        show(results, [], as_json=True)
