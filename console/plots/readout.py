"""The box beside the pointer, with the time there and each signal's value."""

from PySide6.QtCore import QPoint, QRect, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from twindeck.console import theme
from twindeck.console.widgets import shrink_font

_ROW = 15
_PADDING = 6
_WIDEST_NAME = 280
_AWAY = 14


class Readout(QWidget):
    """It lies on the window and not on the plot, which may be smaller than it is."""

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self.rows: list[tuple[str, str, str]] = []
        """Name, value and colour."""
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        shrink_font(self)
        self.hide()

    def show_rows(self, rows: list[tuple[str, str, str]], pointer: QPoint) -> None:
        """``pointer`` is in the window."""
        metrics = self.fontMetrics()
        names = min(max(metrics.horizontalAdvance(name) for name, _, _ in rows), _WIDEST_NAME)
        values = max(metrics.horizontalAdvance(value) for _, value, _ in rows)
        width = max(names + values + 4 * _PADDING, self.width() if self.isVisible() else 0)
        height = _ROW * len(rows) + _PADDING
        room = self.window().rect()
        x = pointer.x() + _AWAY if pointer.x() + _AWAY + width < room.right() else pointer.x() - _AWAY - width
        self.setGeometry(max(x, 0), min(pointer.y() + _AWAY, room.bottom() - height), width, height)
        if rows != self.rows:
            self.rows = rows
            self.update()
        if not self.isVisible():
            self.raise_()
            self.show()

    def paintEvent(self, event: QPaintEvent) -> None:
        one_line = Qt.TextFlag.TextSingleLine | Qt.AlignmentFlag.AlignVCenter
        with QPainter(self) as painter:
            painter.setPen(QColor(theme.now.border))
            painter.setBrush(QColor(theme.now.panel))
            painter.drawRect(self.rect().adjusted(0, 0, -1, -1))
            for index, (name, value, colour) in enumerate(self.rows):
                row = QRect(_PADDING, _PADDING // 2 + index * _ROW, self.width() - 2 * _PADDING, _ROW)
                painter.setPen(QColor(colour))
                painter.drawText(
                    row, one_line, self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideLeft, _WIDEST_NAME)
                )
                painter.drawText(row, one_line | Qt.AlignmentFlag.AlignRight, value)
