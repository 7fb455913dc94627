"""One tick of the robot: read, decide who drives, plan, check, write. No sockets, clocks or files."""

import math
from collections.abc import Callable

import numpy as np

from twindeck.comms.messages import Mode, Sample, Status, Streamed
from twindeck.comms.requests import Deploy, HandBack, Inject, Jog, RollBack, Run
from twindeck.twin.agent import intents
from twindeck.twin.agent.collision_detector import CollisionDetector
from twindeck.twin.agent.episodes import Episodes, NoEpisodes
from twindeck.twin.agent.inference import Inference
from twindeck.twin.agent.motion import Motion
from twindeck.twin.agent.policy_runner import InputFailure, PolicyFailure, PolicyRunner
from twindeck.twin.agent.remote.runner import RemotePolicy, RemoteRunner
from twindeck.twin.agent.safety.filter import Intent
from twindeck.twin.agent.supervisor import Console, ModeOrder, Supervisor, expired
from twindeck.twin.agent.versions import NoPolicy, Versions
from twindeck.twin.driver import Reading, Workcell
from twindeck.twin.errors import InputError
from twindeck.twin.physics.arm import Arm
from twindeck.twin.spec.cell import Cell

PERCEPTION_TIMEOUT = 0.5
HOMING_TIMEOUT = 15.0
CONTROL_TIMEOUT = 10.0
_NO_POLICY = "this cell has no policy: deploy one first"
_NOT_FOLLOWING = "the arm is not following its commands"
_POLICY_ORDER_EXPIRY = 3.0
_RELIEF_SECONDS = 1.0
_AT_REST = 0.01  # rad/s


class Controller:
    """``now`` is the robot's monotonic clock, on which requests expire. ``emit`` gets everything that is streamed."""

    def __init__(
        self,
        cell: Cell,
        arm: Arm,
        driver: Workcell,
        versions: Versions,
        emit: Callable[[Streamed], None],
        *,
        mode: Mode = "policy",
        reason: str = "",
        threaded: bool = False,
    ) -> None:
        self._task, self._safety, self.workcell, self._emit = cell.task, cell.safety, driver, emit
        self.versions = versions
        self.supervisor = Supervisor(mode, reason, cell.safety.command_expiry, cell.safety.link_timeout)
        self.reading = driver.read()
        if not np.isfinite(self.reading.position).all():
            raise InputError("the robot does not report all of its joint positions")
        self.motion = Motion(arm, cell.safety, driver.period, self.reading.position)
        self._inference = Inference(threaded=threaded)
        self._runner = PolicyRunner(self.motion, cell.task, cell.safety, self._inference, emit)
        self.remote = RemoteRunner(self.motion, cell.safety, emit)
        self._episodes = Episodes(cell.task, driver, self.motion, emit) if cell.task else NoEpisodes()
        self._driving: tuple[Mode, Console | None] = (mode, None)
        self.collision_detector: CollisionDetector | None = None
        self.sampled = True
        """False for a simulated trial that has no collision detector, and whose samples nobody reads."""
        self.broken = ""
        """What is wrong with the agent itself. It forbids motion as the hardware's own stop does."""
        self.policy_failure = ""
        """Why the active policy itself failed. Whoever acts on it clears it."""
        self._anchored = self.reading.writable
        """Whether the robot has taken every command since they last started from a reading."""
        self._asked_at = -np.inf
        self._relieve_until = -np.inf
        self._until_plan = 0
        self._wanted: Intent | None = None
        self._jogged: float | None = None
        self._percept_time, self._seen_at = -np.inf, self.reading.time

    @property
    def limiting(self) -> tuple[str, ...]:
        """Why the arm is doing less than it was told."""
        waiting = not self._anchored and self.supervisor.mode in ("policy", "teleop")
        return ("is waiting for the robot to take commands",) if waiting else self.motion.limiting

    def tick(self, now: float) -> None:
        reading, motion, supervisor = self.reading, self.motion, self.supervisor
        supervisor.hardware(reading.blocked or self.broken, now)
        supervisor.advance(now)
        if reading.percept is not None and reading.percept.time > self._percept_time:
            self._percept_time, self._seen_at = reading.percept.time, reading.time
            self._emit(reading.percept)
        if not (reading.writable and self._anchored):
            self._follow(reading, now)
        elif self._until_plan <= 0 or self._driving != (supervisor.mode, supervisor.holder):
            self._plan(reading, now)
        self._until_plan -= 1
        if breach := motion.advance(may_move=supervisor.mode in ("policy", "teleop"), may_yield=self._relieving()):
            supervisor.fault(breach)
        if self.sampled and reading.fresh:
            measured = reading.position.tolist(), reading.velocity.tolist(), reading.effort.tolist()
            self._emit(sample := Sample(reading.time, *measured, motion.command.tolist()))
            if self.collision_detector is not None and (
                collision := self.collision_detector.feel(sample, supervisor.mode)
            ):
                supervisor.fault(collision)
                self._relieve_until = reading.time + _RELIEF_SECONDS
        if reading.writable:
            self.workcell.write(motion.command)
        self.reading = self.workcell.read()

    def request(self, console: Console, order: ModeOrder | Deploy | RollBack | Inject, stamp: float, now: float) -> str:
        """Returns the refusal, if any."""
        if isinstance(order, Jog) and (refusal := intents.jog_refusal(order, self.motion)):
            return refusal
        if isinstance(order, Run | HandBack) and isinstance(self.versions.active, NoPolicy):
            return _NO_POLICY
        if not isinstance(order, Deploy | RollBack | Inject):
            was_driven = self.supervisor.mode in ("policy", "teleop")
            refusal = self.supervisor.request(console, order, stamp, now)
            if self.supervisor.mode in ("policy", "teleop") and not was_driven:
                self._asked_at = now
                self.workcell.open_control()
            self._note_who_drives()
            if isinstance(order, Jog) and not (refusal or order.neutral) and self.supervisor.armed:
                self._jogged = self.reading.time
            return refusal
        if expired(stamp, now, _POLICY_ORDER_EXPIRY):
            return f"it took more than {_POLICY_ORDER_EXPIRY:.0f} s to arrive"
        before = self.versions.active
        try:
            if isinstance(order, Inject):
                self.workcell.inject(order.fault, order.value, order.joint)
            elif isinstance(order, Deploy):
                self.versions.deploy(order.version)
            else:
                self.versions.roll_back(order.version)
        except InputError as error:
            return str(error)[:1000]
        self._switch_if_due()
        if self.versions.active is not before:
            self._episodes.interrupt(self.reading.time, self.supervisor.mode)
            self._forget(self.reading.time - PERCEPTION_TIMEOUT)
            self._until_plan = 0
        return ""

    def instruct(self, text: str) -> str:
        """Returns the refusal, if any. What was planned under the old instruction is dropped."""
        if not isinstance(policy := self.versions.active, RemotePolicy):
            return f"{policy.manifest.name} takes no instruction"
        policy.instruction = text
        self._forget(self.reading.time)
        return ""

    def resume(self, elapsed: float, grip: float) -> None:
        """For a simulation that begins in the middle of an episode. ``grip`` is the gripper's command."""
        if isinstance(self._episodes, Episodes):
            self._episodes.resume(self.reading.time, elapsed, self.versions.active)
        if (joint := self.motion.arm.gripper) is not None:
            self.motion.command[joint] = grip

    def status(self, now: float, dropped: dict[str, int]) -> Status:
        supervisor, versions, motion, holder = self.supervisor, self.versions, self.motion, self.supervisor.holder
        x, y, z = motion.heading().tolist()
        return Status(
            self.reading.time,
            now,
            supervisor.mode,
            reason=supervisor.reason,
            blocked=supervisor.blocked,
            at_rest=motion.resting and self._still(),
            policy=versions.active.manifest.name,
            policy_hash=versions.active.hash,
            pending=versions.pending,
            previous=versions.previous,
            holder=holder.name if holder else "",
            holder_id=holder.sender if holder else "",
            asking=supervisor.asking,
            armed=supervisor.armed,
            jogged=self._jogged,
            limiting=self.limiting,
            heading=(x, y, z),
            grip_closed=motion.grip_closed,
            phase=self._phase(),
            instruction=versions.active.instruction if isinstance(versions.active, RemotePolicy) else None,
            wanted=() if self._wanted is None else tuple(self._wanted.velocity.clip(-1e6, 1e6).round(5).tolist()),
            dropped=dropped,
        )

    def close(self) -> None:
        self._inference.close()
        for policy in self.versions.policies:
            if isinstance(policy, RemotePolicy):
                policy.client.close()

    def _follow(self, reading: Reading, now: float) -> None:
        """While the robot takes no commands it may be moved by hand or pendant, so the commands go where it goes."""
        if self._anchored:
            self.supervisor.fault(_NOT_FOLLOWING)
        elif now - self._asked_at > CONTROL_TIMEOUT:
            self.supervisor.fault(f"the robot took no commands within {CONTROL_TIMEOUT:.0f} s")
        self._note_who_drives()
        self._switch_if_due()
        self.motion.restart_at(reading.position)
        self._episodes.interrupt(reading.time, self.supervisor.mode)
        self._forget(reading.time)
        self._anchored, self._wanted, self._until_plan = reading.writable, None, 0
        self._relieve_until = -np.inf

    def _plan(self, reading: Reading, now: float) -> None:
        self._note_who_drives()
        intent = None
        if not math.isfinite(sum(reading.position.tolist()) + sum(reading.velocity.tolist())):
            self.supervisor.fault("a joint sensor gives no reading")
        else:
            if isinstance(self._episodes, Episodes):
                self._episodes.update(reading, self.supervisor.mode, self.versions.active)
            self._switch_if_due()
            try:
                intent = self._intent(reading, now)
            except PolicyFailure as failure:
                self.supervisor.fault(str(failure))
                if not isinstance(failure, InputFailure):
                    self.policy_failure = str(failure)
        self._note_who_drives()
        self._wanted = intent
        self.motion.plan(intent, reading.position)
        self._until_plan = self.motion.ticks_per_plan

    def _intent(self, reading: Reading, now: float) -> Intent | None:
        mode, motion, task, safety = self.supervisor.mode, self.motion, self._task, self._safety
        if mode not in ("policy", "teleop"):
            collision_detector, time_to_brake = self.collision_detector, reading.time < self._relieve_until - 0.1
            if (
                collision_detector is not None
                and self._relieving()
                and time_to_brake
                and collision_detector.force > safety.contact_force / 2
            ):
                return intents.giving_way(motion, reading.position, collision_detector.way_out)
            return None
        if motion.following_error(reading.position) > safety.following_error:
            raise InputFailure(_NOT_FOLLOWING)
        if mode == "teleop":
            if (jog := self.supervisor.jog(now)) is None:
                return None
            if jog.grip is not None:
                motion.grip(closed=jog.grip == "close")
            return intents.jog_intent(jog, motion, task, safety)
        if isinstance(policy := self.versions.active, NoPolicy):
            raise InputFailure(_NO_POLICY)
        if task is not None and reading.time - self._seen_at > PERCEPTION_TIMEOUT:
            raise InputFailure("the camera has stopped reporting the part")
        if self._episodes.phase == "running" or task is None:
            if isinstance(policy, RemotePolicy):
                return self.remote.steer(policy, reading)
            return self._runner.steer(policy, reading)
        self._forget(self._episodes.since)
        if self._episodes.phase == "presenting":
            return None
        if reading.time - self._episodes.since > HOMING_TIMEOUT:
            raise InputFailure("the way home is blocked")
        return intents.homing(motion, task, safety, 0.6 * safety.tool_speed, 0.7 * safety.joint_speed)

    def _note_who_drives(self) -> None:
        """Whoever drives next starts from the arm as it is now, with nothing left over from before."""
        mode, holder = self.supervisor.mode, self.supervisor.holder
        if (mode, holder) == self._driving:
            return
        self._driving, self._until_plan = (mode, holder), 0
        self._forget(self.reading.time)
        self._episodes.interrupt(self.reading.time, mode)
        if mode in ("hold", "stopped"):
            self.motion.freeze_grip()
        elif self._still():
            self.motion.anchor(self.reading.position)

    def _forget(self, seen_after: float) -> None:
        self._runner.forget(seen_after)
        self.remote.forget(seen_after)

    def _relieving(self) -> bool:
        """For a moment after a collision. Stop, or any other change of mode, ends it."""
        if self.supervisor.mode != "hold":
            self._relieve_until = -np.inf
        return bool(self.reading.time < self._relieve_until)

    def _switch_if_due(self) -> None:
        if self.versions.pending and (
            self._episodes.phase != "running" or self.supervisor.mode != "policy" or not self._task
        ):
            self.versions.switch()
            self._forget(self.reading.time)

    def _phase(self) -> str:
        if self._task is None:
            return ""
        if self._episodes.phase == "running":
            return "carrying" if self.motion.grip_closed else "reaching"
        return "going home" if self._episodes.phase == "between" else "waiting for a part"

    def _still(self) -> bool:
        return bool(np.abs(self.reading.velocity[: self.motion.arm.chain]).max() < _AT_REST)
