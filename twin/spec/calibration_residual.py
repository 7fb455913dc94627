"""What a calibration has learned beyond its physics. Each part is an ensemble, whose members saw different data."""

from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from twindeck.comms.messages import Name
from twindeck.twin.arrays import Floats
from twindeck.twin.spec.cell import Positive, Section

TERMS = 8
"""Of ``physics.learned_friction.terms``. Other terms need another ``format``."""
_MEMBERS = Meta(min_length=2, max_length=8)
_Weight = Annotated[float, Meta(ge=-1e7, le=1e7)]
_Metres = Annotated[float, Meta(ge=-100, le=100)]
_Size = Annotated[float, Meta(ge=1e-9, le=1e6)]


class JointFriction(Section, frozen=True):
    """That a joint has beyond the fitted friction, in its own units."""

    joint: Name
    speed: _Size  # the highest that the logs had
    load: _Size  # likewise
    most: Positive  # that is ever added or taken away
    members: Annotated[tuple[Annotated[tuple[_Weight, ...], Meta(min_length=TERMS, max_length=TERMS)], ...], _MEMBERS]

    @classmethod
    def of(cls, joint: str, speed: float, load: float, most: float, members: Floats) -> "JointFriction":
        speed, load, most = _brief(np.maximum([speed, load, most], 1e-6))
        return cls(joint, speed, load, most, tuple(map(_brief, members)))


class SurfaceMember(Section, frozen=True):
    height: _Metres  # in the world
    point: tuple[_Metres, _Metres, _Metres]  # that touches it, in the frame of the link
    compliance: Annotated[float, Meta(ge=1e-9, le=1)]  # m/N, with that of the gears and links
    friction: Annotated[float, Meta(ge=0, le=2)]


class Surface(Section, frozen=True):
    """A level surface under a limb, such as the table on which it stands."""

    joint: Name  # whose link touches it
    length: Annotated[float, Meta(ge=1e-3, le=100)]  # of the limb
    low: tuple[_Metres, _Metres]  # the corners of the area in which it was touched
    high: tuple[_Metres, _Metres]
    members: Annotated[tuple[SurfaceMember, ...], _MEMBERS]


class LearnedResidual(Section, frozen=True):
    format: Literal[1]
    friction: Annotated[tuple[JointFriction, ...], Meta(max_length=256)] = ()
    surfaces: Annotated[tuple[Surface, ...], Meta(max_length=16)] = ()

    def __post_init__(self) -> None:
        for parts in (self.friction, self.surfaces):
            if len({each.joint for each in parts}) < len(parts):
                raise ValueError("the residual names a joint twice")
        if len({len(each.members) for each in self.friction}) > 1:
            raise ValueError("every joint's friction needs the same number of members")

    @property
    def joints(self) -> list[str]:
        return [each.joint for each in self.friction] + [each.joint for each in self.surfaces]


def _brief(values: Floats) -> tuple[float, ...]:
    """Three digits keep a robot with many joints within a calibration's size."""
    return tuple(float(f"{value:.3g}") for value in values)
