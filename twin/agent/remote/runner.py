"""A policy version that is a server, and its runner: it asks for chunks, and steers along the newest."""

import math
import os
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from twindeck.comms.address import Address, LinkError
from twindeck.comms.events import Code
from twindeck.comms.groot import PolicyClient, PolicyError
from twindeck.comms.messages import Decision, PolicyInfo
from twindeck.twin.agent.exceptions import DrivingFault
from twindeck.twin.agent.motion import Motion
from twindeck.twin.agent.remote.actions import Actions, Chunk
from twindeck.twin.agent.remote.modalities import read_modalities
from twindeck.twin.agent.remote.observations import Observations, Pictures
from twindeck.twin.agent.safety.intent import Intent
from twindeck.twin.arrays import Floats
from twindeck.twin.driver import Reading
from twindeck.twin.physics.arm import Arm
from twindeck.twin.policy.manifest import Input, Manifest
from twindeck.twin.policy.observer import Observer
from twindeck.twin.policy.units import joint_keys
from twindeck.twin.spec.cell import Safety, Server, Task
from twindeck.twin.spec.first_format import FEATURES

_ROUNDING = 1e-6  # s
_LONGEST_REASON = 470


class RemotePolicy:
    """It cannot be hashed, so its hash is empty."""

    hash = ""

    def __init__(self, server: Server, arm: Arm, task: Task | None) -> None:
        self.server, self.instruction = server, server.instruction
        self.manifest = Manifest(2, server.name, server.rate, note="Unverified: a remote server")
        self.client = PolicyClient(Address.parse(server.address), os.environ.get(server.token_variable, ""))
        self.keys = joint_keys(server, arm)
        self.observer = (
            Observer(arm.mjcf, task, {"features": Input(tuple(FEATURES))}, 0)
            if task and FEATURES.keys() <= task.quantities.keys()
            else None
        )

    @property
    def info(self) -> PolicyInfo:
        return PolicyInfo(self.server.name, "", self.manifest.note)


@dataclass
class _Conversation:
    """Of driving, from the server's ``reset`` on."""

    observations: Observations
    actions: Actions
    asked: tuple[Reading, Floats] | None = None  # the reading and the command of the last ``get_action``
    chunk: tuple[float, Chunk] | None = None  # the newest, with the time of its observation


class RemoteRunner:
    """Each stretch of driving begins with a new connection, and the server's ``get_modality_config`` and ``reset``."""

    def __init__(self, motion: Motion, safety: Safety, emit: Callable[[Decision], None]) -> None:
        self._motion, self._safety, self._emit = motion, safety, emit
        self.pictures: Pictures = {}
        self.forget(-math.inf)

    def forget(self, seen_after: float) -> None:
        """Drop the chunk, the history and any answer on its way. The next needs pictures from ``seen_after`` on."""
        self._seen_after = seen_after
        self._called: float | None = None
        self._stretch: _Conversation | None = None

    def steer(self, policy: RemotePolicy, reading: Reading) -> Intent | None:
        try:
            self._converse(policy, reading)
        except (PolicyError, LinkError) as error:
            raise DrivingFault(Code.SERVER_FAILED(str(error)[:_LONGEST_REASON])) from error
        if self._stretch is None or self._stretch.chunk is None:
            return None
        observed, chunk = self._stretch.chunk
        if (action := chunk.at((reading.time - observed + _ROUNDING) * policy.server.rate)) is None:
            return None
        return self._stretch.actions.follow(action, self._motion, reading.position, self._safety)

    def _converse(self, policy: RemotePolicy, reading: Reading) -> None:
        client, now = policy.client, reading.time
        if self._called is None:
            client.close()  # the server may have lost power since the last stretch, which leaves a connection open
            self._call(policy, "get_modality_config", now)
        elif answer := client.answer():
            self._take(policy, answer[0], now)
        elif client.waiting and now - self._called > policy.server.timeout:
            client.close()
            raise DrivingFault(Code.SERVER_HUNG(f"{policy.server.timeout * 1000:.0f}"))
        stretch = self._stretch
        if stretch is None or (client.waiting and stretch.asked is None):
            return
        command = self._motion.command.copy()
        complete = stretch.observations.record(reading, command, self.pictures)
        due = stretch.asked is None or now - stretch.asked[0].time + _ROUNDING > 1 / policy.server.rate
        if complete and due and not client.waiting:
            stretch.asked = reading, command
            observation = stretch.observations.newest(policy.instruction)
            self._call(policy, "get_action", now, observation=observation, options=None)

    def _call(self, policy: RemotePolicy, endpoint: str, now: float, **data: object) -> None:
        policy.client.call(endpoint, **data)
        self._called = now

    def _take(self, policy: RemotePolicy, answer: object, now: float) -> None:
        if self._stretch is None:
            modalities = read_modalities(answer)
            actions = Actions(modalities.action, policy.keys, self._motion.arm)
            observations = Observations(modalities, policy.keys, policy.observer, policy.server.rate, self._seen_after)
            self._stretch = _Conversation(observations, actions)
            self._call(policy, "reset", now, options=None)
        elif self._stretch.asked is not None:
            seen, command = self._stretch.asked
            chunk = self._stretch.actions.chunk(answer)
            self._stretch.chunk = seen.time, chunk
            position, velocity, commanded = np.nan_to_num([seen.position, seen.velocity, command]).tolist()
            first = chunk.actions[0].tolist()
            self._emit(Decision(now, seen.time, "", position, velocity, commanded, seen.percept, first, []))
