"""The suites ``detection`` and ``positions`` again, with calibrations that have a learned residual."""

from collections.abc import Iterator
from pathlib import Path

from twindeck.console.bench import detection, positions
from twindeck.console.bench.figure import Figure


def run(data: Path) -> Iterator[Figure]:
    yield from detection.run(data, learn_residual=True)
    yield from positions.run(data, learn_residual=True)
