"""What a simulated cell reports of its objects: late and noisy through a camera, or else as they are."""

import math
from collections import deque
from dataclasses import replace

import numpy as np
from msgspec import structs

from twindeck.comms.messages import Percept
from twindeck.twin.arrays import Floats
from twindeck.twin.physics import rotations
from twindeck.twin.physics.simulation import Simulation
from twindeck.twin.spec.cell import Task
from twindeck.twin.world.conditions import Conditions

_TRACKING_SECONDS = 0.01
_REPEAT_SECONDS = 0.25
_SHADOW = 0.06  # m
_LEVER = 0.1  # m; the yaw's noise is that of a point this far out


class Perception:
    def __init__(self, simulation: Simulation, task: Task, random: np.random.Generator) -> None:
        self._simulation = simulation
        self._task = task
        self.random = random
        self._sensors = {name: simulation.scene.data.sensor(name).data for name in simulation.scene.force_sensors}
        fixtures = simulation.scene.fixtures
        upright = all(start.rotation != "any" and name not in fixtures for name, start in task.objects.items())
        self._yaw_is_enough = len(task.objects) == 1 and upright and bool(task.camera_period)
        self._due = 0.0 if task.objects or self._sensors else math.inf
        self._on_the_way: deque[Percept] = deque()
        self._newest: Percept | None = None

    def newest(self, time: float, conditions: Conditions) -> Percept | None:
        if time >= self._due - 1e-6:
            self._due += self._task.camera_period or _TRACKING_SECONDS
            if not conditions.perception_down:
                self._on_the_way.append(self._look(time, conditions))
        while self._on_the_way and self._on_the_way[0].time <= time:
            self._newest = self._on_the_way.popleft()
        return self._newest

    def catch_up(self, time: float, conditions: Conditions) -> None:
        """For a start in mid-episode, at which there is a picture already. It stands in for those on their way."""
        if self._due < math.inf:
            self._newest = seen = self._look(time, replace(conditions, perception_delay=0.0))
            waits = np.arange(_REPEAT_SECONDS, conditions.perception_delay, _REPEAT_SECONDS).tolist()
            self._on_the_way.extend(structs.replace(seen, time=time + wait) for wait in waits)

    def _look(self, time: float, conditions: Conditions) -> Percept:
        noise = conditions.perception_noise
        objects: dict[str, tuple[float, ...]] = {}
        x = y = z = yaw = 0.0
        confidence = None
        for name in self._task.objects:
            state = self._simulation.scene.object_state(name)
            *errors, turn = self.random.standard_normal(4).tolist()
            place = state[:3].tolist()
            terms = zip(place, conditions.perception_offset, errors, strict=True)
            seen = [value + offset + noise * error for value, offset, error in terms]
            if not objects:
                x, y, z = seen
                yaw = rotations.yaw_of(rotations.matrix_of(state[3:7])) + noise * turn / _LEVER
                confidence = self._confidence(place)
            if not self._yaw_is_enough:
                orientation = rotations.product(rotations.about_z(noise * turn / _LEVER), state[3:7])
                speeds = [] if self._task.camera_period else state[7:].tolist()
                objects[name] = (*seen, *orientation.tolist(), *speeds)
        sensors = {name: _within_the_wire(values) for name, values in self._sensors.items()}
        ready = round(time + conditions.perception_delay, 9)
        return Percept(ready, time, (x, y, z), yaw, confidence, objects, sensors)

    def _confidence(self, place: list[float]) -> float | None:
        """A camera looks down, so its confidence falls as the tool comes over the object."""
        if not self._task.camera_period:
            return None
        tool = self._simulation.tool_position
        covered = max(0.0, 1 - math.hypot(tool.item(0) - place[0], tool.item(1) - place[1]) / _SHADOW)
        return 1 - covered / 2


def _within_the_wire(values: Floats) -> tuple[float, ...]:
    numbers = values.tolist()
    return tuple(numbers if math.hypot(*numbers) < 1e6 else values.clip(-1e6, 1e6).tolist())
