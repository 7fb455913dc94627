"""A log's videos, in step with the cursor: beside the robot, or in its place where there is no model."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPoint, QRect, QSize, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from twindeck.console import theme
from twindeck.twin.monitor.desk import Desk

if TYPE_CHECKING:
    from twindeck.twin.monitor.video import Projector

_MOST = 4


class Videos(QWidget):
    def __init__(self, desk: Desk, view: QWidget) -> None:
        super().__init__(view)
        self._desk, self._view, self._clips = desk, view, desk.store.extras.clips
        self._projector: Projector | None = None
        self.pictures: Mapping[str, NDArray[np.uint8] | str] = {}
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.hide()

    def refresh(self) -> None:
        desk, view = self._desk, self._view
        if desk.store.extras.clips is not self._clips:
            self.release()
            self._clips = desk.store.extras.clips
            if self._clips:
                from twindeck.twin.monitor.video import Projector  # the decoder is slow to load

                self._projector = Projector(self._clips)
            self.setVisible(bool(self._clips))
        if self._projector is not None:
            self.setGeometry(
                view.rect().adjusted(6, 8, -6, -44)
                if desk.arm is None
                else QRect(6, 8, view.width() // 4, view.height() - 90)
            )
            self._projector.show(desk.playback.time)
            if self._projector.pictures is not self.pictures:
                self.pictures = self._projector.pictures
                self.update()

    def release(self) -> None:
        if self._projector is not None:
            self._projector.close()
        self._projector = None

    def paintEvent(self, event: QPaintEvent) -> None:
        shown, across, place = list(self.pictures.items())[:_MOST], self._desk.arm is None, QPoint()
        with QPainter(self) as painter:
            for camera, picture in shown:
                room = (
                    QSize(self.width() // len(shown) - 4, self.height())
                    if across
                    else QSize(self.width(), self.height() // len(shown) - 4)
                )
                height, width = (3, 4) if isinstance(picture, str) else picture.shape[:2]
                area = QRect(place, QSize(width, height).scaled(room, Qt.AspectRatioMode.KeepAspectRatio))
                if isinstance(picture, str):
                    painter.fillRect(area, QColor(theme.PANEL))
                else:
                    painter.drawImage(area, QImage(picture.data, width, height, 3 * width, QImage.Format.Format_RGB888))
                title = f" {camera}: {picture} " if isinstance(picture, str) else f" {camera} "
                painter.fillRect(painter.boundingRect(area, 0, title), QColor(theme.PANEL))
                painter.setPen(QColor(theme.TEXT))
                painter.drawText(area, title)
                place += QPoint(area.width() + 4, 0) if across else QPoint(0, area.height() + 4)
