"""Cameras and videos, in step with the cursor: beside the robot, or in its place where there is no model."""

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtCore import QPoint, QPointF, QRect, QSize, Qt, QTimer
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QPen, QRegion
from PySide6.QtWidgets import QSlider, QWidget

from twindeck.comms.phrases import Phrase, phrase
from twindeck.console import theme
from twindeck.console.language import tr
from twindeck.console.model.holders import holder, loading_state
from twindeck.console.model.session import Session
from twindeck.console.viewport.renderer import NoOpenGL
from twindeck.console.viewport.twin_blend import TwinBlend
from twindeck.console.widgets import tooltip
from twindeck.twin.errors import InputError
from twindeck.twin.history.updates import Layout
from twindeck.twin.physics.model import Model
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
_BLEND = phrase("Blend twin")
_BLEND_ROW = 22
_WIDEST_BLEND = 320
_PADDING = 6


class _PictureView(NamedTuple):
    name: str
    state: str
    picture: QImage
    stale: bool
    camera: Camera | None
    taken: float = math.nan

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
        self._layout: Layout | None = None
        self._twin: TwinBlend | None = None
        self._basis: object = None
        self._blends: dict[str, QImage] = {}
        self.blend = QSlider(Qt.Orientation.Horizontal, self)
        self.blend.setMaximum(100)
        self.blend.setSingleStep(5)
        self.blend.setPageStep(25)
        self.blend.setAccessibleName(tr(_BLEND))
        self.blend.setToolTip(tooltip(phrase("Lay the twin's picture over the camera's. They should line up.")))
        self.blend.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # after a click, the keys still jog and step
        self.blend.valueChanged.connect(self._draw_twins)
        self._decoded: dict[str, tuple[object, QImage]] = {}
        self.views: list[_PictureView] = []
        self._cells: list[QRect] = []
        font = self.font()
        font.setPixelSize(11)
        self.setFont(font)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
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

    @property
    def covered(self) -> QRegion:
        """Of the view. Nothing shows through there, so neither is painted again for the sake of the other."""
        return self.mask().translated(self.pos()) if self.isVisible() else QRegion()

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
        cells = self._cells
        if views:
            self._follow_model()
            self._lay_out(views, across=self.alone or self._large)
        shown = list(zip(cells, (each.key for each in self.views), strict=False))
        awaited = [name for name, each in self._blends.items() if each.isNull()]
        self.views = views
        if (basis := (loading_state(store), self._twin)) != self._basis:  # of what is drawn over the pictures
            self._basis = basis
            self.update()
        for cell, view in zip(self._cells, views, strict=False):
            if (cell, view.key) not in shown or view.name in awaited:
                self._draw_twin(cell, view)

    def release(self) -> None:
        self._sooner.stop()
        if self.decoder is not None:
            self.decoder.close()
        self.decoder = None
        if self._twin is not None:
            self._twin.close()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if any(each.contains(event.position().toPoint()) for each in self._cells):
            self._large = not self._large

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            for cell, view in zip(self._cells, self.views, strict=True):
                if not event.region().intersects(cell):
                    continue
                picture = view.picture
                stale = view.stale
                painter.fillRect(cell, QColor(theme.SCENE.panel))
                area = _area_in(cell, picture)
                painter.setOpacity(0.45 if stale else 1.0)
                painter.drawImage(area, picture.convertToFormat(QImage.Format.Format_Grayscale8) if stale else picture)
                painter.setOpacity(1.0)
                if self._is_located(view) and not stale:
                    painter.setClipRect(area)
                    self._paint_twin(painter, area, view)
                    self._paint_new_things(painter, area, view)
                    painter.setClipping(False)
                self._paint_caption(painter, cell, view.name, view.state, stale)
            if self.blend.isVisibleTo(self):
                row = self._blend_row()
                painter.fillRect(row, QColor(theme.SCENE.panel))
                painter.setPen(QColor(theme.SCENE.text))
                painter.drawText(row.adjusted(_PADDING, 0, 0, 0), Qt.AlignmentFlag.AlignVCenter, tr(_BLEND))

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
        self.blend.setVisible(any(map(self._is_located, views)))
        below = _BLEND_ROW if self.blend.isVisibleTo(self) else 0
        height = self._view.height() - below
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
        self.setGeometry(QRect(_CORNER, QSize(columns * cell.width(), grids[columns] * cell.height() + below)))
        left = self.fontMetrics().horizontalAdvance(tr(_BLEND)) + 2 * _PADDING
        right = min(self.width() - _GAP.width(), _WIDEST_BLEND) - _PADDING
        self.blend.setGeometry(left, self.height() - _BLEND_ROW, right - left, _BLEND_ROW)
        self.setMask(reduce(QRegion.united, self._cells, QRegion(self._blend_row() if below else QRect())))

    def _blend_row(self) -> QRect:
        return QRect(0, self.height() - _BLEND_ROW, self.blend.geometry().right() + _PADDING, _BLEND_ROW)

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
        return _PictureView(name, tr(state), picture, stale, camera, taken)

    def _follow_model(self) -> None:
        store = self._session.store
        arm = self._session.arm
        layout = store.layout
        if self._layout is layout or (arm is None and layout is not None and layout.mjcf):
            return
        self._layout = layout
        if self._twin is not None:
            self._twin.close()
        self._twin = None
        if arm is not None and layout is not None and store.cell is not None:
            with suppress(InputError):  # the cell names a frame that this model lacks
                self._twin = TwinBlend(Model(store.cell, arm, arm, layout.calibration))

    def _is_located(self, view: _PictureView) -> bool:
        return view.camera is not None and self._twin is not None and view.name in self._twin.cameras

    def _draw_twins(self) -> None:
        for cell, view in zip(self._cells, self.views, strict=False):
            self._draw_twin(cell, view)

    def _draw_twin(self, cell: QRect, view: _PictureView) -> None:
        """Not while painting, since OpenGL changes the context."""
        self._blends.pop(view.name, None)
        if self._twin is not None and self.blend.value() and self._is_located(view) and not view.stale:
            size = _area_in(cell, view.picture).size() * self.devicePixelRatioF()
            with suppress(NoOpenGL):  # which the 3D view says
                store = holder(self._session.store, view.taken)
                self._blends[view.name] = self._twin.picture(store, view.name, view.taken, size)
        self.update(cell)

    def _paint_twin(self, painter: QPainter, area: QRect, view: _PictureView) -> None:
        """Its picture if that is blended in, and otherwise its joints and tool."""
        if self._twin is None:
            return
        if view.name in self._blends:
            painter.setOpacity(self.blend.value() / self.blend.maximum())
            painter.drawImage(area, self._blends[view.name])
            painter.setOpacity(1.0)
            return
        painter.setPen(QPen(QColor(theme.SCENE.twin), 1.5))
        for line in self._twin.skeleton(holder(self._session.store, view.taken), view.name, view.taken):
            points = [_point_in(area, x, y) for x, y in line.clip(-9, 9).tolist()]
            painter.drawPolyline(points)
            for point in points:
                painter.drawEllipse(point, 3, 3)

    def _paint_new_things(self, painter: QPainter, area: QRect, view: _PictureView) -> None:
        painter.setPen(QPen(QColor(theme.SCENE.warning), 2))
        radius = area.width() / 12
        for alarm in self._session.store.alarms.values():
            if alarm.spot and alarm.camera == view.name and alarm.active_at(view.taken):
                painter.drawEllipse(_point_in(area, *alarm.spot), radius, radius)


def _area_in(cell: QRect, picture: QImage) -> QRect:
    area = QRect(QPoint(), picture.size().scaled(cell.size(), _KEEP_SHAPE))
    area.moveCenter(cell.center())
    return area


def _point_in(area: QRect, x: float, y: float) -> QPointF:
    return QPointF(area.left() + x * area.width(), area.top() + y * area.height())


def _of_a_log(name: str, picture: QImage, age: float) -> _PictureView:
    stale = age > _STALE_SECONDS
    return _PictureView(name, tr(phrase("%1 s old", f"{age:.0f}")) if stale else "", picture, stale, None)
