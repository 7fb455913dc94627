"""A map file: which of a table's columns hold what, or the answers to what a log leaves open."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, field, structs

from twindeck.comms.messages import MAX_JOINTS, MOST_OBJECTS, Finite, Name
from twindeck.twin.logs.joint_log import COLUMNS
from twindeck.twin.spec.cell import Section
from twindeck.twin.spec.loading import read_toml

Column = Annotated[int, Meta(ge=0)] | str
"""A name from the header, or a place counted from 0."""


class TimeColumn(Section, frozen=True):
    column: Column
    unit: str


class SignalColumns(Section, frozen=True, omit_defaults=True):
    """In ``unit``, a value is ``gain`` times the cell, plus ``offset``."""

    columns: tuple[Column, ...] | str  # one for each joint, or a name in which {} counts up from ``first``
    unit: tuple[str, ...] | str
    first: int = 1
    gain: tuple[Finite, ...] | Finite = 1.0
    offset: tuple[Finite, ...] | Finite = 0.0

    def each_column(self, count: int) -> tuple[Column, ...]:
        if isinstance(self.columns, str):
            return tuple(self.columns.replace("{}", str(self.first + index)) for index in range(count))
        return self.columns

    def each_unit(self, count: int) -> tuple[str, ...]:
        return (self.unit,) * count if isinstance(self.unit, str) else self.unit


class ObjectColumns(Section, frozen=True, omit_defaults=True):
    """The names of the signals that hold an object's pose in the robot's base frame."""

    position: tuple[Name, Name, Name]
    unit: Literal["m", "mm"]
    orientation: tuple[Name, Name, Name, Name] | None = None  # w, x, y, z
    yaw: Name = ""
    yaw_unit: Literal["rad", "deg"] = "rad"

    def __post_init__(self) -> None:
        if self.orientation and self.yaw:
            raise ValueError("give an object's orientation or its yaw, and not both")


class VectorColumns(SignalColumns, frozen=True, omit_defaults=True):
    """Of x, y and z, or of a quaternion, whose ``unit`` is its order. Without one, the physics has to show it."""

    unit: str = ""


class _TurningColumns(Section, frozen=True, omit_defaults=True):
    orientation: VectorColumns | None = None
    rpy: VectorColumns | None = None
    angular_velocity: VectorColumns | None = None

    def __post_init__(self) -> None:
        if self.orientation and self.rpy:
            raise ValueError("give orientation or rpy, and not both")
        if self.orientation and self.orientation.unit not in ("", "wxyz", "xyzw"):
            raise ValueError('the unit of an orientation is its order, "wxyz" or "xyzw"')
        for name, vector in structs.asdict(self).items():
            count = 4 if name == "orientation" else 3
            lists = (set(vector.each_column(count)), vector.gain, vector.offset) if vector else ()
            if any(not isinstance(each, float) and len(each) != count for each in lists):
                raise ValueError(f"{name} needs {count} columns, and any gain or offset for each")


class MappedBase(_TurningColumns, frozen=True, omit_defaults=True):
    position: VectorColumns | None = None
    velocity: VectorColumns | None = None


class MappedImu(_TurningColumns, frozen=True, omit_defaults=True):
    acceleration: VectorColumns | None = None


class Map(Section, frozen=True, omit_defaults=True):
    """The columns of a table, or else ``angles`` and ``times`` for a log whose columns are recognised."""

    format: Literal[1]
    angles: Literal["", "rad", "deg", "normalised", "ticks", "old_deg"] = ""
    times: Literal["", "s", "ms", "us", "ns"] = ""
    rate: Annotated[float, Meta(ge=1e-3, le=1e5)] | None = None  # rows a second, where the times only count rows
    efforts: Literal["", "Nm", "reversed", "A", "none"] = ""
    effort_gains: Annotated[dict[Name, Finite], Meta(max_length=MAX_JOINTS)] = field(default_factory=dict)
    prefix: Name = ""  # of the joints that the model stands for
    names: Annotated[dict[Name, Name], Meta(max_length=MAX_JOINTS)] = field(default_factory=dict)  # to the model's
    decimal: Literal["", ",", "."] = ""
    joints: Annotated[tuple[Name, ...], Meta(max_length=MAX_JOINTS)] = ()
    time: TimeColumn | None = None
    position: SignalColumns | None = None
    velocity: SignalColumns | None = None
    effort: SignalColumns | None = None
    command: SignalColumns | None = None
    temperature: SignalColumns | None = None
    robot: Literal["", "ur5e", "ur10e", "so101"] = ""
    objects: Annotated[dict[Name, ObjectColumns], Meta(max_length=MOST_OBJECTS)] = field(default_factory=dict)
    quaternions: Literal["", "wxyz", "xyzw"] = ""
    base_angles: Literal["", "rad", "deg"] = ""
    base_lengths: Literal["", "m", "cm", "mm"] = ""
    imu_frame: Name = ""  # the model's site or body that the IMU is mounted at
    base: MappedBase | None = None
    imu: MappedImu | None = None
    contacts: Annotated[dict[Name, Column], Meta(max_length=MAX_JOINTS)] = field(default_factory=dict)  # of each foot

    def __post_init__(self) -> None:
        count = len(self.joints)
        needed = (self.joints, self.time, self.position)
        if (any(needed) or self.signals) and not all(needed):
            raise ValueError("a map of columns needs joints, time and position")
        if self.time and (self.angles or self.times):
            raise ValueError("a map of columns gives each its unit, and so has no angles or times")
        if self.times and self.rate:
            raise ValueError("give times or rate, and not both")
        if self.efforts and self.effort_gains:
            raise ValueError("give efforts or effort_gains, and not both")
        if len(set(self.joints)) != count:
            raise ValueError("two joints have the same name")
        for name, signal in self.signals.items():
            lists = (set(signal.each_column(count)), signal.each_unit(count), signal.gain, signal.offset)
            if any(not isinstance(each, float) and len(each) != count for each in lists):
                raise ValueError(
                    f"{name} needs a column of its own, and any unit, gain or offset, for each of {count} joints"
                )

    @property
    def signals(self) -> dict[str, SignalColumns]:
        return {name: signal for name in COLUMNS if (signal := getattr(self, name)) is not None}

    def for_export(self, joints: Sequence[str]) -> "Map":
        """What still applies to a file in twindeck's own format, if that has the joints that these columns give."""
        if self.time is None or len(joints) != len(self.joints):
            return self
        return Map(1, robot=self.robot, objects=self.objects)

    @property
    def on_the_base(self) -> list[str]:
        """The keys that it gives, of those that need a base that moves."""
        keys = "quaternions", "base_angles", "base_lengths", "imu_frame", "base", "imu", "contacts"
        return [key for key in keys if getattr(self, key)]

    @property
    def on_reading(self) -> list[str]:
        """The keys that it gives, of those that bear on how the joints are read."""
        return [key for key, value in structs.asdict(self).items() if value and key not in ("format", "objects")]


NO_MAP = Map(1)


def read_map(path: Path | None) -> Map:
    return read_toml(path, Map)[0] if path else NO_MAP


def advice(key: str, *answers: str) -> str:
    """The end of the line that asks for a map."""
    others = f" (or {', '.join(answers[1:])})" if answers[1:] else ""
    return f"give a --map file that says format = 1 and {key} = {answers[0]}{others}"


def choosing(key: str, choices: tuple[str, ...]) -> str:
    return advice(key, *(f'"{choice}"' for choice in choices))


def inline_table(values: Mapping[str, str | float]) -> str:
    """As it can be pasted into a map."""
    keys = {key: key if re.fullmatch(r"[\w-]+", key, re.ASCII) else json.dumps(key) for key in values}
    return "{ " + ", ".join(f"{keys[key]} = {json.dumps(value)}" for key, value in values.items()) + " }"
