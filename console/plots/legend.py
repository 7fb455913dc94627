"""The row above a plot."""

import itertools
from collections.abc import Callable, Sequence

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from twindeck.console import theme
from twindeck.console.widgets import shrink_font

_HEIGHT = 16
_VALUE_WIDTH = 96


class Legend(QWidget):
    """Each signal in its colour, with its value at the cursor. A click on its cross takes it out."""

    def __init__(self, remove: Callable[[int], None]) -> None:
        super().__init__()
        self._remove = remove
        self._names: Sequence[str] = ()
        self.values: list[str] = []
        self.setFixedHeight(_HEIGHT)
        shrink_font(self)

    def show_values(self, names: Sequence[str], values: list[str]) -> None:
        if (names, values) != (self._names, self.values):
            self._names = names
            self.values = values
            self.update()
        self.setFixedHeight(max((area.bottom() + 1 for area in self._areas()), default=_HEIGHT))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            metrics = painter.fontMetrics()
            colours = itertools.cycle(theme.now.curves)
            for name, value, area, colour in zip(self._names, self.values, self._areas(), colours, strict=False):
                room = area.width() - metrics.horizontalAdvance(f"×  {value} ")
                text = f"× {metrics.elidedText(name, Qt.TextElideMode.ElideLeft, room)}  {value}"
                painter.setPen(QColor(colour))
                painter.drawText(area, Qt.TextFlag.TextSingleLine, text)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        for index, area in enumerate(self._areas()):
            if area.contains(event.position().toPoint()) and event.position().x() < area.left() + 16:
                self._remove(index)
                return

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        """A drag that began here is not the plot's."""

    def _areas(self) -> list[QRect]:
        """In rows, as words are."""
        areas: list[QRect] = []
        x = 4
        y = 0
        for name, value in zip(self._names, self.values, strict=True):
            wanted = self.fontMetrics().horizontalAdvance(f"× {name}  ") + _VALUE_WIDTH * (1 + value.count("|"))
            if areas and x + wanted > self.width():
                x = 4
                y += _HEIGHT
            areas.append(QRect(x, y, min(wanted, self.width() - x), _HEIGHT))
            x += wanted
        return areas
