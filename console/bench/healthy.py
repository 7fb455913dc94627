"""Hours of the healthy cell, in which every alarm is a false one."""

from collections.abc import Iterator

from twindeck.comms.requests import Acknowledge, Run
from twindeck.console.bench.figure import Figure
from twindeck.console.bench.shift import Shift, as_they_end
from twindeck.twin.agent.supervisor import Console

FIRST_SEED = 920_000
_TICKS = 500


def hour(seed: int, seconds: float = 3600.0) -> tuple[list[str], int, int, int]:
    """From cold, on the seed's own day: the alarms, successes and episodes, and how often the robot held."""
    shift = Shift(seed)
    supervisor = shift.agent.controller.supervisor
    holds = 0
    while (left := seconds - shift.agent.time) > 0:
        shift.run(left, until=lambda: supervisor.mode != "policy", ticks=_TICKS)
        if supervisor.mode != "policy":  # an operator looks, acknowledges, and presses Run
            holds += 1
            shift.run(5.0)
            now = shift.agent.time
            for order in (Acknowledge(tuple(each.id for each in shift.agent.status(now).unacknowledged)), Run()):
                shift.agent.request(Console(b"", "bench", "bench"), order, now, now)
    alarms = [f"seed {seed}: {alarm.text(f'{alarm.time:.0f} s')}" for alarm in shift.alarms.values()]
    return alarms, sum(each.success for each in shift.episodes), len(shift.episodes), holds


def run(hours: int = 8) -> Iterator[Figure]:
    results = []
    for result in as_they_end(hour, range(FIRST_SEED, FIRST_SEED + hours)):
        results.append(result)
        yield Figure(f"Alarms in hour {len(results)}", len(result[0]), note=" ".join(result[0]))
    found, successes, episodes, holds = zip(*results, strict=True)
    yield Figure(f"Alarms in {hours} healthy hours", sum(map(len, found)), at_most=1)
    yield Figure("Times that the robot held", sum(holds), at_most=0)
    yield Figure("Success of v2 in them", 100 * sum(successes) / sum(episodes), "%", note=f"of {sum(episodes)}")
