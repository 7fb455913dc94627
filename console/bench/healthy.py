"""Hours of the healthy cell, in which every alarm is a false one."""

from collections.abc import Iterator

from twindeck.console.bench.figure import Figure
from twindeck.console.bench.shift import Shift, on_all_cores

FIRST_SEED = 910_000


def hour(seed: int) -> tuple[list[str], int, int, bool]:
    """From a cold start: the alarms, the successes, the episodes, and whether the policy was still driving."""
    shift = Shift(seed)
    shift.run(3600.0)
    alarms = [f"seed {seed}: {alarm.text(f'{alarm.time:.0f} s')}" for alarm in shift.alarms.values()]
    driving = shift.agent.controller.supervisor.mode == "policy"
    return alarms, sum(each.success for each in shift.episodes), len(shift.episodes), driving


def run(hours: int = 8) -> Iterator[Figure]:
    found, successes, episodes, driving = zip(*on_all_cores(hour, range(FIRST_SEED, FIRST_SEED + hours)), strict=True)
    alarms = [text for each in found for text in each]
    yield Figure(f"Alarms in {hours} healthy hours", len(alarms), at_most=1, note=" ".join(alarms))
    yield Figure("Hours in which the robot held", driving.count(False), at_most=0)
    yield Figure("Success of v2 in them", 100 * sum(successes) / sum(episodes), "%", note=f"of {sum(episodes)}")
