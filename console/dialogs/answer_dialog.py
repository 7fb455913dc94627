"""The dialog that answers what a log leaves open: a unit, a rate, what its efforts are, or which arm it shows."""

from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QButtonGroup, QDialog, QDoubleSpinBox, QFormLayout, QLabel, QRadioButton, QWidget

from twindeck.comms.phrases import Phrase, Words, phrase
from twindeck.console import theme
from twindeck.console.language import tr
from twindeck.console.widgets import button, hbox, vbox
from twindeck.twin.errors import MapQuestion
from twindeck.twin.meaning.map_file import Map

_ASKED = {
    "angles": phrase("%1 does not say what unit its angles are in."),
    "times": phrase("%1 does not say what unit its times are in."),
    "rate": phrase("%1 has no times."),
    "efforts": phrase("The efforts in %1 may not be the torques that the model needs. What are they?"),
    "prefix": phrase("%1 has more than one set of the model's joints. Which does the model stand for?"),
    "decimal": phrase("In %1, a comma could mark decimals or thousands."),
    "quaternions": phrase("%1 does not show in which order its quaternions are."),
    "base_angles": phrase("%1 does not show what unit its roll, pitch and yaw are in."),
    "base_lengths": phrase("%1 does not show what unit its base's position is in."),
}
_RADIO_BUTTONS = """
QRadioButton::indicator {{ width: 12px; height: 12px; border: 1px solid {ring}; border-radius: 7px; }}
QRadioButton::indicator:checked {{ background: {dot}; }}
"""  # the style's own cannot be seen on a dark ground
_OLD_ZEROS = phrase("%1 has LeRobot's older zeros and signs, so the twin can only be approximate.")
_CHOICES = {
    "deg": phrase("Degrees"),
    "rad": phrase("Radians"),
    "normalised": phrase("Normalised, -100 to 100 (SO-100 and SO-101)"),
    "ticks": phrase("Encoder ticks, 4096 to a turn"),
    "old_deg": phrase("Degrees from LeRobot's older zeros (approximate)"),
    "wxyz": phrase("w, x, y, z, as in MuJoCo"),
    "xyzw": phrase("x, y, z, w, as in ROS"),
    "m": phrase("Metres"),
    "cm": phrase("Centimetres"),
    "mm": phrase("Millimetres"),
    "s": phrase("Seconds"),
    "ms": phrase("Milliseconds"),
    "us": phrase("Microseconds"),
    "ns": phrase("Nanoseconds"),
    "Nm": phrase("Torques, as they are"),
    "reversed": phrase("Torques with the opposite sign"),
    "A": phrase("Motor currents, in amperes"),
    "none": phrase("Not known: do without them"),
    ",": phrase("Decimals: 1,250 is one and a quarter"),
    ".": phrase("Thousands: 1,250 is 1250"),
}


class AnswerDialog(QDialog):
    """Nothing is chosen for the user. The answer is added to the ``known`` map, which has the earlier ones."""

    def __init__(
        self,
        parent: QWidget,
        log: str,
        question: MapQuestion,
        known: Map,
        use: Callable[[Map], object],
        reuse: Callable[[], object],
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(tr(phrase("Units")))
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setStyleSheet(_RADIO_BUTTONS.format(ring=theme.now.dim, dot=theme.now.text))
        self.options = QButtonGroup(self)
        self.rate = QDoubleSpinBox(minimum=0.001, maximum=1e5, decimals=3, value=30)
        self.gains = {
            joint: QDoubleSpinBox(minimum=-1e6, maximum=1e6, decimals=4, value=1) for joint in question.joints
        }
        self._answers: list[Callable[[], dict[str, Any]]] = []
        self._form = QFormLayout()
        self._offer(question)
        self.save = button(
            phrase("Save map and open"), phrase("The map is kept, and works with --map too"), self.accept
        )
        self.save.setEnabled(False)
        self.options.idToggled.connect(lambda: self.save.setEnabled(True))
        self.accepted.connect(lambda: use(msgspec.structs.replace(known, **self._answers[self.options.checkedId()]())))
        saved = button(phrase("Use a saved map…"), "", self.close)
        saved.clicked.connect(lambda: reuse())
        text = _OLD_ZEROS if question.choices == ("old_deg",) else _ASKED[question.key]
        asked = QLabel(tr(Phrase(text.template, (log,))), textFormat=Qt.TextFormat.PlainText)
        asked.setWordWrap(True)
        buttons = hbox(None, saved, self.save, button(phrase("Cancel"), "", self.reject))
        self.setLayout(vbox(asked, self._form, buttons, margin=12))
        self.setMinimumWidth(480)

    def _offer(self, question: MapQuestion) -> None:
        if question.key == "rate":
            self.rate.setValue(float(question.choices[0]))
        else:
            for choice in question.choices:
                title = choice if question.key == "prefix" else _CHOICES[choice]
                self._form.addRow(self._option(title, partial(dict, [(question.key, choice)])))
        if question.key in ("rate", "times"):
            counted = self._option(phrase("Frames, at this many a second"), lambda: {"rate": self.rate.value()})
            self._form.addRow(counted, self.rate)
            self.rate.valueChanged.connect(lambda: counted.setChecked(True))
        if self.gains:
            scaled = self._option(phrase("Another unit, which is this many Nm"), self._given_gains)
            self._form.addRow(scaled)
            for joint, box in self.gains.items():
                self._form.addRow(QLabel(joint, textFormat=Qt.TextFormat.PlainText, indent=24), box)
                box.valueChanged.connect(lambda: scaled.setChecked(True))

    def _option(self, title: Words, answer: Callable[[], dict[str, Any]]) -> QRadioButton:
        option = QRadioButton(tr(title).replace("&", "&&"))
        self.options.addButton(option, len(self._answers))
        self._answers.append(answer)
        return option

    def _given_gains(self) -> dict[str, Any]:
        return {"effort_gains": {joint: box.value() for joint, box in self.gains.items()}}
