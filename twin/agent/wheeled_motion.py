"""The commanded motion of a robot on wheels: its arms as any others, and its base by a velocity."""

from dataclasses import replace

import numpy as np

from twindeck.comms.events import Code, Event
from twindeck.twin.agent.base_command import within_speed
from twindeck.twin.agent.motion import Motion
from twindeck.twin.agent.safety.base_limit import EXACT, LOOSE, BaseLimit
from twindeck.twin.agent.safety.intent import Intent
from twindeck.twin.agent.safety.limit_check import LimitCheck
from twindeck.twin.agent.wheel_targets import WheelTargets
from twindeck.twin.arrays import Floats, largest
from twindeck.twin.driver import Reading
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.base import travel_of
from twindeck.twin.physics.wheels import Wheels
from twindeck.twin.spec.cell import Cell

_WORTH_TELLING = 0.01  # m/s sideways
_AIMING_SECONDS = 0.1
_SKID = np.array([0.1, 0.1, 0.25])  # m/s and rad/s, between the base and its wheels
_WARY_SECONDS = 5.0


class WheeledMotion(Motion):
    """To the safety filter the wheels are at rest. Whatever asks them to turn is taken as a velocity of the base."""

    base_velocity: Floats
    """As it is commanded now."""
    _filtered: Floats  # the command, with the wheels as the filter believes them to be
    _told: Floats  # the sum of the wheels' steps, before any is held back
    _targets: WheelTargets

    def __init__(self, arm: Arm, cell: Cell, period: float, measured: Floats) -> None:
        if arm.wheels is None:
            raise TypeError("this robot has no wheels")
        self.wheels: Wheels = arm.wheels
        self._joints = joints = arm.wheels.joints
        self._is_wheel = np.isin(arm.moving, joints)
        self._fastest = np.array(cell.safety.of_base.speed)
        self._acceleration = np.array(cell.safety.of_base.acceleration)
        self._wheel_speed = arm.wheels.fastest(self._fastest)
        self._braking = (arm.most_effort / arm.stiffness)[joints]
        self._to_velocity = arm.wheels.possible @ arm.wheels.odometry
        self._to_travel = arm.wheels.odometry @ arm.wheels.rolling
        endless = [np.inf] * len(joints)
        wheel_acceleration = arm.wheels.fastest(self._acceleration)
        self._wheel_check = LimitCheck([-np.inf] * len(joints), endless, self._wheel_speed, wheel_acceleration, period)
        self.base_limit = BaseLimit(cell, arm)
        self._skidded_at = -np.inf
        super().__init__(arm, cell, period, measured)

    @property
    def resting(self) -> bool:
        return super().resting and not self.base_velocity.any() and not self._base_goal.any()

    def halt(self) -> Floats:
        halt = super().halt()
        seconds = (largest(self.base_velocity / self._acceleration) + self.planning_period) / 2
        halt[self._joints] += self.wheels.rolling @ self.base_velocity * seconds
        return halt

    def following_error(self, measured: Floats) -> float:
        return super().following_error(self._with_wheels(measured, self.command[self._joints]))

    def anchor(self, measured: Floats) -> None:
        super().anchor(self._with_wheels(measured, self.command[self._joints]))

    def resume(self, command: Floats, velocity: Floats) -> None:
        super().resume(command, self._with_wheels(velocity, np.zeros(len(self._joints))))
        self.base_velocity, _ = within_speed(self._to_velocity @ velocity[self._joints], self._fastest)
        self._base_goal = self.base_velocity
        self._wheel_check.carry_on((self.wheels.rolling @ self.base_velocity * self._period).tolist())

    def towards(self, target: Floats, tool_speed: float) -> Intent:
        """A wheel closes on its target no faster than lets the base brake."""
        gap = (target - self.command[self._moving]) * self._is_wheel
        intent = super().towards(target - gap, tool_speed)
        if not gap.any():
            return intent
        braking = largest(self._to_velocity @ gap[self._is_wheel] / self._acceleration) ** 0.5
        return replace(intent, velocity=intent.velocity + gap / max(braking, _AIMING_SECONDS))

    def sense(self, reading: Reading) -> None:
        super().sense(reading)
        self._targets.sense(reading.position[self._joints], reading.velocity[self._joints])
        by_wheels = self.wheels.odometry @ reading.velocity[self._joints]
        if self.base is not None and (np.abs(travel_of(self.base) - by_wheels) > _SKID).any():
            self._skidded_at = reading.time
        self.base_limit.response = LOOSE if reading.time < self._skidded_at + _WARY_SECONDS else EXACT

    def plan(self, intent: Intent | None, measured: Floats) -> None:
        wanted = np.zeros(3) if intent is None or intent.base is None else intent.base
        if intent is not None and intent.in_joint_space:
            wanted = wanted + self._to_velocity @ intent.velocity[self._is_wheel]
            intent = replace(intent, velocity=intent.velocity * ~self._is_wheel)
        super().plan(intent, measured)
        clips: list[Event] = []
        self._base_goal = self._allowed(wanted, intent.joint_share, measured, clips) if intent else wanted
        self.limiting = tuple(dict.fromkeys((*self.limiting, *clips)))

    def advance(self, may_move: bool, may_yield: bool = False) -> Event | None:
        self.command = self._filtered
        breach = super().advance(may_move, may_yield)
        self._filtered = self.command
        wheel_breach = self._turn_wheels(may_move)
        self.command = self._with_wheels(self._filtered, self._targets.angles)
        return breach or wheel_breach

    def _allowed(self, wanted: Floats, share: float, measured: Floats, clips: list[Event]) -> Floats:
        if not any(wanted.tolist()):
            return wanted
        possible = self.wheels.possible @ wanted
        if largest(possible - wanted) > _WORTH_TELLING:
            clips.append(Code.BASE_NOT_SIDEWAYS())
        velocity, too_fast = within_speed(possible, share * self._fastest)
        clips += too_fast
        if (blocked := self._targets.blocked(self.wheels.rolling @ velocity)).any():
            clips.append(Code.WHEEL_BLOCKED(self.arm.joints[self._joints[blocked.argmax()]]))
            return np.zeros(3)
        return velocity if self.base is None else self._kept_clear(velocity, self.base, measured, clips)

    def _kept_clear(self, velocity: Floats, base: Floats, measured: Floats, clips: list[Event]) -> Floats:
        """With the arms where they would come to rest, and the base where its wheels' targets already take it."""
        shape = measured.copy()
        shape[self._moving] = super().halt()[self._moving]
        state = shape, base, self.wheels.odometry @ self._targets.lead
        share, event = self.base_limit.share(self._to_travel @ velocity, *state)
        if event is not None:
            clips.append(event)
        planned = self._next_velocity(share * velocity, self.planning_period)
        changing = largest(planned - share * velocity) > 0
        if changing and (event := self.base_limit.objection(self._to_travel @ planned, *state)):
            clips.append(event)
            return np.zeros(3)
        return share * velocity

    def _next_velocity(self, goal: Floats, seconds: float) -> Floats:
        """The change is scaled as a whole, so braking keeps to the arc."""
        change = goal - self.base_velocity
        excess = largest(change / self._acceleration) / seconds
        return goal if excess <= 1 else self.base_velocity + change / excess

    def _turn_wheels(self, may_move: bool) -> Event | None:
        self.base_velocity = self._next_velocity(self._base_goal, self._period)
        planned = self._told + self.wheels.rolling @ self.base_velocity * self._period
        told, breach = self._wheel_check.check(planned.tolist(), may_move)
        steps = told - self._told
        self._told = np.array(told)
        if breach:
            self.base_velocity = self._base_goal = self._to_velocity @ steps / self._period
        self._targets.advance(steps)
        return breach

    def _with_wheels(self, values: Floats, of_wheels: Floats) -> Floats:
        values = values.copy()
        values[self._joints] = of_wheels
        return values

    def _halt_at(self, position: Floats) -> None:
        super()._halt_at(position)
        self._filtered = position
        self.base_velocity = np.zeros(3)
        self._base_goal = self.base_velocity
        self._targets = WheelTargets(position[self._joints], self._wheel_speed * self._period, self._braking)
        self._told = np.zeros(len(self._joints))
        self._wheel_check.anchor(self._told.tolist())
