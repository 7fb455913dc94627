"""Cameras and videos, in step with the cursor: beside the robot, or in its place where there is no model."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from PySide6.QtCore import QPoint, QPointF, QRect, QSize, Qt, QTimer
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from twindeck.comms.phrases import Phrase, phrase
from twindeck.console import theme
from twindeck.console.language import tr
from twindeck.console.model.session import Session
from twindeck.console.viewport.moving_base import in_world
from twindeck.twin.history.base_columns import BASE_POSE
from twindeck.twin.physics.kinematics import Kinematics
from twindeck.twin.physics.optics import projected
from twindeck.twin.spec.cell import Camera

if TYPE_CHECKING:
    from twindeck.console.model.video_decoder import VideoDecoder

_MOST = 4
_RGB = QImage.Format.Format_RGB888
_KEEP_SHAPE = Qt.AspectRatioMode.KeepAspectRatio
_ELIDE = Qt.TextElideMode.ElideRight
_GAP = QSize(2, 2)
_STALE_SECONDS = 2.0
_CORNER = QPoint(6, 42)


class _PictureView(NamedTuple):
    name: str
    state: str
    picture: QImage
    stale: bool
    camera: Camera | None

    @property
    def key(self) -> tuple[str, str, int]:
        return self.name, self.state, self.picture.cacheKey()


class Videos(QWidget):
    """A click makes them large, or small again."""

    def __init__(self, session: Session, view: QWidget) -> None:
        super().__init__(view)
        self._session = session
        self._view = view
        self._store = session.store
        self._chosen: list[str] | None = None
        self._large = False
        self.alone = True
        """Whether the view has nothing else to show."""
        self.time = math.nan
        """For which the pictures were decoded. After a seek, they do not wait for the window's next frame."""
        self._sooner = QTimer(self, singleShot=True, interval=3)
        self._sooner.timeout.connect(self.refresh)
        self.decoder: VideoDecoder | None = None
        self._kinematics: Kinematics | None = None
        self._decoded: dict[str, tuple[object, QImage]] = {}
        self.views: list[_PictureView] = []
        self._cells: list[QRect] = []
        font = self.font()
        font.setPixelSize(11)
        self.setFont(font)
        self.hide()

    @property
    def cameras(self) -> list[str]:
        store = self._session.store
        own = store.cell.cameras if store.cell and (self._session.live or store.pictures) else ()
        decoded = self.decoder.cameras if self.decoder else ()
        return list(dict.fromkeys([*decoded, *(each.name for each in own), *store.pictures]))

    @property
    def chosen(self) -> list[str]:
        return self.cameras[:_MOST] if self._chosen is None else [name for name in self.cameras if name in self._chosen]

    def choose(self, camera: str, shown: bool) -> None:
        """One too many takes the place of the last."""
        others = [name for name in self.chosen if name != camera]
        self._chosen = [camera, *others][:_MOST] if shown else others

    def refresh(self) -> None:
        store = self._session.store
        if store is not self._store:
            self.release()
            self._store = store
        if self.decoder is None and (store.extras.clips or store.bag_cameras.topics):
            from twindeck.console.model.video_decoder import VideoDecoder  # the decoder is slow to load

            self.decoder = VideoDecoder(store.extras.clips, store.bag_cameras)
        chosen = self.chosen
        decoded = [name for name in chosen if self.decoder and name in self.decoder.cameras]
        views = [*self._from_decoder(decoded), *(self._from_store(name) for name in chosen if name not in decoded)]
        self.setVisible(bool(views))
        if views:
            self._lay_out(views, across=self.alone or self._large)
        if [each.key for each in views] != [each.key for each in self.views]:
            self.views = views
            self.update()

    def release(self) -> None:
        self._sooner.stop()
        if self.decoder is not None:
            self.decoder.close()
        self.decoder = None

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._large = not self._large

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            for cell, (name, state, picture, stale, camera) in zip(self._cells, self.views, strict=True):
                painter.fillRect(cell, QColor(theme.SCENE.panel))
                area = QRect(QPoint(), picture.size().scaled(cell.size(), _KEEP_SHAPE))
                area.moveCenter(cell.center())
                painter.setOpacity(0.45 if stale else 1.0)
                painter.drawImage(area, picture.convertToFormat(QImage.Format.Format_Grayscale8) if stale else picture)
                painter.setOpacity(1.0)
                if camera is not None and camera.position is not None and not stale:
                    self._paint_twin(painter, area, camera)
                self._paint_caption(painter, cell, name, state, stale)

    def _paint_caption(self, painter: QPainter, cell: QRect, name: str, state: str, stale: bool) -> None:
        """On two lines, if one has no room."""
        metrics = painter.fontMetrics()
        caption = f" {name} · {state} " if state else f" {name} "
        if metrics.horizontalAdvance(caption) > cell.width():
            lines = (metrics.elidedText(each, _ELIDE, cell.width() - 8) for each in (name, state) if each)
            caption = "\n".join(f" {line} " for line in lines)
        painter.fillRect(painter.boundingRect(cell, 0, caption), QColor(theme.SCENE.panel))
        painter.setPen(QColor(theme.SCENE.warning if stale else theme.SCENE.text))
        painter.drawText(cell, 0, caption)

    def _lay_out(self, views: list[_PictureView], *, across: bool) -> None:
        """In as many columns as make them largest."""
        width = self._view.width()
        height = self._view.height()
        room = QSize(width - 12, height - 90) if across else QSize(width // 4, height - 130)
        shape = next((each.picture.size() for each in views if not each.picture.isNull()), QSize(4, 3))
        grids = {columns: math.ceil(len(views) / columns) for columns in range(1, len(views) + 1)}
        cells = {
            columns: shape.scaled(room.width() // columns, room.height() // rows, _KEEP_SHAPE)
            for columns, rows in grids.items()
        }
        columns = max(cells, key=lambda each: cells[each].width())
        cell = cells[columns]
        places = (divmod(index, columns) for index in range(len(views)))
        self._cells = [QRect(QPoint(column * cell.width(), row * cell.height()), cell - _GAP) for row, column in places]
        self.setGeometry(QRect(_CORNER, QSize(columns * cell.width(), grids[columns] * cell.height())))

    def _from_decoder(self, cameras: list[str]) -> Iterator[_PictureView]:
        if self.decoder is None:
            return
        playback = self._session.playback
        self.decoder.show(playback.time, cameras)
        self.time = self.decoder.time
        if self.time != playback.time and not playback.playing:
            self._sooner.start()
        ages = self.decoder.ages
        for name, picture in self.decoder.pictures.items():
            if isinstance(picture, Phrase):
                yield _PictureView(name, tr(picture), QImage(), True, None)
                continue
            if self._decoded.get(name, (None,))[0] is not picture:
                (height, width, _) = picture.shape
                self._decoded[name] = picture, QImage(picture.data, width, height, 3 * width, _RGB)
            yield _of_a_log(name, self._decoded[name][1], ages.get(name, 0.0))

    def _from_store(self, name: str) -> _PictureView:
        cell = self._session.store.cell
        camera = next((each for each in (cell.cameras if cell else ()) if each.name == name), None)
        taken, jpeg, age = self._session.picture(name)
        if not jpeg:
            return _PictureView(name, tr(phrase("no picture")), QImage(), True, camera)
        if self._decoded.get(name, (None,))[0] != taken:
            self._decoded[name] = taken, QImage.fromData(jpeg, "JPEG")  # type: ignore[arg-type]
        picture = self._decoded[name][1]
        if camera is None:
            return _of_a_log(name, picture, age)
        stale = not age <= camera.stale_after
        state = phrase("STALE %1 s", f"{min(age, 1000000.0):.0f}") if stale else phrase("%1 s old", f"{age:.1f}")
        return _PictureView(name, tr(state), picture, stale, camera)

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
        base = session.store.values(BASE_POSE, session.picture(camera.name)[0])
        if self._kinematics is None or self._kinematics.arm is not arm:
            self._kinematics = Kinematics(arm)
        self._kinematics.move(np.nan_to_num(np.where(np.isnan(twin), measured, twin)))
        painter.setClipRect(area)
        painter.setPen(QPen(QColor(theme.SCENE.twin), 1.5))
        for index, group in enumerate(arm.groups):
            anchors = self._kinematics.data.xanchor[arm.ids[list(group.joints)]]
            shares = projected(camera, in_world(arm, base, np.vstack([anchors, self._kinematics.tool_of(index)[0]])))
            if np.isfinite(shares).all() and not group.rolls:
                points = [
                    QPointF(area.left() + x * area.width(), area.top() + y * area.height())
                    for x, y in shares.clip(-9, 9).tolist()
                ]
                painter.drawPolyline(points)
                for point in points:
                    painter.drawEllipse(point, 3, 3)
        painter.setClipping(False)


def _of_a_log(name: str, picture: QImage, age: float) -> _PictureView:
    stale = age > _STALE_SECONDS
    return _PictureView(name, tr(phrase("%1 s old", f"{age:.0f}")) if stale else "", picture, stale, None)
