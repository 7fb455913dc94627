"""From failures on the line to a fixed policy on the robot, by the commands that an engineer would type."""

import json
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

from twindeck.comms.address import Address
from twindeck.console import child_processes
from twindeck.console.bench.figure import Figure
from twindeck.console.bench.policies import on_plant
from twindeck.console.bench.shift import on_all_cores
from twindeck.twin.errors import InputError
from twindeck.twin.faults import Fault
from twindeck.twin.spec.loading import load_cell
from twindeck.twin.storage import home

LATENCY = Fault("latency", 250)
_SEED = 2_000_003


@dataclass(frozen=True)
class RepairLoop:
    incident: dict[str, Any]
    reproduction: dict[str, Any]
    gate: dict[str, Any]
    ungated: dict[str, Any]
    deployed: dict[str, Any]
    success: list[float]  # on the plant, with the fault and without it
    incumbent: str
    trained: str
    seconds: float  # until it was deployed


def command(*arguments: object) -> dict[str, Any]:
    """Its JSON answer. A refusal has one too."""
    line = child_processes.command([*map(str, arguments), "--json"])
    done = subprocess.run(line, capture_output=True, text=True, check=False)
    if done.returncode not in (0, 1) or not done.stdout:
        raise InputError(done.stderr)
    return dict(json.loads(done.stdout))


def walk(folder: Path, episodes: int, cell: str = "pick") -> RepairLoop:
    """Nothing but the recording tells the twin of the fault."""
    began = time.monotonic()
    log = folder / f"{cell}.mcap"
    incumbent = load_cell(cell).policies.history[-1]
    address = Address.unused()
    sim = ["sim", f"--cell={cell}"]
    record = [*sim, "--record", str(log), "--seconds", "35", "--fault", f"latency={LATENCY.value}@5"]
    child_processes.start(record).communicate()
    incident = next(
        each
        for each in command("incidents", "save", log)["incidents"]
        if "failure" in (one["kind"] for one in each["triggers"])
    )
    reproduction = command("reproduce", incident["id"], "--add")
    name = command("train", "--robot", cell)["name"]
    with ExitStack() as stack:
        stack.callback(
            child_processes.end, child_processes.start([*sim, "--tied", "--no-monitor", f"--port={address.port}"])
        )
        ungated = command("deploy", address, name)
    gate = command("gate", name, "--against", incumbent, "--robot", cell)
    with ExitStack() as stack:
        stack.callback(
            child_processes.end, child_processes.start([*sim, "--tied", "--no-monitor", f"--port={address.port}"])
        )
        deployed = command("deploy", address, name)
    seconds = time.monotonic() - began
    shares = [(faults, _SEED + half * episodes) for faults in ((LATENCY,), ()) for half in (0, 1)]
    ended = on_all_cores(partial(_on_plant, cell, name, episodes // 2), shares)
    success = [fmean(ended[:2]), fmean(ended[2:])]
    return RepairLoop(incident, reproduction, gate, ungated, deployed, success, incumbent, name, seconds)


def _on_plant(cell: str, name: str, episodes: int, share: tuple[Sequence[Fault], int]) -> float:
    return fmean(each.success for each in on_plant(name, episodes, share[1], share[0], cell))


def run(episodes: int = 100) -> Iterator[Figure]:
    for cell in ("pick", "push"):
        yield from _figures(cell, walk(home(), episodes, cell), episodes)


def _figures(cell: str, walked: RepairLoop, episodes: int) -> Iterator[Figure]:
    yield Figure(f"The whole loop on {cell}", walked.seconds, "s", at_most=180)
    found = walked.reproduction
    note = f"of {found['trials']}, given {found['scenario']['changes']}; {found['failures_without_cause']} without"
    yield Figure(f"Failures of {walked.incumbent} in the twin", found["failures"], note=note)
    deployed = float(walked.deployed["policy"] == walked.trained)
    yield Figure(f"{walked.trained} passed the gate, and deployed", deployed, at_least=1, note=walked.gate["reason"])
    for title, success in zip(("with 250 ms of latency", "healthy"), walked.success, strict=True):
        name = f"Success of {walked.trained} on the plant, {title}"
        yield Figure(name, 100 * success, "%", at_least=95, note=f"of {episodes}")
