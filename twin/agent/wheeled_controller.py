"""The controller of a robot on wheels. Its safe state is an arm's: everything brakes."""

from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from twindeck.comms.events import Code, Event
from twindeck.comms.messages import Status
from twindeck.comms.requests import Jog
from twindeck.twin.agent.arm_controller import ArmController
from twindeck.twin.agent.base_command import BaseCommand
from twindeck.twin.agent.controller import Accident
from twindeck.twin.agent.exceptions import DrivingFault
from twindeck.twin.agent.remote.remote_policy import RemotePolicy
from twindeck.twin.agent.safety.intent import Intent
from twindeck.twin.agent.wheeled_motion import WheeledMotion
from twindeck.twin.driver import Reading
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.base import tilt_of
from twindeck.twin.policy.manifest import Policy
from twindeck.twin.spec.cell import Cell


class WheeledController(ArmController):
    """A task's ``command`` is told to the policy. If that leaves the wheels alone, the base follows it directly."""

    _motion_class = WheeledMotion
    motion: WheeledMotion

    def __init__(self, cell: Cell, arm: Arm, *parts: Any, **settings: Any) -> None:
        super().__init__(cell, arm, *parts, **settings)
        self._commands = BaseCommand(cell, arm.mjcf)

    @property
    def limiting(self) -> tuple[Event, ...]:
        return tuple(dict.fromkeys((*super().limiting, *self._commands.limiting)))

    def status(self, now: float, dropped: dict[str, int]) -> Status:
        forward, left, turn = self.motion.base_velocity.tolist()
        return msgspec.structs.replace(super().status(now, dropped), velocity_command=(forward, left, turn))

    def _jog_refusal(self, jog: Jog) -> Event | None:
        refusal = super()._jog_refusal(jog)
        if refusal is None and self._rolls(jog) and (jog.target is not None or (jog.frame == "joint" and jog.velocity)):
            return Code.ONLY_THE_BASE()
        return refusal

    def _intent(self, reading: Reading, now: float) -> Intent | None:
        self._commands.none()
        if self.supervisor.driven:
            self._require_base(reading)
        return super()._intent(reading, now)

    def _require_base(self, reading: Reading) -> None:
        if self.motion.base is None and not self.motion.base_limit.is_idle:
            raise DrivingFault(Code.NO_BASE_POSE())
        tipped = reading.base is not None and tilt_of(reading.base) > self._safety.of_base.fall_tilt
        if tipped and self.supervisor.mode == "policy":
            self._accident = Accident("fall", Code.FALLEN())
            raise DrivingFault(Code.FALLEN())

    def _jog_intent(self, jog: Jog) -> Intent | None:
        if jog.home or not self._rolls(jog):
            return super()._jog_intent(jog)
        standing = np.zeros(len(self.motion.arm.moving))
        return Intent(standing, True, self._safety.tool_speed, base=self._commands.of_operator(jog))

    def _steer(self, policy: Policy | RemotePolicy, reading: Reading) -> Intent | None:
        if self._task is None or not self._task.command:
            return super()._steer(policy, reading)
        elapsed = self.speed * (reading.time - self._episodes.since)
        self.runner.velocity_command = asked = self._commands.of_task(reading, self.motion.command, elapsed, 1.0)
        intent = super()._steer(policy, reading)
        return replace(intent, base=asked) if intent is not None and intent.base is None else intent

    def _rolls(self, jog: Jog) -> bool:
        arm = self.motion.arm
        return arm.groups[arm.group_named(jog.group)].rolls
