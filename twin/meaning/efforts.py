"""What a robot's efforts are, from how they compare with what its model must bear."""

import enum
from dataclasses import dataclass

import numpy as np

from twindeck.twin.arrays import Floats, Mask
from twindeck.twin.meaning.garbage import largest
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.dynamics import Dynamics
from twindeck.twin.physics.gravity import GravityLoads

_AS_MODELLED = 0.5, 6.0  # of the model's torque: friction may help a joint, and a tool and a load add to it
_FROM_CURRENTS = 0.6, 3.0
_BEYOND_CURRENTS = 30.0, 500.0  # more amperes than a known arm draws, and no more Nm than it has
_LOADED = 0.15  # of what the same pose would bear if the arm were mounted in the worst way
_OVERHEAD = -0.5  # the cosine of a tilt past which a reversed sign is as likely
_STATES = 120
_STEP_SECONDS = 0.04
_MOST_ACCELERATION = 50.0
_MOVING = 0.02


class EffortKind(enum.Enum):
    TORQUE = enum.auto()
    CURRENT = enum.auto()
    REVERSED = enum.auto()
    OPPOSED = enum.auto()  # reversed, or of an arm that hangs from the ceiling
    UNLOADED = enum.auto()  # the arm bears too little to tell
    UNKNOWN = enum.auto()


PROVEN = EffortKind.TORQUE, EffortKind.CURRENT, EffortKind.REVERSED


@dataclass(frozen=True)
class Loads:
    """(states, joints), of just the joints whose efforts are measured. ``per_gravity`` has a last axis of 3."""

    measured: Floats
    per_gravity: Floats
    inertial: Floats
    velocity: Floats
    gravity: Floats

    @classmethod
    def along(cls, arm: Arm, time: Floats, position: Floats, effort: Floats, joints: Mask) -> "Loads":
        """At states that are spread over a log in the model's joints. Those that it lacks are at rest."""
        step = float(np.median(np.abs(np.diff(time[:1000])))) if len(time) > 1 else 0.0
        stride = min(int(_STEP_SECONDS / step) + 1, (len(time) - 1) // 2) if step else 0
        rows = np.unique(np.linspace(stride, len(time) - 1 - stride, _STATES).astype(int))
        before, here, after = (position[rows + shift] for shift in (-stride, 0, stride))
        early, late = ((time[rows + shift] - time[rows + shift - stride])[:, None] for shift in (0, stride))
        with np.errstate(all="ignore"):
            velocity = np.nan_to_num((after - before) / (early + late), posinf=0, neginf=0)
            change = np.nan_to_num(2 * ((after - here) / late - (here - before) / early) / (early + late))
        usable = np.isfinite(here[:, : arm.chain]).all(axis=1) & np.isfinite(effort[rows][:, joints]).all(axis=1)
        usable &= np.abs(change).max(axis=1) < _MOST_ACCELERATION
        states = [each[usable] for each in (np.where(np.isnan(here), arm.rest, here), velocity, change)]
        gravity = np.array(arm.model.opt.gravity)
        per_gravity = np.array(list(map(GravityLoads(arm).at, states[0]))).reshape(-1, len(arm.joints), 3)
        whole = np.array(list(map(Dynamics(arm).links, *states))).reshape(-1, len(arm.joints))
        inertial = whole - per_gravity @ gravity
        measured = effort[rows][usable]
        return cls(measured[:, joints], per_gravity[:, joints], inertial[:, joints], states[1][:, joints], gravity)

    def bearing(self) -> "Loads":
        """The states in which gravity loads the arm, and friction is the smaller part."""
        worst = np.linalg.norm(self.per_gravity, axis=(1, 2)) * np.linalg.norm(self.gravity)
        rows = np.linalg.norm(self.per_gravity @ self.gravity, axis=1) > _LOADED * worst
        return Loads(
            self.measured[rows], self.per_gravity[rows], self.inertial[rows], self.velocity[rows], self.gravity
        )

    @property
    def expected(self) -> Floats:
        return self.per_gravity @ self.gravity + self.inertial

    @property
    def share(self) -> float:
        """Of the expected efforts that the measured ones come to."""
        return _slope(self.measured, self.expected)

    @property
    def misfit(self) -> float:
        """The part of the measured efforts that no multiple of the expected ones explains: 0 to 1."""
        return _unexplained(self.measured, self.share * self.expected)


def kind_of(loads: Loads, nm_per_amp: Floats | None) -> EffortKind:
    """Torques are believed readily, and currents only if they fit well. The arm may be mounted at any angle."""
    bearing = loads.bearing()
    if not len(bearing.measured) or len(bearing.measured) < 0.05 * len(loads.measured):
        too_large = nm_per_amp is not None and _within(largest(loads.measured), _BEYOND_CURRENTS)
        return EffortKind.TORQUE if too_large and 0 < loads.share < _AS_MODELLED[1] else EffortKind.UNLOADED
    if _within(bearing.share, _AS_MODELLED) and not _has_a_reversed_joint(bearing):
        return EffortKind.TORQUE
    mounting = _mounting(loads, loads.measured, _AS_MODELLED)
    is_tilted = mounting is not None and mounting > -0.7 and bearing.misfit > 0.45
    if _within(-bearing.share, _AS_MODELLED) and bearing.misfit < 0.7 and not is_tilted:
        return EffortKind.UNKNOWN if _has_a_reversed_joint(bearing) else _by_friction(bearing)
    if mounting is not None:
        return EffortKind.TORQUE if mounting > _OVERHEAD else EffortKind.OPPOSED
    if nm_per_amp is not None:
        torque = bearing.measured * nm_per_amp
        slope = _slope(torque, bearing.expected)
        upright = _within(slope, _FROM_CURRENTS) and _unexplained(torque, slope * bearing.expected) < 0.75
        mounting = _mounting(loads, loads.measured * nm_per_amp, _FROM_CURRENTS)
        if upright or (mounting is not None and mounting > _OVERHEAD):
            return EffortKind.CURRENT
    return EffortKind.UNKNOWN


def zero_rows(effort: Floats) -> Mask:
    """Where a driver fills the efforts with zeros. With a joint or two, a single such row may be true."""
    zero = np.zeros(len(effort), bool)
    if not effort.all():
        zero = (effort == 0).any(axis=1) & ~(np.abs(effort) > 0).any(axis=1)
    return zero if effort.shape[1] > 2 or not (np.abs(effort) > 0).any() else np.zeros(len(effort), bool)


def _mounting(loads: Loads, torque: Floats, band: tuple[float, float]) -> float | None:
    """If gravity from some direction explains the torques, the cosine between that and the model's."""
    matrix = loads.per_gravity.reshape(-1, 3)
    held = (torque - loads.inertial).ravel()
    gravity = np.linalg.lstsq(matrix, held, rcond=0.2)[0]
    strength = float(np.linalg.norm(gravity) / np.linalg.norm(loads.gravity))
    if not _within(strength, band) or _unexplained(held, matrix @ gravity) > 0.4:
        return None
    return float(gravity @ loads.gravity / (strength * loads.gravity @ loads.gravity))


def _has_a_reversed_joint(loads: Loads) -> bool:
    """Whether one that bears much has another sign than the whole."""
    sizes = np.linalg.norm(loads.expected, axis=0)
    heavy = np.flatnonzero(sizes > 0.25 * sizes.max())
    return any(np.median(loads.measured[:, each] * loads.expected[:, each]) * loads.share < 0 for each in heavy)


def _by_friction(loads: Loads) -> EffortKind:
    """Gravity alone cannot tell a reversed sign from a ceiling, but a motor always pushes the way that it turns."""
    direction = np.where(np.abs(loads.velocity) > _MOVING, np.sign(loads.velocity), 0)
    both_ways = (direction > 0).any(axis=0) & (direction < 0).any(axis=0)
    if not both_ways.any():
        return EffortKind.OPPOSED
    rest = (loads.measured - loads.share * loads.per_gravity @ loads.gravity)[:, both_ways]
    rest -= rest.mean(axis=0)
    along = direction[:, both_ways] - direction[:, both_ways].mean(axis=0)
    agreement = np.median(
        (rest * along).sum(axis=0) / (np.linalg.norm(rest, axis=0) * np.linalg.norm(along, axis=0) + 1e-12)
    )
    if abs(agreement) < 0.5:
        return EffortKind.OPPOSED
    return EffortKind.TORQUE if agreement > 0 else EffortKind.REVERSED


def _slope(measured: Floats, expected: Floats) -> float:
    return float((measured * expected).sum() / max((expected**2).sum(), 1e-30))


def _unexplained(measured: Floats, explained: Floats) -> float:
    return float(np.linalg.norm(measured - explained) / (np.linalg.norm(measured) + 1e-30))


def _within(value: float, band: tuple[float, float]) -> bool:
    return band[0] <= value <= band[1]
