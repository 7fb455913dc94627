"""Every command as a whole process, by its CPU time with its children's: at a usual size, and at ten times that."""

import math
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from twindeck.comms.address import Address
from twindeck.console import child_processes
from twindeck.console.bench import command_inputs
from twindeck.console.bench.board_views import BOARD
from twindeck.console.bench.example_cells import example_cell
from twindeck.console.bench.figure import Figure
from twindeck.console.bench.log_formats import WRITERS
from twindeck.twin.storage import home

_SCALE = 10
_ON_A_SHIFT = (
    "info log.mcap",
    "export log.mcap all.csv",
    "export log.mcap all.mcap",
    "export log.mcap clip.mcap --from 20 --to 30",
    "predict log.mcap expected.parquet",
    "report log.mcap report.html",
    "incidents save log.mcap",
    "audit log.mcap",
    "dataset log.mcap --out dataset --no-videos",
)
_ON_PICTURES = ("dataset log.mcap --out videos", "visual-gap log.mcap")
_READING = (*(f"info {name}" for name in WRITERS), "export table.csv table.mcap")
_STARTING = "sim --tied --no-monitor --port {port}"
"""Its standard input is closed, so it ends once it has started."""
_ON_A_ROBOT = (
    *(f"{name} {{robot}}" for name in ("status", "alarms", "audit", "calibration", "release show", "stop", "reset")),
    "deploy {robot} v3 --override timing",
    "rollback {robot}",
    "speed {robot} 50",
    "run {robot}",
    "record {robot} heard.mcap --seconds 1",
)


class Workload(NamedTuple):
    """Commands that run in order, in a data folder that ``make`` has filled for a scale."""

    title: str
    make: Callable[[int], object]
    lines: Sequence[str]
    grows: bool = True


def workloads(data: Path) -> list[Workload]:
    def shift(cell: str, *more: str) -> Workload:
        return Workload(f"33 s of {cell}", partial(command_inputs.shift, cell, data), (*_ON_A_SHIFT, *more))

    models = [
        "so101/scene.xml",
        "so101/so101_new_calib.urdf",
        "gen3/scene.xml",
        "../policies/aloha/bimanual_viperx_transfer_cube.xml",
    ]
    starts = (
        *("--help", "doctor", "keys", "storage", "serve v2 --tied --port {port}", "excite motion.csv --robot ur5e"),
        *(f"init {shlex.quote(str(data.resolve() / 'models' / name))} --overwrite" for name in models),
        *(f"{_STARTING} --fresh --cell {cell}" for cell in ("pick", "push", "station", "examples/g1/cell.toml")),
    )
    fixing = (
        "sim --record log.mcap --seconds 20 --fault latency=250@8 --no-pictures",
        "check log.mcap",
        "calibrate log.mcap --out fit.json",
        "reproduce log.mcap --at 10 --trials 4",
        "gate v3 --against v2",
        "train --from v2 --episodes 5",
    )
    return [
        Workload("starting", lambda _: example_cell(data, "g1"), starts, grows=False),
        Workload("a running robot", lambda _: None, _ON_A_ROBOT, grows=False),
        Workload("the pick", lambda _: None, fixing, grows=False),
        shift("pick"),
        shift("push", *_ON_PICTURES),
        shift("station"),
        shift("g1"),
        Workload("30,000 samples", command_inputs.long_logs, _READING),
        Workload("12 joints", command_inputs.wide_logs, _READING),
        Workload("6 meshes", command_inputs.meshed_arm, ["init arm.xml"]),
        Workload("300 incidents", command_inputs.incidents, ["incidents --json", "incidents review abc --cause other"]),
        Workload(
            "30 gated versions",
            command_inputs.versions,
            [
                "policy",
                "policy add policy.onnx --like v2 --name new",
                "policy export v2 out.bundle",
                "trial 000000000001 nominal trial.mcap",
            ],
        ),
        Workload("40 scenarios", command_inputs.scenarios, ["policy", f"{_STARTING} --fresh"]),
        Workload(
            "5,000 audit entries",
            command_inputs.audit_log,
            ["audit cells/audited/audit.jsonl", f"{_STARTING} --name audited"],
        ),
        Workload("15 views", command_inputs.board_views, [f"calibrate-camera poses.csv --board {BOARD} --on tool"]),
    ]


def run(data: Path) -> Iterator[Figure]:
    for workload in workloads(data):
        yield from measured(workload)


def measured(workload: Workload) -> Iterator[Figure]:
    """A command that fails has no figure."""
    usual = _times(workload, 1)
    large = _times(workload, _SCALE) if workload.grows else {}
    for line, seconds in usual.items():
        name = f"{workload.title}: {_shortened(line)}"
        if workload.grows:
            note = f"{seconds:.2f} s, and {large[line]:.2f} s with ten times as much"
            yield Figure(name, large[line] / seconds, "×", at_most=_SCALE + 1, note=note)
        else:
            yield Figure(name, seconds, "s")


def _times(workload: Workload, scale: int) -> dict[str, float]:
    with _data_folder(f"{workload.title} {scale}"), ExitStack() as stack:
        workload.make(scale)
        robot = None
        if any("{robot}" in line for line in workload.lines):
            robot = stack.enter_context(child_processes.simulation([]))
            _cpu_seconds(f"alarms {robot}")  # which waits for the robot and its monitor
        return {line: _cpu_seconds(line.format(robot=robot, port=Address.unused().port)) for line in workload.lines}


@contextmanager
def _data_folder(name: str) -> Iterator[None]:
    own = home()
    folder = own / name
    folder.mkdir()
    os.environ["TWINDECK_HOME"] = str(folder)
    try:
        yield
    finally:
        os.environ["TWINDECK_HOME"] = str(own)
        shutil.rmtree(folder)


def _cpu_seconds(line: str) -> float:
    """A check may say no, which is one line and status 1."""
    before = os.times()
    done = subprocess.run(
        child_processes.command(shlex.split(line)), cwd=home(), input=b"", capture_output=True, check=False
    )
    after = os.times()
    if done.returncode and not (done.returncode == 1 and done.stderr.startswith(b"twindeck: ")):
        return math.nan
    return after.children_user + after.children_system - before.children_user - before.children_system


def _shortened(line: str) -> str:
    """Without what only the benchmark needs, and with paths cut to their last two parts."""
    words = shlex.split(re.sub(r" (--tied|--no-monitor|--fresh|--overwrite|--port \{port}|\{robot})", "", line))
    return " ".join("/".join(word.split("/")[-2:]) for word in words)
