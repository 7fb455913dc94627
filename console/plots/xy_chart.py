"""One signal against another, over the selected range, or else over the time that the other plots show."""

import math
from collections.abc import Sequence

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPen

from twindeck.console import theme
from twindeck.console.language import tr
from twindeck.console.model.holders import Share, shares
from twindeck.console.model.measurement import sample_at
from twindeck.console.model.plot_layouts import Plot
from twindeck.console.model.session import Session
from twindeck.console.model.time_range import TimeRange
from twindeck.console.model.value_axis import ValueAxis, axis_around
from twindeck.console.plots.canvas import CanvasLayer
from twindeck.console.plots.plot_widget import PlotWidget
from twindeck.twin.arrays import Floats
from twindeck.twin.history.derived import known_breaks
from twindeck.twin.history.store import Store
from twindeck.twin.history.xy_path import XyPath, XyPoints

_REACH = 30
_RIGHT_MARGIN = 36


class XyChart(PlotWidget):
    """A dot shows the cursor, and a click on the curve moves it there."""

    def __init__(self, session: Session, time_range: TimeRange, plot: Plot) -> None:
        super().__init__(session, time_range, plot)
        self.canvas.ci.setContentsMargins(0, 8, _RIGHT_MARGIN, 0)
        self.canvas.setMinimumWidth(230)
        self.canvas.times.setStyle(hideOverlappingLabels=_RIGHT_MARGIN)
        self._drawing = CanvasLayer(self.canvas, self._paint)
        self._paths: dict[tuple[bool, int], tuple[XyPath, bool]] = {}
        """The overlay's, and under True each share of the log's own, with whether its log was whole then."""
        self._axes = (axis_around(math.nan, math.nan, 0, tight=False),) * 2
        self._shown: object = None
        self._marked: object = None
        self._pointed: float | None = None

    @property
    def colours(self) -> Sequence[str]:
        return theme.now.text, theme.now.twin

    def names(self) -> list[str]:
        return [f"{tr(each.name)} {arrow}" for arrow, each in zip("→↑", self.signals, strict=True)]

    def refresh(self) -> bool:
        session = self._session
        start, end = session.playback.loop or self._time_range.span
        wanted = {(True, index): each for index, each in enumerate(shares(session.store, start, end))}
        if other := session.other:
            wanted[False, 0] = Share(other.store, start + other.offset, end + other.offset)
        self._paths = {key: path for key, path in self._paths.items() if key in wanted}
        moved = False
        for key, share in wanted.items():
            moved |= self._advance(key, *share)
        state = (
            tuple(self.signals),
            tuple(self._paths),
            self.canvas.area,
            self.canvas.values.fixedWidth,
            session.stale,
        )
        if not moved and state == self._shown:
            return False
        self._shown = state
        self._lay_out()
        self._drawing.redraw(visible=True)
        return True

    def show_markers(self, pointed: float | None) -> None:
        playback = self._session.playback
        state = pointed, playback.following or playback.time
        if state != self._marked:
            self._marked = state
            self._pointed = pointed
            self._drawing.update()

    def time_under(self, place: QPointF) -> float | None:
        """That of the nearest point, if one is near."""
        own = [path.points for (is_own, _), (path, _) in self._paths.items() if is_own and len(path.points.times)]
        if not own:
            return None
        points = XyPoints(*map(np.concatenate, zip(*own, strict=True)))
        x, y = self._pixels(points.x, points.y)
        distances = np.hypot(x - place.x(), y - place.y())
        return float(points.times[distances.argmin()]) if distances.min() <= _REACH else None

    def mousePressEvent(self, event: QMouseEvent) -> None:
        time = self.time_under(self._place(event))
        if time is not None and event.button() == Qt.MouseButton.LeftButton:
            self._session.playback.seek(self._session.store, time)

    def _advance(self, key: tuple[bool, int], store: Store, start: float, end: float) -> bool:
        operands = self._session.board.operands(store, self.plot.columns)
        loaded = store.health.progress >= 1
        if not operands:
            return self._paths.pop(key, None) is not None
        if key not in self._paths or (self._paths[key][0].operands, self._paths[key][1]) != (operands, loaded):
            self._paths[key] = XyPath(operands, known_breaks(store)), loaded
        return self._paths[key][0].advance(start, end)

    def _lay_out(self) -> None:
        x, y = self.signals
        points = [path.points for path, _ in self._paths.values()]
        tight = not self._session.playback.following
        across = _axis([each.x * x.scale for each in points], self.canvas.area.width() / 60, tight=tight)
        up = _axis([each.y * y.scale for each in points], self.canvas.room_for_labels, tight=tight)
        self._axes = across, up
        self.canvas.show_range((across.bottom, across.top), up, y.unit)
        self.canvas.times.setTicks([self._fitting(across, x.unit)])

    def _fitting(self, axis: ValueAxis, unit: str) -> list[tuple[float, str]]:
        """The ticks whose labels neither touch nor pass the right edge."""
        area = self.canvas.area
        kept = []
        taken = 0.0
        for value, label in axis.ticks(unit):
            middle = area.left() + area.width() * (value - axis.bottom) / (axis.top - axis.bottom)
            half = self.canvas.fontMetrics().horizontalAdvance(label) / 2
            if taken <= middle - half and middle + half <= area.right() + _RIGHT_MARGIN:
                kept.append((value, label))
                taken = middle + half + 5
        return kept

    def _pixels(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        area = self.canvas.area
        across, up = (
            (values * signal.scale - axis.bottom) / (axis.top - axis.bottom)
            for values, signal, axis in zip((x, y), self.signals, self._axes, strict=True)
        )
        return area.left() + area.width() * across, area.bottom() - area.height() * up

    def _paint(self, painter: QPainter) -> None:
        session = self._session
        painter.setClipRect(self.canvas.area.adjusted(-4, -4, 4, 4))
        for (own, _), (path, _) in sorted(self._paths.items()):
            colour = theme.now.twin if own else theme.now.overlay
            self._paint_points(painter, path.points, QColor(theme.now.faint if session.stale else colour))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QColor(theme.now.text))
        for time, fill in ((session.playback.time, theme.now.text), (self._pointed, theme.now.background)):
            if time is not None:
                values = np.array([[sample_at(session.store, each.column, time)[1]] for each in self.signals])
                (x,), (y,) = self._pixels(*values)
                if math.isfinite(x + y):
                    painter.setBrush(QColor(fill))
                    painter.drawEllipse(QPointF(x, y), 3.5, 3.5)

    def _paint_points(self, painter: QPainter, points: XyPoints, colour: QColor) -> None:
        if not len(points.times):
            return
        x, y = self._pixels(points.x, points.y)
        painter.setPen(QPen(colour, 0))
        painter.drawPath(pg.arrayToQPath(x, y, points.joined, finiteCheck=False))
        alone = ~points.joined & ~np.roll(points.joined, 1)
        if alone.any():
            painter.setPen(QPen(colour, 2))
            painter.drawPoints(pg.functions.arrayToQPolygonF(x[alone], y[alone]))


def _axis(values: Sequence[Floats], labels: float, *, tight: bool) -> ValueAxis:
    every = np.concatenate([[math.nan], *values])
    return axis_around(float(np.fmin.reduce(every)), float(np.fmax.reduce(every)), labels, tight=tight)
