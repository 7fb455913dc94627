"""Asks a policy at its rate, follows its chunks of actions, and notices when it cannot be trusted."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from twindeck.comms.events import Code
from twindeck.comms.messages import Decision
from twindeck.twin.agent.action_decoder import ActionDecoder
from twindeck.twin.agent.exceptions import DrivingFault
from twindeck.twin.agent.inference import Answer, Inference
from twindeck.twin.agent.motion import Motion
from twindeck.twin.agent.safety.intent import Intent
from twindeck.twin.arrays import Floats
from twindeck.twin.driver import Reading
from twindeck.twin.errors import InputError
from twindeck.twin.policy.action_layout import action_layout, action_size
from twindeck.twin.policy.manifest import Policy
from twindeck.twin.policy.observer import InputHistory, Observer
from twindeck.twin.spec.cell import Safety, Task

HUNG_PERIODS = 6
SLOWEST_SHARE = 0.6
"""Of the rate at which its chunks run out, over the last ``_RATE_SAMPLES`` answers."""
_RATE_SAMPLES = 20
_EXTRA_PERIODS = 2
"""For so many more periods the last action of a chunk stands. Then the arm brakes."""
_ROUNDING = 1e-6


@dataclass(slots=True)
class _Question:
    reading: Reading
    command: Floats
    last_action: Floats
    history: dict[str, list[float]]
    answer: Answer


class _Session:
    """One policy, from a reset on."""

    def __init__(self, policy: Policy, decoder: ActionDecoder, size: int, began: float) -> None:
        self.policy, self.decoder, self.began = policy, decoder, began
        self.history = InputHistory(policy.manifest.inputs)
        self.memory: Floats = np.zeros(0)
        self.last_action: Floats = np.zeros(size)
        self.next_step = began
        self.steps_to_question = 0
        self.question: _Question | None = None
        self.answered: deque[float] = deque(maxlen=_RATE_SAMPLES)
        self.chunk: Floats = np.zeros((0, size))
        self.chunk_from = began
        self.applied = -1
        """Which step of the chunk."""


class PolicyRunner:
    """A question is asked every ``horizon`` steps. Meanwhile the chunk before goes on, so inference overlaps motion."""

    def __init__(
        self, motion: Motion, task: Task | None, safety: Safety, inference: Inference, emit: Callable[[Decision], None]
    ) -> None:
        self._motion, self._task, self._safety = motion, task, safety
        self._inference, self._emit = inference, emit
        self._prepared: Policy | None = None
        self.forget(-math.inf)

    def forget(self, seen_after: float) -> None:
        """Drop the chunk, the history, the policy's memory and any answer on its way.

        The next question needs objects that were seen from ``seen_after`` on.
        """
        self._seen_after = seen_after
        self._session: _Session | None = None
        self.resume(0.0, ())

    def resume(self, driven_for: float, last_action: Sequence[float]) -> None:
        """The next session goes on from there. An action of another size was another policy's, and is left out."""
        self._resumed = driven_for, last_action

    def steer(self, policy: Policy, reading: Reading) -> Intent | None:
        now, period = reading.time, 1 / policy.manifest.rate
        if self._session is None and not self._sees(reading):
            return None
        session = self._session = self._session or self._begin(policy, now)
        if session.question is not None:
            self._await_answer(session, session.question, now)
        self._follow_chunk(session, now)
        waits = session.question is not None and session.steps_to_question <= 0
        if now >= session.next_step - _ROUNDING and not waits:
            self._step(session, reading)
        if not session.answered or now - session.answered[-1] > (policy.steps + _EXTRA_PERIODS) * period:
            return None
        return session.decoder.intent()

    def _sees(self, reading: Reading) -> bool:
        if self._task is None or not self._task.objects:
            return True
        return reading.percept is not None and reading.percept.captured >= self._seen_after

    def _begin(self, policy: Policy, now: float) -> _Session:
        manifest, arm = policy.manifest, self._motion.arm
        if policy is not self._prepared:
            try:
                self._parts = action_layout(manifest.actions, arm)
                self._observer = Observer(arm.mjcf, self._task, manifest.inputs, action_size(self._parts))
            except InputError as error:
                raise DrivingFault(Code.POLICY_DOES_NOT_FIT(error)) from error
            self._prepared = policy
        home = self._observer.quantities.home
        decoder = ActionDecoder(self._parts, self._motion, home, manifest.rate, self._safety.tool_speed)
        session = _Session(policy, decoder, action_size(self._parts), now)
        driven_for, last_action = self._resumed
        session.began -= driven_for
        if len(last_action) == len(session.last_action):
            session.last_action = np.array(last_action)
        return session

    def _step(self, session: _Session, reading: Reading) -> None:
        """Steps keep to the policy's own rate on average, though each waits for a planning period."""
        manifest, command = session.policy.manifest, self._motion.command
        period = 1 / manifest.rate
        late = reading.time - session.next_step >= self._motion.planning_period - _ROUNDING
        session.next_step = (reading.time if late else session.next_step) + period
        measured = reading.position, reading.velocity, reading.effort
        driven_for = reading.time - session.began
        session.history.add(
            self._observer.observe(*measured, command, reading.percept, session.last_action, driven_for)
        )
        if session.steps_to_question <= 0:
            session.steps_to_question = manifest.horizon or session.policy.steps
            answer = self._inference.submit(session.policy, session.history.whole(), session.memory)
            session.question = _Question(reading, command, session.last_action, session.history.earlier(), answer)
        session.steps_to_question -= 1

    def _await_answer(self, session: _Session, question: _Question, now: float) -> None:
        patience = max(HUNG_PERIODS, session.policy.steps) / session.policy.manifest.rate
        if question.answer.done():
            session.question = None
            self._take(session, question, now)
        elif now - question.reading.time > patience:
            self._inference.close()
            raise DrivingFault(Code.POLICY_HUNG(f"{patience * 1000:.0f}"))

    def _take(self, session: _Session, question: _Question, now: float) -> None:
        policy, seen = session.policy, question.reading
        if (error := question.answer.exception()) is not None:
            raise DrivingFault(Code.POLICY_RAISED(type(error).__name__, str(error)[:250]))
        answer = question.answer.result()
        size = len(session.last_action)
        shaped = answer.actions.shape == (policy.steps, size) and answer.spread.shape in ((size,), (0,))
        numbers = *answer.actions.ravel().tolist(), *answer.spread.tolist(), *answer.memory.tolist()
        if not (shaped and all(abs(each) < 1e6 for each in numbers)):
            raise DrivingFault(Code.POLICY_NOT_A_NUMBER())
        session.answered.append(now)
        needed = policy.manifest.rate / policy.steps
        if len(session.answered) == _RATE_SAMPLES:
            rate = (_RATE_SAMPLES - 1) / (now - session.answered[0])
            if rate < SLOWEST_SHARE * needed:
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
                driven_for=min(seen.time - session.began, 1e6),
                history=question.history,
                chunk=rest,
            )
        )
        session.memory = answer.memory
        session.chunk = answer.actions
        session.chunk_from = seen.time
        session.applied = -1

    def _follow_chunk(self, session: _Session, now: float) -> None:
        """Each step is due at its own time since the observation, so those that inference took too long for are skipped."""
        due = int((now - session.chunk_from + _ROUNDING) * session.policy.manifest.rate)
        step = min(due, len(session.chunk) - 1)
        if step > session.applied:
            session.applied = step
            session.last_action = session.chunk[step]
            session.decoder.apply(session.last_action)
