"""Where a policy is run: beside the control loop, which must not wait for it, or in line when nothing is paced."""

import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any, TypeVar

from twindeck.twin.arrays import Floats
from twindeck.twin.policy.manifest import Inputs, Policy, PolicyAnswer

Answer = Future[PolicyAnswer]
_Job = tuple[Policy, Callable[[], Any], Future[Any]]
_Result = TypeVar("_Result")


class Inference:
    def __init__(self, *, threaded: bool) -> None:
        self._threaded = threaded
        self._jobs: queue.SimpleQueue[_Job | None] | None = None
        self._last: _Job | None = None

    def submit(self, policy: Policy, inputs: Inputs, memory: Floats) -> Answer:
        return self.run(policy, partial(policy.act, inputs, memory))

    def run(self, policy: Policy, work: Callable[[], _Result]) -> Future[_Result]:
        """Any ``work`` that the policy's ``interrupt`` cuts short."""
        job: _Job = (policy, work, Future())
        if not self._threaded:
            _answer(job)
            return job[2]
        if self._last is not None and not self._last[2].done():
            self.close()  # the worker is busy with a question that nobody is waiting for
        if self._jobs is None:
            self._jobs = queue.SimpleQueue()
            threading.Thread(target=_work, args=(self._jobs,), name="policy", daemon=True).start()
        self._last = job
        self._jobs.put(job)
        return job[2]

    def close(self) -> None:
        """Let the worker go. A later question starts another."""
        if self._last is not None and not self._last[2].done():
            self._last[0].interrupt()
        if self._jobs is not None:
            self._jobs.put(None)
        self._jobs = self._last = None


def _work(jobs: "queue.SimpleQueue[_Job | None]") -> None:
    while (job := jobs.get()) is not None:
        _answer(job)


def _answer(job: _Job) -> None:
    _, work, answer = job
    try:
        answer.set_result(work())
    except Exception as error:  # whatever a policy raises, the robot must hold and say so
        answer.set_exception(error)
