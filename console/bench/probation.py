"""Probations on the plant, with no console: of a bad policy, a good one, and a good one on a faulty robot."""

from collections.abc import Iterator
from functools import partial
from statistics import fmean, median

from twindeck.comms.messages import EpisodeEnded
from twindeck.comms.requests import Deploy, Run
from twindeck.console.bench.figure import Figure
from twindeck.console.bench.shift import collecting_episodes, on_all_cores
from twindeck.console.cli.sim import build_agent
from twindeck.twin.agent.probation import MOST
from twindeck.twin.agent.supervisor import Console
from twindeck.twin.faults import Fault

_SEED = 4_000_037
_WITHIN = 20
_FAULTS = ("latency=250", "part_offset=30", "encoder_offset=0.04")
_ENGINEER = Console(b"", "bench", "bench")


def probation(policy: str, fault: str, most: int, seed: int) -> tuple[bool, int]:
    """Whether it was rolled back, and after how many episodes. If the robot holds, an operator presses Run."""
    agent = build_agent("demo", "v1", seed, [Fault.parse(f"{fault}@2")] if fault else [], paced=False)
    versions = agent.controller.versions
    ended: list[EpisodeEnded] = []
    versions.history[:] = ["v1"]
    agent.emit = collecting_episodes(ended)
    agent.request(_ENGINEER, Deploy(policy, "benchmark"), agent.time, agent.time)
    while len(ended) < most and agent.status(agent.time).probation and agent.time < 15 * most:
        for _ in range(100):
            agent.tick(agent.time)
        if agent.controller.supervisor.mode == "hold":
            agent.request(_ENGINEER, Run(), agent.time, agent.time)
    return versions.history == ["v1"], len(ended)


def run(count: int = 100) -> Iterator[Figure]:
    bad = on_all_cores(partial(probation, "v3", "", _WITHIN), range(_SEED, _SEED + count))
    taken = [episodes for rolled_back, episodes in bad if rolled_back]
    note = f"of {count}, after a median of {median(taken or [0]):g}"
    yield Figure(f"v3 rolled back within {_WITHIN} episodes", 100 * len(taken) / count, "%", at_least=90, note=note)
    good = on_all_cores(partial(probation, "v2", "", MOST), range(_SEED, _SEED + count))
    yield Figure(
        "v2 rolled back", 100 * fmean(each for each, _ in good), "%", at_most=1, note=f"of {count} whole probations"
    )
    for fault in _FAULTS:
        faulty = on_all_cores(partial(probation, "v2", fault, 10), range(_SEED, _SEED + max(count // 10, 1)))
        yield Figure(
            f"v2 rolled back with {fault}", sum(each for each, _ in faulty), at_most=0, note=f"of {len(faulty)}"
        )
