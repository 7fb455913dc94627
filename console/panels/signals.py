"""One joint at a time: measured, commanded and twin, and the timing from sensing to actuation."""

import math

from PySide6.QtWidgets import QComboBox, QWidget

from twindeck.console import theme
from twindeck.console.plots.strip import Strip, Trace
from twindeck.console.widgets import Text, line
from twindeck.twin.fidelity.metrics import metrics_of
from twindeck.twin.monitor.desk import Desk

_SECONDS = 15.0
# The measured column, the twin's, the command's, and the units on a hinge and on a slide.
_QUANTITIES = {
    "Position": (("position", "twin", "command"), ("rad", "m")),
    "Velocity": (("velocity",), ("rad/s", "m/s")),
    "Effort": (("effort", "twin_effort"), ("Nm", "N")),
}
_CURVES = (("Robot", theme.TEXT), ("Twin", theme.TWIN), ("Command", theme.FAINT))


class SignalsPanel(QWidget):
    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk = desk
        self._joints: tuple[str, ...] = ()
        self.joint, self.quantity = QComboBox(), QComboBox()
        self.joint.setFixedWidth(190)
        self.quantity.addItems(list(_QUANTITIES))
        self._values = [Text(size=12, width=190, colour=colour) for _, colour in _CURVES]
        self.timing, self.strip = Text(size=12, colour=theme.DIM), Strip()
        choices = line(self.joint, self.quantity, *self._values, None, vertical=True, spacing=3)
        self.setLayout(line(line(choices, self.strip), self.timing, vertical=True, margin=6, spacing=3))

    def refresh(self) -> None:
        desk, layout = self._desk, self._desk.store.layout
        if layout is not None and layout.joints != self._joints:
            self._joints = layout.joints
            self.joint.clear()
            self.joint.addItems(list(layout.joints))
        columns, unit = self._chosen()
        for index, (text, (name, _)) in enumerate(zip(self._values, _CURVES, strict=True)):
            value = desk.value(columns[index]) if index < len(columns) else math.nan
            reading = "not measured" if math.isnan(value) else f"{value:.4f} {unit}"
            text.show_text(f"― {name} {reading}" if index < len(columns) else "")
        timing = [
            f"{each.title} {each.text(value)}"
            for each in metrics_of("timing")
            if not math.isnan(value := desk.value(each.key))
        ]
        if desk.operator is not None and desk.operator.linked:
            timing.append(f"Robot's clock {desk.operator.commander.clock.wall_offset:+.2f} s")
        self.timing.show_text("  ·  ".join(timing))

    def show_joint(self, joint: str, quantity: str) -> None:
        self.refresh()
        self.joint.setCurrentText(joint)
        self.quantity.setCurrentText(quantity)

    def refresh_plots(self) -> None:
        columns, unit = self._chosen()
        traces = [Trace(column, colour) for column, (_, colour) in zip(columns, _CURVES, strict=False)]
        self.strip.refresh(self._desk, traces[::-1], unit, 1.0, _SECONDS)

    def _chosen(self) -> tuple[list[str], str]:
        (names, units), arm = _QUANTITIES[self.quantity.currentText()], self._desk.arm
        slides = arm is not None and arm.joints == self._joints and bool(arm.slides[self.joint.currentIndex()])
        return [f"{self.joint.currentText()}.{name}" for name in names], units[slides]
