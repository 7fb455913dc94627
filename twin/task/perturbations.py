"""The one vocabulary of injected faults, diagnosed causes, scenarios and randomisation."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, structs

from twindeck.comms.messages import Name, Vector
from twindeck.comms.phrases import Phrase, phrase
from twindeck.twin.errors import WrongValue, listed
from twindeck.twin.spec.validation import converted


@dataclass(frozen=True)
class Target:
    title: Phrase
    unit: str  # a factor's is ×, and the rest are added
    low: float
    high: float
    fields: tuple[str, ...]  # of the world's conditions or, if it is visual, of their look
    on: Literal["", "joint", "group", "object", "camera", "surface", "frame"] = ""
    directed: bool = False
    lasts: bool = False
    visual: bool = False  # only pictures show it
    of_base: bool = False  # it means nothing unless the base moves

    @property
    def neutral(self) -> float:
        return 1.0 if self.unit == "×" else 0.0

    def clipped(self, value: float) -> float:
        return min(max(value, self.low), self.high)


_ENCODERS = ("encoder_noise", "velocity_noise")
_visual = partial(Target, visual=True)
TARGETS = {
    "latency": Target(phrase("latency of %1 ms"), "ms", -2000, 2200, ("command_delay",)),
    "payload": Target(phrase("payload of %1 kg"), "kg", 0, 100, ("payload",), "group"),
    "friction": Target(phrase("friction of %1 times"), "×", 0, 20, ("dry_friction", "viscous_friction"), "joint"),
    "dry_friction": Target(phrase("friction of %1 times"), "×", 0, 20, ("dry_friction",), "joint"),
    "damping": Target(phrase("damping of %1 times"), "×", 0, 20, ("viscous_friction",), "joint"),
    "link_mass": Target(phrase("link mass of %1 times"), "×", 0.05, 20, ("mass",), "joint"),
    "gravity": Target(phrase("gravity of %1 times"), "×", 0.05, 20, ("gravity",)),
    "encoder_offset": Target(phrase("encoder offset of %1 rad"), "rad", -1, 1, ("encoder_offset",), "joint"),
    "sensor_noise": Target(phrase("sensor noise of %1 times"), "×", 0, 100, _ENCODERS),
    "noise": Target(phrase("sensor noise of %1 times"), "×", 0, 100, (*_ENCODERS, "perception_noise")),
    "push": Target(phrase("push of %1 N"), "N", -1e4, 1e4, ("push",), "group", directed=True, lasts=True),
    "object_size": Target(phrase("object size of %1 times"), "×", 0.05, 20, ("object_size",), "object"),
    "object_mass": Target(phrase("object mass of %1 times"), "×", 0.05, 20, ("object_mass",), "object"),
    "camera_offset": Target(phrase("camera offset of %1 mm"), "mm", -1000, 1000, ("perception_offset",), directed=True),
    "camera_noise": Target(phrase("camera noise of %1 mm"), "mm", 0, 100, ("perception_noise",)),
    "camera_delay": Target(phrase("camera delay of %1 ms"), "ms", -2000, 2000, ("perception_delay",)),
    "camera_dropout": Target(phrase("camera dropout of %1 s"), "s", 0, 1e6, ("perception_down",), lasts=True),
    "policy_rate": Target(phrase("policy rate of %1 times"), "×", 0.1, 1, ()),
    "weak_motor": Target(phrase("motor strength of %1 times"), "×", 0, 1, ("strength",), "joint"),
    "stiffness": Target(phrase("servo stiffness of %1 times"), "×", 0.05, 20, ("stiffness",), "joint"),
    "floor_friction": Target(phrase("floor friction of %1 times"), "×", 0.01, 20, ("floor_friction",), of_base=True),
    "traction": Target(phrase("traction of %1 times"), "×", 0.01, 1, ("traction",), "joint", of_base=True),
    "slope": Target(phrase("slope of %1°"), "°", -45, 45, ("slope",), directed=True, of_base=True),
    "base_mass": Target(phrase("base mass of %1 times"), "×", 0.05, 20, ("base_mass",), of_base=True),
    "base_centre": Target(
        phrase("centre of mass moved by %1 mm"), "mm", -1000, 1000, ("base_centre",), directed=True, of_base=True
    ),
    "light_level": _visual(phrase("light level of %1 times"), "×", 0, 10, ("light_level",)),
    "light_colour": _visual(phrase("light warmer by %1 %"), "%", -90, 90, ("light_colour",)),
    "light_tint": _visual(phrase("light greener by %1 %"), "%", -90, 90, ("light_tint",)),
    "light_direction": _visual(phrase("light turned by %1°"), "°", -180, 180, ("light_turn",), directed=True),
    "texture": _visual(phrase("texture change of %1 %"), "%", 0, 100, ("textures",), "surface"),
    "picture_noise": _visual(phrase("picture noise of %1 levels"), "levels", 0, 100, ("noise",)),
    "camera_moved": _visual(phrase("camera moved by %1 mm"), "mm", -1000, 1000, ("moved",), "camera", directed=True),
    "camera_turned": _visual(phrase("camera turned by %1°"), "°", -180, 180, ("turned",), "camera", directed=True),
    "picture_blur": _visual(phrase("blur of %1 pixels"), "px", 0, 50, ("blur",), "camera"),
    "picture_blocked": _visual(phrase("view blocked by %1 %"), "%", 0, 100, ("blocked",), "camera"),
    "picture_frozen": _visual(phrase("picture frozen for %1 s"), "s", 0, 1e6, ("frozen",), "camera", lasts=True),
    "new_object": _visual(phrase("new object of %1 mm"), "mm", 0, 1000, ("new_object",)),
    "chessboard": _visual(phrase("chessboard with squares of %1 mm"), "mm", 0, 200, ("chessboard",), "frame"),
}
_PUSH_SECONDS = 1.5
SHOVE_SECONDS = 0.2  # on a walker
_LATEST = 600  # s


class Perturbation(Struct, frozen=True):
    target: str
    value: float | tuple[float, float]
    on: Name = ""  # if empty: every joint, object, camera or surface, or the first group, or a walker's base
    direction: Vector | None = None  # in the base frame, or as a look has it; one is drawn if None
    at: float | tuple[float, float] = 0.5  # s into the episode, for one that lasts
    duration: Annotated[float, Meta(gt=0, le=_LATEST)] | None = None  # s, of a push

    def __post_init__(self) -> None:
        kind = self.kind
        if not all(kind.low <= end <= kind.high for end in self.ends):
            raise ValueError(f"it must be from {kind.low:g} to {kind.high:g} {kind.unit}")
        if not all(0 <= onset <= _LATEST for onset in self.onsets):
            raise ValueError(f"its time must be from 0 to {_LATEST} s")
        if any(first > last for first, last in (self.ends, self.onsets)):
            raise ValueError("a range must begin with its lower end")
        if self.direction and not math.hypot(*self.direction):
            raise ValueError("a direction cannot be zero")

    @property
    def kind(self) -> Target:
        return TARGETS[self.target]

    @property
    def ends(self) -> tuple[float, float]:
        return self.value if isinstance(self.value, tuple) else (self.value, self.value)

    @property
    def onsets(self) -> tuple[float, float]:
        return self.at if isinstance(self.at, tuple) else (self.at, self.at)

    def lasting(self, walks: bool) -> float:
        """The seconds of one that lasts, on a robot that ``walks`` or does not."""
        if self.kind.unit == "s":
            return self.ends[1]
        return self.duration or (SHOVE_SECONDS if walks else _PUSH_SECONDS)

    def scaled(self, share: float) -> "Perturbation":
        """That share of the way from no change to this one."""
        kind = self.kind
        low, high = (kind.clipped(kind.neutral + share * (end - kind.neutral)) for end in self.ends)
        return structs.replace(self, value=low if low == high else (low, high))


def parsed(changes: Mapping[str, Any]) -> list[Perturbation]:
    """From the spelling of files: each target has a number, a range or a table."""
    found = []
    for name, given in changes.items():
        if name not in TARGETS:
            raise WrongValue(f"there is no such target; the targets are {listed(TARGETS, 40)}", name)
        kind = TARGETS[name]
        table = given if isinstance(given, dict) else {"value": given}
        takes = {"value": True, "on": kind.on, "direction": kind.directed, "at": kind.lasts}
        takes["duration"] = kind.lasts and kind.unit != "s"
        if strangers := [key for key in table if not takes.get(key)]:
            raise WrongValue(f"it takes {listed(filter(takes.get, takes))}, and not {listed(strangers)}", name)
        found.append(converted(table | {"target": name}, Perturbation, name))
    return found


def spelled(perturbations: Iterable[Perturbation]) -> dict[str, Any]:
    """The shortest spelling, in the order of the targets."""
    changes = {}
    for each in perturbations:
        plain = structs.asdict(Perturbation(each.target, each.value))
        more = {key: value for key, value in structs.asdict(each).items() if value != plain[key]}
        changes[each.target] = {"value": each.value} | more if more else each.value
    return {name: changes[name] for name in TARGETS if name in changes}
