"""A version's data, made ready for the twin to ask: in trials, or for the behavioural layer."""

import hashlib
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import lru_cache

import numpy as np
from filelock import FileLock

from twindeck.comms.address import LinkError
from twindeck.comms.messages import PolicyInfo
from twindeck.comms.policy_frames import PolicyError
from twindeck.twin.agent.exceptions import TrialError
from twindeck.twin.agent.remote.connection import ServerConnection, ServerSetup
from twindeck.twin.agent.remote.registered import patient_setup, server_of
from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError
from twindeck.twin.physics.model import Model
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.policy.fit import check_fit
from twindeck.twin.policy.manifest import Inputs, Manifest, PolicyAnswer, Served
from twindeck.twin.policy.registry import manifest_in, policies_folder
from twindeck.twin.storage import file_name

_SCORING_SHARE = 0.125
"""Of the time between the robot's questions, for each of the twin's."""
_SCORING_OVERRUN = 1.0  # s
_SCORING_PAUSE = 60.0  # s
_bundle = lru_cache(4)(Bundle)


class _ServedVersion:
    steps = 1

    def __init__(self, data: bytes, manifest: Manifest, served: Served) -> None:
        self.data = data
        self.hash = hashlib.sha256(data).hexdigest()
        self.manifest = manifest
        self.info = PolicyInfo(manifest.name, self.hash, manifest.note)
        self._served = served
        self._connection: ServerConnection | None = None

    def interrupt(self) -> None:
        if self._connection is not None:
            self._close()
        self._connection = None

    def _connected(self, setup: ServerSetup) -> ServerConnection:
        self.interrupt()
        connection = self._connection = ServerConnection(setup, self._served.instruction)
        self._close = weakref.finalize(self, connection.interrupt)
        connection.open(probed=bool(self._served.identity), strict=True)
        if connection.data != self.data:
            raise PolicyError("it no longer runs the policy that was added, or this is another cell")
        return connection


class TrialServer(_ServedVersion):
    """Each trial has a connection of its own. A server that fails, or has changed, is an error and never a result."""

    def __init__(self, data: bytes, manifest: Manifest, served: Served, model: Model) -> None:
        super().__init__(data, manifest, served)
        self.setup = patient_setup(server_of(data, manifest.name), model)

    def act(self, inputs: Inputs, memory: Floats) -> PolicyAnswer:
        try:
            connection = self._connection if self._connection and len(memory) else self._connected(self.setup)
            return PolicyAnswer(connection.act(inputs, memory).actions, memory=np.ones(1))
        except (PolicyError, LinkError) as error:
            failure = f"the server of {self.manifest.name} at {self.setup.server.address} failed: {error}"
            raise TrialError(failure) from error


class ScoredServer(_ServedVersion):
    """It may be driving a robot. So it is asked only if it has no memory, and is left alone while it is slow."""

    def __init__(self, data: bytes, manifest: Manifest, served: Served, model: Callable[[], Model]) -> None:
        super().__init__(data, manifest, served)
        self._model = model
        self._overrun = 0.0
        self._paused_until = 0.0

    def act(self, inputs: Inputs, memory: Floats) -> PolicyAnswer:
        """Raises ``TrialError`` where there is no answer to be had."""
        began = time.monotonic()
        if not self._served.identity or began < self._paused_until:
            raise TrialError("its server is not asked")
        try:
            answer = (self._connection or self._connected(self._setup())).act(inputs, memory)
        except (PolicyError, LinkError, InputError, OSError) as error:
            self._pause()
            raise TrialError(str(error)) from error
        allowed = _SCORING_SHARE * (self.manifest.horizon or len(answer.actions)) / self.manifest.rate
        self._overrun = max(self._overrun + time.monotonic() - began - allowed, 0.0)
        if self._overrun > _SCORING_OVERRUN:
            self._pause()
        return answer

    def _setup(self) -> ServerSetup:
        server = server_of(self.data, self.manifest.name)
        model = self._model()
        return ServerSetup.of(server, model.stock, model.cell.task, model.cell.cameras)

    def _pause(self) -> None:
        self.interrupt()
        self._overrun = 0.0
        self._paused_until = time.monotonic() + _SCORING_PAUSE


@contextmanager
def policy_for_trials(data: bytes, model: Model) -> Iterator[Bundle | TrialServer]:
    manifest = manifest_in(data)
    if manifest is None or manifest.served is None:
        bundle = _bundle(data)
        check_fit(bundle, model.arm, model.cell.task, model.cell.cameras)
        yield bundle
        return
    policy = TrialServer(data, manifest, manifest.served, model)
    # An unverified server may have a memory, which the trials of other processes would mix up.
    turn = FileLock(policies_folder() / f"{file_name(policy.setup.server.address)}.lock")
    try:
        with nullcontext() if manifest.served.identity else turn:
            yield policy
    finally:
        policy.interrupt()


def policy_for_scoring(data: bytes, source: str, model: Callable[[], Model]) -> Bundle | ScoredServer:
    manifest = manifest_in(data)
    if manifest is None or manifest.served is None:
        return Bundle(data, source)
    return ScoredServer(data, manifest, manifest.served, model)
