"""The units that a table may use, with the factors that make them SI."""

import math

from twindeck.twin.errors import InputError, listed

_ANGLE = {"rad": 1.0, "deg": math.pi / 180, "°": math.pi / 180, "m": 1.0, "mm": 1e-3}
UNITS = {
    "time": {"s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "ns": 1e-9},
    "position": _ANGLE,
    "command": _ANGLE,
    "velocity": {f"{name}/s": factor for name, factor in _ANGLE.items()} | {"rpm": math.tau / 60},
    "effort": {"nm": 1.0, "n·m": 1.0, "n": 1.0},
    "temperature": {"°c": 1.0, "c": 1.0},
}


def factor(quantity: str, unit: str, source: object) -> float:
    if unit.lower() not in UNITS[quantity]:
        raise InputError(f"{source}: the unit of {quantity} must be one of {listed(UNITS[quantity])}, not {unit!r}")
    return UNITS[quantity][unit.lower()]
