"""From failures on the line to a fixed policy on the robot, by the commands that an engineer would type."""

import json
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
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
from twindeck.twin.faults import KINDS, Fault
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
    stages: dict[str, float]  # the seconds that each took, until it was deployed


def command(*arguments: object) -> dict[str, Any]:
    """Its JSON answer. A refusal has one too."""
    line = child_processes.command([*map(str, arguments), "--json"])
    done = subprocess.run(line, capture_output=True, text=True, check=False)
    if done.returncode not in (0, 1) or not done.stdout:
        raise InputError(done.stderr)
    return dict(json.loads(done.stdout))


def walk(folder: Path, episodes: int, cell: str = "pick", fault: Fault = LATENCY) -> RepairLoop:
    """Nothing but the recording tells the twin of the fault."""
    log = folder / f"{cell}.mcap"
    incumbent = load_cell(cell).policies.history[-1]
    stages: dict[str, float] = {}
    with _timed(stages, "simulating 35 s in which it fails"):
        record = ["sim", f"--cell={cell}", f"--record={log}", "--seconds=35", f"--fault={fault.name}={fault.value}@5"]
        child_processes.start(record).communicate()
    with _timed(stages, "incidents save"):
        saved = command("incidents", "save", log)["incidents"]
    incident = next(each for each in saved if "failure" in (one["kind"] for one in each["triggers"]))
    with _timed(stages, "reproduce"):
        reproduction = command("reproduce", incident["id"], "--add")
    with _timed(stages, "train"):
        name = command("train", "--robot", cell)["name"]
    with _timed(stages, "starting a robot, which refuses the ungated version"):
        ungated = _deploy(cell, name)
    with _timed(stages, "gate"):
        gate = command("gate", name, "--against", incumbent, "--robot", cell)
    with _timed(stages, "starting a robot, and deploy"):
        deployed = _deploy(cell, name)
    shares = [(faults, _SEED + half * episodes) for faults in ((fault,), ()) for half in (0, 1)]
    ended = on_all_cores(partial(_on_plant, cell, name, episodes // 2), shares)
    success = [fmean(ended[:2]), fmean(ended[2:])]
    return RepairLoop(incident, reproduction, gate, ungated, deployed, success, incumbent, name, stages)


@contextmanager
def _timed(stages: dict[str, float], name: str) -> Iterator[None]:
    began = time.monotonic()
    yield
    stages[name] = time.monotonic() - began


def _deploy(cell: str, name: str) -> dict[str, Any]:
    address = Address.unused()
    robot = child_processes.start(["sim", f"--cell={cell}", "--tied", "--no-monitor", f"--port={address.port}"])
    try:
        return command("deploy", address, name)
    finally:
        child_processes.end(robot)


def _on_plant(cell: str, name: str, episodes: int, share: tuple[Sequence[Fault], int]) -> float:
    return fmean(each.success for each in on_plant(name, episodes, share[1], share[0], cell))


def run(episodes: int = 100) -> Iterator[Figure]:
    return figures("pick", LATENCY, episodes, 60)


def figures(cell: str, fault: Fault, episodes: int, most_seconds: float) -> Iterator[Figure]:
    walked = walk(home(), episodes, cell, fault)
    title = f"with {fault.value:g} {KINDS[fault.name].unit} of {fault.name}"
    yield Figure(f"The whole loop on {cell}, {title}", sum(walked.stages.values()), "s", at_most=most_seconds)
    for stage, seconds in walked.stages.items():
        yield Figure(f"  {stage}", seconds, "s")
    found = walked.reproduction
    note = f"of {found['trials']}, given {found['scenario']['changes']}; {found['failures_without_cause']} without"
    yield Figure(f"Failures of {walked.incumbent} in the twin", found["failures"], note=note)
    deployed = float(walked.deployed["policy"] == walked.trained)
    yield Figure(f"{walked.trained} passed the gate, and deployed", deployed, at_least=1, note=walked.gate["reason"])
    for plant, success in zip((title, "healthy"), walked.success, strict=True):
        name = f"Success of {walked.trained} on the plant, {plant}"
        yield Figure(name, 100 * success, "%", at_least=95, note=f"of {episodes}")
