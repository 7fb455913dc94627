"""Round ticks for a value axis, with labels that differ however little the signal does."""

import math
from typing import NamedTuple

_FLOAT32_STEP = 1e-6
"""Of a value's size. Finer ticks would show only how samples are rounded in the store."""


class ValueAxis(NamedTuple):
    """Its ticks are the ``multiples`` of the ``step``."""

    bottom: float
    top: float
    step: float
    multiples: range

    def ticks(self, unit: str) -> list[tuple[float, str]]:
        largest = max(abs(self.bottom), abs(self.top))
        last_place = math.floor(math.log10(self.step) + 1e-9)
        if 1e-4 <= largest < 1e7:
            form = f".{max(-last_place, 0)}f"
        else:
            form = f".{max(math.floor(math.log10(largest)) - last_place, 0) + 1}g"
        return [(each * self.step, f"{each * self.step:{form}} {unit}".rstrip()) for each in self.multiples]


def digits_between(low: float, high: float) -> int:
    """Enough significant digits to tell such values apart."""
    if not 0 < high - low < math.inf:
        return 5
    return min(max(math.ceil(math.log10(max(abs(low), abs(high)) / (high - low))) + 3, 5), 8)


def round_up(value: float) -> float:
    """To 1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(max(value, 1e-15)))
    return next(step * power for step in (1, 2, 5, 10) if step * power >= value)


def value_axis(low: float, high: float, steps: float, *, finest: float = 1e-12, tight: bool = False) -> ValueAxis:
    """The values span at most so many ``steps``. Unless it is ``tight``, it ends on ticks, and so seldom changes."""
    size = max(abs(low), abs(high))
    step = round_up(max(high - low, finest, _FLOAT32_STEP * size) / steps)
    inner = range(math.ceil(low / step - 0.1), math.floor(high / step + 0.1) + 1)
    if tight and len(inner) > 1:
        return ValueAxis(low - step / 10, high + step / 10, step, inner)
    first = math.floor(low / step)
    last = max(math.ceil(high / step), first + 1)
    return ValueAxis(first * step, last * step + step / 50, step, range(first, last + 1))


def axis_around(low: float, high: float, labels: float, *, tight: bool) -> ValueAxis:
    """Where so many ``labels`` fit. A constant signal lies in the middle, and none at all leaves the axis bare."""
    if math.isnan(low):
        return ValueAxis(0.0, 1.0, 1.0, range(0))
    room = 0.0 if high > low else (abs(low) / 20 or 1.0)
    steps = min(max(labels if tight else labels - 2, 2.5), 6)
    return value_axis(low - room, high + room, steps, tight=tight)
