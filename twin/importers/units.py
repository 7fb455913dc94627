"""The units that a table may use, with the factors that make them SI."""

import math

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError, NeedsMap, listed

_ANGLE = {"rad": 1.0, "deg": math.pi / 180, "°": math.pi / 180, "m": 1.0, "mm": 1e-3}
_ANGLE |= {"radians": 1.0, "degrees": math.pi / 180}
UNITS = {
    "time": {"s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "ns": 1e-9},
    "position": _ANGLE,
    "command": _ANGLE,
    "velocity": {f"{name}/s": factor for name, factor in _ANGLE.items()} | {"rpm": math.tau / 60},
    "effort": {"nm": 1.0, "n·m": 1.0, "n*m": 1.0, "n": 1.0},
    "temperature": {"°c": 1.0, "c": 1.0},
}


def angle_factor(position: Floats, said: str, source: object, warnings: list[str]) -> float:
    """For angles whose unit the log does not give. Degrees that never leave ±6.3 cannot be told from radians."""
    if said:
        return factor("position", said, source)
    sizes = np.abs(position[np.abs(position) < 1e6])
    if (largest := sizes.max(initial=0)) > math.tau + 0.05:
        advice = 'give a --map file that says format = 1 and angles = "deg" (or "rad")'
        raise NeedsMap(
            f"{source} does not say whether its angles, of up to {largest:.4g}, are degrees or radians: {advice}",
            "angles",
        )
    warnings.append("the angles have no unit, and are taken as radians, since none passes one turn")
    return 1.0


def factor(quantity: str, unit: str, source: object) -> float:
    if unit.lower() not in UNITS[quantity]:
        raise InputError(f"{source}: the unit of {quantity} must be one of {listed(UNITS[quantity])}, not {unit!r}")
    return UNITS[quantity][unit.lower()]
