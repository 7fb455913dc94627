"""How signals are grouped, titled and measured."""

import math
import re
from dataclasses import dataclass, replace

from twindeck.comms.phrases import SPACES, Words, joined, phrase
from twindeck.twin.fidelity.metrics import METRICS
from twindeck.twin.history.base_columns import (
    BASE_COMMAND,
    BASE_POSE,
    BASE_STATE,
    BASE_TILT,
    BASE_TRAVEL,
    TWIN_BASE_POSE,
)
from twindeck.twin.history.forecasts import RISK
from twindeck.twin.history.poses import OBJECTS, PICTURES_PLACED, shift_column
from twindeck.twin.history.reward_columns import term_and_part
from twindeck.twin.history.store import Store
from twindeck.twin.history.wording import term_name
from twindeck.twin.logs.frame_links import FrameLink
from twindeck.twin.logs.joint_log import QUANTITIES
from twindeck.twin.physics.arm import Arm

_TWIN = {"twin": "position", "command": "position", "twin_effort": "effort", "residual": "effort"}
_TITLES = {
    "position": phrase("position"),
    "velocity": phrase("velocity"),
    "effort": phrase("effort"),
    "command": phrase("command"),
    "temperature": phrase("temperature"),
    "age": phrase("age"),
    "twin": phrase("twin position"),
    "twin_effort": phrase("twin effort"),
    "residual": phrase("effort residual"),
    "drift": phrase("friction drift"),
    "yaw": phrase("yaw"),
    "confidence": phrase("confidence"),
    "delay": phrase("delay"),
    "episodes": phrase("episodes"),
    "decisions": phrase("policy decisions"),
    "score": phrase("score"),
    "picture_shift": phrase("picture shift"),
}
_GROUPS = {
    "tool": phrase("tool"),
    "force": phrase("force"),
    "part": phrase("part"),
    "camera": phrase("camera"),
    "policy": phrase("policy"),
    "proposed": phrase("proposed"),
    "sensor": phrase("sensor"),
    "base": phrase("base"),
    "other": phrase("other"),
}
_METRIC_GROUPS = {
    "physical": phrase("physical fidelity"),
    "behavioural": phrase("behavioural fidelity"),
    "task": phrase("task fidelity"),
    "timing": phrase("timing"),
}
_ON_JOINTS = {
    "position": ("rad", "m"),
    "velocity": ("rad/s", "m/s"),
    "effort": ("Nm", "N"),
    "temperature": ("°C", "°C"),
    "age": ("s", "s"),
}
_OTHERS = {
    "tool.": "m",
    "force.": "N",
    "sensor.force": "N",
    "part.yaw": "rad",
    "part.": "m",
    "camera.part_yaw": "rad",
    "camera.part": "m",
    "camera.delay": "s",
}
_OF_THE_BASE = {
    **dict.fromkeys((*BASE_POSE[:3], *TWIN_BASE_POSE[:3]), "m"),
    **dict.fromkeys((*BASE_STATE[7:10], *BASE_TRAVEL[:2], *BASE_COMMAND[:2]), "m/s"),
    **dict.fromkeys((*BASE_STATE[10:], BASE_TRAVEL[2], BASE_COMMAND[2]), "rad/s"),
    BASE_TILT: "rad",
}


@dataclass(frozen=True)
class SignalName:
    """Its values times ``scale`` are in ``unit``."""

    column: str
    group: Words
    title: Words
    unit: str = ""
    scale: float = 1.0
    position_of: str = ""  # the joint, if this is its measured position
    wraps: bool = False  # whether it is an angle that may jump by a whole turn
    derived: bool = False

    @property
    def name(self) -> Words:
        return self.title if self.column in METRICS else joined((self.group, self.title), SPACES)

    def text(self, value: float, digits: int = 5) -> str:
        return "–" if math.isnan(value) else f"{value * self.scale:.{digits}g} {self.unit}".rstrip()

    def in_degrees(self) -> "SignalName":
        """Only what is known to be in radians changes."""
        angle, per, time = self.unit.partition("/")
        return replace(self, unit=f"°{per}{time}", scale=math.degrees(self.scale)) if angle == "rad" else self


def signals_in(store: Store, arm: Arm | None) -> dict[str, SignalName]:
    """The joints first. Of the robot's own signals, just those that it has measured."""
    framed = [
        name
        for name in store.frames.columns
        if name.rpartition(".")[2] not in (*QUANTITIES, "verdict", "need", "limit", "limb")
        if name not in (shift_column(""), PICTURES_PLACED)
    ]
    joints = set(store.layout.joints if store.layout else ())
    found = [_describe(name, joints, arm) for name in dict.fromkeys((*store.signals, *framed))]
    places = {each.group: index for index, each in enumerate(found) if each.position_of}
    return {each.column: each for each in sorted(found, key=lambda each: places.get(each.group, len(found)))}


def together(joint: str, quantity: str) -> list[str]:
    """The columns that belong in one plot: measured, twin and commanded."""
    return [
        f"{joint}.{name}"
        for name in (quantity, *(key for key, of in _TWIN.items() if of == quantity and key != "residual"))
    ]


def _describe(column: str, joints: set[str], arm: Arm | None) -> SignalName:
    """A joint keeps its name, even if that is ``base`` or ``tool``."""
    if column == "joint_error":
        unit = "" if arm and arm.slides[arm.moving].any() else "rad"
        return SignalName(column, _METRIC_GROUPS["physical"], METRICS[column].title, unit)
    if metric := METRICS.get(column):
        return SignalName(column, _METRIC_GROUPS[metric.layer], metric.title, metric.unit, metric.scale)
    if column == RISK:
        return SignalName(column, _METRIC_GROUPS["task"], phrase("risk of failing"), "%", 100)
    if reward := term_and_part(column):
        term, side = reward
        shown = term_name(term)
        return SignalName(column, phrase("reward"), phrase("twin %1", shown) if side == "twin" else shown)
    if column.startswith(OBJECTS):
        name, _, title = column.removeprefix(OBJECTS).rpartition(".")
        axis = title.removeprefix("twin_")
        worded = axis if axis == title else phrase("twin %1", axis)
        return SignalName(column, _GROUPS.get(name, name), worded, "" if axis.startswith("q") else "m")
    match = re.fullmatch(r"(.+)[./]([^./]+)", column, re.DOTALL) or re.fullmatch(r"(.+)_(\d+)", column, re.DOTALL)
    group, title = (match[1], match[2]) if match else ("other", column)
    quantity = _TWIN.get(title, title)
    joint = arm.joints.index(group) if arm and group in arm.joints else None
    if quantity in _ON_JOINTS and column == f"{group}.{title}":
        unit = _joint_unit(quantity, bool(arm.slides[joint]) if arm and joint is not None else None)
    elif column == shift_column(group):
        unit = "px"
    elif column in _OF_THE_BASE:
        unit = _OF_THE_BASE[column]
    elif title in ("x", "y", "z") and FrameLink.beginning_with(f"{group}/x"):
        unit = "m"
    else:
        unit = next((unit for key, unit in _OTHERS.items() if column.startswith(key)), "")
    limited = arm is not None and joint is not None and not arm.continuous[joint]
    heading = group if group in joints else _GROUPS.get(group, group)
    position_of = group if title == "position" else ""
    wraps = unit == "rad" and not limited
    return SignalName(column, heading, _TITLES.get(title, title), unit, position_of=position_of, wraps=wraps)


def _joint_unit(quantity: str, slides: bool | None) -> str:
    """Without a model, nothing tells whether a joint turns or slides."""
    turning, sliding = _ON_JOINTS[quantity]
    if slides is None:
        return turning if turning == sliding else ""
    return sliding if slides else turning
