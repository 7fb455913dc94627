"""What a policy expects and means. It is part of the bundle, and so under its hash."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Protocol

import msgspec
import numpy as np
from msgspec import Meta

from twindeck.comms.messages import Finite, Name, Text
from twindeck.twin.arrays import Floats
from twindeck.twin.spec.cell import Expression, Positive, Section

NAME = r"\A\w[\w.-]{0,39}\Z"
MANIFEST = "manifest.json"
Axis = Literal["x", "y", "z", "roll", "pitch", "yaw"]
AXES: tuple[Axis, ...] = ("x", "y", "z", "roll", "pitch", "yaw")
BASE_AXES: tuple[Axis, ...] = ("x", "y", "yaw")
ActionType = Literal[
    "position",
    "position_offset",
    "position_increment",
    "velocity",
    "tool_velocity",
    "tool_pose",
    "grip",
    "base_velocity",
]
Numbers = Finite | tuple[Finite, ...]
Layout = Literal["tchw", "thwc", "hwtc", "cthw"]
"""The order of a picture input's axes: frames (t), channels, height and width. Neighbours may share a dimension."""
LAYOUTS: tuple[Layout, ...] = ("tchw", "thwc", "hwtc", "cthw")
Inputs = Mapping[str, Any]
"""Each input's numbers, flat and not yet normalised, and each camera's pictures as ``picture_inputs`` has them."""
_Side = Annotated[int, Meta(ge=8, le=4096)]
_LONGEST_HISTORY = 256


class Input(Section, frozen=True, omit_defaults=True):
    """The graph gets ``(quantities - centre) / scale``, for the last ``history`` steps."""

    quantities: Annotated[tuple[Expression, ...], Meta(min_length=1, max_length=200)]
    history: Annotated[int, Meta(ge=1, le=256)] = 1
    centre: Numbers = 0.0
    scale: Positive | tuple[Positive, ...] = 1.0
    order: Literal["oldest_first", "newest_first", "by_quantity"] = "oldest_first"  # of a history's steps


class PictureInput(Section, frozen=True, omit_defaults=True):
    """The graph gets ``(value - centre) / scale`` for each channel, where black to white is ``range``."""

    camera: Name | Annotated[tuple[Name, ...], Meta(min_length=1, max_length=16)]
    history: Annotated[int, Meta(ge=1, le=64)] = 1
    stride: Annotated[int, Meta(ge=1)] = 1  # steps from one picture of the history to the next
    size: tuple[_Side, _Side] | None = None  # width and height, where the graph leaves them open
    layout: Layout | Literal[""] = ""  # where its shape fits several
    colours: Literal["", "rgb", "bgr", "grey"] = ""  # by default rgb, or grey for one channel
    fit: Literal["stretch", "crop", "pad"] = "stretch"  # of a camera that has another aspect ratio
    range: tuple[Finite, Finite] | None = None  # by default 0 to 1, or to 255 for an input of integers
    centre: Numbers = 0.0
    scale: Positive | tuple[Positive, ...] = 1.0

    def __post_init__(self) -> None:
        if (self.history - 1) * self.stride >= _LONGEST_HISTORY:
            raise ValueError(f"a history must lie within the last {_LONGEST_HISTORY} steps")
        if self.range is not None and self.range[0] >= self.range[1]:
            raise ValueError("a range must begin with its lower end")

    @property
    def cameras(self) -> tuple[str, ...]:
        return (self.camera,) if isinstance(self.camera, str) else self.camera

    @property
    def steps(self) -> tuple[int, ...]:
        """From now, so 0 or less."""
        return tuple(self.stride * (1 + index - self.history) for index in range(self.history))

    @property
    def frames(self) -> int:
        return self.history * len(self.cameras)


class Action(Section, frozen=True, omit_defaults=True):
    """The next few numbers of the action. Each is clipped to ±``clip``, times ``scale``, plus ``offset``."""

    type: ActionType
    joints: Name | tuple[Name, ...] = ()  # joints and groups, or for a tool or a grip its one group
    clip: Positive | None = None
    scale: Numbers = 1.0
    offset: Numbers = 0.0
    axes: tuple[Axis, ...] = AXES  # of a tool's or the base's velocity
    point_down: bool = False  # whether roll and pitch keep the tool pointing straight down

    @property
    def names(self) -> tuple[str, ...]:
        return (self.joints,) if isinstance(self.joints, str) else self.joints

    @property
    def base_axes(self) -> tuple[Axis, ...]:
        return BASE_AXES if self.axes == AXES else self.axes


class Served(Section, frozen=True, omit_defaults=True):
    """Of a version that a server runs, in place of a graph. twindeck writes it."""

    protocol: Name
    identity: Name = ""  # a hash of its metadata and of its answers to fixed probes; empty if it is unverified
    instruction: Text = ""
    cameras: Annotated[tuple[Name, ...], Meta(max_length=64)] = ()
    picture_steps: Annotated[tuple[int, ...], Meta(min_length=1, max_length=64)] = (0,)  # from now, so 0 or less


class Manifest(Section, frozen=True, omit_defaults=True):
    """A graph's input or output is given by its name, or by its place, such as ``#0`` or ``#-1``."""

    format: Literal[2]
    name: Annotated[str, Meta(pattern=NAME)]
    rate: Annotated[float, Meta(ge=2, le=100)]
    note: Text = ""
    inputs: Annotated[dict[Name, Input], Meta(max_length=64)] = msgspec.field(default_factory=dict)
    actions: Annotated[tuple[Action, ...], Meta(max_length=256)] = ()
    output: Name = "#0"  # the action, or a chunk of them
    spread: Name = ""  # by default the one output that is left over, if it has the action's shape
    spread_floor: Positive = 0.1
    horizon: Annotated[int, Meta(ge=0, le=1000)] = 0  # steps from one question to the next; 0 is the whole chunk
    memory: Annotated[dict[Name, Name], Meta(max_length=64)] = msgspec.field(default_factory=dict)
    """Each input that is fed an output of the answer before."""
    joints: tuple[Name, ...] = ()  # of the robot that it is for; any that fits if empty
    parent: Name = ""  # the hash of the version that it was trained from
    served: Served | None = None
    pictures: Annotated[dict[Name, PictureInput], Meta(max_length=16)] = msgspec.field(default_factory=dict)
    looks: Annotated[dict[Name, tuple[Finite, Finite]], Meta(max_length=64)] = msgspec.field(default_factory=dict)
    """The range of each visual perturbation that it was trained over. twindeck writes it."""

    @property
    def picture_steps(self) -> dict[str, tuple[int, ...]]:
        """For each camera that it takes: the steps from now whose pictures it is given, with the oldest first."""
        if self.served is not None:
            return dict.fromkeys(self.served.cameras, self.served.picture_steps)
        steps: dict[str, tuple[int, ...]] = {}
        for each in self.pictures.values():
            for camera in each.cameras:
                steps[camera] = tuple(sorted({*steps.get(camera, ()), *each.steps}))
        return steps

    @property
    def cameras(self) -> tuple[str, ...]:
        return tuple(self.picture_steps)


@dataclass(frozen=True, slots=True)
class PolicyAnswer:
    actions: Floats  # (steps, size)
    spread: Floats = field(default_factory=lambda: np.zeros(0))  # of the first step, if it gives one
    memory: Floats = field(default_factory=lambda: np.zeros(0))


class Policy(Protocol):
    manifest: Manifest
    hash: str
    steps: int
    """How many actions each answer has."""

    def act(self, inputs: Inputs, memory: Floats) -> PolicyAnswer:
        """``memory`` is the last answer's, and empty after a reset."""

    def interrupt(self) -> None:
        """Cut short, from another thread, an ``act`` that hangs."""


def with_inputs_spelt_out(fields: Mapping[str, Any]) -> dict[str, Any]:
    """An input may be written as its list of quantities alone, or as one quantity, and a picture as its cameras."""
    if isinstance(pictures := fields.get("pictures"), dict):
        tables = {name: {"camera": each} if isinstance(each, str | list) else each for name, each in pictures.items()}
        fields = {**fields, "pictures": tables}
    inputs = fields.get("inputs")
    if not isinstance(inputs, dict):
        return dict(fields)
    listed = {name: [each] if isinstance(each, str) else each for name, each in inputs.items()}
    spelt = {name: {"quantities": each} if isinstance(each, list | tuple) else each for name, each in listed.items()}
    return {**fields, "inputs": spelt}
