"""The checks that a log gets, on a robot that is running: nobody can be asked, so what is in doubt is not measured."""

import math
from collections import deque

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError
from twindeck.twin.meaning.angles import SLACK, Extent, are_degrees, not_radians
from twindeck.twin.meaning.efforts import PROVEN, EffortKind, Loads, kind_of
from twindeck.twin.meaning.names import Joints
from twindeck.twin.meaning.settling import CURRENTS, REVERSED, may_be_currents, nm_per_amp
from twindeck.twin.meaning.units import DEGREE
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.gravity import GravityLoads, universal_robot

_SUSTAINED = 10
_LOOK_SECONDS = 0.25
_KEPT_STATES = 40
_LOOKS_TO_SETTLE = 20
_ZEROS = "the efforts are all zero, so they count as not measured"
_DEGREES = "the positions are degrees, as the joints' ranges show, and are converted"
_NOTES = {
    EffortKind.CURRENT: CURRENTS,
    EffortKind.REVERSED: REVERSED,
    EffortKind.UNLOADED: "the efforts could be torques or currents, and count as not measured until gravity loads them",
    EffortKind.OPPOSED: "the efforts oppose gravity, and count as not measured until friction shows their sign",
    EffortKind.UNKNOWN: "the efforts are not the torques that the model needs, so they count as not measured",
}


class LiveCheck:
    """Takes one state at a time, with a value for each of the ``joints``. ``notes`` gains what it finds, each once.

    A robot that is ``commanded`` must speak radians, or it would take its targets for degrees.
    """

    def __init__(self, arm: Arm, joints: tuple[str, ...], *, commanded: bool = False) -> None:
        self.notes: deque[str] = deque()
        self.in_degrees = False
        self._told: set[str] = set()
        self._arm = arm
        self._commanded = commanded
        self._joints = Joints.of(joints, arm)
        self._turning = self._joints.needed & ~self._joints.slides
        self._strays = _SUSTAINED - 1  # so that the first state decides at once
        self._gains = nm_per_amp(self._joints, universal_robot(arm))
        self._gravity = GravityLoads(arm) if arm.has_masses and not arm.floating else None
        self._states: deque[tuple[Floats, Floats, Floats]] = deque(maxlen=_KEPT_STATES)
        self._kind = EffortKind.TORQUE
        self._agreeing = 0
        self._looked = -math.inf

    @property
    def doubts_efforts(self) -> bool:
        return self._kind not in PROVEN

    def positions(self, position: Floats) -> Floats:
        """In SI units. Raises InputError once they are known to be in none that can be used."""
        if not self.in_degrees:
            self._judge_angles(position)
        return self.angles(position)

    def angles(self, values: Floats) -> Floats:
        """Commands, which are in the unit of the positions. Beside degrees, a slide's or a gripper's is not known."""
        return np.where(self._turning, values * DEGREE, np.nan) if self.in_degrees else values

    def speeds(self, velocity: Floats) -> Floats:
        """Beside degrees they may be in either unit, and the twin can work them out."""
        return velocity * np.nan if self.in_degrees else velocity

    def efforts(self, time: float, position: Floats, velocity: Floats, effort: Floats) -> Floats:
        """In Nm, or NaN. ``position`` is in SI units."""
        own = effort[self._joints.needed]
        if not (np.abs(own) > 0).any() and (len(own) > 2 or not self._states):
            if (own == 0).any():
                self._tell(_ZEROS)
            return effort * np.nan
        if self._agreeing < _LOOKS_TO_SETTLE and abs(time - self._looked) >= _LOOK_SECONDS:
            self._weigh(time, position, velocity, effort)
        if self._kind is EffortKind.TORQUE:
            return effort
        if self._kind is EffortKind.CURRENT:
            return effort * self._gains
        return -effort if self._kind is EffortKind.REVERSED else effort * np.nan

    def _judge_angles(self, position: Floats) -> None:
        extent = Extent(position, position)
        far = np.count_nonzero(np.abs(position[self._turning]) > math.tau + SLACK)
        if far < min(2, self._turning.sum()) or not not_radians(extent, self._joints).any():
            self._strays = 0 if np.isfinite(position).any() else self._strays
            return
        self._strays += 1
        if self._strays < _SUSTAINED:
            return
        self.in_degrees = are_degrees(extent, self._joints, self._turning) and not self._commanded
        if not self.in_degrees:
            joints = self._joints.listed(not_radians(extent, self._joints))
            raise InputError(f"the positions of {joints} are far out of their range: the robot must send radians")
        self._tell(_DEGREES)

    def _weigh(self, time: float, position: Floats, velocity: Floats, effort: Floats) -> None:
        joints = self._joints
        measured = joints.needed & np.isfinite(effort)
        if self._gravity is None or not np.isfinite(position[joints.needed]).all():
            return
        self._looked = time
        pose = self._arm.rest.copy()
        pose[joints.places[joints.needed]] = position[joints.needed]
        self._states.append((effort.copy(), self._gravity.at(pose)[joints.places], np.nan_to_num(velocity)))
        efforts, per_gravity, speeds = (np.array(each)[:, measured] for each in zip(*self._states, strict=True))
        rows = np.isfinite(efforts).all(axis=1)
        still = np.zeros_like(efforts[rows])
        loads = Loads(efforts[rows], per_gravity[rows], still, speeds[rows], np.array(self._arm.model.opt.gravity))
        gains = self._gains[measured]
        kind = kind_of(loads, gains if np.isfinite(gains).all() else None)
        proven = kind in PROVEN
        if kind is EffortKind.UNLOADED and not may_be_currents(self._arm):
            kind = EffortKind.TORQUE
        self._agreeing = self._agreeing + 1 if proven and kind is self._kind else 0
        if kind is not EffortKind.UNLOADED or self._kind is EffortKind.UNKNOWN or len(self._states) == 1:
            self._kind = kind
        if self._kind in _NOTES:
            self._tell(_NOTES[self._kind])

    def _tell(self, note: str) -> None:
        if note not in self._told:
            self._told.add(note)
            self.notes.append(note)
