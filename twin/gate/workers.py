"""Spreads work over this computer's cores, or over a Ray cluster. The results come back in order either way."""

import atexit
import gc
import importlib
import logging
import multiprocessing
import os
import signal
import socket
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from twindeck.twin.errors import InputError, require
from twindeck.twin.gate.interrupts import ENDING, uninterrupted
from twindeck.twin.gate.progress import Progress, ignore_progress

_Job = TypeVar("_Job")
_Result = TypeVar("_Result")

_POLL_SECONDS = 0.05
_GRACE_SECONDS = 2.0


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Workers:
    """``ray`` is a cluster's address. Its nodes need the same version of twindeck.

    Each of this computer's loads the ``module`` at once. A single one may keep a state from one job to the next.
    """

    def __init__(self, ray: str = "", *, cores: int = 0, module: str = "twindeck.twin.gate.rollout") -> None:
        self._ray = _connect(ray) if ray else None
        cores = cores or usable_cores()
        context = multiprocessing.get_context("spawn")
        with uninterrupted():
            self._their_end, self._our_end = context.Pipe(duplex=False)
            self._pool = ProcessPoolExecutor(cores, context, _begin_work, (self._their_end,))
            # Or Python before 3.11.5 waits for ever to finish sending a large job to a worker that has ended.
            self._pool._call_queue.cancel_join_thread()  # type: ignore[attr-defined]
        with uninterrupted():  # afresh, since making the first pool unblocks the signals
            for _ in range(0 if ray else cores):  # they load while the caller prepares their work
                self._pool.submit(_load, module)

    def map(
        self, work: Callable[[_Job], _Result], jobs: Sequence[_Job], progress: Progress = ignore_progress
    ) -> list[_Result]:
        results = []
        for result in self._on_ray(work, jobs) if self._ray else self.stream(work, jobs, len(jobs)):
            results.append(result)
            progress(len(results) / len(jobs))
        return results

    def close(self) -> None:
        with uninterrupted():
            if self._ray:
                self._ray.shutdown()
            self._our_end.close()
            self._pool.shutdown(cancel_futures=True)
            self._their_end.close()

    def stream(self, work: Callable[[_Job], _Result], jobs: Iterable[_Job], ahead: int) -> Iterator[_Result]:
        """On this computer. A job is taken only while at most ``ahead`` are unanswered."""
        futures: deque[Future[_Result]] = deque()
        try:
            for job in jobs:
                with uninterrupted():
                    futures.append(self._pool.submit(work, job))
                while futures and (len(futures) > ahead or futures[0].done()):
                    yield _awaited(futures.popleft())
            while futures:
                yield _awaited(futures.popleft())
        except BrokenProcessPool as error:
            raise InputError("a worker process was ended, perhaps for lack of memory") from error

    def _on_ray(self, work: Callable[[_Job], _Result], jobs: Sequence[_Job]) -> Iterator[_Result]:
        ray: Any = self._ray
        task = ray.remote(work).options(scheduling_strategy="SPREAD")
        try:
            yield from map(ray.get, [task.remote(job) for job in jobs])
        except ray.exceptions.RayError as error:
            cause = str(getattr(error, "cause", error)).strip().splitlines()[-1]
            raise InputError(f"the cluster failed: {cause}") from error


def _awaited(future: Future[_Result]) -> _Result:
    while not future.done():
        with uninterrupted():  # an exception inside the wait could leave the future's lock held
            wait([future], _POLL_SECONDS)
    return future.result()


def _begin_work(pipe: Connection) -> None:
    """Signals to the parent's process group are the parent's to handle. Once it closes the pipe, or dies, this ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":
        os.setpgid(0, 0)
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # which discards one that came while this started
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, ENDING)
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)  # the parent waits for this process, and a last collection is slow

    def watch_parent() -> None:
        pipe.poll(None)
        if (parent := multiprocessing.parent_process()) is not None:
            parent.join(_GRACE_SECONDS)
        os._exit(1)

    threading.Thread(target=watch_parent, name="parent", daemon=True).start()


def _load(module: str) -> None:
    importlib.import_module(module)


def _connect(address: str) -> Any:
    require("ray")
    host, _, port = address.rpartition(":")
    try:
        socket.create_connection((host or "?", int(port)), 5).close()  # Ray itself would go on trying for minutes
    except (OSError, ValueError, OverflowError) as error:
        raise InputError(f"no Ray cluster answers at {address!r}: give its head's HOST:PORT") from error
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    import ray

    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except Exception as error:  # Ray's errors share no narrower base
        raise InputError(f"the Ray cluster at {address} refused: {str(error).strip().splitlines()[0]}") from error
    return ray
