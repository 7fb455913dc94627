"""The controller of a robot that would fall if its joints froze. docs/safety.md has its rules."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from msgspec.structs import replace

from twindeck.comms.events import Code, Effect, Event
from twindeck.comms.messages import SafeState, Status
from twindeck.comms.requests import BASE, HandBack, Jog, Run, Stop, TakeOver
from twindeck.twin.agent.base_command import BaseCommand
from twindeck.twin.agent.controller import Accident, Controller
from twindeck.twin.agent.episodes import Episodes
from twindeck.twin.agent.exceptions import DrivingFault
from twindeck.twin.agent.remote.remote_policy import RemotePolicy
from twindeck.twin.agent.safety.intent import Intent
from twindeck.twin.agent.standstill import Standstill
from twindeck.twin.agent.supervisor import Console, ModeOrder
from twindeck.twin.agent.versions import NoPolicy, Version
from twindeck.twin.agent.walker_motion import WalkerMotion
from twindeck.twin.arrays import Floats, largest
from twindeck.twin.driver import Reading
from twindeck.twin.errors import InputError
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.base import travel_of
from twindeck.twin.physics.footing import Footing
from twindeck.twin.policy.action_layout import action_layout, action_size
from twindeck.twin.policy.manifest import Policy
from twindeck.twin.policy.observer import observer_for
from twindeck.twin.spec.cell import Cell
from twindeck.twin.task.starts import home_pose

_RISING_SPEED = 0.8  # rad/s
_SETTLED = 0.2  # rad/s, which is above the noise of a leg's speed
_FOOTING_SECONDS = 0.02
_SIMULATED_PATIENCE = 0.05  # s; simulated time can wait for a busy computer


class WalkerController(Controller):
    """Whoever drives gives a velocity command to a policy. When nobody does, that command is zero.

    ``stance`` is ``hold`` until the robot is first driven, ``rise`` while it gets up, and then ``balance``. It is
    ``damp`` after a fall, and when no policy is left that could keep it standing.
    """

    _motion_class = WalkerMotion
    motion: WalkerMotion

    def __init__(self, cell: Cell, arm: Arm, *parts: Any, **settings: Any) -> None:
        super().__init__(cell, arm, *parts, **settings)
        self._home = home_pose(cell.task, arm)
        self._footing = Footing(arm.mjcf, self._home, cell.safety.of_base)
        self._commands = BaseCommand(cell, arm.mjcf)
        self._steerable: dict[str, bool] = {}
        self._failed: set[str] = set()
        self._balancing: Policy | None = None
        self._footing_seen = -math.inf
        self._standstill = Standstill(np.array(cell.safety.of_base.speed))
        self._command = self._steered = np.zeros(3)
        self.runner.patience = _SIMULATED_PATIENCE if self.workcell.simulated else self.workcell.period / 2
        put_on_its_feet = self.workcell.simulated and (self._driving_policy() or self._stand_in())
        self.stance: SafeState | Literal["rise"] = "balance" if put_on_its_feet else "hold"

    @property
    def limiting(self) -> tuple[Event, ...]:
        return (*super().limiting, *self._commands.limiting)

    @property
    def at_rest(self) -> bool:
        if self.stance != "balance":
            return self.stance != "rise" and largest(self.reading.velocity) < _SETTLED
        return not self._command.any() and self._standstill.still

    @property
    def objection_to_pausing(self) -> Event | None:
        if self.stance == "balance" and not self.workcell.simulated:
            return Code.MUST_KEEP_BALANCE()
        return super().objection_to_pausing

    def request(self, console: Console, order: ModeOrder, stamp: float, now: float) -> Event | None:
        if (refusal := self._refusal(order)) is not None:
            return refusal
        refusal = super().request(console, order, stamp, now)
        if isinstance(order, Stop) and order.damp:
            self._go_limp()
        if isinstance(order, Run | HandBack) and refusal is None:
            self._failed.discard(self.versions.active.hash)
        if self.workcell.simulated and self.stance == "damp" and self.supervisor.driven:
            self._restart_in_place()
        return refusal

    def resume(
        self, elapsed: float, command: Floats, velocity: Floats | None = None, last_action: Sequence[float] = ()
    ) -> None:
        super().resume(elapsed, command, None, last_action)

    def status(self, now: float, dropped: dict[str, int]) -> Status:
        forward, left, turn = self._command.tolist()
        return replace(
            super().status(now, dropped),
            safe_state=self._safe_state(),
            stance=self.stance,
            balancing=self._balancing.manifest.name if self._balancing else "",
            velocity_command=(forward, left, turn),
        )

    def close(self) -> None:
        """Legs that stayed stiff would topple it."""
        if self.stance in ("rise", "balance") and self.reading.writable:
            self._go_limp()
            self._write()
        super().close()

    def _safe_state(self) -> SafeState:
        if self.stance == "balance":
            return "balance" if self._stand_in() else "damp"
        return "hold" if self.stance == "hold" else "damp"

    def _refusal(self, order: ModeOrder) -> Event | None:
        if not isinstance(order, Run | TakeOver) or self.supervisor.mode == "stopped":
            return None
        if isinstance(order, TakeOver) and self._stand_in() is None:
            return Code.CANNOT_BE_STEERED()
        if self.stance in ("rise", "balance") or self.workcell.simulated:
            return None
        if self.reading.base is None:
            return Code.NO_BASE_READING()
        return None if self._footing.may_rise(self.reading.base) else Code.NOT_UPRIGHT()

    def _intent(self, reading: Reading, now: float) -> Intent | None:
        self._switch_if_due()
        self._command = self._commands.none()
        if self.stance in ("hold", "damp") and not self.supervisor.driven:
            self._watch_while_held(reading)
            return None
        if self.supervisor.mode == "policy" and self._driving_policy() is None:
            unfit = Code.NO_POLICY if isinstance(self.versions.active, NoPolicy) else Code.SERVER_CANNOT_BALANCE
            self.supervisor.fault(unfit())
            return None
        try:
            base = self._sound_base(reading)
            if self.stance != "balance":
                return self._rising(reading, base)
            self._watch_footing(reading, base)
        except DrivingFault as fault:
            self._collapse(fault.event)
            raise
        if self.motion.following_error(reading.position) > self._safety.following_error:
            self.supervisor.fault(Code.NOT_FOLLOWING())
            self.motion.give_up_on_arms(reading.position)
        if self.supervisor.mode == "policy" and self._cycle(reading):
            reading = self.reading
        try:
            self._command = self._commands.kept_clear(self._velocity_command(reading, now), reading)
        except DrivingFault as fault:
            self.supervisor.fault(fault.event)
        return self._balance(reading)

    def _sound_base(self, reading: Reading) -> Floats:
        if not math.isfinite(sum(reading.position.tolist()) + sum(reading.velocity.tolist())):
            raise DrivingFault(Code.NO_JOINT_READING())
        if reading.base is None or not math.isfinite(sum(reading.base.tolist())):
            raise DrivingFault(Code.NO_BASE_READING())
        return reading.base

    def _rising(self, reading: Reading, base: Floats) -> Intent | None:
        """Straight to the home pose, unless it stands already."""
        if self.stance == "rise" and not self.supervisor.driven:
            self._go_limp()
            return None
        if self._footing.toppled(base):
            raise DrivingFault(Code.FALLEN())
        gap = (self._home - self.motion.command)[self.motion.arm.moving] * self.motion.moving_legs
        step = _RISING_SPEED * self.workcell.period
        if largest(gap) <= step or (self.stance != "rise" and self._footing.stands(reading.position, base)):
            self.stance = "balance"
            return None
        self.stance = "rise"
        return Intent(gap * (_RISING_SPEED / largest(gap)), True, self._safety.tool_speed)

    def _watch_footing(self, reading: Reading, base: Floats) -> None:
        if (elapsed := reading.time - self._footing_seen) < _FOOTING_SECONDS - 1e-3:
            return
        self._footing_seen = reading.time
        self._standstill.observe(travel_of(base), min(elapsed, 2 * _FOOTING_SECONDS))
        if self._footing.fallen(reading.position, base):
            raise DrivingFault(Code.FALLEN())

    def _watch_while_held(self, reading: Reading) -> None:
        """Stiff legs would fight the floor. It has not fallen if it was never seen upright."""
        if self.stance != "hold" or reading.base is None:
            return
        if not self._footing.toppled(reading.base):
            self._footing_seen = reading.time
        elif math.isfinite(self._footing_seen):
            self._collapse(Code.FALLEN())
        else:
            self._go_limp()

    def _velocity_command(self, reading: Reading, now: float) -> Floats:
        if self.supervisor.mode == "teleop":
            wanted = self._commands.of_operator(self.supervisor.jog(now))
            self._steered = self._commands.built_up(wanted, self._steered, self.motion.planning_period)
            return self._steered
        if self.supervisor.mode != "policy":
            return self._commands.none()
        self._require_objects()
        if reading.percept is None and self._needs_objects():
            return self._commands.none()
        if self._policy_is_on():
            return self._commands.of_task(reading, self.motion.command, reading.time - self._episodes.since, self.speed)
        if isinstance(self._episodes, Episodes) and self._episodes.awaits_operator:
            self.end_cycle()
            raise DrivingFault(Code.AWAITING_RESET())
        return self._commands.none()

    def _balance(self, reading: Reading) -> Intent | None:
        """A policy that fails is replaced within the tick. One that is only slow is better than none."""
        while (policy := self._driving_policy() or self._stand_in()) is not None:
            if policy is not self._balancing:
                self.runner.hand_over(reading.time)
                self._standstill.release()
                self._balancing = policy
            if self.supervisor.mode == "policy" or self._command.any():
                self._standstill.release()
            self.runner.velocity_command = self._command + self._standstill.trim
            self.runner.may_be_slow = self.supervisor.mode != "policy"
            try:
                intent = self.runner.steer(policy, reading)
            except DrivingFault as fault:
                if fault.event.code is not Code.POLICY_TOO_SLOW:
                    self._failed.add(policy.hash)
                self.supervisor.fault_in_any_mode(fault.event)
                if policy is self.versions.active and fault.event.effect is Effect.ROLL_BACK:
                    self._policy_failure = fault.event
                self._command = self._commands.none()
            else:
                if self.supervisor.mode == "policy":
                    return intent
                self.motion.freeze_grippers()
                return intent and self.motion.legs_alone(intent)
        reason = self.supervisor.reason
        if reason is None or reason.code is not Code.STOPPED_BY:  # whose button said what it would do
            self._accident = Accident("fall", Code.NOTHING_TO_BALANCE())
        self._go_limp()
        raise DrivingFault(Code.NOTHING_TO_BALANCE())

    def _driving_policy(self) -> Policy | None:
        return _local(self.versions.active) if self.supervisor.mode == "policy" else None

    def _stand_in(self) -> Policy | None:
        """A version that can be told to stand still, and has not failed: the one that balances now, or the newest.

        One that has been rolled back goes on only if no other can.
        """
        kept = [_local(self.versions.named(name)) for name in reversed(self.versions.history)]
        kept.insert(0 if self._balancing in kept else len(kept), self._balancing)
        return next((each for each in kept if each and each.hash not in self._failed and self._steers(each)), None)

    def _steers(self, policy: Policy) -> bool:
        if policy.hash not in self._steerable:
            arm, manifest = self.motion.arm, policy.manifest
            try:
                size = action_size(action_layout(manifest.actions, arm))
                steers = observer_for(arm.mjcf, self._task, manifest.inputs, size).quantities.reads_velocity_command
            except InputError:
                steers = False
            self._steerable[policy.hash] = steers
        return self._steerable[policy.hash]

    def _collapse(self, event: Event) -> None:
        """Nobody has asked it to go limp."""
        if self.stance != "damp":
            self._accident = Accident("fall", event)
        if event.code is Code.FALLEN and isinstance(self._episodes, Episodes):
            self._episodes.fall(self.reading.time, self.supervisor.mode)
        self.supervisor.fault_in_any_mode(event)
        self._go_limp()

    def _go_limp(self) -> None:
        self.stance = "damp"
        self._forget()

    def _forget(self) -> None:
        self._balancing = None
        self._command = self._commands.none()
        self.runner.forget(-math.inf)

    def _write(self) -> None:
        limp = self.motion.limp_joints(fallen=self.stance == "damp", driven=self.supervisor.mode == "policy")
        if limp is None:
            super()._write()
        else:
            self.motion.let_go(limp, self.reading.position)
            self.workcell.damp(self.motion.command, limp)

    def _follow(self, reading: Reading, now: float) -> None:
        super()._follow(reading, now)
        self.stance = "damp" if self.stance in ("rise", "damp") else "hold"
        self._forget()

    def _restart_in_place(self) -> None:
        super()._restart_in_place()
        self.stance = "balance"
        self._forget()

    def _note_who_drives(self) -> None:
        """The gait goes on through any change of mode."""
        if (self.supervisor.mode, self.supervisor.holder) != self._driving:
            self._driving = self.supervisor.mode, self.supervisor.holder
            self._episodes.interrupt(self.reading.time, self.supervisor.mode)
            self.motion.freeze_grippers()
            self._steered = np.zeros(3)

    def _change_policy(self, seen_after: float) -> None:
        """``_balance`` hands over."""

    def _change_pace(self) -> None:
        """A slower walker is told a lower speed, and steps at the same rate."""

    def _jog_refusal(self, jog: Jog) -> Event | None:
        by_twist = jog.frame == "base" and jog.group in ("", BASE) and len(jog.velocity) in (0, 6)
        return None if jog.neutral or (by_twist and jog.target is None and not jog.home) else Code.ONLY_THE_BASE()


def _local(version: Version) -> Policy | None:
    return None if isinstance(version, NoPolicy | RemotePolicy) else version
