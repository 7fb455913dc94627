"""A policy version that a server runs."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from twindeck.comms.address import LinkError
from twindeck.comms.messages import PolicyInfo
from twindeck.comms.policy_frames import PolicyError
from twindeck.twin.agent.remote.connection import ServerConnection, ServerSetup
from twindeck.twin.physics.arm import Arm
from twindeck.twin.policy.manifest import Manifest
from twindeck.twin.spec.cell import Camera, Server, Task


class RemotePolicy:
    """Its hash is empty while it is unverified. ``passed_as`` is the hash whose pass it was deployed on."""

    def __init__(
        self, server: Server, arm: Arm, task: Task | None, cameras: Sequence[Camera] = (), passed_as: str = ""
    ) -> None:
        self.setup = ServerSetup.of(server, arm, task, cameras)
        self.instruction = server.instruction
        self.manifest = Manifest(2, server.name, server.rate, note="Unverified: its server has not answered")
        self.hash = ""
        self.data = b""
        self.passed_as = passed_as
        self._changed = False
        self._unverifiable = False

    @property
    def info(self) -> PolicyInfo:
        return PolicyInfo(self.manifest.name, self.hash, self.manifest.note)

    def connection(self) -> tuple[ServerConnection, partial[None]]:
        """A new one, and the call that opens it."""
        connection = ServerConnection(self.setup, self.instruction)
        return connection, partial(
            connection.open, probed=not self._unverifiable, strict=bool(self.hash or self.passed_as)
        )

    def recognises(self, connection: ServerConnection) -> bool:
        """False if the open connection is to another policy than the one that passed. This is that one from now on."""
        same = self.passed_as in ("", connection.version_hash)
        self.manifest = connection.manifest
        self.data = connection.data
        self.hash = connection.version_hash
        self._unverifiable = not connection.version_hash
        if not same:
            self.passed_as = ""
            self._changed = True
        return same

    def take_change(self) -> bool:
        """Whether it has lost its pass since the last call."""
        changed, self._changed = self._changed, False
        return changed

    def identify(self) -> None:
        """Blocks. What is wrong with a server is told when it is to drive, and must not keep a robot from starting."""
        connection, opening = self.connection()
        with suppress(PolicyError, LinkError):
            opening()
            self.recognises(connection)
        connection.interrupt()
