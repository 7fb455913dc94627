"""How far each joint is from where a healthy position servo would have it. This needs no efforts and no speeds.

A servo pulls with k (u - q), so a joint that turns steadily is at

    q = u + offset - (g(q) + dry sign(q̇) + viscous q̇) / k

and one at rest stays wherever friction left it in that band. Without a calibration no figure of the model is trusted:
the joint is held against its command, with margins that any working servo keeps. Angles stand for a slide's metres too.
"""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from twindeck.twin.arrays import Floats, Mask
from twindeck.twin.fidelity.blocks import BLOCK_SECONDS, BlockRun, filled
from twindeck.twin.physics.dynamics import Dynamics
from twindeck.twin.physics.limbs import Limb
from twindeck.twin.physics.model import Model

LAGS = np.arange(0, 2.01, BLOCK_SECONDS)
"""The extra delays that are tried."""
HASTY = 2.0
_METRES_PER_RADIAN = 0.2
_ANY_MARGIN = math.radians(5)
"""Where nothing is learned. The joint that carries the most weight gets it twice."""
_ANY_TRAILING = 0.2  # s
_ANY_SPEED = 0.6
_UNSEEN_POSE = 0.5  # by which margins grow, a radian or more from the poses that were seen
_MOVING = 0.04
_FULL_SPEED = 0.7  # rad/s, or this share of the highest that was seen
_FILTER_SECONDS = 0.12
_CREEP_SECONDS = 2.0
_SHAKEN_SECONDS = 0.5
_HARMLESS_LEAP = math.radians(10)
_THROW = 0.2  # of a leap in the commands, by which any joint may overshoot within its band
_END_ZONE = 0.06  # of a joint's range, within which its real stop may be
_SURFACE_ZONE = 0.05  # of the limb's length, by which fingers reach below the tool point and links bend
_SURFACE_FRICTION = 0.6
_MOST_PRESSED = math.radians(10)


@dataclass(slots=True)
class Posture:
    """Of one limb, over one block."""

    time: float
    span: float
    position: Floats  # in the middle
    velocity: Floats  # from the positions, since a hobby servo's own reading is coarse and stale
    command: Floats  # that was in force
    load: Floats  # the efforts that gravity takes
    jacobian: Floats  # (3, joints)
    height: float  # of the tool above the base


@dataclass(slots=True)
class Deviation:
    posture: Posture
    expected: Floats
    error: Floats  # measured less expected, without the part that speed explains
    steady: Floats  # the same, filtered, and less what a surface or a stop explains
    margin: Floats  # within which ``steady`` is healthy
    hurrying: Mask  # towards its command, perhaps as fast as it can
    moving: Mask
    per_kilogram: Floats  # the sag under a load at the tool
    mismatches: Floats  # (LAGS, joints): the error, in margins, had the commands come that much later
    resting: bool  # on a surface, or against a stop
    haste: float  # the commands' speed over the highest that was seen


def units_of(model: Model, limb: Limb) -> Floats:
    """What stands for a radian in each joint."""
    return np.where(model.arm.slides[limb.joints], _METRES_PER_RADIAN, 1.0)


class Postures:
    def __init__(self, model: Model, limb: Limb) -> None:
        self._arm = arm = model.arm
        self._joints = limb.joints
        self._glides = model.drive.lead is not None
        """Whether the controller moves smoothly from one command to the next, rather than holding each."""
        self._dynamics = dynamics = Dynamics(arm, limb)
        self._base = dynamics.data.xpos[arm.model.body_rootid[arm.groups[limb.group].body], 2].item()
        points = [*dynamics.data.xanchor[arm.ids[limb.joints]], dynamics.tool_position]
        self.length = sum(math.dist(*pair) for pair in pairwise(points))

    def of(self, run: BlockRun) -> list[Posture | None]:
        """For each block. None after a gap, and where a position or a command is missing."""
        joints = self._joints
        before, after = run.position[run.starts], run.position[run.ends]
        commands = run.command[run.starts][:, joints]
        if self._glides:
            commands = (commands + run.command[run.ends][:, joints]) / 2
        known = np.isfinite(((before + after)[:, joints] + commands).sum(axis=1))
        if len(run.time) == 1 or not known.any():
            return [None] * len(known)
        middle = filled((before + after) / 2, self._arm.rest)
        still = np.zeros(len(self._arm.joints))
        loads = np.array([self._dynamics.links(each, still, still) for each in middle])
        points, _, jacobians = self._dynamics.tool_at(middle)
        columns = (
            *(run.time[run.ends].tolist(), run.spans.tolist(), middle[:, joints]),
            *((after - before)[:, joints] / run.spans[:, None], commands, loads[:, joints], jacobians),
            (points[:, 2] - self._base).tolist(),
        )
        return [Posture(*row) if usable else None for usable, *row in zip(known.tolist(), *columns, strict=True)]


class Tracking:
    def __init__(self, model: Model, limb: Limb, length: float, *, trusted: bool = False) -> None:
        """The model's servos are ``trusted`` anyway once a calibration has fitted or judged them."""
        arm = model.arm
        joints = limb.joints
        self._unit = unit = units_of(model, limb)
        following = model.healthy.following
        bounds = {each.joint: each for each in following.joints} if following else {}
        own = [bounds.get(name) for name in limb.names(arm)]
        self._learned = np.array([each is not None for each in own])
        self._margin = np.array([each.margin if each else 0.0 for each in own])
        self._least_load, self._most_load = np.array([each.load if each else (0.0, 0.0) for each in own]).T
        self._least_seen, self._most_seen = np.array([each.travel if each else (-np.inf, np.inf) for each in own]).T
        self._seen_speed = np.maximum([each.speed if each else 0.0 for each in own], _ANY_SPEED * unit)
        self._full_speed = _FULL_SPEED * np.minimum(self._seen_speed, unit)
        self._surface = min(following.lowest if following else 0.0, 0.0) + _SURFACE_ZONE * length
        self._low = arm.low[joints]
        self._high = arm.high[joints]
        self._end_zone = np.nan_to_num(_END_ZONE * (self._high - self._low), posinf=0.0)
        self._gravity = arm.model.opt.gravity.copy()
        self.calibrated = bool(trusted or self._learned.any() or (model.calibration and model.calibration.servos))
        self._read_servos(model, limb)
        self.restart()

    def restart(self) -> None:
        self._times = np.zeros(0)
        self._commands = np.zeros((0, len(self._unit)))
        self._unloaded: Floats | None = None
        self._steady: Floats = np.zeros(len(self._unit))
        self._speed: Floats = np.zeros(len(self._unit))
        self._shaken = -math.inf
        self._leaps = 0.0
        self._throw: Floats = np.zeros(len(self._unit))

    def give(self, load: Floats) -> Floats:
        """How far each joint may be from its command at rest. Gears may take as much again as the load itself."""
        sag = self._sagging * load
        return np.asarray(sag + np.maximum(self._band, sag) + np.abs(self._offset))

    def follow(self, posture: Posture, lag: int = 0, mass: float = 0.0, *, creeps: bool = True) -> Deviation:
        """Allowing for a known ``mass`` at the tool, and a known extra delay, which is ``LAGS[lag]``."""
        velocity = posture.velocity
        speed = np.abs(velocity)
        blend = 1 - math.exp(-posture.span / _FILTER_SECONDS)
        self._speed += blend * (speed - self._speed)
        per_kilogram = self._compliance * (self._gravity @ posture.jacobian)
        loaded = mass * per_kilogram
        commands = self._delayed_commands(posture)
        haste = self._haste(posture, commands[lag])
        centres = commands + (self._offset - self._sagging * posture.load)
        pull = posture.position + self._trailing * velocity - loaded
        margin = self._margins(posture.position, posture.load) + 0.7 * np.abs(loaded)
        leeway = margin if creeps and posture.height > self._surface else 0 * margin
        expected = self._held_by_friction(posture, centres[lag], pull, leeway)
        error = pull - expected
        hurrying = (speed > self._full_speed) & (error * velocity < 0)
        excuse = self._excuse(posture, error)
        # A joint that is quicker than it was, and so nearer to its newest command, is not held back by anything.
        lead = self._commands[-1] - commands[lag]
        early = np.minimum(np.maximum(error, np.minimum(lead, 0)), np.maximum(lead, 0))
        counted = np.where(hurrying, self._steady, _beyond(error - early, excuse))
        self._steady = self._steady + blend * (np.clip(counted, -4 * margin, 4 * margin) - self._steady)
        moving = speed > _MOVING * self._unit
        gaps = pull - centres
        mismatches = np.where(moving, gaps + self._band * np.sign(velocity), _beyond(gaps, self._band))
        mismatches[(speed > self._full_speed) & (mismatches * velocity < 0)] = 0
        return Deviation(
            posture,
            expected + loaded,
            error,
            self._steady,
            margin + (self._trailing_doubt + posture.span / 2) * self._speed,
            hurrying,
            moving,
            per_kilogram,
            _beyond(mismatches, excuse + self._static_doubt * margin) / margin,
            bool(excuse.any()),
            haste,
        )

    def _read_servos(self, model: Model, limb: Limb) -> None:
        arm = model.arm
        joints = limb.joints
        drive = model.drive
        dofs = arm.dofs[joints]
        trust = float(self.calibrated)
        self._compliance = trust / arm.stiffness[joints]
        self._sagging = self._compliance * (1 - arm.model.body_gravcomp[arm.model.jnt_bodyid[arm.ids[joints]]])
        self._band = self._compliance * arm.model.dof_frictionloss[dofs] + drive.backlash[joints]
        self._offset = drive.offset[joints]
        self._delay = trust * drive.delay
        damping = arm.model.dof_damping[dofs] + (arm.servo_damping[joints] if drive.lead is None else 0)
        self._trailing = self._compliance * damping
        doubt = 0.25 * (self._trailing + self._delay)
        self._static_doubt = np.where(self._learned, 0.25, 0.7)
        """The share of a margin that friction may take, and that in slow motion would pass for a long delay."""
        self._trailing_doubt = np.where(self._learned, doubt, _ANY_TRAILING)

    def _delayed_commands(self, posture: Posture) -> Floats:
        """(LAGS, joints). No joint is expected to pass its stops."""
        began = posture.time - posture.span
        due = began - self._delay - LAGS + BLOCK_SECONDS / 2
        first = max(int(self._times.searchsorted(due[-1])) - 1, 0)
        low, high = np.minimum(self._low, posture.position), np.maximum(self._high, posture.position)
        command = np.minimum(np.maximum(posture.command, low), high)
        if not len(self._times):
            self._last_command = command
        self._times = np.append(self._times[first:], began)
        self._commands = np.concatenate([self._commands[first:], command[None]])
        return self._commands[np.maximum(self._times.searchsorted(due) - 1, 0)]

    def _haste(self, posture: Posture, command: Floats) -> float:
        """A command that leaps shakes the whole limb."""
        steps = np.abs(command - self._last_command)
        self._last_command = command
        haste = float((steps / self._seen_speed).max()) / posture.span
        self._leaps *= math.exp(-posture.span / _SHAKEN_SECONDS)
        if haste > HASTY:
            self._shaken = posture.time
            self._leaps += float((steps / self._unit).max())
            self._throw = np.maximum(self._throw, _THROW * (self._leaps - _HARMLESS_LEAP) * self._unit)
        return haste

    def _margins(self, position: Floats, load: Floats) -> Floats:
        """They grow in poses that the calibration has not seen, and by all the sag of a load that it has not."""
        outside = np.maximum(self._least_seen - position, position - self._most_seen) / self._unit
        growth = 1 + _UNSEEN_POSE * min(max(outside.max(), 0.0), 1.0)
        unseen = np.maximum(np.maximum(self._least_load - load, load - self._most_load), 0)
        weight = np.abs(load) * self._unit
        anywhere = _ANY_MARGIN * self._unit * (1 + weight / (weight.max() + 1e-9))
        return np.asarray(np.where(self._learned, growth * self._margin + self._sagging * unseen, anywhere))

    def _held_by_friction(self, posture: Posture, centre: Floats, pull: Floats, leeway: Floats) -> Floats:
        """The place in its band where each joint should be. It may creep by ``leeway``, and a jolt may throw it."""
        low, high = centre - self._band, centre + self._band
        nearest = np.minimum(np.maximum(pull, low), high)
        place: Floats = nearest if self._unloaded is None else np.minimum(np.maximum(self._unloaded, low), high)
        thrown: Floats = np.minimum(np.maximum(nearest - place, -self._throw), self._throw)
        if posture.time - self._shaken < _SHAKEN_SECONDS:
            self._unloaded = place
            return place + thrown
        place += thrown
        self._throw = 0 * self._throw
        creep = (np.abs(pull - place) < leeway) * min(posture.span / _CREEP_SECONDS, 1.0)
        self._unloaded = place + creep * (nearest - place)
        return place

    def _excuse(self, posture: Posture, error: Floats) -> Floats:
        """How much of each error may come from a stop, or from the surface on which the robot stands."""
        to_end = np.where(error < 0, self._high - posture.position, posture.position - self._low)
        excuse: Floats = np.where(to_end < self._end_zone, self._end_zone, 0.0)
        lifts = posture.jacobian[2]
        depth = float(lifts @ error)
        if posture.height > self._surface or depth <= 0:
            return excuse
        levers = np.hypot(lifts, _SURFACE_FRICTION * np.hypot(*posture.jacobian[:2]))
        return np.asarray(np.maximum(excuse, np.minimum(levers * depth / (lifts @ lifts), _MOST_PRESSED * self._unit)))


def _beyond(values: Floats, bound: Floats) -> Floats:
    return np.asarray(values - np.minimum(np.maximum(values, -bound), bound))
