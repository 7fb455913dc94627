"""How a simulated cell is asked for a perturbation, to be knocked, or to open its door."""

import re
from dataclasses import dataclass

from twindeck.comms.phrases import Phrase, phrase
from twindeck.twin.errors import InputError, listed
from twindeck.twin.task.perturbations import TARGETS


@dataclass(frozen=True)
class FaultKind:
    title: Phrase
    target: str  # none for the door and a knock
    low: float
    high: float
    typical: float = 0.0
    on_link: bool = False  # a force on the link after a joint

    @property
    def unit(self) -> str:
        if self.on_link:
            return "N"
        return TARGETS[self.target].unit if self.target else ""

    @property
    def on_joint(self) -> bool:
        return self.on_link or (bool(self.target) and TARGETS[self.target].on == "joint")

    @property
    def visual(self) -> bool:
        return bool(self.target) and TARGETS[self.target].visual

    @property
    def takes_a_name(self) -> bool:
        return self.on_joint or (bool(self.target) and TARGETS[self.target].on not in ("", "group"))


KNOCK = "knock"
KINDS = {
    "payload": FaultKind(phrase("Extra payload"), "payload", 0, 100, 1.0),
    "friction": FaultKind(phrase("Joint friction"), "friction", 0, 10, 2.0),
    "push": FaultKind(phrase("Push on the tool"), "push", -2000, 2000, 40.0),
    KNOCK: FaultKind(phrase("Knock on a link"), "", -500, 500, 80.0, on_link=True),
    "latency": FaultKind(phrase("Command latency"), "latency", 0, 2000, 250.0),
    "encoder_offset": FaultKind(phrase("Encoder offset"), "encoder_offset", -0.2, 0.2, 0.04),
    "part_offset": FaultKind(phrase("Part seen in the wrong place"), "camera_offset", -200, 200, 25.0),
    "sensor_dropout": FaultKind(phrase("Camera dropout"), "camera_dropout", 0, 3600, 3.0),
    "camera_moved": FaultKind(phrase("Camera moved"), "camera_moved", -1000, 1000, 10.0),
    "light_level": FaultKind(phrase("Light changed"), "light_level", 0, 10, 0.5),
    "picture_blur": FaultKind(phrase("Lens out of focus"), "picture_blur", 0, 50, 3.0),
    "picture_blocked": FaultKind(phrase("View blocked"), "picture_blocked", 0, 100, 30.0),
    "picture_frozen": FaultKind(phrase("Picture frozen"), "picture_frozen", 0, 1e6, 10.0),
    "new_object": FaultKind(phrase("New object in view"), "new_object", 0, 1000, 60.0),
    "chessboard": FaultKind(phrase("Chessboard on the table"), "chessboard", 0, 200, 20.0),
    "door": FaultKind(phrase("Cell door open"), "", 0, 1, 1.0),
}
"""Those of an arm's Demo menu."""
BASE_KINDS = {
    "weak_motor": FaultKind(phrase("Weak motor"), "weak_motor", 0, 1, 0.5),
    "floor_friction": FaultKind(phrase("Slippery floor"), "floor_friction", 0.01, 20, 0.3),
    "traction": FaultKind(phrase("Slipping wheel"), "traction", 0.01, 1, 0.05),
    "slope": FaultKind(phrase("Sloping floor"), "slope", -45, 45, 5.0),
}
"""What the menu adds where the base moves."""
FAULTS = (
    KINDS
    | BASE_KINDS
    | {
        name: FaultKind(each.title, name, each.low, each.high)
        for name, each in TARGETS.items()
        if name not in (*KINDS, *BASE_KINDS, "object_size", "policy_rate")  # those two cannot change in mid-episode
    }
)
CLEAR = "clear"
"""Asked for in place of a fault, it ends all of them."""
FAULT_NAMES = {
    "payload": phrase("payload"),
    "friction": phrase("friction"),
    "push": phrase("push"),
    KNOCK: phrase("knock"),
    "latency": phrase("latency"),
    "encoder_offset": phrase("encoder_offset"),
    "part_offset": phrase("part_offset"),
    "sensor_dropout": phrase("sensor_dropout"),
    "door": phrase("door"),
    "camera_moved": phrase("camera_moved"),
    "light_level": phrase("light_level"),
    "picture_blur": phrase("picture_blur"),
    "picture_blocked": phrase("picture_blocked"),
    "picture_frozen": phrase("picture_frozen"),
    "new_object": phrase("new_object"),
    "chessboard": phrase("chessboard"),
    "weak_motor": phrase("weak_motor"),
    "floor_friction": phrase("floor_friction"),
    "traction": phrase("traction"),
    "slope": phrase("slope"),
    CLEAR: phrase("clear"),
}
"""As a robot's record has them."""
_FORM = re.compile(r"([\w-]+)(?:[:.]([^=@]+))?(?:=([^@:]+)(?::([^=@]+))?)?(?:@(.+))?")


@dataclass(frozen=True)
class Fault:
    name: str
    value: float
    joint: str = ""
    at: float = 0.0

    def __post_init__(self) -> None:
        kind = kind_of(self.name)
        if not kind.low <= self.value <= kind.high:
            raise InputError(f"{self.name} must be from {kind.low:g} to {kind.high:g} {kind.unit}, not {self.value:g}")
        if self.joint and not kind.takes_a_name:
            raise InputError(f"{self.name} is not a fault of one joint")
        if not 0 <= self.at < 1e9:
            raise InputError(f"a fault cannot begin at {self.at:g} s")

    @classmethod
    def parse(cls, text: str) -> "Fault":
        """``NAME[:JOINT][=VALUE][@SECONDS]``. The joint may also follow the value."""
        advice = f"{text!r} is not a fault: write NAME=VALUE@SECONDS, such as payload=1@5 or friction:elbow_joint=2@5"
        match = _FORM.fullmatch(text.replace(" ", ""))
        if match is None:
            raise InputError(advice)
        name = match[1].lower().replace("-", "_")
        if not (match[3] or kind_of(name).typical):
            raise InputError(advice)
        try:
            value = float(match[3] or kind_of(name).typical)
            at = float(match[5] or 0)
        except ValueError:
            raise InputError(advice) from None
        return cls(name, value, match[2] or match[4] or "", at)


def kind_of(name: str) -> FaultKind:
    if name not in FAULTS:
        raise InputError(f"there is no fault {name!r}; the faults are {listed(FAULTS, 40)}")
    return FAULTS[name]
