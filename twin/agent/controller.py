"""One tick of any robot: read, decide who drives, plan, check, write. No sockets, clocks or files."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from twindeck.comms.events import Code, Effect, Event, text_of
from twindeck.comms.messages import BasePose, Break, Mode, Sample, Status, StatusEvents, Streamed
from twindeck.comms.phrases import Phrase, phrase
from twindeck.comms.requests import HandBack, Jog, Run
from twindeck.twin.agent import intents
from twindeck.twin.agent.collision_detector import CollisionDetector
from twindeck.twin.agent.episodes import Episodes, NoEpisodes
from twindeck.twin.agent.exceptions import DrivingFault, Refusal
from twindeck.twin.agent.inference import Inference
from twindeck.twin.agent.motion import Motion
from twindeck.twin.agent.policy_runner import PolicyRunner
from twindeck.twin.agent.remote.remote_policy import RemotePolicy
from twindeck.twin.agent.safety.intent import Intent
from twindeck.twin.agent.supervisor import Console, ModeOrder, Supervisor
from twindeck.twin.agent.versions import NoPolicy, Versions
from twindeck.twin.arrays import Floats
from twindeck.twin.driver import Reading, Workcell
from twindeck.twin.errors import InputError
from twindeck.twin.physics.arm import Arm
from twindeck.twin.spec.cell import Cell

PERCEPTION_TIMEOUT = 0.5
CONTROL_TIMEOUT = 10
_BASE_SECONDS = 0.01


class Accident(NamedTuple):
    """What the robot raises a high alarm for by itself."""

    cause: str
    event: Event
    estimate: float | None = None


class Controller(ABC):
    """``now`` is the robot's monotonic clock, on which requests expire. ``emit`` gets everything that is streamed."""

    _motion_class = Motion

    def __init__(
        self,
        cell: Cell,
        arm: Arm,
        driver: Workcell,
        versions: Versions,
        emit: Callable[[Streamed], None],
        *,
        mode: Mode = "policy",
        reason: Event | None = None,
        threaded: bool = False,
    ) -> None:
        self._task, self._safety = cell.task, cell.safety
        self.workcell, self.versions, self._emit = driver, versions, emit
        self.supervisor = Supervisor(mode, reason, cell.safety.command_expiry, cell.safety.link_timeout)
        self.reading = driver.read()
        if not np.isfinite(self.reading.position).all():
            raise InputError("the robot does not report all of its joint positions")
        self.motion = self._motion_class(arm, cell, driver.period, self.reading.position)
        self._inference = Inference(threaded=threaded)
        self.runner = PolicyRunner(self.motion, cell.task, cell.safety, self._inference, emit)
        self._episodes = Episodes(cell.task, driver, self.motion, emit) if cell.task else NoEpisodes()
        self.collision_detector: CollisionDetector | None = None
        self.sampled = True
        """False for a simulated trial that has no collision detector, and whose samples nobody reads."""
        self.broken: Event | None = None
        """What is wrong with the agent itself. It forbids motion as the hardware's own stop does."""
        self.on_plan: Callable[[], None] | None = None
        """Is called once whoever drives has said what it wants, and before the commands follow."""
        self.cycle_stop: Event | None = None
        """The reason for which the robot is to hold once its cycle has ended."""
        self._anchored = self.reading.writable
        """Whether the robot has taken every command since they last started from a reading."""
        self._driving: tuple[Mode, Console | None] = (mode, None)
        self._policy_failure: Event | None = None
        self._accident: Accident | None = None
        self._base_due = -math.inf
        self.speed = 1.0
        """The share of its own pace at which the policy drives."""
        self._asked_at = self._percept_time = -math.inf
        self._seen_at = self.reading.time
        self._ticks_to_plan = 0
        self._wanted: Intent | None = None
        self._jogged: float | None = None

    @property
    def limiting(self) -> tuple[Event, ...]:
        """Why the arm is doing less than it was told."""
        return (Code.AWAITING_CONTROL(),) if not self._anchored and self.supervisor.driven else self.motion.limiting

    @property
    @abstractmethod
    def at_rest(self) -> bool: ...

    @property
    def objection_to_pausing(self) -> Event | None:
        """Why the control loop must not be held up now."""
        return Code.NOT_AT_REST() if self.supervisor.driven or not self.at_rest else None

    @property
    def resting(self) -> bool:
        return self.objection_to_pausing is None

    @property
    def unguarded(self) -> Event | None:
        """Why the collision detector that the calibration provides cannot work."""
        blind = self.collision_detector is not None and np.isnan(self.reading.effort).all()
        return Code.NO_TORQUES() if blind else None

    def tick(self, now: float) -> None:
        reading, motion, supervisor = self.reading, self.motion, self.supervisor
        supervisor.hardware(Code.HARDWARE_STOP(Phrase(reading.blocked)) if reading.blocked else self.broken, now)
        supervisor.advance(now)
        if reading.percept is not None and reading.percept.time > self._percept_time:
            self._percept_time = reading.percept.time
            self._seen_at = reading.time
            self._emit(reading.percept)
            if self.collision_detector is not None:
                self.collision_detector.see(reading.percept)
        if not (reading.writable and self._anchored):
            self._follow(reading, now)
        elif self._ticks_to_plan <= 0 or self._driving != (supervisor.mode, supervisor.holder):
            self._plan(reading, now)
        self._ticks_to_plan -= 1
        reading = self.reading
        if breach := motion.advance(may_move=supervisor.driven, may_yield=self._giving_way()):
            supervisor.fault(breach)
        if self.sampled and reading.fresh:
            self._sample(reading)
        if reading.writable:
            self._write()
        self.reading = self.workcell.read()

    def request(self, console: Console, order: ModeOrder, stamp: float, now: float) -> Event | None:
        """Returns the refusal, if any."""
        supervisor = self.supervisor
        if isinstance(order, Jog) and (refusal := self._jog_refusal(order)):
            return refusal
        if isinstance(order, Run | HandBack) and isinstance(self.versions.active, NoPolicy):
            return Code.NO_POLICY()
        was_driven = supervisor.driven
        refusal = supervisor.request(console, order, stamp, now)
        if supervisor.driven and not was_driven:
            self._asked_at = now
            self.workcell.open_control()
        self._note_who_drives()
        if isinstance(order, Jog) and not refusal:
            self._note_jog(order)
        return refusal

    def deploy(self, name: str) -> None:
        """It takes over as soon as no episode of the active version is running."""
        self.versions.deploy(name)
        self._switch_if_due()

    def roll_back(self, name: str) -> None:
        """At once, even in mid-episode, and on the picture that the version before had."""
        before = self.versions.active
        self.versions.roll_back(name)
        if self.versions.active is not before:
            self._episodes.interrupt(self.reading.time, self.supervisor.mode)
            self._change_policy(self.reading.time - PERCEPTION_TIMEOUT)
            self._ticks_to_plan = 0

    def instruct(self, text: str) -> None:
        """What was planned under the old instruction is dropped."""
        if not isinstance(policy := self.versions.active, RemotePolicy):
            raise Refusal(Code.TAKES_NO_INSTRUCTION(policy.manifest.name))
        policy.instruction = text
        self.runner.forget(self.reading.time)

    def set_speed(self, share: float) -> None:
        """What was planned at the old pace is dropped."""
        if share == self.speed:
            return
        self.speed = self._episodes.speed = share
        self._change_pace()
        self._episodes.interrupt(self.reading.time, self.supervisor.mode)

    def end_cycle(self) -> None:
        """Holds, if a stop was asked for. An operator who has taken over carries on, and the stop waits."""
        if self.cycle_stop is not None and self.supervisor.mode == "policy":
            self.supervisor.fault(self.cycle_stop)
            self.cycle_stop = None

    def mark(self, success: bool) -> None:
        if not isinstance(self._episodes, Episodes) or self._episodes.phase != "running":
            raise Refusal(Code.NO_EPISODE())
        self._episodes.mark(self.reading.time, self.supervisor.mode, success)

    def resume(
        self, elapsed: float, command: Floats, velocity: Floats | None = None, last_action: Sequence[float] = ()
    ) -> None:
        """For a simulation that begins in the middle of an episode. ``velocity`` is the command's."""
        if isinstance(self._episodes, Episodes):
            self._episodes.resume(self.reading.time, elapsed, self.versions.active)
        self.motion.resume(command, np.zeros_like(command) if velocity is None else velocity)
        self.runner.resume(elapsed, last_action)

    def take_policy_failure(self) -> Event | None:
        """Why the active policy itself has failed since the last call, if it has."""
        failure, self._policy_failure = self._policy_failure, None
        return failure

    def take_accident(self) -> Accident | None:
        """The one since the last call, if there has been any."""
        accident, self._accident = self._accident, None
        return accident

    def status(self, now: float, dropped: dict[str, int]) -> Status:
        supervisor, versions = self.supervisor, self.versions
        holder = supervisor.holder
        return Status(
            self.reading.time,
            now,
            supervisor.mode,
            reason=text_of(supervisor.reason),
            blocked=text_of(supervisor.blocked),
            at_rest=self.at_rest,
            policy=versions.name,
            policy_hash=versions.active.hash,
            pending=versions.pending,
            previous=versions.previous,
            holder=holder.name if holder else "",
            holder_id=holder.sender if holder else "",
            asking=supervisor.asking,
            armed=supervisor.armed,
            jogged=self._jogged,
            limiting=tuple(map(str, self.limiting)),
            phase=self._phase().template if self._task else "",
            instruction=versions.active.instruction if isinstance(versions.active, RemotePolicy) else None,
            wanted=() if self._wanted is None else tuple(self._wanted.velocity.clip(-1e6, 1e6).round(5).tolist()),
            dropped=dropped,
            events=StatusEvents(supervisor.reason, supervisor.blocked, self.limiting),
            stopping_after_cycle=self.cycle_stop is not None,
            speed=self.speed,
            inputs=dict(self.reading.inputs),
            stage=self._episodes.stage,
        )

    def close(self) -> None:
        self.runner.forget(self.reading.time)
        self._inference.close()

    @abstractmethod
    def _intent(self, reading: Reading, now: float) -> Intent | None:
        """Once a planning period. None means to brake. Raises ``DrivingFault``."""

    @abstractmethod
    def _note_who_drives(self) -> None:
        """After anything that may have changed the mode or the holder."""

    @abstractmethod
    def _jog_refusal(self, jog: Jog) -> Event | None: ...

    def _note_jog(self, jog: Jog) -> None:
        if not jog.neutral and self.supervisor.armed:
            self._jogged = self.reading.time

    @abstractmethod
    def _change_policy(self, seen_after: float) -> None: ...

    @abstractmethod
    def _change_pace(self) -> None: ...

    def _giving_way(self) -> bool:
        """Whether it may move though nobody drives."""
        return False

    def _write(self) -> None:
        self.workcell.write(self.motion.command)

    def _follow(self, reading: Reading, now: float) -> None:
        """While the robot takes no commands it may be moved by hand or pendant, so the commands go where it goes."""
        if self._anchored:
            self.supervisor.fault(Code.NOT_FOLLOWING())
        elif now - self._asked_at > CONTROL_TIMEOUT:
            self.supervisor.fault(Code.NO_CONTROL(CONTROL_TIMEOUT))
        self._start_afresh()
        self._switch_if_due()
        self.motion.restart_at(reading.position)
        self._anchored = reading.writable
        self._wanted = None

    def _plan(self, reading: Reading, now: float) -> None:
        self._note_who_drives()
        self.motion.sense(reading)
        try:
            self._wanted = self._intent(reading, now)
            if reading.absent and self._wanted is not None:
                intents.require_joints(self._wanted, self.motion.arm, reading.absent)
        except DrivingFault as fault:
            self._wanted = None
            self.supervisor.fault(fault.event)
            self._note_who_drives()
            if fault.event.effect is Effect.ROLL_BACK:
                self._policy_failure = fault.event
        if self.on_plan is not None:
            self.on_plan()
        self.motion.plan(self._wanted, self.reading.position)
        self._ticks_to_plan = self.motion.ticks_per_plan

    def _cycle(self, reading: Reading) -> bool:
        """Whether a simulated robot has just been put at its start."""
        if not isinstance(self._episodes, Episodes):
            return False
        if self.supervisor.mode == "policy" and self._episodes.phase == "preparing":
            self.end_cycle()
        mode, policy = self.supervisor.mode, self.versions.active
        # While objects are reported at all, an episode's record is to begin with a fresh sight of them.
        awaits_objects = self._objects_reported() or self._needs_objects()
        if moved := self._episodes.update(reading, mode, policy, awaits_objects=awaits_objects):
            self._restart_in_place()
        return moved

    def _objects_reported(self) -> bool:
        return self.reading.time - self._seen_at <= PERCEPTION_TIMEOUT

    def _needs_objects(self) -> bool:
        """To drive by, or to judge an episode by."""
        task = self._task
        if task is None or not task.objects:
            return False
        judged_by_them = task.judge == "stream" and bool(task.criteria) and not self.workcell.simulated
        return judged_by_them or self.runner.needs_objects(self.versions.active.manifest)

    def _policy_is_on(self) -> bool:
        return self._task is None or self._task.reset == "none" or self._episodes.phase == "running"

    def _require_objects(self) -> None:
        if not self._objects_reported() and self._needs_objects():
            raise DrivingFault(Code.OBJECTS_NOT_SEEN())

    def _restart_in_place(self) -> None:
        """A simulated robot has been put at its start, which is no motion that anyone could follow."""
        self.reading = self.workcell.read()
        self.motion.restart_at(self.reading.position)
        self.runner.forget(self.reading.time)
        self._emit(Break(self.reading.time))
        if self.collision_detector is not None:
            self.collision_detector.restart()

    def _sample(self, reading: Reading) -> Sample:
        measured = reading.position.tolist(), reading.velocity.tolist(), reading.effort.tolist()
        sample = Sample(reading.time, *measured, self.motion.command.tolist())
        if reading.base is not None and reading.time >= self._base_due:
            self._base_due = reading.time + _BASE_SECONDS - self.workcell.period / 2
            self._emit(
                BasePose.of(reading.time, reading.base.tolist(), reading.contacts, estimated=reading.base_estimated)
            )
        self._emit(sample)
        return sample

    def _start_afresh(self) -> None:
        """With nothing left over from before."""
        self._driving = self.supervisor.mode, self.supervisor.holder
        self._ticks_to_plan = 0
        self.runner.forget(self.reading.time)
        self._episodes.interrupt(self.reading.time, self.supervisor.mode)

    def _switch_if_due(self) -> None:
        in_episode = self._task is not None and self._episodes.phase == "running" and self.supervisor.mode == "policy"
        if self.versions.pending and not in_episode:
            self.versions.switch()
            self._change_policy(self.reading.time)

    def _phase(self) -> Phrase:
        if self._episodes.phase == "running":
            return phrase("running")
        return phrase("going home") if self._episodes.phase == "between" else phrase("waiting for the start")
