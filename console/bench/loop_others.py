"""The loop from a failure to a fix on another cell, and with a worse fault."""

from collections.abc import Iterator

from twindeck.console.bench.figure import Figure
from twindeck.console.bench.loop import LATENCY, figures
from twindeck.twin.faults import Fault


def run(episodes: int = 100) -> Iterator[Figure]:
    yield from figures("push", LATENCY, episodes, 180)
    yield from figures("pick", Fault("latency", 350), episodes, 180)
