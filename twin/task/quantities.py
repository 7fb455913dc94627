"""Named arrays that are read from a state. Observations, criteria and rewards are all made of them.

docs/tasks.md lists them. One that data cannot say is a function under the entry point group ``twindeck.tasks``.
"""

import ast
import inspect
import math
import zlib
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from importlib.metadata import entry_points
from typing import Any

import numpy as np

from twindeck.comms.messages import Percept
from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError, listed
from twindeck.twin.physics import rotations
from twindeck.twin.physics.base import tilt_of, travel_of
from twindeck.twin.physics.scene_state import Frame, SceneState, geoms_of
from twindeck.twin.spec.cell import Task
from twindeck.twin.task import commands
from twindeck.twin.task.expressions import TRANSFORMS, Quantity, compiled, name_of, number_of, parsed
from twindeck.twin.task.memories import Ever, Memory, RunningMean
from twindeck.twin.task.starts import home_pose

ENTRY_POINTS = "twindeck.tasks"
_MOST_PARTS = 2000
_signature = cache(inspect.signature)
_OF_THE_CLOCK = ("time", "schedule", "drawn", "phase", "velocity_command")


class Quantities:
    """Compiles expressions on one ``scene``. They read it, and the attributes below, as they are at each call."""

    def __init__(self, scene: SceneState, task: Task | None) -> None:
        self.scene = scene
        self._task = task
        self._arm = scene.arm
        self.home = home_pose(task, scene.arm)
        self.position = self.command = self.home
        self.velocity = self.effort = np.zeros_like(self.home)
        self.last_action: Floats = np.zeros(0)
        self.time = 0.0
        """Seconds since the policy began to drive or, for a criterion, since the episode began."""
        self.velocity_command: Floats | None = None
        """What a policy is told. Without one, the quantity is what the task asks for."""
        self.reads_velocity_command = False
        self.draw = 0
        """The episode's seed, of what is ``drawn``."""
        self.reads_draw = False
        """Other than through ``velocity_command``."""
        self.gait_rate: Quantity | None = None
        """In Hz, of the phase whose rate varies. Whoever steps the policy adds it up into ``turns``."""
        self.turns = 0.0
        self._gait_rate_text = ""
        self._state_reads = 0
        self.reads_state = False
        """Whether anything that has been compiled needs ``set``, and not only the time and the draw."""
        self.memories: list[Memory] = []
        """Those that were compiled, inner ones first. Only a judge or a reader of terms keeps them up."""
        self._memory_at: dict[tuple[str, ...], Memory] = {}
        self._memory_reads = 0
        self._commanded: Quantities | None = None
        self._reads_percept = False
        self._defining: list[str] = []
        self._parts = 0

    @property
    def reads_percept(self) -> bool:
        """Whether anything that has been compiled depends on more than the robot's own joints."""
        return self._reads_percept or (self._commanded is not None and self._commanded.reads_percept)

    @property
    def _in_command(self) -> bool:
        return "velocity_command" in self._defining

    def compile(self, text: str) -> Quantity:
        """It is tried once, so that sizes that do not fit are found now."""
        self._parts = 0
        try:
            quantity = compiled(parsed(text), self)
            with np.errstate(all="ignore"):
                size = len(quantity())
        except (TypeError, ValueError, RecursionError) as error:
            raise InputError(f"{text!r} cannot be worked out: {_plainly(error)}") from error
        if not size:
            raise InputError(f"{text!r} has no numbers")
        return quantity

    def compile_instant(self, text: str) -> Quantity:
        """For a policy or a command, which have only the present state."""
        before = self._memory_reads
        quantity = self.compile(text)
        if self._memory_reads > before:
            raise InputError("only a criterion or a reward can take a mean, or ask what has ever held")
        return quantity

    def set(
        self, position: Floats, velocity: Floats, command: Floats, percept: Percept | None, base: Floats | None = None
    ) -> None:
        """For a scene that no simulation steps."""
        self.position, self.velocity, self.command = position, velocity, command
        objects = object_states(percept, self._task)
        self.scene.place(position, velocity, objects, percept.sensors if percept else {}, base)
        if self._commanded is not None:
            self._commanded.set(command, velocity, command, percept, base)

    def quantity(self, name: str, arguments: Sequence[ast.expr]) -> Quantity:
        self._parts += 1
        if self._parts > _MOST_PARTS:
            raise InputError(f"an expression may read at most {_MOST_PARTS} quantities")
        defined = self._task.quantities if self._task else {}
        if name in defined and not arguments:
            return self._defined(name, defined[name])
        self._state_reads += 1
        self.reads_state |= name not in _OF_THE_CLOCK
        if name in _OF_EXPRESSIONS:
            try:
                _signature(_OF_EXPRESSIONS[name]).bind(self, *arguments)
            except TypeError as error:
                raise InputError(f"{name} cannot take {len(arguments)} arguments") from error
            return _OF_EXPRESSIONS[name](self, *arguments)
        names = [name_of(each) for each in arguments]
        if name in _READERS:
            try:
                _signature(_READERS[name]).bind(self, *names)
            except TypeError as error:
                raise InputError(f"{name} cannot take {len(names)} names") from error
            return _READERS[name](self, *names)
        if name in installed():
            function = installed()[name].load()
            self._reads_percept = True
            return lambda: np.array(function(self.scene, *names), float, ndmin=1).ravel()
        known = [*defined, *_READERS, *_OF_EXPRESSIONS, *installed(), *TRANSFORMS]
        raise InputError(f"there is no quantity {name!r}; there are {listed(known, 70)}")

    def _defined(self, name: str, text: str) -> Quantity:
        if name in self._defining:
            raise InputError(f"the quantity {name!r} is defined by itself")
        self._defining.append(name)
        try:
            return compiled(parsed(text), self)
        finally:
            self._defining.pop()

    def _at_command(self, node: ast.expr) -> Quantity:
        if self.scene.stepped:
            raise InputError("only a policy can observe the commanded pose")
        if self._commanded is None:
            self._commanded = Quantities(SceneState(self._arm), self._task)
        self._commanded._defining = self._defining
        return compiled(node, self._commanded)

    def _phase(self, hertz: ast.expr) -> Quantity:
        before = self._state_reads
        rate = compiled(hertz, self)
        if self._state_reads == before:
            return lambda: _wrapped(math.tau * rate() * self.time)
        if self.scene.stepped or self._in_command:
            raise InputError("only a policy can observe a phase whose rate varies")
        if len(rate()) != 1 or self._gait_rate_text not in ("", ast.unparse(hertz)):
            raise InputError("only one phase can have a rate that varies: add a constant to it for each leg")
        self.gait_rate = rate
        self._gait_rate_text = ast.unparse(hertz)
        return lambda: _wrapped(np.array([math.tau * self.turns]))

    def _towards(self, place: ast.expr, speed: ast.expr | None = None) -> Quantity:
        base = self._of_base(lambda state: state)
        is_named = isinstance(place, ast.Name | ast.Constant)
        is_frame = is_named and name_of(place) not in (self._task.quantities if self._task else ())
        point = self._position(name_of(place)) if is_frame else compiled(place, self)
        fastest = commands.USUAL_SPEED if speed is None else number_of(speed)
        return lambda: commands.towards(base(), point(), fastest, sidesteps=self._arm.walks)

    def _schedule(self, times: ast.expr, *values: ast.expr) -> Quantity:
        when, *parts = (compiled(each, self) for each in (times, *values))
        return lambda: commands.scheduled(self.time, when(), [part() for part in parts])

    def _drawn(self, low: ast.expr, high: ast.expr, seconds: ast.expr | None = None) -> Quantity:
        """Its place in its definition tells it from others, and is the same for whoever compiles that."""
        if not self._arm.floating:
            raise InputError("only the task of a base that moves can draw numbers")
        self.reads_draw |= not self._in_command
        least = compiled(low, self)
        most = compiled(high, self)
        every = math.inf if seconds is None else number_of(seconds)
        place = zlib.crc32("".join(self._defining[-1:]).encode()), low.col_offset
        return lambda: commands.drawn(least(), most(), (self.draw, int(max(self.time, 0) / every), *place))

    def _mean(self, values: ast.expr, seconds: ast.expr) -> Quantity:
        return self._shared(RunningMean(compiled(values, self), number_of(seconds)), values, seconds)

    def _ever(self, condition: ast.expr) -> Quantity:
        return self._shared(Ever(compiled(condition, self)), condition)

    def _shared(self, memory: Memory, *arguments: ast.expr) -> Quantity:
        """However often a definition is read, it remembers once."""
        self._memory_reads += 1
        place = *self._defining[-1:], *(ast.dump(each, include_attributes=True) for each in arguments)
        if place not in self._memory_at:
            self._memory_at[place] = memory
            self.memories.append(memory)
        return self._memory_at[place]

    def _require_streamed(self, bodies: Iterable[int]) -> None:
        """Only a simulation knows where a thing is that the robot is not told of."""
        streamed = ("", *(self._task.objects if self._task else ()))
        for name in () if self.scene.stepped else map(self.scene.carrier, bodies):
            if name not in streamed:
                raise InputError(f"{name} can move, and so it has to be one of the task's objects")
            self._reads_percept |= bool(name)

    def _frame(self, name: str) -> Frame:
        frame = self.scene.frame(name)
        self._require_streamed([frame.body])
        return frame

    def _sensor(self, name: str) -> Quantity:
        read = self.scene.sensor(name)
        self._require_streamed(self.scene.sensed_bodies(name))
        self._reads_percept |= name in self.scene.force_sensors
        return read

    def _joints(self, attribute: str, names: Sequence[str]) -> Quantity:
        passive = {key: name for name, each in self.scene.fixtures.items() for key in (name, each.joint)}
        if len(names) == 1 and names[0] in passive and attribute in ("position", "velocity"):
            self._frame(passive[names[0]])
            values: Floats = getattr(self.scene.fixtures[passive[names[0]]], attribute)
            return values.copy
        columns = np.array(self._arm.joints_named(names))
        return lambda: getattr(self, attribute)[columns]

    def _position(self, name: str, within: str = "") -> Quantity:
        frame = self._frame(name)
        if not within:
            return frame.position
        origin = self._frame(within)
        return lambda: (frame.position() - origin.position()).dot(origin.rotation())

    def _orientation(self, name: str, within: str = "") -> Quantity:
        frame = self._frame(name)
        if not within:
            return frame.orientation
        origin = self._frame(within)
        return lambda: rotations.product(rotations.inverse(origin.orientation()), frame.orientation())

    def _yaw(self, name: str) -> Quantity:
        frame = self._frame(name)
        return lambda: np.array([rotations.yaw_of(frame.rotation())])

    def _speed(self, rows: slice, name: str, within: str) -> Quantity:
        frame = self._frame(name)
        if not within:
            return lambda: frame.twist()[rows]
        axes = self._frame(within)
        return lambda: frame.twist()[rows].dot(axes.rotation())

    def _of_base(self, measure: Callable[[Floats], Floats]) -> Quantity:
        if (base := self.scene.base) is None:
            raise InputError("this robot's base does not move")
        return lambda: measure(base.state())

    def _velocity_command(self) -> Quantity:
        self.reads_velocity_command = True
        asked = self._defined("velocity_command", (self._task and self._task.command) or "[0, 0, 0]")
        return lambda: asked() if self.velocity_command is None else self.velocity_command

    def _down(self, name: str) -> Quantity:
        frame = self._frame(name)
        return lambda: -frame.rotation()[2]

    def _between(self, measure: Callable[..., float], first: str, second: str) -> Quantity:
        sides = geoms_of(self._arm, first), geoms_of(self._arm, second)
        self._require_streamed(np.unique(self._arm.model.geom_bodyid[sides[0] | sides[1]]))
        return lambda: np.array([float(measure(*sides))])


_OF_EXPRESSIONS: dict[str, Callable[..., Quantity]] = {
    "commanded": Quantities._at_command,
    "phase": Quantities._phase,
    "towards": Quantities._towards,
    "schedule": Quantities._schedule,
    "drawn": Quantities._drawn,
    "mean": Quantities._mean,
    "ever": Quantities._ever,
}
_READERS: dict[str, Callable[..., Quantity]] = {
    "joint_position": lambda state, *names: state._joints("position", names),
    "joint_velocity": lambda state, *names: state._joints("velocity", names),
    "joint_effort": lambda state, *names: state._joints("effort", names),
    "joint_command": lambda state, *names: state._joints("command", names),
    "joint_home": lambda state, *names: state._joints("home", names),
    "position": Quantities._position,
    "orientation": Quantities._orientation,
    "yaw": Quantities._yaw,
    "velocity": lambda state, name, within="": state._speed(slice(0, 3), name, within),
    "angular_velocity": lambda state, name, within="": state._speed(slice(3, 6), name, within),
    "down": Quantities._down,
    "tilt": lambda state: state._of_base(lambda base: np.array([tilt_of(base)])),
    "base_velocity": lambda state: state._of_base(travel_of),
    "velocity_command": Quantities._velocity_command,
    "sensor": Quantities._sensor,
    "touching": lambda state, first, second: state._between(state.scene.touching, first, second),
    "distance": lambda state, first, second: state._between(state.scene.distance, first, second),
    "last_action": lambda state: lambda: state.last_action,
    "time": lambda state: lambda: np.array([state.time]),
}


def object_states(percept: Percept | None, task: Task | None) -> dict[str, Sequence[float]]:
    """Of the task's objects. A percept that names none has the first one's position and yaw."""
    if percept is None or task is None or not task.objects:
        return {}
    if not percept.objects:
        return {next(iter(task.objects)): (*percept.position, *rotations.about_z(percept.yaw).tolist())}
    return {name: state for name, state in percept.objects.items() if name in task.objects}


@cache
def installed() -> dict[str, Any]:
    return {each.name: each for each in entry_points(group=ENTRY_POINTS)}


def _wrapped(angles: Floats) -> Floats:
    return (angles + math.pi) % math.tau - math.pi


def _plainly(error: Exception) -> str:
    if isinstance(error, TypeError):
        return "a function has the wrong number of arguments"
    if isinstance(error, RecursionError):
        return "it is nested too deeply"
    return f"the sizes do not fit ({error})"
