"""Hours of the healthy cell, in which every alarm is a false one."""

from collections.abc import Iterator

from twindeck.comms.requests import Run
from twindeck.console.bench.figure import Figure
from twindeck.console.bench.shift import Shift, on_all_cores
from twindeck.twin.agent.supervisor import Console

FIRST_SEED = 910_000


def hour(seed: int) -> tuple[list[str], int, int, int]:
    """From a cold start: the alarms, the successes, the episodes, and how often the robot held."""
    shift = Shift(seed)
    supervisor = shift.agent.controller.supervisor
    holds = 0
    while (left := 3600.0 - shift.agent.time) > 0:
        shift.run(left, until=lambda: supervisor.mode != "policy")
        if supervisor.mode != "policy":  # an operator looks, and presses Run
            holds += 1
            shift.run(5.0)
            shift.agent.request(Console(b"", "bench", "bench"), Run(), shift.agent.time, shift.agent.time)
    alarms = [f"seed {seed}: {alarm.text(f'{alarm.time:.0f} s')}" for alarm in shift.alarms.values()]
    return alarms, sum(each.success for each in shift.episodes), len(shift.episodes), holds


def run(hours: int = 8) -> Iterator[Figure]:
    found, successes, episodes, holds = zip(*on_all_cores(hour, range(FIRST_SEED, FIRST_SEED + hours)), strict=True)
    alarms = [text for each in found for text in each]
    yield Figure(f"Alarms in {hours} healthy hours", len(alarms), at_most=1, note=" ".join(alarms))
    yield Figure("Times that the robot held", sum(holds), at_most=0)
    yield Figure("Success of v2 in them", 100 * sum(successes) / sum(episodes), "%", note=f"of {sum(episodes)}")
