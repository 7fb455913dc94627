"""The controller of a robot that is safe when its joints stand still: policy, jog, the way home, and giving way."""

import math
from typing import Any

import numpy as np
from msgspec.structs import replace

from twindeck.comms.events import Code, Event
from twindeck.comms.messages import Sample, Status
from twindeck.comms.requests import Jog
from twindeck.twin.agent import intents
from twindeck.twin.agent.controller import PERCEPTION_TIMEOUT, Accident, Controller
from twindeck.twin.agent.episodes import NoEpisodes
from twindeck.twin.agent.exceptions import DrivingFault
from twindeck.twin.agent.jog_step import JogStep
from twindeck.twin.agent.remote.remote_policy import RemotePolicy
from twindeck.twin.agent.safety.intent import Intent
from twindeck.twin.agent.versions import NoPolicy
from twindeck.twin.driver import Reading
from twindeck.twin.policy.manifest import Policy

HOMING_TIMEOUT = 15.0
_GIVING_WAY_SECONDS, _BRAKING_SECONDS = 1.0, 0.1
_HOMING_TOOL_SHARE, _HOMING_JOINT_SHARE = 0.6, 0.7
_AT_REST = 0.01  # rad/s


class ArmController(Controller):
    def __init__(self, *parts: Any, **settings: Any) -> None:
        super().__init__(*parts, **settings)
        self._jogged_group = 0
        self._step: JogStep | None = None
        self._give_way_until = -math.inf

    @property
    def at_rest(self) -> bool:
        return self.motion.resting and self._still()

    def status(self, now: float, dropped: dict[str, int]) -> Status:
        motion, group = self.motion, self._jogged_group
        x, y, z = motion.pose(group, motion.halt())[0].tolist()
        return replace(
            super().status(now, dropped),
            heading=(x, y, z),
            grip_closed=not motion.shut.isdisjoint(motion.arm.groups[group].grippers),
            holding=motion.holding(group, self.reading),
        )

    def _jog_refusal(self, jog: Jog) -> Event | None:
        return intents.jog_refusal(jog, self.motion)

    def _note_jog(self, jog: Jog) -> None:
        self._jogged_group = self.motion.arm.group_named(jog.group)
        if jog.neutral:
            self._step = None
        super()._note_jog(jog)

    def _change_policy(self, seen_after: float) -> None:
        self.runner.forget(seen_after)

    def _change_pace(self) -> None:
        self.runner.speed = self.speed
        self.runner.forget(self.reading.time - PERCEPTION_TIMEOUT)

    def _intent(self, reading: Reading, now: float) -> Intent | None:
        if not math.isfinite(sum(reading.position.tolist()) + sum(reading.velocity.tolist())):
            raise DrivingFault(Code.NO_JOINT_READING())
        if self._cycle(reading):
            return None
        self._switch_if_due()
        if not self.supervisor.driven:
            return self._giving_way_intent(reading)
        if self.motion.following_error(reading.position) > self._safety.following_error:
            raise DrivingFault(Code.NOT_FOLLOWING())
        if self.supervisor.mode == "teleop":
            return self._operators_intent(now)
        intent = self._policys_intent(reading)
        return intent and intent.slowed(self.speed)

    def _giving_way_intent(self, reading: Reading) -> Intent | None:
        detector = self.collision_detector
        if detector is None or not self._giving_way(_BRAKING_SECONDS):
            return None
        pressed = detector.force > self._safety.contact_force / 2
        return intents.giving_way(self.motion, reading.position, detector.joints, detector.way_out) if pressed else None

    def _operators_intent(self, now: float) -> Intent | None:
        if (jog := self.supervisor.jog(now)) is None:
            return None
        if jog.grip is not None:
            self.motion.grip(closed=jog.grip == "close", group=self._jogged_group)
        intent = self._jog_intent(jog)
        if intent is None or not jog.step:
            return intent
        self._step = self._step or JogStep(self.motion)
        return self._step.limit(intent, jog.step)

    def _jog_intent(self, jog: Jog) -> Intent | None:
        return intents.jog_intent(jog, self.motion, self._task, self._safety)

    def _steer(self, policy: Policy | RemotePolicy, reading: Reading) -> Intent | None:
        return self.runner.steer(policy, reading)

    def _policys_intent(self, reading: Reading) -> Intent | None:
        policy, task, safety = self.versions.active, self._task, self._safety
        if isinstance(policy, NoPolicy):
            raise DrivingFault(Code.NO_POLICY())
        if reading.effort_in_doubt and self.collision_detector is not None:
            raise DrivingFault(Code.TORQUES_IN_DOUBT())
        self._require_objects()
        if task is None or isinstance(self._episodes, NoEpisodes) or self._policy_is_on():
            return self._steer(policy, reading)
        self.runner.forget(self._episodes.since)
        if self._episodes.awaits_operator:
            self.end_cycle()
            raise DrivingFault(Code.AWAITING_RESET())
        if self._episodes.phase == "preparing" or not self._episodes.goes_home:
            return None
        if self.speed * (reading.time - self._episodes.since) > HOMING_TIMEOUT:
            raise DrivingFault(Code.WAY_HOME_BLOCKED())
        tool_speed = _HOMING_TOOL_SHARE * safety.tool_speed
        return intents.homing(self.motion, task, safety, tool_speed, _HOMING_JOINT_SHARE * safety.joint_speed)

    def _note_who_drives(self) -> None:
        """Whoever drives next starts from the arm as it is now."""
        if (self.supervisor.mode, self.supervisor.holder) == self._driving:
            return
        self._start_afresh()
        if not self.supervisor.driven:
            self.motion.freeze_grippers()
        elif self._still():
            self.motion.anchor(self.reading.position)

    def _giving_way(self, ahead: float = 0.0) -> bool:
        """For a moment after a collision, and still so many seconds ``ahead``. Any change of mode ends it."""
        if self.supervisor.mode != "hold":
            self._give_way_until = -math.inf
        return self.reading.time < self._give_way_until - ahead

    def _still(self) -> bool:
        return bool(np.abs(self.reading.velocity[self.motion.arm.moving]).max() < _AT_REST)

    def _follow(self, reading: Reading, now: float) -> None:
        super()._follow(reading, now)
        self._give_way_until = -math.inf

    def _sample(self, reading: Reading) -> Sample:
        sample = super()._sample(reading)
        detector = self.collision_detector
        if detector is not None and (event := detector.feel(sample, self.supervisor.mode)):
            self.supervisor.fault(event)
            self._give_way_until = reading.time + _GIVING_WAY_SECONDS
            if event.code is Code.COLLISION:
                self._accident = Accident("collision", event, round(detector.force))
        return sample
