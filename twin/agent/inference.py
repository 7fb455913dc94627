"""Where a policy is run: beside the control loop, which must not wait for it, or in line when nothing is paced."""

import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any, Generic, TypeVar

from twindeck.twin.arrays import Floats
from twindeck.twin.policy.manifest import Inputs, Policy, PolicyAnswer

_Job = tuple[Policy, Callable[[], Any], Future[Any]]
_Result = TypeVar("_Result")


class Finished(Generic[_Result]):
    """Work that was done in line. It reads as a ``Future`` does, whose locks would cost as much as a small policy."""

    def __init__(self, work: Callable[[], _Result]) -> None:
        self._error: Exception | None = None
        try:
            self._result = work()
        except Exception as error:  # whatever a policy raises, the robot must hold and say so
            self._error = error

    def done(self) -> bool:
        return True

    def exception(self) -> Exception | None:
        return self._error

    def result(self) -> _Result:
        if self._error is not None:
            raise self._error
        return self._result


Answer = Future[PolicyAnswer] | Finished[PolicyAnswer]


class Inference:
    def __init__(self, *, threaded: bool) -> None:
        self._threaded = threaded
        self._jobs: queue.SimpleQueue[_Job | None] | None = None
        self._last: _Job | None = None

    def submit(self, policy: Policy, inputs: Inputs, memory: Floats) -> Answer:
        return self.run(policy, partial(policy.act, inputs, memory))

    def run(self, policy: Policy, work: Callable[[], _Result]) -> Future[_Result] | Finished[_Result]:
        """Any ``work`` that the policy's ``interrupt`` cuts short."""
        if not self._threaded:
            return Finished(work)
        job: _Job = (policy, work, Future())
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
        _, work, answer = job
        finished = Finished(work)
        if (error := finished.exception()) is None:
            answer.set_result(finished.result())
        else:
            answer.set_exception(error)
