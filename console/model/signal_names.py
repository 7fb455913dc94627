"""How signals are grouped, titled and measured."""

import math
import re
from dataclasses import dataclass

from twindeck.twin.fidelity.metrics import METRICS
from twindeck.twin.history.store import Store
from twindeck.twin.logs.joint_log import QUANTITIES
from twindeck.twin.physics.arm import Arm

_TWIN = {"twin": "position", "command": "position", "twin_effort": "effort", "residual": "effort"}
_TITLES = {
    "twin": "twin position",
    "twin_effort": "twin effort",
    "residual": "effort residual",
    "drift": "friction drift",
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


@dataclass(frozen=True)
class SignalName:
    """Its values times ``scale`` are in ``unit``."""

    column: str
    group: str
    title: str
    unit: str = ""
    scale: float = 1.0

    @property
    def name(self) -> str:
        return self.title if self.column in METRICS else f"{self.group} {self.title}"

    def text(self, value: float) -> str:
        return "–" if math.isnan(value) else f"{value * self.scale:.5g} {self.unit}".rstrip()


def signals_in(store: Store, arm: Arm | None) -> dict[str, SignalName]:
    """The joints first. Of the robot's own signals, just those that it has measured."""
    framed = [name for name in store.frames.columns if name.rpartition(".")[2] not in (*QUANTITIES, "verdict", "limit")]
    slides = {joint for joint, slide in zip(arm.joints, arm.slides, strict=True) if slide} if arm else set()
    found = [_describe(name, slides) for name in dict.fromkeys((*store.signals, *framed))]
    joints = {each.group: index for index, each in enumerate(found) if each.title == "position"}
    return {each.column: each for each in sorted(found, key=lambda each: joints.get(each.group, len(found)))}


def together(joint: str, quantity: str) -> list[str]:
    """The columns that belong in one plot: measured, twin and commanded."""
    return [
        f"{joint}.{name}"
        for name in (quantity, *(key for key, of in _TWIN.items() if of == quantity and key != "residual"))
    ]


def _describe(column: str, slides: set[str]) -> SignalName:
    if metric := METRICS.get(column):
        return SignalName(
            column,
            f"{metric.layer} fidelity".replace("timing fidelity", "timing"),
            metric.title,
            metric.unit,
            metric.scale,
        )
    match = re.fullmatch(r"(.+)[./]([^./]+)", column, re.DOTALL) or re.fullmatch(r"(.+)_(\d+)", column, re.DOTALL)
    group, title = (match[1], match[2]) if match else ("other", column)
    units = _ON_JOINTS.get(_TWIN.get(title, title)) if column == f"{group}.{title}" else None
    unit = (
        units[group in slides] if units else next((unit for key, unit in _OTHERS.items() if column.startswith(key)), "")
    )
    return SignalName(column, group, _TITLES.get(title, title), unit)
