"""Each joint's position between its limits."""

import math

from PySide6.QtCore import QEvent, QRectF, Qt
from PySide6.QtGui import QColor, QHelpEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QToolTip, QWidget

from twindeck.console import theme
from twindeck.console.model.arm_readout import JointReading
from twindeck.console.widgets import tooltip

_GAP = 10


class JointGauges(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.readings: list[JointReading] = []
        self.setFixedHeight(28)
        font = self.font()
        font.setPixelSize(12)
        self.setFont(font)

    def show_readings(self, readings: list[JointReading]) -> None:
        self.readings = readings
        self.update()

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and self.readings:
            index = event.x() * len(self.readings) // (self.width() + 1)
            QToolTip.showText(event.globalPos(), tooltip(self.readings[index].limits), self)
            return True
        return super().event(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        pitch = (self.width() + _GAP) / max(len(self.readings), 1)
        width = pitch - _GAP
        with QPainter(self) as painter:
            for index, reading in enumerate(self.readings):
                left = index * pitch
                ink = QColor(theme.now.warning if reading.near_limit else theme.now.text)
                painter.setPen(ink)
                text = f"▲ {reading.text}" if reading.near_limit else reading.text
                painter.drawText(QRectF(left, 0, pitch, 16), Qt.AlignmentFlag.AlignLeft, text)
                if not math.isnan(reading.share):
                    painter.fillRect(QRectF(left, 20, width, 4), QColor(theme.now.border))
                    painter.fillRect(QRectF(left + reading.share * (width - 3), 17, 3, 10), ink)
