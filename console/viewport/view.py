"""The 3D view's widget: drag to orbit, right-drag to pan, wheel to zoom, and drag the ring to move the tool."""

import math
from functools import partial

import numpy as np
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QWidget

from twindeck.console import theme
from twindeck.console.language import tr
from twindeck.console.model.notices import ASKS
from twindeck.console.model.session import Session
from twindeck.console.viewport import floor_and_zones
from twindeck.console.viewport.camera import PRESETS, OrbitCamera
from twindeck.console.viewport.model_chooser import ModelChooser
from twindeck.console.viewport.overlay import HANDLE_RADIUS, TOOL, Overlay
from twindeck.console.viewport.renderer import NoOpenGL, Renderer
from twindeck.console.viewport.scene import Scene
from twindeck.console.viewport.videos import Videos
from twindeck.console.widgets import button, line
from twindeck.twin.logs.traces import BASE
from twindeck.twin.physics.geometry import floor_height


class Viewport(QWidget):
    drawn = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.problem = ""
        self.frames_drawn = 0
        self.picture = QImage()
        self.camera: OrbitCamera | None = None
        self._scene: Scene | None = None
        self._renderer: Renderer | None = None
        self._shown: object = None
        self._pointer, self._dragging_tool = QPointF(), False
        try:
            self._renderer = Renderer()
        except NoOpenGL as error:
            self.problem = str(error)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAccessibleName(tr("3D view"))
        self.setMinimumSize(320, 150)
        self._presets = QWidget(self)
        views = [
            button(name, f"Look from here (Ctrl+{index})", partial(self.look, name))
            for index, name in enumerate(PRESETS, 1)
        ]
        self._presets.setLayout(line(*views, margin=8, spacing=4))
        self.offer, self.videos = ModelChooser(session, self), Videos(session, self)

    @property
    def accelerated(self) -> bool:
        return self._renderer is not None and not self._renderer.software

    def look(self, preset: str) -> None:
        if self._scene is not None:
            self._followed = self._scene.arm.model.body_pos[self._scene.arm.base, :2]
            self.camera = OrbitCamera.framing(self._scene.extent(self._session.joints("position")), preset)

    def refresh(self) -> None:
        """Draws only if something has changed."""
        session, store = self._session, self._session.store
        self.offer.refresh()
        self.videos.refresh()
        self._presets.setVisible(session.arm is not None)
        if (self._scene.arm if self._scene else None) is not session.arm and len(store):
            self._load()
        camera, size = self.camera, self.size() * self.devicePixelRatioF()
        if self._scene is None or self._renderer is None or camera is None or not len(store):
            if (message := self._message()) != self._shown:
                self._shown, self.picture = message, QImage()
                self.update()
            return
        session.jogger.view_heading = camera.heading
        if self._scene.arm.floating and np.isfinite(base := session.values(BASE[:2])).all():  # the view goes with it
            camera.centre, self._followed = camera.centre + np.append(base - self._followed, 0), base
        state = (
            session.joints("position").tobytes(),
            session.values(("tool_error", "part.x", "part.z", "force.z", *BASE)).tobytes(),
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
            self._shown, self.picture = state, self._renderer.draw(size, camera, *self._scene.poses(session))
            self.picture.setDevicePixelRatio(self.devicePixelRatioF())
            self.repaint()  # now, and not after the plots have been worked out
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
            if self.picture.isNull() or self.camera is None or session.arm is None or not len(session.store):
                painter.setPen(QColor(theme.SCENE.dim))
                painter.drawText(
                    self.rect().adjusted(40, 0, -40, -50),
                    Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap,
                    tr(self._message()),
                )
                return
            painter.drawImage(0, 0, self.picture)
            Overlay(painter, self.rect(), self.camera, session).paint()
            self._paint_caption(painter)
        self.frames_drawn += 1

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._presets.adjustSize()
        self._presets.move(self.width() - self._presets.width(), 0)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        session, self._pointer, self._dragging_tool = self._session, event.position(), False
        if self.camera is not None and event.button() == Qt.MouseButton.LeftButton and not session.jog_obstacle:
            tool = session.values(TOOL)
            (handle,) = self.camera.pixels(tool[None], self.width(), self.height())
            if math.dist(handle, (self._pointer.x(), self._pointer.y())) <= HANDLE_RADIUS + 6:
                session.jogger.target, self._dragging_tool = tool, True

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        move, self._pointer = event.position() - self._pointer, event.position()
        camera, jogger, side = self.camera, self._session.jogger, min(self.width(), self.height())
        if camera is None:
            return
        if self._dragging_tool:
            if jogger.target is not None:
                jogger.target = jogger.target + camera.shift(jogger.target, move.x(), move.y(), side)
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

    def _load(self) -> None:
        arm, cell = self._session.arm, self._session.store.cell
        self._scene = scene = Scene(arm, cell) if arm and cell else None
        self.look("Overview")
        if scene is not None and cell is not None and self.camera is not None and self._renderer is not None:
            floor = floor_and_zones.floor_lines(floor_height(scene.arm.model), self.camera.distance / 4)
            lines = np.concatenate([floor, floor_and_zones.zone_lines(cell.safety.keep_out)])
            self._renderer.load(
                scene.shapes, scene.moving, scene.bodies, lines, floor_and_zones.zone_faces(cell.safety.keep_out)
            )

    def _message(self) -> str:
        session, store = self._session, self._session.store
        if problem := ASKS if store.question else store.failure or self.problem:
            return problem
        if len(store):
            return "" if self.videos.isVisible() else "This data does not say which robot it is from."
        return f"Waiting for the robot…\n{store.health.problem}" if session.live else "Loading…"

    def _paint_caption(self, painter: QPainter) -> None:
        session = self._session
        if session.live and not session.playback.following:
            text, colour = f"LOOKING BACK at {session.clock_text(session.playback.time)}", theme.REPLAY
        elif session.stale:
            text, colour = f"STALE: this is {min(session.age, 1e6):.0f} s old", theme.CAUTION
        elif not session.live:
            text, colour = "", theme.REPLAY
        else:
            return
        for edge in (
            self.rect().adjusted(0, 0, 0, 3 - self.height()),
            self.rect().adjusted(0, self.height() - 3, 0, 0),
        ):
            painter.fillRect(edge, QColor(colour))
        if text := tr(text):
            font = painter.font()
            font.setPixelSize(18)
            font.setBold(True)
            painter.setFont(font)
            plate = painter.fontMetrics().boundingRect(text).adjusted(-10, -5, 10, 5)
            plate.moveTo(0, 0)
            painter.fillRect(plate, QColor(colour))
            painter.setPen(QColor("black" if colour == theme.CAUTION else "white"))
            painter.drawText(plate, Qt.AlignmentFlag.AlignCenter, text)
