"""A simulated robot: the task's world as built, with faults that come on schedule or on request."""

import heapq
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from twindeck.comms.messages import Sample
from twindeck.comms.phrases import phrase
from twindeck.twin.arrays import Floats, interpolated
from twindeck.twin.driver import Reading
from twindeck.twin.errors import InputError, listed
from twindeck.twin.faults import CLEAR, PUSH_SECONDS, Fault
from twindeck.twin.physics.model import Model
from twindeck.twin.plant.flaws import WARM_UP_SECONDS, WARM_UP_SHARE, as_built
from twindeck.twin.world.conditions import PerJoint
from twindeck.twin.world.world import World

_DOOR_OPEN = phrase("the cell's door is open").template
_DEFAULT_JOINT = 1
_WARM_UP_TICKS = 2500


class Plant(World):
    def __init__(self, model: Model, seed: int, faults: Sequence[Fault] = (), engine: str = "mujoco") -> None:
        self._as_built = as_built(model.stock, model.cell)
        super().__init__(model.stock.mjcf, model.cell, self._as_built, seed, engine=engine)
        self._due: list[tuple[float, int, Fault]] = []
        self._order = itertools.count()
        self._door_open = False
        self._seed = seed
        for fault in faults:
            self._schedule(fault)

    def inject(self, fault: str, value: float, joint: str) -> None:
        if fault == CLEAR:
            self._door_open = False
            self.apply(self._as_built)
        else:
            self._schedule(Fault(fault, value, joint, self.time))

    def read(self) -> Reading:
        while self._due and self._due[0][0] <= self.time:
            self._begin(heapq.heappop(self._due)[2])
        if self._tick % _WARM_UP_TICKS == 0:
            self.warm(1 + WARM_UP_SHARE * math.expm1(-self.time / WARM_UP_SECONDS))
        reading = super().read()
        reading.blocked = _DOOR_OPEN if self._door_open else ""
        return reading

    def follow(self, time: Floats, commands: Floats) -> Iterator[Sample]:
        """As a robot would that runs a program of its own, from the first command's pose."""
        self.restart(self._as_built, self._seed, commands[0])
        ticks = np.arange(time[0], time[-1], self.period)
        for command in interpolated(ticks, time, commands):
            reading = self.read()
            measured = reading.position.tolist(), reading.velocity.tolist(), reading.effort.tolist()
            yield Sample(reading.time, *measured, command.tolist())
            self.write(command)

    def _schedule(self, fault: Fault) -> None:
        self._joint(fault)
        if fault.name in ("part_offset", "sensor_dropout") and not self.starts:
            raise InputError(f"{fault.name} is a fault in how objects are seen, and this cell has none")
        heapq.heappush(self._due, (fault.at, next(self._order), fault))

    def _joint(self, fault: Fault) -> int:
        names = [self.arm.joints[joint] for joint in self.arm.moving]
        for name in (fault.joint, fault.joint.lower(), f"{fault.joint.lower()}_joint"):
            if name in names:
                return names.index(name)
        if fault.joint:
            raise InputError(f"there is no joint {fault.joint!r}; the joints are {listed(names)}")
        return min(_DEFAULT_JOINT, len(names) - 1)

    def _begin(self, fault: Fault) -> None:
        now = self.conditions
        value = fault.value
        joint = self._joint(fault)

        def changed(current: PerJoint, built: PerJoint, factor: float = 1.0, offset: float = 0.0) -> PerJoint:
            values = np.full(len(self.arm.moving), current)
            values[joint] = np.full(len(self.arm.moving), built)[joint] * factor + offset
            return tuple(values.tolist())

        match fault.name:
            case "payload":
                now = replace(now, payload=value)
            case "friction":
                dry = changed(now.dry_friction, self._as_built.dry_friction, factor=value)
                viscous = changed(now.viscous_friction, self._as_built.viscous_friction, factor=value)
                now = replace(now, dry_friction=dry, viscous_friction=viscous)
            case "push":
                now = replace(now, push=(0.0, value, 0.0))
            case "latency":
                now = replace(now, command_delay=self._as_built.command_delay + value / 1000)
            case "encoder_offset":
                now = replace(
                    now, encoder_offset=changed(now.encoder_offset, self._as_built.encoder_offset, offset=value)
                )
            case "part_offset":
                now = replace(now, perception_offset=(0.0, value / 1000, 0.0))
            case "sensor_dropout":
                now = replace(now, perception_down=value > 0)
            case "door":
                self._door_open = value > 0
        if value and fault.name in ("push", "sensor_dropout"):
            self._schedule(Fault(fault.name, 0.0, at=self.time + (PUSH_SECONDS if fault.name == "push" else value)))
        self.apply(now)
