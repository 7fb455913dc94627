"""Any simulator: the plain stream in, and joint targets out in the same form."""

from typing import cast

import numpy as np

from twindeck.comms.address import Address
from twindeck.comms.messages import Description, Received, Sample
from twindeck.comms.plain import PlainStream, PlainTargets
from twindeck.twin.arrays import Floats
from twindeck.twin.driver import Reading, ServoTargets
from twindeck.twin.spec.cell import Connection, Section


class _ZmqOptions(Section, frozen=True):
    address: str  # where the simulator publishes; it takes targets on the next port


class StreamedRobot:
    """Its watchdog is the simulator's business: targets come on every tick, so it can stop when they do not."""

    def __init__(self, connection: Connection, joints: tuple[str, ...]) -> None:
        address, self.joints = Address.parse(connection.read_options(_ZmqOptions).address), joints
        self._stream, self._sent = PlainStream(address, pictures=False), cast(tuple[str, ...], ())
        self._targets = PlainTargets(address.beside(1)) if connection.motion else None
        self._time = 0.0
        self._news: list[Received] = []

    def read(self) -> Reading | None:
        newest = None
        for message in self._stream.receive(0):
            if isinstance(message, Sample):
                newest = message
            elif isinstance(message, Description):
                self._sent, newest = message.joints, None
            elif len(self._news) < 1000:
                self._news.append(message)
        if newest is None:
            return None
        lists = newest.position, newest.velocity, newest.effort, newest.command
        named = (dict(zip(self._sent, values, strict=False)) for values in lists)
        position, velocity, effort, command = (
            np.array([each.get(joint, np.nan) for joint in self.joints]) for each in named
        )
        self._time, news, self._news = newest.time, self._news, []
        blocked, writable = self._stream.blocked, self._targets is not None and self._targets.unbroken()
        return Reading(
            newest.time,
            position,
            velocity,
            effort,
            None,
            blocked,
            command,
            news=news,
            writable=writable,
            inputs=self._stream.inputs,
        )

    def write(self, targets: Floats) -> None:
        if self._targets is not None:
            self._targets.send(self._time, self.joints, targets.tolist())

    def write_servos(self, targets: ServoTargets) -> None:
        if self._targets is not None:
            more = {"velocity": targets.velocity, "stiffness": targets.stiffness, "damping": targets.damping}
            lists = {name: values.tolist() for name, values in more.items()}
            self._targets.send(self._time, self.joints, targets.position.tolist(), **lists)

    def close(self) -> None:
        self._stream.close()
        if self._targets is not None:
            self._targets.close()
