"""The 3D view's widget: drag to orbit, right-drag to pan, wheel to zoom, and drag the ring to move the tool."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtCore import QPointF, QRect, QSize, Qt, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QRegion, QWheelEvent
from PySide6.QtWidgets import QWidget

from twindeck.comms.phrases import NOTHING, Phrase, phrase
from twindeck.console import theme
from twindeck.console.language import tr
from twindeck.console.model.notices import NEEDS_MAP, data_problem
from twindeck.console.model.session import Session
from twindeck.console.viewport import floor_and_zones
from twindeck.console.viewport.camera import PRESET_TITLES, OrbitCamera
from twindeck.console.viewport.frame_axes import FrameAxes
from twindeck.console.viewport.model_chooser import ModelChooser
from twindeck.console.viewport.moving_base import MovingBase
from twindeck.console.viewport.overlay import HANDLE_RADIUS, Overlay, can_drag, shown_forecast
from twindeck.console.viewport.renderer import NoOpenGL, ViewRenderer
from twindeck.console.viewport.scene import Scene
from twindeck.console.viewport.show_menu import ShowMenu
from twindeck.console.viewport.videos import Videos
from twindeck.console.widgets import button, hbox
from twindeck.twin.errors import explained
from twindeck.twin.history.base_columns import BASE_COMMAND, BASE_POSE
from twindeck.twin.history.forecasts import RISK_VERDICT
from twindeck.twin.physics.geometry import floor_height

_NO_JOINTS = phrase("This log has no joints.")
_ROOM_BELOW = 0.04  # of the camera's distance, for the legend, and for a base's arrow on the ground
_CAPTION = QSize(300, 30)
"""In the top left corner, where no button may hide it."""


class Viewport(QWidget):
    drawn = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.problem = NOTHING
        self.frames_drawn = 0
        self.picture = QImage()
        self.camera: OrbitCamera | None = None
        self._scene: Scene | None = None
        self._base: MovingBase | None = None
        self._zone_lines = np.zeros((0, 7))
        self._renderer: ViewRenderer | None = None
        self._subject: object = False
        self._shown: object = None
        self._pointer = QPointF()
        self._dragging_tool = False
        try:
            self._renderer = ViewRenderer()
        except NoOpenGL as error:
            self.problem = explained(error)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAccessibleName(tr(phrase("3D view")))
        self.setMinimumSize(320, 150)
        self._presets = QWidget(self)
        views = [
            button(title, phrase("Look from here (Ctrl+%1)", index), partial(self.look, name))
            for index, (name, title) in enumerate(PRESET_TITLES.items(), 1)
        ]
        self.model_chooser = ModelChooser(session, self)
        self.videos = Videos(session, self)
        self.frames = FrameAxes(session)
        self.show_button = button(phrase("Show"), phrase("Choose the cameras and frames"))
        self.show_button.setMenu(ShowMenu(self.videos, self.frames, self))
        self._views = views
        self.follow_button = button(phrase("Follow"), phrase("Move the camera with the robot"))
        self.follow_button.setCheckable(True)
        self.follow_button.setChecked(True)
        self.follow_button.setStyleSheet(f":checked {{ background: {theme.now.faint}; }}")  # it is on when all is well
        self._presets.setLayout(hbox(self.show_button, self.follow_button, *views, margin=8, spacing=4))

    @property
    def accelerated(self) -> bool:
        return self._renderer is not None and not self._renderer.software

    def look(self, preset: str) -> None:
        if self._scene is not None:
            self.camera = OrbitCamera.framing(self._scene.extent(self._session.joints("position")), preset)
            if self._base is not None:
                self._base.centre_on(self.camera)
            self.camera.centre[2] -= _ROOM_BELOW * self.camera.distance
        elif self.frames:
            self.frames.locate(None)
            self.camera = OrbitCamera.framing(self.frames.extent(), preset)

    @property
    def steps(self) -> tuple[Callable[[], None], ...]:
        """Of a frame. Each of them is slow when it first meets a model."""
        return self._follow_subject, self.videos.refresh, self.refresh

    def _follow_subject(self) -> None:
        session = self._session
        self.model_chooser.refresh()
        self.frames.refresh()
        subject = session.arm or bool(self.frames)
        self.videos.alone = not subject
        if subject != self._subject and len(session.store):
            self._subject = subject
            self._load()

    def refresh(self) -> None:
        """Draws only if something has changed."""
        session = self._session
        store = self._session.store
        self._follow_subject()
        subject = not self.videos.alone
        self._show_buttons(subject)
        camera = self.camera
        size = self.size() * self.devicePixelRatioF()
        if not subject or self._renderer is None or camera is None or not len(store):
            message = self._message()
            if message != self._shown:
                self._shown = message
                self.picture = QImage()
                self.update()
            return
        scene = self._scene
        if self._base is not None:
            self._base.update()
            if self.follow_button.isChecked():
                self._base.follow(camera)
        session.jogger.view_heading = self._riding(camera).heading
        state = (
            session.joints("position").tobytes(),
            session.values(("tool_error", "force.z", RISK_VERDICT, *BASE_POSE, *BASE_COMMAND)).tobytes(),
            scene and scene.object_poses(session).tobytes(),
            self.frames.state,
            shown_forecast(session),
            store.is_unread(session.playback.time),
            session.jogger.group,
            session.other
            and (
                session.other,
                session.other.offset,
                session.other.covers(session.playback.time),
                session.playback.time,
            ),
            camera.view().tobytes(),
            size,
            session.stale and int(min(session.age, 1e6)) + 1,
            session.jog_obstacle,
        )
        if state != self._shown:
            bodies, ghosts = scene.poses(session) if scene else (np.zeros((0, 4, 4)), [])
            self.frames.locate(bodies[:, :3] if scene else None)
            if self._base is not None:
                self._renderer.replace_lines(np.concatenate([self._base.lines(camera), self._zone_lines]))
            self.picture = self._renderer.draw(size, camera, bodies, ghosts)
            self._shown = state
            self.picture.setDevicePixelRatio(self.devicePixelRatioF())
            self.repaint(QRegion(self.rect()) - self.videos.covered)  # now, and not after the plots
            self.drawn.emit()

    def release(self) -> None:
        self.videos.release()
        if self._renderer is not None:
            self._renderer.close()
        self._renderer = None

    def paintEvent(self, event: QPaintEvent) -> None:
        session = self._session
        with QPainter(self) as painter:
            if self.picture.deviceIndependentSize().toSize() != self.size():
                painter.fillRect(self.rect(), QColor(theme.SCENE.background))
            if self.picture.isNull() or self.camera is None or not len(session.store):
                painter.setPen(QColor(theme.SCENE.dim))
                painter.drawText(
                    self.rect().adjusted(40, 0, -40, -50),
                    Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap,
                    tr(self._message()),
                )
                return
            painter.drawImage(0, 0, self.picture)
            covered = self.videos.geometry() if self.videos.isVisible() else QRect()
            self.frames.paint(painter, self.rect(), self.camera, covered)
            Overlay(painter, self.rect(), self.camera, session, self._base).paint()
            self._paint_caption(painter)
        self.frames_drawn += 1

    def mousePressEvent(self, event: QMouseEvent) -> None:
        session = self._session
        self._pointer = event.position()
        self._dragging_tool = False
        if self.camera is not None and event.button() == Qt.MouseButton.LeftButton and can_drag(session):
            tool = session.jogged_tool()[0]
            (handle,) = self._riding(self.camera).pixels(tool[None], self.width(), self.height())
            if math.dist(handle, (self._pointer.x(), self._pointer.y())) <= HANDLE_RADIUS + 6:
                session.jogger.target = tool
                self._dragging_tool = True

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        move = event.position() - self._pointer
        self._pointer = event.position()
        camera = self.camera
        jogger = self._session.jogger
        side = min(self.width(), self.height())
        if camera is None:
            return
        if self._dragging_tool:
            if jogger.target is not None:
                jogger.target = jogger.target + self._riding(camera).shift(jogger.target, move.x(), move.y(), side)
        elif event.buttons() == Qt.MouseButton.LeftButton and not event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            camera.orbit(move.x(), move.y())
        else:
            camera.centre = camera.centre - camera.shift(camera.centre, move.x(), move.y(), side)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._session.jogger.target = None
        self._session.communicate()

    def wheelEvent(self, event: QWheelEvent) -> None:
        if self.camera is not None:
            self.camera.zoom(event.angleDelta().y() / 120)

    def _show_buttons(self, drawn: bool) -> None:
        for each in self._views:
            each.setVisible(drawn)
        self.follow_button.setVisible(drawn and self._base is not None)
        self.show_button.setVisible(bool(self.frames) or (not self._session.live and len(self.videos.cameras) > 1))
        size = self._presets.sizeHint()
        left = self.width() - size.width()
        top = 0 if left >= _CAPTION.width() else _CAPTION.height()
        self._presets.setGeometry(left, top, size.width(), size.height())

    def _load(self) -> None:
        arm = self._session.arm
        cell = self._session.store.cell
        self._scene = scene = Scene(arm, cell) if arm and cell else None
        self._base = MovingBase(scene.arm, self._session) if scene and scene.arm.floating else None
        self.look("Overview")
        if self.camera is None or self._renderer is None:
            return
        zones = cell.safety.keep_out if cell else ()
        floor = floor_and_zones.floor_lines(floor_height(scene.arm.model) if scene else 0.0, self.camera.distance / 4)
        self._zone_lines = floor_and_zones.zone_lines(zones)
        lines = np.concatenate([floor, self._zone_lines])
        bodies = (scene.shapes, scene.ghostly, scene.bodies) if scene else ([], [], 0)
        self._renderer.load(*bodies, lines, floor_and_zones.zone_faces(zones))

    def _riding(self, camera: OrbitCamera) -> OrbitCamera:
        """In the frame in which tools are jogged."""
        return camera if self._base is None else self._base.riding(camera)

    def _message(self) -> Phrase:
        session = self._session
        store = self._session.store
        if store.question:
            return NEEDS_MAP
        if store.failure or self.problem:
            return Phrase(store.failure) or self.problem
        if len(store):
            if self.videos.isVisible():
                return NOTHING
            return phrase("This data does not say which robot it is from.") if store.layout else _NO_JOINTS
        if session.live:
            return phrase("Waiting for the robot…\n%1", data_problem(session))
        return phrase("Loading…")

    def _paint_caption(self, painter: QPainter) -> None:
        session = self._session
        if session.live and not session.playback.following:
            text = tr(phrase("LOOKING BACK at %1", session.clock_text(session.playback.time)))
            colour = theme.REPLAY
        elif session.stale:
            text = tr(phrase("STALE: this is %1 s old", f"{min(session.age, 1000000.0):.0f}"))
            colour = theme.CAUTION
        elif not session.live:
            unread = session.store.is_unread(session.playback.time)
            text = tr(phrase("Only the pictures have been read this far")) if unread else ""
            colour = theme.REPLAY
        else:
            return
        for edge in (
            self.rect().adjusted(0, 0, 0, 3 - self.height()),
            self.rect().adjusted(0, self.height() - 3, 0, 0),
        ):
            painter.fillRect(edge, QColor(colour))
        if text:
            font = painter.font()
            font.setPixelSize(18)
            font.setBold(True)
            painter.setFont(font)
            plate = painter.fontMetrics().boundingRect(text).adjusted(-10, -5, 10, 5)
            plate.moveTo(0, 0)
            painter.fillRect(plate, QColor(colour))
            painter.setPen(QColor("black" if colour == theme.CAUTION else "white"))
            painter.drawText(plate, Qt.AlignmentFlag.AlignCenter, text)
