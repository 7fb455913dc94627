"""Reinforcement learning from an incident, by the commands that an engineer would type, and judged on the plant."""

import os
import time
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean

from twindeck.console import child_processes
from twindeck.console.bench.example_cells import example_cell
from twindeck.console.bench.figure import Figure
from twindeck.console.bench.loop import command
from twindeck.console.bench.policies import on_plant
from twindeck.console.bench.shift import on_all_cores
from twindeck.twin.faults import Fault
from twindeck.twin.storage import home

_RUNS = 60
_PUSH_SEEDS = 3
_PLANT_SEED = 3_000_017


def run(data: Path) -> Iterator[Figure]:
    cell = str(example_cell(data, "go1"))
    yield from walker(cell, "go1-2", Fault("latency", 40))
    yield from push(range(_PUSH_SEEDS))


def walker(cell: str, parent: str, fault: Fault, seed: int = 0) -> Iterator[Figure]:
    incident = _incident(cell, parent, fault)
    began = time.monotonic()
    made = command("train", incident, "--method=ppo", f"--seed={seed}")
    minutes = (time.monotonic() - began) / 60
    yield Figure(f"Training {parent}", minutes, "min", at_most=20, note=f"{made['steps']:,} steps")
    for title, faults in (("with the fault", [fault]), ("without it", [])):
        before, after = (_success(cell, each, faults) for each in (parent, made["name"]))
        least = 90 if faults else before
        yield Figure(f"Its successor on the plant, {title}", after, "%", at_least=least, note=f"{before:.0f}% before")
    yield _gated(cell, made["name"], parent)


def push(seeds: Sequence[int]) -> Iterator[Figure]:
    fault = Fault("latency", 250)
    incident = _incident("push", "push-v2", fault)
    yield Figure("push-v2 on the plant, with the fault", _success("push", "push-v2", [fault]), "%", at_most=60)
    for seed in seeds:
        made = command("train", incident, "--method=ppo", f"--seed={seed}")
        healthy = _success("push", made["name"], [])
        note = f"{healthy:.0f}% without; {made['seconds']:.0f} s, {made['steps']:,} steps"
        success = _success("push", made["name"], [fault])
        yield Figure(f"After PPO with the seed {seed}", success, "%", at_least=90, note=note)
        yield _gated("push", made["name"], "push-v2")


def _incident(cell: str, policy: str, fault: Fault) -> str:
    """Nothing but its recording tells the twin of the fault."""
    log = home() / f"{policy}-{os.urandom(4).hex()}.mcap"
    options = f"--cell={cell}", f"--policy={policy}", "--seconds=40", f"--fault={fault.name}={fault.value:g}@10"
    child_processes.start(["sim", f"--record={log}", *options]).communicate()
    incidents = command("incidents", "save", log)["incidents"]
    incident = next(each["id"] for each in incidents if "failure" in (one["kind"] for one in each["triggers"]))
    command("reproduce", incident, "--add")
    return str(incident)


def _gated(cell: str, name: str, parent: str) -> Figure:
    gate = command("gate", name, "--against", parent, "--robot", cell)
    return Figure("It passed the gate", float(gate["verdict"] == "pass"), at_least=1, note=gate["reason"])


def _success(cell: str, policy: str, faults: Sequence[Fault]) -> float:
    """In percent. Each run is on a plant of its own, with other flaws."""
    return 100 * fmean(on_all_cores(partial(_one_run, cell, policy, faults), range(_PLANT_SEED, _PLANT_SEED + _RUNS)))


def _one_run(cell: str, policy: str, faults: Sequence[Fault], seed: int) -> bool:
    return on_plant(policy, 1, seed, faults, cell)[0].success
