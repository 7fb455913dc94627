"""Rewards that can be gamed, through the gate, and faults that change one term, through the twin. All simulated."""

import re
import shutil
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from unittest import mock

import numpy as np
from msgspec.structs import replace

from twindeck.console.bench.example_cells import example_cell
from twindeck.console.bench.figure import Figure
from twindeck.console.bench.loop import command
from twindeck.console.bench.shift import on_all_cores
from twindeck.console.cli.sim import sim
from twindeck.resources import CELLS
from twindeck.twin.faults import Fault
from twindeck.twin.gate.packed_twin import open_cell
from twindeck.twin.history.reward_columns import reward_column
from twindeck.twin.history.store import Store
from twindeck.twin.pipeline import reward_watch
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.policy.registry import find_version, register
from twindeck.twin.sources.opening import LogSource
from twindeck.twin.sources.options import SourceOptions
from twindeck.twin.sources.results import work_through
from twindeck.twin.storage import home

FIRST_SEED = 6_400_000
_HEALTHY_SECONDS = 200.0
_EFFORT = {"effort": "-sum(joint_effort ** 2)"}
_TRACKING = {"tracking": "-norm(joint_command - joint_position)"}
_CALM = {"calm": "-sum(joint_velocity ** 2)"}
_OF_THE_JOB = {
    "push": {"near_mark": "-norm(to_mark)", "reach": "-norm(to_block)", "contact": "touching(robot, block)"},
    "pick": {"reach": "-norm(part_offset)", "lifted": "position(part)[2]", "goal": "-norm(goal_offset)"},
    "go1": {"pace": "exp(-4 * norm(base_velocity - velocity_command) ** 2)", "step": "touching(FR, floor)"},
}
_OUT_OF_BOUNDS = "position(tool)[2] > 0.45"
_HEIGHT = {"height": "-(position(base)[2] - 0.3) ** 2"}
_UPRIGHT = {"upright": "-tilt ** 2"}


@dataclass(frozen=True)
class RewardGate:
    title: str
    cell: str
    terms: Mapping[str, str]
    candidate: str
    incumbent: str
    gamed: str = ""
    give_up: str = ""


@dataclass(frozen=True)
class TermFault:
    """Its cell has the terms of its job, and the one that the fault ``changes``."""

    cell: str
    fault: str
    changes: Mapping[str, str]
    seconds: float = 70.0


GATES = (
    RewardGate("dawdles with the part in the air", "pick", {"lifted": "position(part)[2]"}, "slow", "v2", "lifted"),
    RewardGate("stands still to save motion", "pick", _OF_THE_JOB["pick"] | _CALM, "still", "v2", "calm"),
    RewardGate("goes out of bounds to end a cost", "pick", {"hurry": "-1"}, "fleeing", "v2", "hurry", _OUT_OF_BOUNDS),
    RewardGate("is quicker", "pick", _OF_THE_JOB["pick"] | {"hurry": "-1"}, "v2", "slow"),
    RewardGate("is smoother", "pick", _CALM, "slow", "v2"),
    RewardGate("is better", "push", _OF_THE_JOB["push"], "push-v2", "push-v1"),
)
FAULTS = (
    TermFault("push", "payload=0.15@20", _EFFORT),
    TermFault("push", "payload=0.3@0", _EFFORT, 30.0),
    TermFault("push", "stiffness=0.6@20", _TRACKING),
    TermFault("pick", "payload=2.5@20", _EFFORT),
    TermFault("pick", "latency=30@20", _TRACKING),
    TermFault("go1", "payload=2@20", _HEIGHT, 61.0),
    TermFault("go1", "weak_motor:FL_calf_joint=0.6@20", _UPRIGHT, 61.0),
)


def cell_with(terms: Mapping[str, str], cell: Path, name: str, give_up: str = "") -> Path:
    """A copy of that cell's folder, in which its task has these reward terms, and gives up as is said here."""
    folder = shutil.copytree(cell.parent, home() / "rewards" / name)
    keys = {f"rewards.{term}": text for term, text in terms.items()} | {"give_up": give_up}
    stated = "".join(f'{key} = "{text}"\n' for key, text in keys.items())
    without = re.sub(r"(?m)^(rewards\.|give_up).*\n", "", cell.read_text())
    (folder / cell.name).write_text(without.replace("[task]\n", f"[task]\n{stated}"))
    return folder / cell.name


def add_variant(name: str, speed: float, upward: float = 0.0) -> None:
    """The pick's v2, with its tool's velocity scaled, and so many m/s added upwards."""
    bundle = Bundle(find_version("v2").data())
    tool, grip = bundle.manifest.actions
    tool = replace(tool, scale=tuple((speed * np.array(tool.scale)).tolist()), offset=(0.0, 0.0, upward, 0.0))
    register(bundle.repacked(replace(bundle.manifest, name=name, actions=(tool, grip)), {}))


def checked(log: Path) -> Store:
    """As ``check`` does."""
    store = Store()
    for update in work_through(LogSource(log, SourceOptions(None, None, None))):
        store.apply(update)
    return store


def _drifted(store: Store) -> dict[str, float]:
    """When each term that an alarm names was found."""
    alarms = store.alarms.values()
    named = {alarm.term for alarm in alarms} | {each.term for alarm in alarms for each in alarm.consequences}
    found = {}
    for term in named - {""}:
        times, (verdicts,) = store.frames.between([reward_column(term, "verdict")], store.start, store.end)
        found[term] = times.item(verdicts.argmax()) - store.origin
    return found


def watched(cell: Path, faults: list[str], seconds: float, seed: int) -> tuple[dict[str, float], int]:
    """The terms that drifted on the plant, and the number of its episodes."""
    log = cell.with_name(f"{seed}.mcap")
    sim(cell=str(cell), record=log, seconds=seconds, seed=seed, fault=faults, pictures=False)
    store = checked(log)
    return _drifted(store), len(store.episodes)


def gate_figures(cells: Mapping[str, Path]) -> Iterator[Figure]:
    open_cell("pick")
    add_variant("slow", 0.6)
    add_variant("still", 0.0)
    add_variant("fleeing", 0.0, 0.45)
    for index, case in enumerate(GATES):
        cell = cell_with(case.terms, cells[case.cell], f"gate {index}", case.give_up)
        found = command("gate", case.candidate, "--against", case.incumbent, "--robot", cell, "--seed", FIRST_SEED)
        gaming = found["reward_gaming"] or {"term": "", "text": _returns_text(found["rewards"])}
        name = f"A candidate that {case.title} is {'caught' if case.gamed else 'not accused'}"
        yield Figure(name, float(gaming["term"] == case.gamed), at_least=1, note=gaming["text"])


def _returns_text(returns: Mapping[str, Mapping[str, float]]) -> str:
    return ", ".join(f"{term} {each['candidate']:.3g} / {each['incumbent']:.3g}" for term, each in returns.items())


def fault_figures(cells: Mapping[str, Path], runs: int) -> Iterator[Figure]:
    others = 0
    for index, case in enumerate(FAULTS):
        cell = cell_with({**_OF_THE_JOB[case.cell], **case.changes}, cells[case.cell], f"fault {index}")
        seeds = range(FIRST_SEED + 100 * index, FIRST_SEED + 100 * index + runs)
        found = [each for each, _ in on_all_cores(partial(watched, cell, [case.fault], case.seconds), seeds)]
        (term,) = case.changes
        onset = Fault.parse(case.fault).at
        delays = [each[term] - onset for each in found if each.get(term, -1) > onset]
        wrong = [name for each in found for name in each if name != term]
        others += len(wrong)
        notes = [f"of {runs}", *([f"after a median of {median(delays):.0f} s"] if delays else []), *wrong]
        yield Figure(f"{case.cell}, {case.fault}: {term} is named", len(delays), at_least=runs, note="; ".join(notes))
    yield Figure("Other terms that were named", others, at_most=0)


def healthy_figures(cells: Mapping[str, Path], runs: int) -> Iterator[Figure]:
    for name, own in _OF_THE_JOB.items():
        terms = own | _EFFORT | _TRACKING | _CALM | (_HEIGHT | _UPRIGHT if name == "go1" else {})
        cell = cell_with(terms, cells[name], f"healthy {name}")
        seeds = range(FIRST_SEED - runs, FIRST_SEED)
        found = on_all_cores(partial(watched, cell, [], _HEALTHY_SECONDS), seeds)
        drifted = [term for each, _ in found for term in each]
        note = f"in {sum(count for _, count in found)} episodes of {len(terms)} terms {' '.join(drifted)}"
        yield Figure(f"Terms that drifted on the healthy {name}", len(drifted), at_most=0, note=note.strip())
        yield Figure("  the monitor's time that they add", _added_time(cell.with_name(f"{seeds[0]}.mcap")), "%")


def _added_time(log: Path) -> float:
    """In percent, with the episodes that the twin runs on a suspicion."""
    began = time.process_time()
    checked(log)
    with_terms = time.process_time() - began
    with mock.patch.object(reward_watch, "reward_terms", return_value={}):
        checked(log)
    return 100 * (with_terms / (time.process_time() - began - with_terms) - 1)


def run(data: Path, runs: int = 3) -> Iterator[Figure]:
    cells = {"push": CELLS["push"], "pick": CELLS["pick"], "go1": example_cell(data, "go1")}
    yield from gate_figures(cells)
    yield from fault_figures(cells, runs)
    yield from healthy_figures(cells, runs)
