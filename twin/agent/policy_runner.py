"""Asks the policy at its rate, turns its answers into intents, and notices when it cannot be trusted."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from twindeck.comms.events import Code
from twindeck.comms.messages import Decision, Percept
from twindeck.twin.agent.exceptions import DrivingFault
from twindeck.twin.agent.inference import Answer, Inference
from twindeck.twin.agent.motion import Motion
from twindeck.twin.agent.safety.intent import Intent
from twindeck.twin.arrays import Floats
from twindeck.twin.driver import Reading
from twindeck.twin.policy.conventions import ACTIONS, Observer, tool_twist
from twindeck.twin.policy.manifest import Policy
from twindeck.twin.spec.cell import Safety, Task

HUNG_PERIODS = 6
SLOWEST_SHARE = 0.6
"""Of its own rate, over the last ``_RATE_SAMPLES`` answers."""
_RATE_SAMPLES = 20
_ACTION_PERIODS = 3


@dataclass(slots=True)
class _Question:
    reading: Reading
    percept: Percept
    command: Floats
    answer: Answer


class PolicyRunner:
    def __init__(
        self, motion: Motion, task: Task | None, safety: Safety, inference: Inference, emit: Callable[[Decision], None]
    ) -> None:
        self._motion, self._safety, self._inference, self._emit = motion, safety, inference, emit
        self._observer = Observer(motion.arm, task) if task else None
        self.forget(0.0)

    def forget(self, seen_after: float) -> None:
        """Drop the current action, the policy's memory and any answer on its way.

        The next needs an image taken from ``seen_after`` on.
        """
        self._seen_after = seen_after
        self._question: _Question | None = None
        self._action: Floats | None = None
        self._answered: deque[float] = deque(maxlen=_RATE_SAMPLES)
        self._next_question = -np.inf
        self._memory: Floats = np.zeros(0)

    def steer(self, policy: Policy, reading: Reading) -> Intent | None:
        if self._observer is None:
            raise DrivingFault(Code.POLICY_NEEDS_TASK())
        period, now = 1 / policy.manifest.rate, reading.time
        if self._question is not None and self._question.answer.done():
            self._take(policy, self._question, now)
        if self._question is not None:
            if now - self._question.reading.time > HUNG_PERIODS * period:
                self._inference.close()
                raise DrivingFault(Code.POLICY_HUNG(f"{HUNG_PERIODS * period * 1000:.0f}"))
        elif now >= self._next_question and reading.percept and reading.percept.captured >= self._seen_after:
            command, layout = self._motion.command, policy.manifest.observation
            seen = self._observer.observe(layout, reading.position, reading.velocity, command, reading.percept)
            if policy.manifest.memory:
                self._memory = self._memory if len(self._memory) else np.zeros(policy.manifest.memory)
                seen = np.append(seen, self._memory)
            self._question = _Question(reading, reading.percept, command, self._inference.submit(policy, seen))
            self._next_question = now + period - 1e-6
        if self._action is None or now - self._answered[-1] > _ACTION_PERIODS * period:
            return None
        return Intent(tool_twist(self._action, self._motion.pose()[1]), False, self._safety.tool_speed)

    def _take(self, policy: Policy, question: _Question, now: float) -> None:
        self._question = None
        if (error := question.answer.exception()) is not None:
            raise DrivingFault(Code.POLICY_RAISED(type(error).__name__, str(error)[:250]))
        mean, spread = question.answer.result()
        shaped = mean.shape == (ACTIONS + policy.manifest.memory,) and spread.shape in ((ACTIONS,), (0,))
        if not (shaped and all(abs(each) < 1e6 for each in (*mean.tolist(), *spread.tolist()))):
            raise DrivingFault(Code.POLICY_NOT_A_NUMBER())
        remembered = self._memory.tolist()
        mean, self._memory = mean[:ACTIONS], mean[ACTIONS:]
        self._answered.append(now)
        if len(self._answered) == _RATE_SAMPLES:
            rate = (_RATE_SAMPLES - 1) / (now - self._answered[0])
            if rate < SLOWEST_SHARE * policy.manifest.rate:
                raise DrivingFault(Code.POLICY_TOO_SLOW(f"{rate:.0f}", f"{policy.manifest.rate:.0f}"))
        self._action = np.minimum(np.maximum(mean, -1), 1) * policy.manifest.action_scale
        self._motion.grip(closed=bool(mean[-1] > 0))
        seen = question.reading
        given = seen.position.tolist(), seen.velocity.tolist(), question.command.tolist()
        self._emit(
            Decision(now, seen.time, policy.hash, *given, question.percept, mean.tolist(), spread.tolist(), remembered)
        )
