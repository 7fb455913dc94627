"""A log's frames and poses at the cursor, painted over the 3D picture as labelled axes."""

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from twindeck.comms.phrases import phrase
from twindeck.console import theme
from twindeck.console.language import tr
from twindeck.console.model.session import Session
from twindeck.console.viewport.camera import OrbitCamera
from twindeck.twin.arrays import Floats
from twindeck.twin.history.frame_tree import FrameTree, Located
from twindeck.twin.logs.frame_links import NO_FRAME
from twindeck.twin.physics.link_frames import LinkFrames

_AXIS_COLOURS = ("#e5605a", "#62bd6a", "#5f9bf0")
_AXIS_PIXELS = 30
_STALE_SECONDS = 2.0
_SAME_PIXELS = 4
_MARGIN = 0.15
_MOST_NAMED = 3


class FrameAxes:
    """``located`` is what is drawn, in the view's world, and ``apart`` names what has no chain to the robot."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.shows_others = True
        self.shows_links = False
        self.located: list[Located] = []
        self.apart: list[str] = []
        self._known: object = None
        self._tree = FrameTree({})
        self._links: LinkFrames | None = None

    def __bool__(self) -> bool:
        return bool(self._tree.names)

    def refresh(self) -> None:
        session = self._session
        known = session.store, len(session.store.signals), session.arm
        if known != self._known:
            self._known = known
            self._tree = FrameTree(session.store.signals)
            self._links = LinkFrames(session.arm, self._tree.names) if session.arm and self else None

    @property
    def state(self) -> object:
        """While this stays the same, and the robot does not move, so do they."""
        session = self._session
        loaded = session.store.read_until
        return bool(self) and (self._tree, session.playback.time, loaded, self.shows_others, self.shows_links)

    def locate(self, bodies: Floats | None) -> None:
        """About the model's ``bodies``, as (bodies, 3, 4). Without them, the largest tree's root is the origin."""
        time = self._session.playback.time
        self.located = []
        self.apart = []
        if not self or self._session.store.is_unread(time):
            return
        if self._links is None or bodies is None:
            anchors = {self._tree.main_root(time): np.eye(4)}
        else:
            anchors = self._links.anchors(bodies)
            anchors |= {name: np.eye(4) for name in ("world", NO_FRAME) if name not in anchors}
        located, apart = self._tree.locate(time, anchors)
        self.located = [each for each in located if self._is_wanted(each.name)]
        self.apart = list(filter(self._is_wanted, apart))

    def extent(self) -> Floats:
        """Points that a camera should take in. A few frames that lie far from the rest are not among them."""
        points = np.array([each.pose[:3, 3] for each in self.located] or [np.zeros(3)])
        distances = np.linalg.norm(points - np.median(points, axis=0), axis=1)
        points = points[distances <= 4 * np.percentile(distances, 75)]
        return np.concatenate([points - _MARGIN, points + _MARGIN])

    def paint(self, painter: QPainter, area: QRect, camera: OrbitCamera, covered: QRect) -> None:
        """No label goes where the view is ``covered``."""
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        length = float(np.linalg.norm(camera.shift(camera.centre, _AXIS_PIXELS, 0, min(area.width(), area.height()))))
        labels: list[tuple[QPointF, list[Located]]] = []
        outside = []
        for each in self.located:
            points = each.pose[:3, 3] + np.vstack([np.zeros(3), length * each.pose[:3, :3].T])
            pixels = camera.pixels(points, area.width(), area.height())
            origin, *tips = (QPointF(x, y) for x, y in pixels.tolist())
            if not (np.isfinite(pixels).all() and QRectF(area).contains(origin)):
                outside.append(each.name)
                continue
            painter.setOpacity(0.4 if each.age > _STALE_SECONDS else 1.0)
            for tip, colour in zip(tips, _AXIS_COLOURS, strict=True):
                painter.setPen(QPen(QColor(colour), 2))
                painter.drawLine(origin, tip)
            near = next((own for at, own in labels if QLineF(at, origin).length() < _SAME_PIXELS), None)
            if near is None:
                labels.append((origin, [each]))
            else:
                near.append(each)
        painter.setOpacity(1.0)
        _paint_labels(painter, labels, QRectF(area), [QRectF(covered)])
        self._paint_missing(painter, area, outside)

    def _is_wanted(self, name: str) -> bool:
        return self.shows_links if self._links and name in self._links.own else self.shows_others

    def _paint_missing(self, painter: QPainter, area: QRect, outside: list[str]) -> None:
        lines = [phrase("Out of view: %1", _some(outside))] if outside else []
        if self.apart:
            lines.append(phrase("Not connected: %1", _some(self.apart)))
        painter.setPen(QColor(theme.SCENE.dim))
        corner = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignTop
        painter.drawText(area.adjusted(0, 46, -10, 0), corner, "\n".join(map(tr, lines)))


def _paint_labels(
    painter: QPainter, labels: list[tuple[QPointF, list[Located]]], area: QRectF, taken: list[QRectF]
) -> None:
    """Frames in one place share a label. One that has no room beside its axes is left out."""
    plate = QColor(theme.SCENE.panel)
    plate.setAlphaF(0.75)
    for origin, frames in labels:
        text = f" {_some([_title(each) for each in frames], 1)} "
        width = painter.fontMetrics().horizontalAdvance(text)
        height = painter.fontMetrics().height()
        corners = (QPointF(x, y) for y in (4, -4 - height, 5 + height) for x in (8, -8 - width))
        boxes = (QRectF(0, 0, width, height).translated(origin + corner) for corner in corners)
        if box := next((each for each in boxes if area.contains(each) and not any(map(each.intersects, taken))), None):
            taken.append(box)
            painter.fillRect(box, plate)
            painter.setPen(QColor(theme.SCENE.text))
            painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)


def _title(frame: Located) -> str:
    if frame.age <= _STALE_SECONDS:
        return frame.name
    return f"{frame.name} · {tr(phrase('%1 s old', f'{frame.age:.0f}'))}"


def _some(names: list[str], most: int = _MOST_NAMED) -> str:
    shown = ", ".join(name if len(name) <= 48 else f"…{name[-47:]}" for name in names[:most])
    return f"{shown} +{len(names) - most}" if len(names) > most else shown
