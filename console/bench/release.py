"""Staged releases on the plant, of good and bad candidates, and what a shadow costs the control loop."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from twindeck.comms.messages import EpisodeEnded
from twindeck.comms.requests import Acknowledge, Deploy, Order, Promote, Reset, Run, StartShadow, Upload
from twindeck.comms.staged_release import ENDED, StagedRelease
from twindeck.console.bench.example_cells import example_cell
from twindeck.console.bench.figure import Figure
from twindeck.console.bench.shift import collecting_episodes, on_all_cores
from twindeck.console.cli.sim import build_agent
from twindeck.twin.agent.agent import Agent
from twindeck.twin.agent.supervisor import Console
from twindeck.twin.policy.bundle import Bundle

_SEED = 5_000_011
_RELEASES = 3
_LONGEST = 1500.0  # simulated seconds
_COPY_SECONDS = 20.0
_TIMED_SECONDS, _TURNS = 5.0, 3
_ENGINEER = Console(b"", "bench", "bench")


class ReleaseCase(NamedTuple):
    """The candidate is the ``source`` version, with its first action's scale times ``gain``."""

    title: str
    cell: str
    incumbent: str
    source: str
    gain: float = 1.0


def run(data: Path, count: int = _RELEASES) -> Iterator[Figure]:
    go1, g1 = (str(example_cell(data, name)) for name in ("go1", "g1"))
    good = [
        ReleaseCase("pick, v2 after v1", "pick", "v1", "v2"),
        ReleaseCase("push, push-v2 after push-v1", "push", "push-v1", "push-v2"),
        ReleaseCase("Go1, 5% more gain", go1, "go1-2", "go1-2", 1.05),
    ]
    bad = [
        ReleaseCase("pick, v3 after v2", "pick", "v2", "v3"),
        ReleaseCase("push, targets 10% short", "push", "push-v2", "push-v2", 0.9),
        ReleaseCase("Go1, a third of the gain", go1, "go1-2", "go1-2", 1 / 3),
    ]
    for case in (*good, *bad):
        results = on_all_cores(partial(_release, case), range(_SEED, _SEED + count))
        yield _outcome(case, results, good=case in good)
    incumbents = {"pick": "v2", "push": "push-v2", "station": "station-v2", go1: "go1-2", g1: "g1-2"}
    copies = [ReleaseCase(name, cell, name, name) for cell, name in incumbents.items()]
    for case, share in zip(copies, on_all_cores(_share_differing, copies), strict=True):
        yield Figure(f"A copy of {case.title} acts otherwise", 100 * share, "%", at_most=1)
    yield from _loop_cost(bad[0])


def _outcome(case: ReleaseCase, results: list[tuple[StagedRelease, int]], *, good: bool) -> Figure:
    releases = [each for each, _ in results]
    differing = fmean(each.shadow.differing / max(each.shadow.seconds, 1e-9) for each in releases)
    note = f"of {len(results)}; acted otherwise in {differing:.0%} of its shadow"
    if good:
        released = sum(each.stage == "proven" for each in releases)
        return Figure(f"Released: {case.title}", released, at_least=len(results), note=note)
    stages = sorted({each.ended_in or each.stage for each in releases})
    note += f"; in {', '.join(stages)}, after a median of {median(parts for _, parts in results):g} bad parts"
    failed = sum(each.stage == "failed" for each in releases)
    return Figure(f"Taken off: {case.title}", failed, at_least=len(results), note=note)


def _release(case: ReleaseCase, seed: int) -> tuple[StagedRelease, int]:
    """How it ended, and the candidate's bad parts. An engineer lets it drive, and an operator ends any hold."""
    agent = build_agent(case.cell, case.incumbent, seed, [], paced=False)
    ended: list[EpisodeEnded] = []
    agent.emit = collecting_episodes(ended)
    order = _start_shadow(agent, case)
    _run_until(agent, lambda release: release.stage != "shadow")
    _ask(agent, Promote(order))
    release = _run_until(agent, lambda release: release.stage in ("proven", *ENDED))
    return release, sum(each.failed for each in ended if each.policy == order.version)


def _share_differing(case: ReleaseCase) -> float:
    agent = build_agent(case.cell, case.incumbent, _SEED, [], paced=False)
    while agent.time < 1.234:  # so that the shadow joins in mid-motion
        agent.tick(agent.time)
    _start_shadow(agent, case)
    shadow = _run_until(agent, lambda release: release.shadow.seconds > _COPY_SECONDS).shadow
    return shadow.differing / shadow.seconds


def _loop_cost(case: ReleaseCase) -> Iterator[Figure]:
    """In real time, with the shadow in its own process. Stretches with and without it take turns."""
    sys.setswitchinterval(0.0005)  # as the agent's service has it
    ticks: dict[bool, list[tuple[float, float]]] = {False: [], True: []}
    with closing(build_agent(case.cell, case.incumbent, _SEED, [], paced=True)) as agent:
        _start_shadow(agent, case)
        while not ((release := agent.status(agent.time).staged) and release.shadow.seconds):
            _timed_ticks(agent, 1.0)
        hand_over = agent.controller.on_plan
        for shadowed in (False, True) * _TURNS:
            agent.controller.on_plan = hand_over if shadowed else None
            ticks[shadowed] += _timed_ticks(agent, _TIMED_SECONDS)
    (wall, own), (wall_without, own_without) = np.transpose(ticks[True]), np.transpose(ticks[False])
    yield Figure(
        "Control thread's processor time, with a shadow against none", own.mean() / own_without.mean(), "×", 1.1
    )
    slowest, slowest_without = np.quantile(wall, 0.99), np.quantile(wall_without, 0.99)
    note = f"{1000 * slowest:.2f} ms against {1000 * slowest_without:.2f}"
    yield Figure(
        "A tick's 99th percentile, with a shadow against none", slowest / slowest_without, "×", 1.25, note=note
    )


def _timed_ticks(agent: Agent, seconds: float) -> list[tuple[float, float]]:
    """Each one's wall time, and this thread's processor time."""
    times = []
    for _ in range(round(seconds / agent.period)):
        began, own = time.perf_counter(), time.thread_time()
        agent.tick(agent.time)
        times.append((took := time.perf_counter() - began, time.thread_time() - own))
        time.sleep(max(agent.period - took, 0))
    return times


def _start_shadow(agent: Agent, case: ReleaseCase) -> Deploy:
    source = agent.controller.versions.named(case.source)
    assert isinstance(source, Bundle)
    first, *rest = source.manifest.actions
    scale = (
        tuple(case.gain * each for each in first.scale) if isinstance(first.scale, tuple) else case.gain * first.scale
    )
    manifest = replace(source.manifest, name="candidate", actions=(replace(first, scale=scale), *rest))
    candidate = Bundle(source.repacked(manifest, {}))
    order = Deploy(manifest.name, "benchmark", candidate.hash)
    _ask(agent, Upload(0, candidate.data))
    _ask(agent, StartShadow(order))
    return order


def _run_until(agent: Agent, reached: Callable[[StagedRelease], bool]) -> StagedRelease:
    while True:
        for _ in range(100):
            agent.tick(agent.time)
        status = agent.status(agent.time)
        if status.staged is not None and (reached(status.staged) or agent.time > _LONGEST):
            return status.staged
        if status.mode != "policy":
            for order in (Acknowledge(tuple(each.id for each in status.unacknowledged)), Reset(), Run()):
                _ask(agent, order)


def _ask(agent: Agent, order: Order) -> None:
    agent.request(_ENGINEER, order, agent.time, agent.time)
