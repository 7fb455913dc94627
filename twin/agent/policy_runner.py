"""Asks a policy at its rate, follows its chunks of actions, and notices when it cannot be trusted."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from twindeck.comms.address import LinkError
from twindeck.comms.events import Code
from twindeck.comms.messages import Decision
from twindeck.comms.policy_frames import NoAnswer, PolicyError
from twindeck.twin.agent.action_decoder import ActionDecoder
from twindeck.twin.agent.camera_histories import CameraHistories, Pictures
from twindeck.twin.agent.exceptions import DrivingFault, TrialError
from twindeck.twin.agent.inference import Answer, Finished, Inference
from twindeck.twin.agent.motion import Motion
from twindeck.twin.agent.remote.connection import MOST_OPENING_CALLS, ServerConnection
from twindeck.twin.agent.remote.remote_policy import RemotePolicy
from twindeck.twin.agent.remote.targets import check_targets
from twindeck.twin.agent.safety.intent import Intent
from twindeck.twin.arrays import Floats, all_within
from twindeck.twin.driver import Reading
from twindeck.twin.errors import InputError
from twindeck.twin.policy.action_layout import action_layout, action_size
from twindeck.twin.policy.manifest import Manifest, Policy
from twindeck.twin.policy.observer import InputHistory, observer_for
from twindeck.twin.spec.cell import Safety, Task

HUNG_PERIODS = 6
SLOWEST_SHARE = 0.6
"""Of the rate at which its chunks run out, over the last ``_RATE_SAMPLES`` answers."""
_RATE_SAMPLES = 20
_EXTRA_PERIODS = 2
"""For so many more periods the last action of a chunk stands. Then the arm brakes."""
_ROUNDING = 1e-6
_JITTER = 1e-3  # s, by which a reading may be early and still be the one that a step is due on
_CLOCK_LEAP = 0.2  # s, as when a robot whose clock runs slow is put back on the agent's
_LONGEST_REASON = 470


@dataclass(slots=True)
class _Question:
    reading: Reading
    command: Floats
    last_action: Floats
    history: dict[str, list[float]]
    pictures: dict[str, list[float]]
    answer: Answer
    velocity_command: Floats | None
    turns: float


@dataclass(slots=True)
class _ServerSession:
    """Each stretch of driving has a new connection: the server may have lost power, or changed, since the last."""

    connection: ServerConnection
    opened: Future[None] | Finished[None]
    began: float
    is_open: bool = False


class SessionState(NamedTuple):
    began: float
    next_step: float
    last_action: Floats
    turns: float


class _PolicySession:
    """One policy, from a reset on."""

    def __init__(self, policy: Policy, decoder: ActionDecoder, size: int, began: float, speed: float) -> None:
        self.policy, self.decoder, self.began = policy, decoder, began
        self.rate = speed * policy.manifest.rate
        """At a reduced speed the policy steps as much more slowly as the arm moves, so that it takes the same path."""
        self.history = InputHistory(policy.manifest.inputs)
        self.memory: Floats = np.zeros(0)
        self.last_action: Floats = np.zeros(size)
        self.turns = self.next_turns = 0.0
        """Of a phase whose rate varies, at this step and at the next."""
        self.next_step = began
        self.steps_since_question = math.inf
        self.question: _Question | None = None
        self.answered: deque[float] = deque(maxlen=_RATE_SAMPLES)
        self.chunk: Floats = np.zeros((0, size))
        self.chunk_from = began
        self.applied = -1
        """Which step of the chunk."""

    @property
    def question_due(self) -> bool:
        horizon = self.policy.manifest.horizon or len(self.chunk)
        return self.question is None and self.steps_since_question >= horizon

    def stale(self, now: float) -> bool:
        """A server's answer may be seconds late, so its age counts from the observation."""
        manifest = self.policy.manifest
        if not self.answered:
            return True
        since = self.chunk_from - 2 * _ROUNDING if manifest.served else self.answered[-1]
        return now - since > (len(self.chunk) + _EXTRA_PERIODS) * (1 / self.rate)


class PolicyRunner:
    """A question is asked every ``horizon`` steps. Meanwhile the chunk before goes on, so inference overlaps motion."""

    def __init__(
        self, motion: Motion, task: Task | None, safety: Safety, inference: Inference, emit: Callable[[Decision], None]
    ) -> None:
        self._motion, self._task, self._safety = motion, task, safety
        self._inference, self._emit = inference, emit
        self._prepared: Manifest | None = None
        self._server: _ServerSession | None = None
        self.pictures: Pictures = {}
        self.speed = 1.0
        """The share of its own pace at which the next session drives."""
        self.velocity_command: Floats | None = None
        self.patience = 0.0
        """Seconds for which a step waits for its answer, so that a walker can act on it in the same tick."""
        self.may_be_slow = False
        self.forget(-math.inf)

    def forget(self, seen_after: float) -> None:
        """Drop the chunk, the history, the policy's memory and any answer on its way.

        The next question needs objects and pictures that were seen from ``seen_after`` on.
        """
        self._seen_after = seen_after
        self._session: _PolicySession | None = None
        self._videos: CameraHistories | None = None
        if self._server is not None:
            self._server.connection.interrupt()
        self._server = None
        self.resume(0.0, ())

    def resume(self, driven_for: float, last_action: Sequence[float], turns: float = 0.0) -> None:
        """The next session goes on from there. An action of another size was another policy's, and is left out."""
        self._resumed = driven_for, last_action, turns

    @property
    def state(self) -> SessionState | None:
        """None while no policy is being asked."""
        if (session := self._session) is None:
            return None
        return SessionState(session.began, session.next_step, session.last_action, session.turns)

    def overrule(self, shift: Floats | None = None, last_action: Floats | None = None) -> None:
        """For a policy that does not drive: its command has been moved by ``shift``, or another action was applied."""
        if self._session is not None and shift is not None:
            self._session.decoder.shift(shift)
        if self._session is not None and last_action is not None:
            self._session.last_action = last_action

    def needs_objects(self, manifest: Manifest) -> bool:
        """In a cell that has objects, a policy waits for them unless it has cameras, and observes none."""
        if self._task is None or not self._task.objects:
            return False
        if not manifest.cameras:
            return True
        self._prepare(manifest)
        return self._observer.quantities.reads_percept

    def hand_over(self, now: float) -> None:
        """As ``forget``, but the next policy takes up the gait: its clock and its last action."""
        if (session := self._session) is not None:
            self.forget(-math.inf)
            self.resume(now - session.began, session.last_action.tolist(), session.next_turns)

    def steer(self, version: Policy | RemotePolicy, reading: Reading) -> Intent | None:
        now = reading.time
        policy = self._connected(version, now) if isinstance(version, RemotePolicy) else version
        if policy is None or not self._has_pictures(policy.manifest, now):
            return None
        if self._session is None and not self._sees(policy.manifest, reading):
            return None
        session = self._session = self._session or self._begin(policy, now)
        if session.question is not None:
            self._await_answer(session, session.question, now)
        stale = session.stale(now)
        if not stale:
            self._follow_chunk(session, reading)
        if now >= session.next_step - _JITTER:
            self._step(session, reading)
        elif session.question_due:  # since a step at which the answer before was still awaited
            early = session.next_step - now > 0.5 / session.rate
            self._ask(session, reading, session.history.between_steps(self._observe(session, reading), early=early))
        if self.patience and (question := session.question) is not None and question.reading is reading:
            if isinstance(question.answer, Future):
                wait([question.answer], self.patience)
            self._await_answer(session, question, now)
            if not (stale := session.stale(now)):
                self._follow_chunk(session, reading)
        return None if stale else session.decoder.intent()

    def _connected(self, version: RemotePolicy, now: float) -> Policy | None:
        """Once the connection is open."""
        if self._server is None:
            connection, opening = version.connection()
            self._server = _ServerSession(connection, self._inference.run(connection, opening), now)
        server = self._server
        if not server.is_open:
            if not server.opened.done():
                self._check_timeout(server, now - server.began, MOST_OPENING_CALLS)
                return None
            if (failure := server.opened.exception()) is not None:
                raise _fault_for(failure)
            if not version.recognises(server.connection):
                raise DrivingFault(Code.SERVER_FAILED("it now runs another policy, which has to be deployed anew"))
            server.is_open = True
        return server.connection

    def _has_pictures(self, manifest: Manifest, now: float) -> bool:
        if not (manifest.pictures or manifest.served):
            return True
        self._videos = self._videos or CameraHistories(manifest, self.speed * manifest.rate, self._seen_after)
        try:
            return self._videos.record(now, self.pictures)
        except PolicyError as error:
            raise (_fault_for(error) if manifest.served else DrivingFault(Code.POLICY_DOES_NOT_FIT(error))) from error

    def _check_timeout(self, server: _ServerSession, waited: float, calls: int = 1) -> None:
        """The connection has a timeout of its own, but that does not cover the look-up of a host's name."""
        if waited > calls * server.connection.timeout + _ROUNDING:
            self._inference.close()
            raise _fault_for(NoAnswer(server.connection.timeout))

    def _sees(self, manifest: Manifest, reading: Reading) -> bool:
        """A walker's balance cannot wait for objects."""
        if self._motion.arm.walks or not self.needs_objects(manifest):
            return True
        return reading.percept is not None and reading.percept.captured >= self._seen_after

    def _prepare(self, manifest: Manifest) -> None:
        arm = self._motion.arm
        if manifest != self._prepared:
            try:
                self._parts = action_layout(manifest.actions, arm)
                self._observer = observer_for(arm.mjcf, self._task, manifest.inputs, action_size(self._parts))
            except InputError as error:
                raise DrivingFault(Code.POLICY_DOES_NOT_FIT(error)) from error
            self._prepared = manifest

    def _begin(self, policy: Policy, now: float) -> _PolicySession:
        manifest = policy.manifest
        self._prepare(manifest)
        home = self._observer.quantities.home
        decoder = ActionDecoder(self._parts, self._motion, home, manifest.rate, self._safety.tool_speed)
        session = _PolicySession(policy, decoder, action_size(self._parts), now, self.speed)
        driven_for, last_action, session.next_turns = self._resumed
        session.began -= driven_for
        if len(last_action) == len(session.last_action):
            session.last_action = np.array(last_action)
        return session

    def _step(self, session: _PolicySession, reading: Reading) -> None:
        """Steps keep to the policy's own rate on average, though each waits for a planning period."""
        overdue = reading.time - session.next_step
        if overdue > _CLOCK_LEAP and self._motion.arm.walks:  # its gait goes on where it was
            session.began += overdue
            session.answered = deque((each + overdue for each in session.answered), _RATE_SAMPLES)
        late = overdue >= self._motion.planning_period - _ROUNDING
        session.next_step = (reading.time if late else session.next_step) + 1 / session.rate
        session.turns = session.next_turns
        session.history.add(self._observe(session, reading))
        session.next_turns = (session.turns + self._observer.gait_rate / session.policy.manifest.rate) % 1
        session.steps_since_question += 1
        if session.question_due:
            self._ask(session, reading, session.history)

    def _observe(self, session: _PolicySession, reading: Reading) -> dict[str, Floats]:
        measured = reading.position, reading.velocity, reading.effort
        driven_for = self.speed * (reading.time - session.began)
        of_base = reading.base, self.velocity_command, session.turns
        return self._observer.observe(
            *measured, self._motion.command, reading.percept, session.last_action, driven_for, *of_base
        )

    def _ask(self, session: _PolicySession, reading: Reading, history: InputHistory) -> None:
        pictures, taken = self._videos.inputs() if self._videos else ({}, {})
        inputs = self._observer.arranged(history.whole()) | pictures
        answer = self._inference.submit(session.policy, inputs, session.memory)
        seen = reading, self._motion.command, session.last_action, history.earlier(), taken
        session.question = _Question(*seen, answer, self.velocity_command, session.turns)
        session.steps_since_question = 0

    def _await_answer(self, session: _PolicySession, question: _Question, now: float) -> None:
        patience = max(HUNG_PERIODS, session.policy.steps) / session.policy.manifest.rate
        if question.answer.done():
            session.question = None
            self._take(session, question, now)
        elif self._server is not None:
            self._check_timeout(self._server, now - question.reading.time)
        elif now - question.reading.time > patience:
            self._inference.close()
            raise DrivingFault(Code.POLICY_HUNG(f"{patience * 1000:.0f}"))

    def _take(self, session: _PolicySession, question: _Question, now: float) -> None:
        policy, seen = session.policy, question.reading
        if (error := question.answer.exception()) is not None:
            raise _fault_for(error)
        answer = question.answer.result()
        size = len(session.last_action)
        steps = len(answer.actions) if policy.manifest.served else policy.steps
        shaped = answer.actions.shape == (steps, size) and answer.spread.shape in ((size,), (0,))
        numbers = *answer.actions.ravel().tolist(), *answer.spread.tolist(), *answer.memory.tolist()
        if not (shaped and all_within(numbers, 1e6)):
            raise DrivingFault(Code.POLICY_NOT_A_NUMBER())
        session.answered.append(now)
        needed = session.rate / policy.steps
        if len(session.answered) == _RATE_SAMPLES and not policy.manifest.served:  # which has its timeout
            rate = (_RATE_SAMPLES - 1) / (now - session.answered[0])
            if rate < SLOWEST_SHARE * needed and not self.may_be_slow:
                raise DrivingFault(Code.POLICY_TOO_SLOW(f"{rate:.2g}", f"{needed:.3g}"))
        first, *rest = answer.actions.tolist()
        self._emit(
            Decision(
                now,
                seen.time,
                policy.hash,
                seen.position.tolist(),
                seen.velocity.tolist(),
                question.command.tolist(),
                seen.percept,
                first,
                answer.spread.tolist(),
                session.memory.tolist(),
                effort=[each if abs(each) < 1e6 else 0.0 for each in seen.effort.tolist()],
                last_action=question.last_action.tolist(),
                driven_for=min(self.speed * (seen.time - session.began), 1e6),
                history=question.history,
                chunk=rest,
                rate=session.rate if policy.manifest.served else 0.0,
                pictures=question.pictures,
                base=[] if seen.base is None else seen.base.tolist(),
                velocity_command=[] if question.velocity_command is None else question.velocity_command.tolist(),
                turns=question.turns,
            )
        )
        session.memory = answer.memory
        session.chunk = answer.actions
        session.chunk_from = seen.time
        session.applied = -1

    def _follow_chunk(self, session: _PolicySession, reading: Reading) -> None:
        """Each step is due at its time since the observation, so those that inference took too long for are skipped."""
        manifest = session.policy.manifest
        due = int((reading.time - session.chunk_from + _JITTER) * session.rate)
        step = min(due, len(session.chunk) - 1)
        if manifest.served:
            furthest = self._safety.following_error
            check_targets(self._parts, session.chunk[step], self._motion.arm, reading.position, furthest)
        if step > session.applied:
            session.applied = step
            session.last_action = session.chunk[step]
            session.decoder.apply(session.last_action)


def _fault_for(error: BaseException) -> Exception:
    if isinstance(error, TrialError):
        return error
    if isinstance(error, NoAnswer):
        return DrivingFault(Code.SERVER_HUNG(f"{error.seconds * 1000:.0f}"))
    if isinstance(error, PolicyError | LinkError):
        return DrivingFault(Code.SERVER_FAILED(" ".join(str(error).split())[:_LONGEST_REASON]))
    return DrivingFault(Code.POLICY_RAISED(type(error).__name__, str(error)[:250]))
