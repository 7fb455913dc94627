"""Cameras and videos, in step with the cursor: beside the robot, or in its place where there is no model."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from PySide6.QtCore import QPoint, QPointF, QRect, QSize, Qt
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from twindeck.comms.phrases import Phrase, phrase
from twindeck.console import theme
from twindeck.console.language import tr
from twindeck.console.model.session import Session
from twindeck.twin.physics.kinematics import Kinematics
from twindeck.twin.physics.optics import projected
from twindeck.twin.spec.cell import Camera

if TYPE_CHECKING:
    from twindeck.console.model.video_decoder import VideoDecoder

_MOST = 4
_RGB = QImage.Format.Format_RGB888
_CORNER = QPoint(6, 42)


class _PictureView(NamedTuple):
    caption: str
    picture: QImage
    stale: bool
    camera: Camera | None

    @property
    def key(self) -> tuple[str, int]:
        return self.caption, self.picture.cacheKey()


class Videos(QWidget):
    """A click makes them large, or small again."""

    def __init__(self, session: Session, view: QWidget) -> None:
        super().__init__(view)
        self._session = session
        self._view = view
        self._clips = session.store.extras.clips
        self._large = False
        self._decoder: VideoDecoder | None = None
        self._kinematics: Kinematics | None = None
        self._decoded: dict[str, tuple[object, QImage]] = {}
        self.views: list[_PictureView] = []
        font = self.font()
        font.setPixelSize(11)
        self.setFont(font)
        self.hide()

    def refresh(self) -> None:
        session = self._session
        if session.store.extras.clips is not self._clips:
            self.release()
            self._clips = session.store.extras.clips
            if self._clips:
                from twindeck.console.model.video_decoder import VideoDecoder  # the decoder is slow to load

                self._decoder = VideoDecoder(self._clips)
        views = [*self._from_videos(), *self._from_cameras()][:_MOST]
        self.setVisible(bool(views))
        if views:
            self._lay_out(len(views), views[0].picture)
        if [each.key for each in views] != [each.key for each in self.views]:
            self.views = views
            self.update()

    def release(self) -> None:
        if self._decoder is not None:
            self._decoder.close()
        self._decoder = None

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._large = not self._large

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            for index, (caption, picture, stale, camera) in enumerate(self.views):
                area = QRect(self._step * index, self._cell - QSize(2, 2))
                painter.fillRect(area, QColor(theme.SCENE.panel))
                painter.setOpacity(0.45 if stale else 1.0)
                painter.drawImage(area, picture.convertToFormat(QImage.Format.Format_Grayscale8) if stale else picture)
                painter.setOpacity(1.0)
                if camera is not None and camera.position is not None and not stale:
                    self._paint_twin(painter, area, camera)
                painter.fillRect(painter.boundingRect(area, 0, f" {caption} "), QColor(theme.SCENE.panel))
                painter.setPen(QColor(theme.SCENE.warning if stale else theme.SCENE.text))
                painter.drawText(area, 0, f" {caption} ")

    def _lay_out(self, count: int, first: QImage) -> None:
        across = self._large or self._session.arm is None
        width = self._view.width()
        height = self._view.height()
        room = QSize((width - 12) // count, height - 90) if across else QSize(width // 4, (height - 130) // count)
        self._cell = (QSize(4, 3) if first.isNull() else first.size()).scaled(room, Qt.AspectRatioMode.KeepAspectRatio)
        self._step = QPoint(self._cell.width(), 0) if across else QPoint(0, self._cell.height())
        self.setGeometry(QRect(_CORNER, self._cell).united(QRect(_CORNER + self._step * (count - 1), self._cell)))

    def _from_videos(self) -> Iterator[_PictureView]:
        if self._decoder is not None:
            self._decoder.show(self._session.playback.time)
            for name, picture in self._decoder.pictures.items():
                if isinstance(picture, Phrase):
                    yield _PictureView(tr(phrase("%1: %2", name, picture)), QImage(), True, None)
                    continue
                if self._decoded.get(name, (None,))[0] is not picture:
                    (height, width, _) = picture.shape
                    stride = picture.strides[0]
                    self._decoded[name] = picture, QImage(picture.data, width, height, stride, _RGB)
                yield _PictureView(name, self._decoded[name][1], False, None)

    def _from_cameras(self) -> Iterator[_PictureView]:
        session = self._session
        if session.store.cell is None or not (session.live or session.store.pictures):
            return
        for camera in session.store.cell.cameras:
            taken, jpeg, age = session.picture(camera.name)
            if jpeg and self._decoded.get(camera.name, (None,))[0] != taken:
                self._decoded[camera.name] = taken, QImage.fromData(jpeg, "JPEG")  # type: ignore[arg-type]
            stale = not age <= camera.stale_after
            if not jpeg:
                state = phrase("no picture")
            else:
                state = (
                    phrase("STALE %1 s", f"{min(age, 1000000.0):.0f}") if stale else phrase("%1 s old", f"{age:.1f}")
                )
            picture = self._decoded[camera.name][1] if jpeg else QImage()
            yield _PictureView(f"{camera.name} · {tr(state)}", picture, stale, camera)

    def _paint_twin(self, painter: QPainter, area: QRect, camera: Camera) -> None:
        """Its joints and tool, as they were when the picture was taken."""
        session = self._session
        arm = self._session.arm
        if arm is None:
            return
        twin, measured = (
            session.store.values([f"{joint}.{name}" for joint in arm.joints], session.picture(camera.name)[0])
            for name in ("twin", "position")
        )
        if self._kinematics is None or self._kinematics.arm is not arm:
            self._kinematics = Kinematics(arm)
        self._kinematics.move(np.nan_to_num(np.where(np.isnan(twin), measured, twin)))
        painter.setClipRect(area)
        painter.setPen(QPen(QColor(theme.SCENE.twin), 1.5))
        for index, group in enumerate(arm.groups):
            anchors = self._kinematics.data.xanchor[arm.ids[list(group.joints)]]
            shares = projected(camera, np.vstack([anchors, self._kinematics.tool_of(index)[0]]))
            if np.isfinite(shares).all():
                points = [
                    QPointF(area.left() + x * area.width(), area.top() + y * area.height())
                    for x, y in shares.clip(-9, 9).tolist()
                ]
                painter.drawPolyline(points)
                for point in points:
                    painter.drawEllipse(point, 3, 3)
        painter.setClipping(False)
