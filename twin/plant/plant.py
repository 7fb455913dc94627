"""A simulated robot: the task's world as built, with faults that come on schedule or on request."""

import dataclasses
import heapq
import itertools
import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from twindeck.comms.messages import BasePose, Sample
from twindeck.comms.phrases import phrase
from twindeck.twin.arrays import Floats, interpolated
from twindeck.twin.driver import Reading
from twindeck.twin.errors import InputError, listed
from twindeck.twin.faults import CLEAR, FAULTS, KNOCK, Fault
from twindeck.twin.physics.look import Look
from twindeck.twin.physics.model import Model
from twindeck.twin.plant.flaws import LATEST_READING, WARM_UP_SECONDS, WARM_UP_SHARE, Drives, as_built, light_factor
from twindeck.twin.task.perturbations import Perturbation
from twindeck.twin.world.conditions import Conditions, perturbed
from twindeck.twin.world.world import World

_DOOR_OPEN = phrase("the cell's door is open").template
_DOOR_CLOSED = phrase("door closed").template
_DEFAULT_JOINT = 1
_WARM_UP_TICKS = 2500
_LATENESSES = 4999  # after which they repeat
_KNOCK_SECONDS = 0.06
_SIDEWAYS = (0.0, 1.0, 0.0)
_ASLANT = np.array([1, 1, -1]) / math.sqrt(3)  # from above, and along no link


class Plant(World):
    def __init__(self, model: Model, seed: int, faults: Sequence[Fault] = (), engine: str = "mujoco") -> None:
        self._as_built = as_built(model.stock, model.cell, seed)
        super().__init__(model.stock.mjcf, model.cell, self._as_built, seed, engine=engine)
        self._engine = engine
        self._drives = Drives(self.arm)
        self._lateness = np.random.default_rng([seed, 2]).uniform(0, LATEST_READING * self.period, _LATENESSES).tolist()
        self._lateness[0] = 0.0  # the clock starts with the first reading
        self._speed_before = self.simulation.velocity
        self._due: list[tuple[float, int, Fault]] = []
        self._order = itertools.count()
        self._active: dict[tuple[str, str], Perturbation] = {}
        self._door_open = False
        self._seed = seed
        self.after_tick: Callable[[], None] | None = None
        for fault in faults:
            self._schedule(fault)

    def inject(self, fault: str, value: float, joint: str) -> None:
        if fault == CLEAR:
            self._door_open = False
            self._active.clear()
            self.apply(self._as_built)
        else:
            self._schedule(Fault(fault, value, joint, self.time))

    def read(self) -> Reading:
        while self._due and self._due[0][0] <= self.time:
            self._begin(heapq.heappop(self._due)[2])
        if self._tick % _WARM_UP_TICKS == 0:
            self.warm(1 + WARM_UP_SHARE * math.expm1(-self.time / WARM_UP_SECONDS))
        reading = super().read()
        reading.effort = self._drives.measured(reading.effort, reading.position)
        late = self._lateness[self._tick % _LATENESSES]
        velocity = self.simulation.velocity
        reading.time = round(reading.time + late, 6)
        reading.position += late * velocity
        reading.velocity += late / self.period * (velocity - self._speed_before)
        reading.blocked = _DOOR_OPEN if self._door_open else ""
        reading.inputs = {_DOOR_CLOSED: not self._door_open}
        return reading

    def follow(self, time: Floats, commands: Floats) -> Iterator[Sample | BasePose]:
        """As a robot would that runs a program of its own, from the first command's pose."""
        self.restart(self._as_built, self._seed, commands[0])
        ticks = np.arange(time[0], time[-1], self.period)
        for command in interpolated(ticks, time, commands):
            reading = self.read()
            measured = reading.position.tolist(), reading.velocity.tolist(), reading.effort.tolist()
            if reading.base is not None:
                yield BasePose.of(reading.time, reading.base.tolist(), reading.contacts)
            yield Sample(reading.time, *measured, command.tolist())
            self.write(command)

    def _look(self) -> Look:
        look = self.conditions.look
        return dataclasses.replace(look, light_level=look.light_level * light_factor(self.time, self._seed))

    def _step(self, command: Floats) -> None:
        self._speed_before = self.simulation.velocity
        super()._step(command)
        if self.after_tick is not None:
            self.after_tick()

    def _dry_friction(self) -> Floats:
        return super()._dry_friction() + self._drives.load_friction(self.simulation.effort)

    def _put_robot(self, position: Floats, command: Floats) -> None:
        super()._put_robot(position, command)
        self._speed_before = self.simulation.velocity

    def _schedule(self, fault: Fault) -> None:
        if fault.name == KNOCK:
            self._knocked_body(fault)  # a wrong name is refused now
        elif each := self._perturbation(fault):
            if each.kind.visual and not self.cameras:
                raise InputError(f"{fault.name} is a fault in pictures, and this cell has no camera")
            if each.target.startswith(("camera", "object")) and not (self.starts or each.kind.visual):
                raise InputError(f"{fault.name} is a fault in objects or how they are seen, and this cell has none")
            self._with(each)  # a wrong name is refused now
        heapq.heappush(self._due, (fault.at, next(self._order), fault))

    def _joint_of(self, fault: Fault) -> str:
        names = [self.arm.joints[joint] for joint in self.arm.moving]
        usual = names[min(_DEFAULT_JOINT, len(names) - 1)]
        if self.arm.wheels is not None and fault.name in ("traction", "weak_motor"):
            usual = self.arm.joints[self.arm.wheels.joints[0]]
        given = fault.joint or usual
        return next((name for name in (given, given.lower(), f"{given.lower()}_joint") if name in names), given)

    def _knocked_body(self, fault: Fault) -> int:
        """The link after the fault's joint."""
        name = self._joint_of(fault)
        if name not in self.arm.joints:
            raise InputError(f"there is no joint {name!r}; the joints are {listed(self.arm.joints)}")
        if self._engine != "mujoco":
            raise InputError("only MuJoCo simulates a knock")
        return int(self.arm.model.jnt_bodyid[self.arm.ids[self.arm.joints.index(name)]])

    def _perturbation(self, fault: Fault) -> Perturbation | None:
        """The door is none."""
        kind = FAULTS[fault.name]
        on = self._joint_of(fault) if kind.on_joint else fault.joint
        return Perturbation(kind.target, fault.value, on, None if kind.visual else _SIDEWAYS) if kind.target else None

    def _with(self, *perturbations: Perturbation) -> Conditions:
        """Each has draws of its own, so that one fault does not change when another begins."""
        conditions = self._as_built
        for each in perturbations:
            random = np.random.default_rng([self._seed, *each.target.encode(), *each.on.encode()])
            conditions = perturbed(conditions, [each], self.arm, list(self.starts), random, self.cameras)
        return conditions

    def _begin(self, fault: Fault) -> None:
        if fault.name == KNOCK:
            self.simulation.scene.data.xfrc_applied[self._knocked_body(fault), :3] = fault.value * _ASLANT
            if fault.value:
                self._schedule(Fault(KNOCK, 0.0, fault.joint, self.time + _KNOCK_SECONDS))
        elif each := self._perturbation(fault):
            self._active[each.target, each.on] = each
            if fault.value and each.kind.lasts:
                self._schedule(Fault(fault.name, 0.0, fault.joint, self.time + each.lasting(self.arm.walks)))
        else:
            self._door_open = fault.value > 0
        self.apply(self._with(*self._active.values()))
