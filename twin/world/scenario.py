"""A scenario says how the world differs from the calibrated twin, and where an episode starts."""

import hashlib
import math
from collections.abc import Sequence
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta, field

from twindeck.comms.messages import MAX_JOINTS, MOST_OBJECTS, Finite, Name, ObjectState
from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError, WrongValue, listed
from twindeck.twin.spec.cell import Criterion, Expression, Section, Task
from twindeck.twin.task.perturbations import Perturbation, parsed, spelled

Share = Annotated[float, Meta(ge=0, le=1)]
Range = tuple[Share, Share]
_Moment = Annotated[float, Meta(ge=0, le=600)]
Joints = Annotated[tuple[Finite, ...], Meta(max_length=MAX_JOINTS)]
COMMAND_SPACING = 0.02
"""Seconds between the ``earlier_commands`` of a start."""
FIRST_OBJECT = "#0"
"""In a start, it stands for the name of the task's first object."""


class Start(Section, frozen=True, omit_defaults=True):
    """The whole state, as it was measured ``elapsed`` seconds into an episode. Joints are in the robot's order.

    An object that it leaves out starts as usual.
    """

    position: Joints
    velocity: Joints = ()  # at rest if empty
    command: Joints = ()  # the position if empty
    earlier_commands: Annotated[tuple[Joints, ...], Meta(max_length=128)] = ()  # newest first; some are on their way
    objects: Annotated[dict[Name, ObjectState], Meta(max_length=MOST_OBJECTS)] = field(default_factory=dict)
    last_action: Annotated[tuple[Finite, ...], Meta(max_length=4096)] = ()
    elapsed: Annotated[float, Meta(ge=0, le=600)] = 0.0
    met: Annotated[tuple[Name, ...], Meta(max_length=30)] = ()  # criteria that had to hold once, and have
    base: Annotated[tuple[Finite, ...], Meta(max_length=13)] = ()  # of one that moves, as an object's
    clock: Annotated[float, Meta(ge=0, le=1e6)] | None = None  # seconds that the policy has driven, if not ``elapsed``
    draw: Annotated[int, Meta(ge=0, lt=2**32)] | None = None  # the seed of what the task draws
    turns: Finite = 0.0  # of a gait's phase whose rate varies

    def __post_init__(self) -> None:
        given = (*filter(None, (self.velocity, self.command)), *self.earlier_commands)
        if any(len(each) != len(self.position) for each in given):
            raise ValueError("a start needs as many velocities and commands as positions")
        states = (*self.objects.values(), *filter(None, [self.base]))
        if any(len(each) not in (7, 13) or not math.hypot(*each[3:7]) for each in states):
            raise ValueError("an object's state is x, y, z, a quaternion, and perhaps six speeds, and so is a base's")

    @property
    def commands(self) -> Floats:
        """(times, joints): the command, then the earlier ones."""
        return np.array([self.command or self.position, *self.earlier_commands])

    def objects_among(self, names: Sequence[str]) -> dict[str, tuple[float, ...]]:
        """Under the ``names`` that a task has for them."""
        first = next(iter(names), FIRST_OBJECT)
        named = {first if name == FIRST_OBJECT else name: state for name, state in self.objects.items()}
        if strangers := [name for name in named if name not in names]:
            raise InputError(f"a scenario names the object {strangers[0]!r}; the objects are {listed(names)}")
        return named


class Scenario(Section, frozen=True, omit_defaults=True):
    name: Annotated[str, Meta(pattern=r"\A[\w .,×%+-]{1,80}\Z")]
    kind: Literal["nominal", "boundary", "incident", "degraded"]
    changes: dict[str, Any] = field(default_factory=dict)  # perturbations, as a file spells them
    area: Annotated[tuple[Range, ...], Meta(max_length=3)] = ()  # shares of a start range: x, y and z, or a joint's
    area_of: Name = ""  # the object; all that have a range if empty
    start: Start | None = None
    required: Share = 0.0  # the success that a candidate needs here, whatever the incumbent does
    cell: Name = ""  # the name of the cell that it is for; every cell if empty
    model: Name = ""  # the hash of the model that it was found on
    look: Name = ""  # the hash of the adaptation from whose look an incident's light changed; the model's if empty
    stop: tuple[_Moment, _Moment] | None = None  # Stop is pressed between these seconds, and a walker has to stand
    # Each of these stands in for the task's.
    command: Expression = ""
    criteria: Annotated[dict[Name, Expression | Criterion], Meta(max_length=30)] | None = None
    time_budget: Annotated[float, Meta(gt=0, le=600)] | None = None

    def __post_init__(self) -> None:
        if any(low > high for low, high in self.area):
            raise ValueError("each range of the area must begin with its lower end")
        if self.stop is not None and self.stop[0] > self.stop[1]:
            raise ValueError("the range of the stop must begin with its lower end")
        Task(1.0, criteria=self.criteria or {})  # which checks their names and their order
        try:
            perturbations = self.perturbations
        except WrongValue as error:
            raise ValueError(f"changes.{error.key}: {error}") from error
        if len({each.on for each in perturbations if each.kind.on == "group"}) > 1:
            raise ValueError("a payload and a push must be on the same group")
        msgspec.structs.force_setattr(self, "changes", spelled(perturbations))

    @property
    def perturbations(self) -> list[Perturbation]:
        return parsed(self.changes)

    def task_in(self, task: Task) -> Task:
        """The cell's task, as this scenario has it."""
        changes: dict[str, Any] = {"command": self.command, "time_budget": self.time_budget}
        changes = {key: value for key, value in changes.items() if value}
        if self.criteria is not None:
            changes |= {"criteria": self.criteria, "give_up": "", "judge": "stream"}
        return msgspec.structs.replace(task, **changes)

    def is_for(self, cell: str, model: str) -> bool:
        """A cell keeps its scenarios through a change of model, or of name."""
        return self.cell in ("", cell) or self.model == model

    @property
    def hash(self) -> str:
        """Of what it asks of a policy, and not of whom it is for."""
        return hashlib.sha256(msgspec.json.encode(msgspec.structs.replace(self, cell="", model=""))).hexdigest()[:12]


def rounded_size(size: float, most: float) -> float:
    """To one digit, so that a scenario is the same on every computer, and after most recalibrations."""
    return float(f"{min(size, most):.1g}")
