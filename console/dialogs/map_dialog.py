"""The dialog that maps a table's columns, units and signs, and shows what its first rows then read as."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import msgspec
import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QDoubleSpinBox,
    QHeaderView,
    QLabel,
    QLineEdit,
    QSpinBox,
    QTableWidget,
    QWidget,
)

from twindeck.comms.phrases import Phrase, Words, capitalised, phrase, verbatim
from twindeck.console import theme
from twindeck.console.language import tr
from twindeck.console.widgets import Table, Text, button, hbox, vbox
from twindeck.resources import BUILT_IN
from twindeck.twin.errors import InputError, NeedsMap, explained
from twindeck.twin.importers.map_draft import Preview
from twindeck.twin.meaning.map_file import Map, SignalColumns
from twindeck.twin.physics.model import Model

_QUANTITIES = {
    "position": phrase("position"),
    "velocity": phrase("velocity"),
    "effort": phrase("effort"),
    "command": phrase("command"),
}
_NAMES = _QUANTITIES | {"time": phrase("time")}
_UNITS = {
    "time": ("s", "ms", "us", "ns"),
    "position": ("rad", "deg", "m", "mm"),
    "velocity": ("rad/s", "deg/s", "rpm", "m/s", "mm/s"),
    "effort": ("Nm", "N"),
}
_MOST_JOINTS = 32


class MapDialog(QDialog):
    """No unit is chosen for the user. Choosing the first joint's column fills in those that follow it."""

    def __init__(
        self, parent: QWidget, path: Path, known: Map, use: Callable[[Map], object], reuse: Callable[[], object]
    ) -> None:
        """``known`` has the answers that were given before."""
        self._preview = preview = Preview.of(path)
        self._decimal = known.decimal
        super().__init__(parent)
        self.setWindowTitle(tr(phrase("Map the columns of %1", path.name)))
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._plan: Map | None = None
        self._filling = True
        rows = Table(preview.header, "")
        rows.show_rows([(index, cells, theme.now.dim) for index, cells in enumerate(preview.rows[:4])])
        rows.setFixedHeight(140)
        self.time = self._columns(phrase("Time column"))
        self.robot = self._choice(phrase("Robot"), [phrase("another robot"), *BUILT_IN])
        self.units = {
            name: self._choice(phrase("Unit of %1", _NAMES[name]), [phrase("unit?"), *units])
            for name, units in _UNITS.items()
        }
        self.count = QSpinBox(minimum=1, maximum=_MOST_JOINTS)
        headings = (
            phrase("Joint"),
            *map(capitalised, _QUANTITIES.values()),
            phrase("Reversed"),
            phrase("Effort per unit"),
        )
        self.joints = QTableWidget(0, len(headings))
        self.joints.setHorizontalHeaderLabels([tr(each) for each in headings])
        self.joints.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.joints.verticalHeader().setDefaultSectionSize(27)
        self.names: list[QLineEdit] = []
        self.columns: dict[str, list[QComboBox]] = {name: [] for name in _QUANTITIES}
        self.reversed: list[QCheckBox] = []
        self.gains: list[QDoubleSpinBox] = []
        self.outcome = Text()
        self.save = button(
            phrase("Save map and open"), phrase("The map is kept, and works with --map too"), self.accept
        )
        self.accepted.connect(partial(self._hand_over, use))
        top = hbox(
            _label(phrase("Time")),
            self.time,
            self.units["time"],
            _label(phrase("Robot"), indent=8),
            self.robot,
            _label(phrase("Joints"), indent=8),
            self.count,
            None,
        )
        units = hbox(
            *(
                each
                for name in ("position", "velocity", "effort")
                for each in (_label(capitalised(_NAMES[name])), self.units[name])
            ),
            None,
        )
        saved = button(phrase("Use a saved map…"), "", self.close)
        saved.clicked.connect(lambda: reuse())
        bottom = hbox(
            self.outcome,
            saved,
            self.save,
            button(phrase("Cancel"), "", self.reject),
        )
        self.setLayout(vbox(rows, top, units, self.joints, bottom, margin=10))
        self.resize(980, 560)
        self.count.valueChanged.connect(self._resize)
        self.robot.currentIndexChanged.connect(self._take_names)
        self._guess()

    def _hand_over(self, use: Callable[[Map], object]) -> None:
        if self._plan is not None:
            use(self._plan)

    def _guess(self) -> None:
        preview = self._preview
        naming = self._preview.naming
        known = list(naming.columns.get("position", {}))[:_MOST_JOINTS]
        self.count.setValue(len(known) or min(6, len(preview.header) - 1))
        self._resize()
        self.time.setCurrentIndex(1 + (preview.place(naming.time.column) if naming.time else 0))
        for row, joint in enumerate(known):
            self.names[row].setText(joint)
            for quantity, boxes in self.columns.items():
                if found := naming.columns.get(quantity, {}).get(joint):
                    boxes[row].setCurrentIndex(1 + preview.place(found.column))
        self._filling = False
        self._try()

    def _choice(self, name: Phrase, items: Sequence[Words]) -> QComboBox:
        box = QComboBox()
        box.setAccessibleName(tr(name))
        box.addItems([tr(each) for each in items])
        box.currentIndexChanged.connect(self._try)
        return box

    def _columns(self, name: Phrase) -> QComboBox:
        return self._choice(
            name, ["–", *(each[:60] or phrase("column %1", place) for place, each in enumerate(self._preview.header))]
        )

    def _resize(self) -> None:
        self.joints.setRowCount(max(self.count.value(), len(self.names)))
        for row in range(len(self.names), self.count.value()):
            self.names.append(QLineEdit(f"joint_{row + 1}", maxLength=200))
            self.reversed.append(QCheckBox())
            self.gains.append(QDoubleSpinBox(minimum=-1e6, maximum=1e6, decimals=4, value=1.0))
            for signal in (self.names[-1].textChanged, self.reversed[-1].toggled, self.gains[-1].valueChanged):
                signal.connect(self._try)
            for quantity, boxes in self.columns.items():
                boxes.append(self._columns(phrase("%1 of joint %2", _NAMES[quantity], row + 1)))
                if not row:
                    boxes[0].currentIndexChanged.connect(partial(self._fill, quantity))
            cells = self.names[-1], *(boxes[-1] for boxes in self.columns.values()), self.reversed[-1], self.gains[-1]
            for column, widget in enumerate(cells):
                self.joints.setCellWidget(row, column, widget)
        for row in range(len(self.names)):
            self.joints.setRowHidden(row, row >= self.count.value())
        self._try()

    def _take_names(self) -> None:
        if self.robot.currentIndex():
            joints = Model.load(self.robot.currentText()).arm.joints
            self.count.setValue(len(joints))
            for edit, joint in zip(self.names, joints, strict=False):
                edit.setText(joint)

    def _fill(self, quantity: str, first: int) -> None:
        if not self._filling:
            self._filling = True
            for row, box in enumerate(self.columns[quantity]):
                box.setCurrentIndex(first + row if first and first + row < box.count() else 0)
            self._filling = False
            self._try()

    def _try(self) -> None:
        if self._filling:
            return
        try:
            self._plan = self._chosen_map()
            log = self._preview.tried(self._plan)
            degrees = np.degrees(np.nanmax(np.abs(log.values["position"])))
            rate = (len(log.time) - 1) / max(log.time[-1], 1e-9)
            if self.units["position"].currentText() in ("rad", "deg"):
                outcome = phrase(
                    "✓ The first rows read as %1 Hz, with angles of up to %2°.", f"{rate:.3g}", f"{degrees:.3g}"
                )
            else:
                outcome = phrase("✓ The first rows read as %1 Hz.", f"{rate:.3g}")
            self.outcome.show_text(outcome, theme.now.text)
        except (InputError, ValueError, OSError) as error:
            if not (isinstance(error, NeedsMap) and error.question.key == "decimal"):  # that is asked next
                self._plan = None
            self.outcome.show_text(
                capitalised(explained(error)) if isinstance(error, InputError) else capitalised(verbatim(str(error))),
                theme.now.warning,
            )
        self.save.setEnabled(self._plan is not None)

    def _chosen_map(self) -> Map:
        count = self.count.value()
        signals = dict[str, SignalColumns]()
        signs = [-1.0 if each.isChecked() else 1.0 for each in self.reversed[:count]]
        for quantity, boxes in self.columns.items():
            places = [box.currentIndex() - 1 for box in boxes[:count]]
            if min(places) < 0 and (max(places) >= 0 or quantity == "position"):
                raise InputError(phrase("choose the %1 column of each joint", _NAMES[quantity]))
            if min(places) >= 0:
                gains = [
                    sign * (each.value() if quantity == "effort" else 1)
                    for sign, each in zip(signs, self.gains, strict=False)
                ]
                unit = self._unit("position" if quantity == "command" else quantity)
                signals[quantity] = SignalColumns(
                    tuple(map(self._preview.column, places)), unit, gain=1.0 if set(gains) == {1} else tuple(gains)
                )
        if not self.time.currentIndex():
            raise InputError(phrase("choose the time column"))
        content = {
            "format": 1,
            "joints": [each.text().strip() for each in self.names[:count]],
            "time": {"column": self._preview.column(self.time.currentIndex() - 1), "unit": self._unit("time")},
            "decimal": self._decimal,
            "robot": self.robot.currentText() if self.robot.currentIndex() else "",
        }
        return msgspec.convert(content | signals, Map)

    def _unit(self, quantity: str) -> str:
        if not self.units[quantity].currentIndex():
            raise InputError(phrase("choose the unit of %1", _NAMES[quantity]))
        return self.units[quantity].currentText()


def _label(text: Phrase, indent: int = 0) -> QLabel:
    return QLabel(tr(text), textFormat=Qt.TextFormat.PlainText, indent=indent)
