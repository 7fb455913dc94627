"""A candidate on the incumbent's observations. Its commands go nowhere: they are only held against the robot's.

It has a runner, a safety filter and a command of its own, so its inputs, rate and kind of action need not be the
incumbent's. Every ``WINDOW_SECONDS`` its command is put back on the robot's. How far the two drift apart meanwhile is
how much it would have acted otherwise.
"""

import math
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, TypeVar

import numpy as np
from msgspec.structs import replace

from twindeck.comms.events import Code, Effect, Event
from twindeck.comms.staged_release import Departure, ShadowEvidence
from twindeck.twin.agent.controller import PERCEPTION_TIMEOUT
from twindeck.twin.agent.exceptions import DrivingFault
from twindeck.twin.agent.inference import Finished, Inference
from twindeck.twin.agent.motion import Motion
from twindeck.twin.agent.policy_runner import HUNG_PERIODS, PolicyRunner
from twindeck.twin.agent.release.departures import DepartureMeter, with_window
from twindeck.twin.agent.release.observations import LiveObservation
from twindeck.twin.agent.remote.remote_policy import RemotePolicy
from twindeck.twin.physics.arm import Arm
from twindeck.twin.policy.manifest import Policy
from twindeck.twin.spec.cell import Cell

WINDOW_SECONDS = 0.25
_LONGEST_WAIT = 60.0  # s, for an answer that uses no processor
_POLL_SECONDS = 0.02
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class ShadowSetup:
    cell: Cell
    motion_class: type[Motion]
    tick: float  # s, of its motion
    patience: float  # as the robot's runner has it
    same_actions: bool  # whether the incumbent's last action means the same to the candidate
    epoch: float


class TimedInference(Inference):
    """Waits for each answer, but gives it out only after as much of the robot's time as it took on the ``clock``.

    So a shadow that lags behind, or has to share its processor, is judged as it would be if it drove. An answer that
    takes less than ``at_once`` seconds is there in the same tick, and one that takes ``longest`` is cut short.
    """

    def __init__(self, clock: Callable[[], float], at_once: float, longest: float) -> None:
        super().__init__(threaded=True)
        self._clock = clock
        self._at_once, self._longest = at_once, longest
        self._now = 0.0
        self._withheld: tuple[float, Future[Any], Future[Any]] | None = None
        self.slowest = 0.0

    def run(self, policy: Policy, work: Callable[[], _Result]) -> Future[_Result]:
        began, deadline = self._clock(), time.monotonic() + _LONGEST_WAIT
        job = super().run(policy, work)
        assert not isinstance(job, Finished)
        while not wait([job], _POLL_SECONDS).done:
            if self._clock() - began > self._longest or time.monotonic() > deadline:
                self.close()
                raise DrivingFault(Code.POLICY_HUNG(f"{1000 * min(self._longest, _LONGEST_WAIT):.0f}"))
        answer: Future[_Result] = Future()
        took = self._clock() - began
        self.slowest = max(self.slowest, took)
        self._withheld = self._now + took - self._at_once, job, answer
        self.advance(self._now)
        return answer

    def advance(self, now: float) -> None:
        self._now = now
        if self._withheld is None or now < self._withheld[0]:
            return
        _, job, answer = self._withheld
        self._withheld = None
        if (error := job.exception()) is None:
            answer.set_result(job.result())
        else:
            answer.set_exception(error)


class ShadowRun:
    """``failure`` is set by whatever would roll back a version that drove. Unless ``timed``, answers take no time."""

    def __init__(
        self, setup: ShadowSetup, arm: Arm, candidate: Policy | RemotePolicy, evidence: ShadowEvidence, *, timed: bool
    ) -> None:
        self._setup, self._candidate = setup, candidate
        self.evidence = evidence
        self.failure: Event | None = None
        self._motion = setup.motion_class(arm, setup.cell, setup.tick, arm.rest)
        self._inference = _timed_inference(candidate, setup.patience) if timed else Inference(threaded=False)
        self._runner = PolicyRunner(self._motion, setup.cell.task, setup.cell.safety, self._inference, lambda _: None)
        self._runner.patience = setup.patience
        self._meter = DepartureMeter(arm)
        self._last: LiveObservation | None = None
        self._window: list[Departure] = []
        self._window_began = 0.0
        self._joining = False
        """In mid-motion, a policy would brake until its first answer. That is no departure."""

    def follow(self, seen: LiveObservation) -> None:
        if self.failure is not None:
            return
        try:
            self._follow(seen)
        except DrivingFault as fault:
            self._begin_again()
            if fault.event.effect is Effect.ROLL_BACK:
                self.failure = fault.event
            else:
                self.evidence = replace(self.evidence, hindrance=fault.event)
        self._last = seen

    def close(self) -> None:
        self._runner.forget(-math.inf)
        self._inference.close()

    def _follow(self, seen: LiveObservation) -> None:
        runner, last = self._runner, self._last
        if last is not None and (missed := seen.serial - last.serial - 1):
            self.evidence = replace(self.evidence, missed=self.evidence.missed + missed * self._motion.planning_period)
            self._begin_again()
        if last is not None and seen.session.began != last.session.began:
            self._begin_again()
        self._require_objects(seen)
        if runner.state is None:
            if not seen.stepped:  # so that equal policies step together
                return
            self._take_up(seen)
        elif self._joining:
            self._put_back(seen)
        else:
            self._compare(seen)
        self._steer(seen)

    def _require_objects(self, seen: LiveObservation) -> None:
        percept = seen.reading.percept
        unseen = percept is None or seen.reading.time - percept.time > PERCEPTION_TIMEOUT
        if unseen and self._runner.needs_objects(self._candidate.manifest):
            raise DrivingFault(Code.OBJECTS_NOT_SEEN())

    def _take_up(self, seen: LiveObservation) -> None:
        """With the incumbent's clock, as after a change of version."""
        session = seen.session
        self._motion.restart_at(seen.command)
        self._put_back(seen)
        self._runner.speed = seen.speed
        self._joining = seen.reading.time > session.began
        last_action = session.last_action.tolist() if self._setup.same_actions else []
        self._runner.resume(seen.reading.time - session.began, last_action, session.turns)

    def _compare(self, seen: LiveObservation) -> None:
        now = seen.reading.time
        self._window.append(self._meter.between(self._motion.command, seen.command, self._setup.epoch + now))
        if now - self._window_began >= WINDOW_SECONDS - self._motion.planning_period / 2:
            self._end_window(now)
            self._put_back(seen)

    def _put_back(self, seen: LiveObservation) -> None:
        arm = self._motion.arm
        velocity = np.zeros(len(seen.command))
        velocity[arm.moving] = seen.velocity
        if arm.wheels is not None and seen.base_velocity is not None:
            velocity[arm.wheels.joints] = arm.wheels.rolling @ seen.base_velocity
        self._runner.overrule(shift=seen.command - self._motion.command)
        self._motion.resume(seen.command, velocity)
        self._window_began = seen.reading.time

    def _steer(self, seen: LiveObservation) -> None:
        motion, runner = self._motion, self._runner
        if isinstance(self._inference, TimedInference):
            self._inference.advance(seen.reading.time)
        runner.pictures = seen.pictures
        runner.velocity_command = seen.velocity_command
        if self._setup.same_actions:
            runner.overrule(last_action=seen.session.last_action)
        motion.sense(seen.reading)
        intent = runner.steer(self._candidate, seen.reading)
        self._joining &= intent is None
        if intent is not None and intent.base is None:  # wheels that a policy leaves alone follow the task
            intent.base = seen.velocity_command
        motion.plan(intent and intent.slowed(seen.speed), seen.reading.position)
        for _ in range(motion.ticks_per_plan):
            motion.advance(may_move=True)

    def _begin_again(self) -> None:
        if self._last is not None:
            self._end_window(self._last.reading.time)
        self._runner.forget(-math.inf)

    def _end_window(self, now: float) -> None:
        window, self._window = self._window, []
        if not window or now <= self._window_began:
            return
        evidence = with_window(self.evidence, now - self._window_began, max(window, key=attrgetter("size")))
        slowest = self._inference.slowest if isinstance(self._inference, TimedInference) else 0.0
        self.evidence = replace(evidence, hindrance=None, slowest_answer=max(evidence.slowest_answer, slowest))


def _timed_inference(candidate: Policy | RemotePolicy, at_once: float) -> TimedInference:
    """A server's time is the wall's, and its connection has a timeout. A graph's is the processor's."""
    if isinstance(candidate, RemotePolicy):
        return TimedInference(time.monotonic, at_once, math.inf)
    return TimedInference(time.process_time, at_once, max(HUNG_PERIODS, candidate.steps) / candidate.manifest.rate)
