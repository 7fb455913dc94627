"""What a reward term reads, and so what a robot has to stream for it."""

import ast
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from twindeck.twin.arrays import Mask
from twindeck.twin.errors import InputError
from twindeck.twin.physics.scene_state import SceneState, bodies_of
from twindeck.twin.spec.cell import Task
from twindeck.twin.task.expressions import Quantity, name_of
from twindeck.twin.task.quantities import Quantities, installed


class Need(IntEnum):
    """Why a term has no value. Recordings keep these numbers."""

    EPISODE = 1
    POSITIONS = 2
    TORQUES = 3
    COMMANDS = 4
    DECISIONS = 5
    SENSOR = 6
    OBJECTS = 7
    OBJECT_SPEEDS = 8
    BASE = 9
    NUMBER = 10
    TWIN = 11
    NAMES = 12


_PROBED = {
    "joint_position": Need.POSITIONS,
    "joint_velocity": Need.POSITIONS,
    "joint_effort": Need.TORQUES,
    "joint_command": Need.COMMANDS,
    "last_action": Need.DECISIONS,
    "sensor": Need.SENSOR,
}
"""These are NaN or empty when they are not streamed."""
_OF_JOINTS = ("joint_position", "joint_velocity")
_OF_SPEEDS = ("velocity", "angular_velocity", "joint_velocity")
_IN_THE_WORLD = (
    "position",
    "orientation",
    "yaw",
    "velocity",
    "angular_velocity",
    "down",
    "tilt",
    "base_velocity",
    "towards",
    "sensor",
    "touching",
    "distance",
)


@dataclass
class TermInputs:
    """A condition on an unknown number is merely false, so a term's own value does not show what it lacks."""

    probes: list[tuple[Need, Quantity]] = field(default_factory=list)
    objects: dict[str, int] = field(default_factory=dict)  # how many numbers of each one's state
    base: bool = False
    known: bool = True  # whether it names only what is in the model, installed, and an object if it moves

    def lack(self, objects: Mapping[str, Sequence[float]], *, has_base: bool) -> Need | None:
        if not self.known:
            return Need.NAMES
        if not self.objects.keys() <= objects.keys():
            return Need.OBJECTS
        if any(len(objects[name]) < count for name, count in self.objects.items()):
            return Need.OBJECT_SPEEDS
        if self.base and not has_base:
            return Need.BASE
        return next((need for need, probe in self.probes if not _is_known(probe)), None)


class TracedQuantities(Quantities):
    """For a scene that is told its state. It notes what each term reads."""

    def __init__(self, scene: SceneState, task: Task) -> None:
        super().__init__(scene, task)
        self.objects: dict[str, Mask] = {}
        """The bodies of each of the task's objects. A log may be checked on a model that lacks some."""
        for name in task.objects:
            with suppress(InputError):
                scene.object_state(name)
                self.objects[name] = bodies_of(scene.arm, name)
        self._own_names = task.quantities
        self._inputs = TermInputs()

    def traced(self, text: str) -> tuple[Quantity, TermInputs]:
        self._inputs = TermInputs()
        try:
            return self.compile(text), self._inputs
        except InputError:
            return lambda: np.array([np.nan]), TermInputs(known=False)

    def quantity(self, name: str, arguments: Sequence[ast.expr]) -> Quantity:
        found = super().quantity(name, arguments)
        if name in self._own_names and not arguments:
            return found
        inputs = self._inputs
        is_spatial = name in (*_IN_THE_WORLD, *installed())
        inputs.base |= is_spatial and self.scene.arm.floating
        if name in _PROBED:
            inputs.probes.append((_PROBED[name], found))
        if is_spatial or name in _OF_JOINTS:
            # A frame that only gives a velocity its axes need not have its own measured.
            moving = self._objects_in(name, arguments[:1]) if name in _OF_SPEEDS else []
            for each in self.objects if name in installed() else self._objects_in(name, arguments):
                inputs.objects[each] = max(inputs.objects.get(each, 0), 13 if each in moving else 7)
        return found

    def _objects_in(self, quantity: str, arguments: Sequence[ast.expr]) -> list[str]:
        scene = self.scene
        owners = {each.joint: name for name, each in scene.fixtures.items()}
        look_ups: list[Callable[[str], Sequence[int]]] = [
            lambda name: [scene.frame(owners.get(name, name)).body],
            lambda name: np.flatnonzero(bodies_of(scene.arm, name)).tolist(),
        ]
        bodies: list[int] = []
        for look_up in [scene.sensed_bodies] if quantity == "sensor" else look_ups:
            for argument in arguments:
                with suppress(InputError):  # a joint of the robot, or a number
                    bodies += look_up(name_of(argument))
        return [name for name, own in self.objects.items() if own[bodies].any()]


def _is_known(probe: Quantity) -> bool:
    values = probe().tolist()
    return bool(values) and abs(sum(values)) < np.inf
