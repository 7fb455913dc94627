"""What is painted over the 3D picture: the tool's trail, the twin's forecast, the force, a base's contacts and command,
the operator's marks and the legend.
"""

import math

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRect, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from twindeck.comms.events import Code
from twindeck.comms.phrases import Phrase, phrase
from twindeck.console import theme
from twindeck.console.language import tr
from twindeck.console.model.base_path import since_last_leap
from twindeck.console.model.holders import holder
from twindeck.console.model.session import Session
from twindeck.console.viewport.camera import OrbitCamera
from twindeck.console.viewport.floor_and_zones import CIRCLE, box_edges
from twindeck.console.viewport.moving_base import MovingBase
from twindeck.twin.arrays import Floats
from twindeck.twin.fidelity.metrics import Verdict
from twindeck.twin.history.forecasts import RISK_VERDICT, Forecast
from twindeck.twin.history.poses import PUSHED_LIMB, tool_columns
from twindeck.twin.history.risk_reading import forecast_at
from twindeck.twin.history.store import Store
from twindeck.twin.physics.limbs import limbs_of

HANDLE_RADIUS = 16
_TRAIL_SECONDS = 3.0
_LEGEND_LEFT = 90
_LEGEND_ROW = 20
_CROSS = QPointF(7, 7), QPointF(7, -7)


def can_drag(session: Session) -> bool:
    return not session.jog_obstacle and session.jogger.steering is None


def shown_forecast(session: Session) -> Forecast | None:
    time = session.playback.time
    return None if session.stale else forecast_at(holder(session.store, time), time)


class Overlay:
    def __init__(
        self, painter: QPainter, area: QRect, camera: OrbitCamera, session: Session, base: MovingBase | None
    ) -> None:
        self._painter = painter
        self._area = area
        self._camera = camera
        self._session = session
        self._base = base
        self._forecast = shown_forecast(session)
        self._riding = camera if base is None else base.riding(camera)

    def paint(self) -> None:
        session = self._session
        tools = [tool_columns(limb) for limb in limbs_of(session.arm)] if session.arm else []
        self._painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        time = session.playback.time
        for tool in () if session.arm and session.arm.walks else tools:
            self._trail(holder(session.store, time), tool, time, theme.SCENE.text)
            if session.other is not None and session.other.covers(time):
                self._trail(session.other.store, tool, time + session.other.offset, theme.SCENE.overlay)
        self._zones()
        if self._forecast is not None:
            self._predicted_paths(self._forecast, time)
        if tools and not session.stale:
            pushed = session.value(PUSHED_LIMB)
            on_a_limb = 0 <= pushed < len(tools)
            point = session.values(tools[int(pushed) if on_a_limb else 0])
            self._force(point if on_a_limb or self._base is None else self._base.pose[:3])
        if self._base is not None:
            self._base_marks(self._base)
        if can_drag(session):
            self._operator_marks(session.jogged_tool()[0])
        self._axes()
        if session.arm is not None:
            self._legend()

    def _points(self, points: Floats, *, riding: bool = False) -> list[QPointF]:
        """They are in the world, or else ride with the base."""
        pixels = (self._riding if riding else self._camera).pixels(points, self._area.width(), self._area.height())
        return [QPointF(x, y) for x, y in np.nan_to_num(pixels, nan=-1e4).clip(-1e4, 1e4).tolist()]

    def _pen(self, colour: str, width: float = 1.0, alpha: float = 1.0, dashed: bool = False) -> None:
        shade = QColor(colour)
        shade.setAlphaF(alpha)
        self._painter.setPen(QPen(shade, width, Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine))

    def _trail(self, store: Store, tool: list[str], time: float, colour: str) -> None:
        if tool[0] not in store.frames.index:
            return
        times, columns = store.frames.between(tool, time - _TRAIL_SECONDS, time)
        _, path = since_last_leap(times, columns.T)
        points = self._points(path[::-2][::-1])
        quarter = len(points) // 4 + 1
        for age in range(4):
            self._pen(colour, 1.0, 0.2 + 0.22 * age)
            self._painter.drawPolyline(points[age * quarter : (age + 1) * quarter + 1])

    def _predicted_paths(self, forecast: Forecast, time: float) -> None:
        """Each ends in a cross while a warning stands and the twin fails there."""
        fails = self._foresees_failure()
        for path in forecast.ahead_of(time):
            points = self._points(path)
            self._pen(theme.SCENE.warning if fails else theme.SCENE.twin, 2.5 if fails else 1.5, 0.9, dashed=True)
            self._painter.drawPolyline(points)
            if fails and points:
                self._pen(theme.SCENE.warning, 3.0)
                self._painter.drawLines([QLineF(points[-1] - arm, points[-1] + arm) for arm in _CROSS])
                self._painter.drawText(points[-1] + QPointF(14, 4), tr(phrase("in %1 s", f"{forecast.end - time:.0f}")))

    def _foresees_failure(self) -> bool:
        fails = self._forecast is not None and self._forecast.success is False
        return fails and self._session.value(RISK_VERDICT) == Verdict.ALARM

    def _zones(self) -> None:
        safety = self._session.store.cell.safety if self._session.store.cell else None
        playback = self._session.playback
        status = self._session.status if playback.following else self._session.store.status_at(playback.time)
        if safety is None:
            return
        limiting = status.events.limiting if status else ()
        zones = list(safety.keep_out)
        if safety.workspace and Code.NEAR_WORKSPACE_EDGE() in limiting:
            zones.append(safety.workspace)
        for zone in zones:
            ends = self._points(box_edges(zone).reshape(-1, 3), riding=zone is safety.workspace)
            if min(end.x() for end in ends) <= -1e4:
                continue
            if zone is safety.workspace or Code.NEAR_KEEP_OUT_ZONE(zone.name) in limiting:
                self._pen(theme.SCENE.warning, 1.0, 0.8)
                self._painter.drawLines([QLineF(*ends[index : index + 2]) for index in range(0, 24, 2)])
            else:
                self._pen(theme.SCENE.faint)
            name = phrase("Workspace") if zone is safety.workspace else phrase("Keep out: %1", zone.name)
            self._painter.drawText(min(ends, key=QPointF.y) + QPointF(-40, -6), tr(name))

    def _force(self, tool: Floats) -> None:
        session = self._session
        force = session.values(("force.x", "force.y", "force.z"))
        size = math.hypot(*force)
        limit = session.store.limits.get("external_force")
        if limit is None or not size > 0.75 * limit:
            return
        start, end = self._points(
            np.array([tool, tool + force / size * self._camera.distance * min(0.1, 0.03 * size / limit + 0.02)])
        )
        self._pen(theme.SCENE.warning, 3.0)
        self._arrow([start, end])
        self._painter.drawText(end + QPointF(12, 4), f"{size:.0f} N")

    def _arrow(self, points: list[QPointF]) -> None:
        self._painter.drawPolyline(points)
        for turn in (150, -150):
            self._painter.drawLine(QLineF.fromPolar(13, QLineF(*points[-2:]).angle() + turn).translated(points[-1]))

    def _base_marks(self, base: MovingBase) -> None:
        self._pen(theme.SCENE.text, 1.5, 0.3)  # the picture has them too, where the robot does not hide them
        for sole in base.contacts():
            self._painter.drawPolyline(self._points(sole + base.ring(self._camera)))
        if text := base.command_text:
            self._pen(theme.SCENE.handle, 2.5)
            arrow = self._points(base.command(0.12 * self._camera.distance))
            self._arrow(arrow)
            self._painter.drawText(
                arrow[-1] + QPointF(-16 - self._painter.fontMetrics().horizontalAdvance(text), -8), text
            )
        if remark := base.remark:
            self._pen(theme.SCENE.dim if base.is_known else theme.CAUTION)
            self._painter.drawText(_LEGEND_LEFT + 6, self._area.height() - 2 * _LEGEND_ROW - 6, tr(remark))

    def _operator_marks(self, tool: Floats) -> None:
        painter = self._painter
        heading = self._session.heading()
        target = self._session.jogger.target
        at, below = self._points(np.array([tool, tool * (1, 1, 0)]), riding=True)
        self._pen(theme.SCENE.text, 1.0, 0.7, dashed=True)
        painter.drawLine(at, below)
        painter.drawPolyline(self._points(tool * (1, 1, 0) + 0.015 * CIRCLE, riding=True))
        self._pen(theme.SCENE.handle, 2.5)
        painter.drawEllipse(
            at if target is None else self._points(target[None], riding=True)[0], HANDLE_RADIUS, HANDLE_RADIUS
        )
        if heading is not None:
            (mark,) = self._points(heading[None], riding=True)
            self._pen(theme.SCENE.text, 2.0)
            painter.drawLines([QLineF(mark - arm, mark + arm) for arm in (QPointF(7, 0), QPointF(0, 7))])

    def _axes(self) -> None:
        origin = QPointF(44, self._area.height() - 44)
        self._pen(theme.SCENE.dim)
        for name, (right, up, _) in zip("xyz", self._camera.axes().T.tolist(), strict=True):
            self._painter.drawLine(origin, origin + QPointF(right, -up) * 24)
            self._painter.drawText(origin + QPointF(right, -up) * 33 + QPointF(-4, 4), name)

    def _twin_label(self) -> Phrase:
        session = self._session
        if not np.isnan(session.joints("twin")).all():
            return phrase("Twin")
        if session.store.health.progress < 1:
            return phrase("The twin is not this far yet")
        if self._base is not None and not self._base.is_known:
            return phrase("No twin: needs the base's pose or an IMU")
        if self._base is not None and np.isfinite(session.joints("command")).any():
            return phrase("No twin while it is down or limp")
        return phrase("No twin: needs commanded positions")

    def _legend(self) -> None:
        other = self._session.other
        entries = [
            ("■", theme.SCENE.text, phrase("Robot")),
            ("□", theme.SCENE.twin, self._twin_label()),
            ("■", theme.CAUTION, phrase("Disagrees")),
        ]
        if self._foresees_failure():
            entries.append(("×", theme.SCENE.warning, phrase("Predicted failure")))
        elif self._forecast is not None or self._session.store.forecasts:
            entries.append(("--", theme.SCENE.twin, phrase("Predicted path")))
        if other is not None:
            entries.append(("□", theme.SCENE.overlay, phrase("Overlay: %1", tr(other.title)[:40])))
        if self._base is not None and self._base.has_contacts:
            entries.append(("○", theme.SCENE.text, phrase("On the ground")))
        if self._base is not None and self._base.command_text:
            entries.append(("→", theme.SCENE.handle, phrase("Command")))
        if can_drag(self._session):
            entries += [("○", theme.SCENE.handle, phrase("Drag")), ("+", theme.SCENE.text, phrase("Stops here"))]
        self._paint_legend([(mark, colour, tr(name)) for mark, colour, name in entries])

    def _paint_legend(self, entries: list[tuple[str, str, str]]) -> None:
        """On plates, since the scene may be of any colour. What finds no room goes in a row above."""
        plate = QColor(theme.SCENE.background)
        plate.setAlphaF(0.7)
        x = _LEGEND_LEFT
        y = self._area.height() - _LEGEND_ROW
        for mark, colour, name in entries:
            width = 30 + self._painter.fontMetrics().horizontalAdvance(name)
            if x + width > self._area.width():
                x = _LEGEND_LEFT
                y -= _LEGEND_ROW
            self._painter.fillRect(x, y, width, _LEGEND_ROW, plate)
            self._pen(colour)
            self._painter.drawText(x + 6, y + 14, mark)
            self._pen(theme.SCENE.dim)
            self._painter.drawText(x + 22, y + 14, name)
            x += width
