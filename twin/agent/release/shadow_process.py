"""Where a shadow runs on a paced robot: in a process of lower priority, which has no way to the driver."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from contextlib import closing, suppress
from multiprocessing.connection import Connection

from twindeck.comms.events import Code, Event
from twindeck.comms.staged_release import StagedRelease
from twindeck.twin.agent.release.observations import LiveObservation
from twindeck.twin.agent.release.shadow_run import ShadowRun, ShadowSetup
from twindeck.twin.agent.remote.remote_policy import RemotePolicy
from twindeck.twin.physics.arm import Arm
from twindeck.twin.policy.bundle import Bundle

MOST_WAITING = 200
"""Observations. Then none is taken until all have been used, so that a shadow that lags still gets whole stretches."""
ATTEMPTS = 2
"""A process that ends once may have been ended by somebody else."""
_BATCH = 4  # observations, so that packing them never holds Python's lock for long
_PAUSE_SECONDS = 0.03
_NICENESS = 10


class ShadowProcess:
    """As a ``ShadowRun``, but no call waits. A thread feeds the process, and brings back what it has found."""

    def __init__(self, setup: ShadowSetup, mjcf: str, candidate: Bundle | RemotePolicy, release: StagedRelease) -> None:
        self.evidence = release.shadow
        self.failure: Event | None = None
        self._setup, self._mjcf, self._candidate = setup, mjcf, candidate
        self._hash = release.hash
        self._waiting: deque[LiveObservation] = deque()
        self._catching_up = False
        self._closed = threading.Event()
        threading.Thread(target=self._keep_running, name="shadow", daemon=True).start()

    def follow(self, seen: LiveObservation) -> None:
        self._catching_up = len(self._waiting) >= (1 if self._catching_up else MOST_WAITING)
        if not self._catching_up:
            self._waiting.append(seen)

    def close(self) -> None:
        self._closed.set()

    def _keep_running(self) -> None:
        for attempts_left in reversed(range(ATTEMPTS)):
            try:
                self._run_process()
            except Exception as error:  # a thread of the agent that dies would stop the robot
                if self._closed.is_set():
                    return
                if not attempts_left:
                    self.failure = Code.SHADOW_ENDED(type(error).__name__)
            else:
                return

    def _run_process(self) -> None:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(theirs,), name="shadow", daemon=True)
        with closing(ours):
            with closing(theirs):
                process.start()
            try:
                if hasattr(os, "setpriority") and process.pid is not None:
                    os.setpriority(os.PRIO_PROCESS, process.pid, os.getpriority(os.PRIO_PROCESS, 0) + _NICENESS)
                self._feed(ours)
            finally:
                process.kill()
                process.join()

    def _feed(self, pipe: Connection) -> None:
        candidate = self._candidate
        pipe.send((self._setup, self.evidence, self._mjcf, candidate.manifest, self._hash))
        pipe.send_bytes(candidate.data if isinstance(candidate, Bundle) else b"")
        while self._answers(pipe):
            self.evidence, self.failure = pipe.recv()
            if self.failure is not None:
                return
            if len(self._waiting) < _BATCH:
                self._closed.wait(_PAUSE_SECONDS)
            pipe.send([self._waiting.popleft() for _ in range(min(len(self._waiting), _BATCH))])

    def _answers(self, pipe: Connection) -> bool:
        """False once the shadow is no longer wanted."""
        while not self._closed.is_set():
            if pipe.poll(10 * _PAUSE_SECONDS):
                return True
        return False


def _serve(pipe: Connection) -> None:
    """It ends with the agent, whose end of the pipe then closes."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(EOFError, ConnectionError):
        setup, evidence, mjcf, manifest, digest = pipe.recv()
        arm, cell = Arm(mjcf), setup.cell
        candidate: Bundle | RemotePolicy
        if data := pipe.recv_bytes():
            candidate = Bundle(data)
        else:
            (server,) = (each for each in cell.policies.servers if each.name == manifest.name)
            candidate = RemotePolicy(server, arm, cell.task, cell.cameras, passed_as=digest)
            candidate.manifest = manifest
        run = ShadowRun(setup, arm, candidate, evidence, timed=True)
        while True:
            pipe.send((run.evidence, run.failure))
            for seen in pipe.recv():
                run.follow(seen)
