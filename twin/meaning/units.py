"""The units that a log may state, and what it may say instead of one."""

import math
from dataclasses import dataclass

import numpy as np

from twindeck.twin.arrays import Floats, Mask
from twindeck.twin.errors import InputError, listed

CUSTOMARY = ""
"""The format's own rule is SI. That holds unless the data disproves it."""
UNSAID = "?"
"""Nothing is known. It stays open unless the data proves a unit."""
LEROBOT = "LeRobot"
"""Degrees, ticks or shares of the range, as LeRobot's motors give them, or else radians."""
ACTION = "action"
"""A policy's output, which need not be a position at all."""
FRAMES = "frames"
"""There is no clock. The times count rows, at the format's usual rate if it has one."""
FRACTION = "fraction"
"""0 to 1 of a gripper's travel."""
AMPERES = "A"

DEGREE = math.pi / 180
RPM = math.tau / 60
TIMES = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
ANGLES = {"rad": 1.0, "deg": DEGREE}
LENGTHS = {"m": 1.0, "mm": 1e-3}
TURNING_SPEEDS = {"rad/s": 1.0, "deg/s": DEGREE, "rpm": RPM}
SLIDING_SPEEDS = {"m/s": 1.0, "mm/s": 1e-3}
FACTORS = TIMES | ANGLES | LENGTHS | TURNING_SPEEDS | SLIDING_SPEEDS | {"Nm": 1.0, "N": 1.0, "°C": 1.0}
"""To SI."""
OF_SLIDES = (*LENGTHS, *SLIDING_SPEEDS, "N")

_STATED = {
    "time": (*TIMES,),
    "position": (*ANGLES, *LENGTHS),
    "command": (*ANGLES, *LENGTHS),
    "velocity": (*TURNING_SPEEDS, *SLIDING_SPEEDS),
    "effort": ("Nm", "N", AMPERES),
    "temperature": ("°C",),
}
_SYNONYMS = {
    **dict.fromkeys(("sec", "secs", "seconds"), "s"),
    **dict.fromkeys(("msec", "millis", "milliseconds"), "ms"),
    **dict.fromkeys(("µs", "μs", "usec", "micros", "microseconds"), "us"),
    **dict.fromkeys(("nsec", "nanoseconds"), "ns"),
    **dict.fromkeys(("°", "degs", "degree", "degrees"), "deg"),
    **dict.fromkeys(("n·m", "n*m", "n.m", "n m", "n-m"), "Nm"),
    **dict.fromkeys(("c", "degc"), "°C"),
    **dict.fromkeys(("rads", "radian", "radians"), "rad"),
}
_SPELLINGS = {unit.lower(): unit for unit in (*FACTORS, AMPERES, UNSAID, LEROBOT, FRAMES, FRACTION)} | _SYNONYMS


@dataclass(frozen=True)
class Conversion:
    """Of one quantity: ``SI = value * scale + offset`` for each joint, but where ``units`` says what it stays in."""

    scale: Floats
    offset: Floats
    units: tuple[str, ...]
    wraps: Mask | None = None
    """The joints whose degrees count from 0 to 360, where the model's count both ways from zero."""

    @classmethod
    def scaling(cls, scale: Floats, units: tuple[str, ...], offset: Floats | float = 0.0) -> "Conversion":
        """Where ``scale`` is NaN, the values stay as they are, in these ``units``."""
        unknown = np.isnan(scale)
        left = tuple((unit or UNSAID) if stays else CUSTOMARY for unit, stays in zip(units, unknown, strict=True))
        return cls(np.where(unknown, 1.0, scale), np.where(unknown, 0.0, offset), left)

    @property
    def open(self) -> Mask:
        return np.array([bool(unit) for unit in self.units], bool)

    @property
    def is_identity(self) -> bool:
        return bool((self.scale == 1).all() and not self.offset.any())

    def __call__(self, values: Floats) -> Floats:
        if self.wraps is not None:
            values = wrapped(values, self.wraps)
        return values if self.is_identity else values * self.scale + self.offset


def wrapped(degrees: Floats, joints: Mask) -> Floats:
    return np.where(joints & (degrees > 180), degrees - 360, degrees)


def spelt(text: str) -> str | None:
    """The usual spelling of any unit."""
    top, per, bottom = (_SPELLINGS.get(part.strip(), part) for part in text.lower().partition("/"))
    return _SPELLINGS.get(f"{top}{per}{bottom}".lower())


def stated(quantity: str, text: str, source: object) -> str:
    """A unit in its usual spelling. ``export`` writes those that were left open."""
    unit = spelt(text)
    left_open = (UNSAID, FRAMES) if quantity == "time" else (UNSAID, LEROBOT, FRACTION)
    if unit is None or unit not in (*_STATED[quantity], *left_open):
        raise InputError(f"{source}: the unit of {quantity} must be one of {listed(_STATED[quantity])}, not {text!r}")
    return unit


def in_header(quantity: str, text: str, source: object) -> str:
    """Only the times and positions must be in a known unit. Anything else can be plotted in its own."""
    return stated(quantity, text, source) if quantity in ("time", "position") else spelt(text) or text[:40]


def foreign(quantity: str, units: tuple[str, ...]) -> list[str]:
    """Those that cannot be converted, and so must not be guessed at either."""
    known = (*_STATED[quantity], CUSTOMARY, UNSAID, LEROBOT, ACTION, FRACTION)
    return [unit for unit in units if unit not in known]


def factors(units: tuple[str, ...]) -> Floats:
    """NaN for those that are not stated."""
    return np.array([FACTORS.get(unit, np.nan) for unit in units])
