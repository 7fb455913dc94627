"""The twin as a safety filter: the nearest joint velocity to the one wanted that keeps the arm within its limits.

Each limit is a gap d that may close no faster than the arm could brake, ḋ ≥ -√(2 a d). Projecting onto those
inequalities is what makes the arm slide along a limit, and never hinders backing out. They are linearised, so the
result is also tried on the model: the pose in which braking would end must be no worse than the present one.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from operator import lt

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.physics.clearance import Clearance
from twindeck.twin.physics.kinematics import solved
from twindeck.twin.spec.cell import Safety

_TURN_AS_METRES = np.array([1, 1, 1, 0.3, 0.3, 0.3])
_KEEP_ORIENTATION = np.array([1, 1, 1, 2, 2, 2])[:, None]
_SINGULAR = 0.05  # smallest singular value of the Jacobian, in m/rad, below which the tool slows
_JOINT_MARGIN = 0.01
_SETTLE_SECONDS = 0.04
_BRAKING_SHARE = 0.2  # of the joint acceleration, as m/s² for gaps in space and twice that for joint limits


@dataclass(slots=True)
class Intent:
    """A wanted motion: a tool twist in the base frame, or joint speeds."""

    velocity: Floats
    in_joint_space: bool
    tool_speed: float  # the most that is allowed
    may_saturate: bool = False  # reaching the speed limit is planned, and not worth a report


class SafetyFilter:
    def __init__(self, model: Clearance, safety: Safety, period: float) -> None:
        self._safety, self._period, self._model = safety, period, model
        arm = self._model.arm
        self._chain = chain = arm.chain
        self._low, self._high = arm.low[:chain], arm.high[:chain]
        self._as_metres = np.repeat(_TURN_AS_METRES[:, None], chain, axis=1)
        self._joint_rows = np.vstack([np.eye(chain), -np.eye(chain)])
        space = safety.workspace
        self._space = (np.array(space.low), np.array(space.high)) if space else (np.full(3, -1e6), np.full(3, 1e6))
        self._names = [f"the limit of {joint}" for joint in arm.joints[:chain]] * 2 + ["the edge of the workspace"] * 6
        self._braking = _BRAKING_SHARE * safety.joint_acceleration
        far = _JOINT_MARGIN + safety.joint_speed * max(safety.joint_speed / (4 * self._braking), _SETTLE_SECONDS)
        self._floors: list[float] = np.append(self._space[0] + safety.clearance, self._low + far).tolist()
        self._ceilings: list[float] = np.append(self._space[1] - safety.clearance, self._high - far).tolist()
        self.reasons: list[str] = []
        """Why the last velocity was less than the one wanted."""

    def next_velocity(self, position: Floats, velocity: Floats, intent: Intent | None) -> Floats:
        """The chain's velocity one period from now. ``position`` has all joints, and no intent means brake."""
        self.reasons = []
        if intent is None or not any(intent.velocity.tolist()):
            return self._towards(velocity, np.zeros_like(velocity))
        tool = self._model.move(position)
        jacobian = self._model.jacobian()
        wanted = intent.velocity if intent.in_joint_space else self._resolve(jacobian, intent.velocity)
        wanted, speed, fastest = self._within_speed(wanted, jacobian, intent)
        pace = max(speed, 0.5 * fastest)
        reach = self._safety.clearance + max(pace * pace / (2 * self._braking), 2 * pace * _SETTLE_SECONDS)
        near = self._model.distances(reach)
        if not self._plainly_free(position, tool, wanted, jacobian, near):
            slid = self._slide(wanted, jacobian, (*self._gaps(position, tool), near), intent, pace)
            wanted = self._within_speed(slid, jacobian, intent)[0]
        planned = self._towards(velocity, wanted)
        halt = position.copy()
        halt[: self._chain] += velocity * (self._period / 2) + planned * (
            self._period / 2 + self._braking_time(planned)
        )
        there, touching = self._model.move(halt), self._model.distances(self._safety.clearance)
        if not len(touching) and self._inside(halt, there.tolist(), ()):
            return planned
        gaps, ahead = (*self._gaps(position, tool), near), (*self._gaps(halt, there), touching)
        for now, then, first in zip(gaps, ahead, (0, 2 * self._chain, len(self._names)), strict=True):
            floor = self._safety.clearance / 2 if first else 0.0
            if len(then) and then.min() < min(floor, now.min(initial=floor) - 1e-9):
                self._report(first + int(then.argmin()))
                return self._towards(velocity, np.zeros_like(velocity))
        return planned

    def braking_path(self, velocity: Floats) -> Floats:
        """How far the joints go, at most, if they brake now. They brake together, so the path is straight."""
        return velocity * self._braking_time(velocity)

    def _braking_time(self, velocity: Floats) -> float:
        return (_largest(velocity) / self._safety.joint_acceleration + self._period) / 2

    def _plainly_free(self, position: Floats, tool: Floats, wanted: Floats, jacobian: Floats, near: Floats) -> bool:
        """Whether ``_slide`` would change nothing. That is nearly always so, and this is much quicker."""
        if not self._inside(position, tool.tolist(), jacobian[:3].dot(wanted).tolist()):
            return False
        least, clearance = 2 * self._braking, self._safety.clearance
        return not len(near) or all(
            gap > clearance and (rate >= 0 or gap - clearance >= max(rate * rate / least, -rate * _SETTLE_SECONDS))
            for gap, rate in zip(near.tolist(), self._model.rates(wanted), strict=True)
        )

    def _inside(self, position: Floats, tool: list[float], speeds: Sequence[float]) -> bool:
        """Whether the joints could brake from any speed, and the tool from this one, within their margins."""
        places, braking = tool + position.tolist(), 2 * self._braking
        if False in map(lt, self._floors, places) or False in map(lt, places, self._ceilings):
            return False
        for axis, speed in enumerate(speeds):
            seconds = abs(speed) / braking
            end = tool[axis] + speed * (seconds if seconds > _SETTLE_SECONDS else _SETTLE_SECONDS)
            if not self._floors[axis] < end < self._ceilings[axis]:
                return False
        return True

    def _towards(self, velocity: Floats, goal: Floats) -> Floats:
        change, most = goal - velocity, self._safety.joint_acceleration * self._period
        largest = _largest(change)
        return goal if largest <= most else velocity + change * (most / largest)

    def _resolve(self, jacobian: Floats, twist: Floats) -> Floats:
        """Damped least squares, with the damping and a slow-down fading in near a singularity."""
        if (exact := solved(jacobian * self._as_metres, twist * _TURN_AS_METRES, _SINGULAR)) is not None:
            return exact
        left, values, right = np.linalg.svd(jacobian * _TURN_AS_METRES[:, None], full_matrices=False)
        health = min(1.0, float(values[-1]) / _SINGULAR)
        if health < 0.85:
            self.reasons.append("slowed near a singularity")
        damping = (1 - health**2) * 0.02**2 + 1e-12
        return np.array(max(health, 0.25) * (values / (values**2 + damping) * (twist * _TURN_AS_METRES @ left)) @ right)

    def _within_speed(self, velocity: Floats, jacobian: Floats, intent: Intent) -> tuple[Floats, float, float]:
        """With the speed of the tool, and of the fastest joint."""
        speed, fastest = math.hypot(*jacobian[:3].dot(velocity).tolist()), _largest(velocity)
        # A little under the tool's limit, because the Jacobian changes during the period.
        tool, joints = speed / (0.97 * intent.tool_speed), fastest / self._safety.joint_speed
        if (excess := max(tool, joints, 1.0)) > 1.15 and not intent.may_saturate:
            self.reasons.append(f"slowed to the {'tool' if tool > joints else 'joint'} speed limit")
        return velocity / excess if excess > 1 else velocity, speed / excess, fastest / excess

    def _gaps(self, position: Floats, tool: Floats) -> tuple[Floats, Floats]:
        """To the joint limits, and to the workspace's faces."""
        joints = position[: self._chain]
        return (
            np.concatenate([joints - self._low, self._high - joints]),
            np.concatenate([tool - self._space[0], self._space[1] - tool]),
        )

    def _slide(self, wanted: Floats, jacobian: Floats, gaps: tuple[Floats, ...], intent: Intent, pace: float) -> Floats:
        rows = np.concatenate([self._joint_rows, jacobian[:3], -jacobian[:3], self._model.gradients()])
        # Joint gaps count double in the square root, which doubles their braking.
        room = np.concatenate([gaps[0] - _JOINT_MARGIN, np.concatenate(gaps[1:]) - self._safety.clearance])
        braking = np.full(len(room), 2 * self._braking)
        braking[: 2 * self._chain] *= 2
        # Inside a margin the bound turns round and eases the arm out, but only while it is being moved anyway.
        closing = np.minimum(np.sqrt(braking * np.maximum(room, 0)), np.maximum(room / _SETTLE_SECONDS, -0.1 * pace))
        excess = -(rows @ wanted) - closing
        if excess.max() <= 1e-9:
            return wanted
        if excess.max() > 0.15 * pace:
            self._report(int(excess.argmax()))
        metric = np.eye(self._chain)
        if not intent.in_joint_space:
            weighted = jacobian * _KEEP_ORIENTATION
            metric = weighted.T @ weighted + 1e-3 * metric
        return _project(wanted, rows, -closing, np.linalg.inv(metric).astype(float))

    def _report(self, gap: int) -> None:
        name = self._names[gap] if gap < len(self._names) else self._model.obstacle(gap - len(self._names))
        if (reason := f"held back by {name}") not in self.reasons:
            self.reasons.append(reason)


def _largest(vector: Floats) -> float:
    return float(max(map(abs, vector.tolist())))


def _project(wanted: Floats, rows: Floats, bounds: Floats, inverse_metric: Floats) -> Floats:
    """The nearest v with rows · v ≥ bounds, by Hildreth's method, always mending the worst constraint next."""
    directions = rows @ inverse_metric
    weights = np.einsum("ij,ij->i", directions, rows) + 1e-9
    multipliers, velocity = np.zeros(len(rows)), wanted
    for _ in range(40):
        steps = np.maximum((bounds - rows @ velocity) / weights, -multipliers)
        worst = int(np.argmax(np.abs(steps) * weights))
        if abs(steps[worst]) * weights[worst] < 1e-4:
            break
        multipliers[worst] += steps[worst]
        velocity = velocity + steps[worst] * directions[worst]
    return velocity
