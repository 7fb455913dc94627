"""Signals against time. Click or drag to move the cursor, Shift-drag to measure, scroll to zoom, right-drag to pan."""

import math

import pyqtgraph as pg
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPen, QWheelEvent

from twindeck.console import theme
from twindeck.console.model.holders import loading_state
from twindeck.console.model.measurement import RangeDrag, sample_at
from twindeck.console.model.plot_layouts import Plot
from twindeck.console.model.session import Session
from twindeck.console.model.time_range import TimeRange
from twindeck.console.model.value_axis import axis_around, digits_between, round_up
from twindeck.console.plots.canvas import CanvasLayer, Trace, overlaid
from twindeck.console.plots.plot_widget import PlotWidget

_TIME_STEPS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14_400, 43_200)
_REACH = 5
_FLAG = 14


class Chart(PlotWidget):
    def __init__(self, session: Session, time_range: TimeRange, plot: Plot) -> None:
        super().__init__(session, time_range, plot)
        self._cursor = pg.InfiniteLine(pen=pg.mkPen(theme.now.dim))
        self.canvas.box.addItem(self._cursor, ignoreBounds=True)
        self._markers = CanvasLayer(self.canvas, self._paint_markers)
        self._drag = RangeDrag(session.playback)
        self._shown: object = None
        self._axes: object = None
        self._marked: object = None
        self._drawn_span = 0.0, 1.0
        self._pointed: float | None = None
        self._dragged_from = 0.0

    def refresh(self) -> bool:
        session = self._session
        (start, end) = self._time_range.span
        following = self._session.playback.following
        pixel = (end - start) / max(self.width() - 90, 100)
        loaded = loading_state(session.store), math.floor(min(session.store.end, end) / pixel)
        state = (
            math.floor(end / pixel),
            round(pixel, 9),
            loaded,
            tuple(self.signals),
            session.board.revision,
            session.stale,
            following,
            overlaid(session),
            self.height(),
            self.canvas.values.fixedWidth,
        )
        changed = state != self._shown
        if changed:
            self._shown = state
            self._drawn_span = start, end
            pairs = zip(self.signals, self.colours, strict=True)
            traces = [Trace(each.column, colour, each.scale) for each, colour in pairs]
            low, self.highest = self.canvas.draw(session, traces[::-1], start, end)
            self._digits = digits_between(low, self.highest)
            self._lay_out(low, self.highest, start, end)
        self._cursor.setVisible(not following)
        if not following:
            self._cursor.setValue(round((session.playback.time - end) / pixel) * pixel)
        return changed

    def show_markers(self, pointed: float | None) -> None:
        selected = self._session.playback.loop
        wanted = selected is not None or pointed is not None
        state = (selected, pointed, self._shown) if wanted else None
        if state != self._marked:
            self._marked = state
            self._pointed = pointed
            self._markers.redraw(visible=wanted)

    def time_under(self, place: QPointF) -> float | None:
        return self._time_at(place.x()) if self.canvas.area.contains(place) else None

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.pointer = None
        self._dragged_from = event.position().x()
        if event.button() == Qt.MouseButton.LeftButton:
            selecting = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
            self._drag.press(self._session.store, self._time_in_view(event), self._reach(), selecting=selecting)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        super().mouseMoveEvent(event)
        x = event.position().x()
        if event.buttons() & Qt.MouseButton.LeftButton:
            self._drag.move(self._session.store, self._time_in_view(event))
        elif event.buttons():
            self._time_range.pan(self._time_at(self._dragged_from) - self._time_at(x))
            self._dragged_from = x
        else:
            on_end = self._drag.end_near(self._time_at(x), self._reach()) is not None
            self.setCursor(Qt.CursorShape.SplitHCursor if on_end else Qt.CursorShape.ArrowCursor)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._time_range.zoom(self._time_at(event.position().x()), 0.7 ** (event.angleDelta().y() / 120))

    def _time_at(self, x: float) -> float:
        (start, end) = self._time_range.span
        area = self.canvas.area
        return start + (end - start) * (x - area.left()) / max(area.width(), 1)

    def _time_in_view(self, event: QMouseEvent) -> float:
        (start, end) = self._time_range.span
        return min(max(self._time_at(event.position().x()), start), end)

    def _reach(self) -> float:
        return self._time_at(_REACH) - self._time_at(0)

    def _x(self, time: float) -> float:
        """Not far beyond the plot, however far away the time is."""
        (start, end) = self._drawn_span
        area = self.canvas.area
        return area.left() + area.width() * min(max((time - start) / (end - start), -1), 2)

    def _paint_markers(self, painter: QPainter) -> None:
        area = self.canvas.area
        painter.setClipRect(QRectF(area.left() - 1, 0, area.width() + 2, area.bottom() + 3))
        if selected := self._session.playback.loop:
            left, right = map(self._x, selected)
            shade = QColor(theme.now.handle)
            shade.setAlpha(22)
            painter.fillRect(QRectF(left, area.top(), right - left, area.height()), shade)
            # Outside the range, so that they never meet, unless the plot ends there.
            flags = (
                left - _FLAG if left - _FLAG > area.left() else left,
                right if right + _FLAG < area.right() else right - _FLAG,
            )
            for name, time, x in zip("AB", selected, flags, strict=True):
                self._paint_line(painter, time, QPen(QColor(theme.now.handle)))
                flag = QRectF(x, 0, _FLAG, _FLAG)
                painter.fillRect(flag, QColor(theme.now.handle))
                painter.setPen(QColor(theme.now.background))
                painter.drawText(flag, Qt.AlignmentFlag.AlignCenter, name)
        if self._pointed is not None:
            self._paint_line(painter, self._pointed, QPen(QColor(theme.now.dim), 1, Qt.PenStyle.DotLine))

    def _paint_line(self, painter: QPainter, time: float, pen: QPen) -> None:
        """With a dot on each sample that is read at that time."""
        area = self.canvas.area
        painter.setPen(pen)
        painter.drawLine(QLineF(self._x(time), area.top(), self._x(time), area.bottom()))
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        for signal, colour in zip(self.signals, self.colours, strict=True):
            taken, value = sample_at(self._session.store, signal.column, time)
            if math.isfinite(value):
                y = self.canvas.box.mapViewToScene(QPointF(0, value * signal.scale)).y()
                painter.setBrush(QColor(colour))
                painter.drawEllipse(QPointF(self._x(taken), y), 3, 3)
        painter.restore()

    def _lay_out(self, low: float, high: float, start: float, end: float) -> None:
        """While it follows a robot, the axis reads "seconds ago", and so stands still."""
        following = self._session.playback.following
        units = {each.unit for each in self.signals}
        seconds = round(end - start, 6)
        ago = following and self._time_range.seconds is not None
        axis = axis_around(low, high, self.canvas.room_for_labels, tight=not following)
        axes = axis, units, seconds, ago or end, self.size()
        if axes == self._axes:
            return
        self._axes = axes
        self.canvas.show_range((-seconds, 0), axis, min(units) if len(units) == 1 else "")
        width = max(self.width() - 90, 110)
        label = self.canvas.fontMetrics().horizontalAdvance(self._session.clock_text(end, 2))
        wanted = seconds * max(min(110, width / 3), label + 10) / width
        tick = next((each for each in _TIME_STEPS if 0.5 < wanted <= each), round_up(wanted))
        if ago:
            marks = [(-each * tick, f"{-each * tick + 0:g} s") for each in range(math.ceil(0.98 * seconds / tick))]
        else:
            marks = self._clock_marks(start, end, tick)
        self.canvas.times.setTicks([marks])

    def _clock_marks(self, start: float, end: float, tick: float) -> list[tuple[float, str]]:
        """Without one whose label the edge would cut."""
        session = self._session
        layout = session.store.layout
        zero = -layout.epoch if layout and layout.epoch is not None else session.store.origin
        if math.isnan(zero):
            return []
        decimals = max(0, -math.floor(math.log10(tick)))
        overhang = self.canvas.fontMetrics().horizontalAdvance(session.clock_text(end, decimals)) / 2 - 15
        last = end - max(overhang, 0) * (end - start) / max(self.canvas.area.width(), 1)
        times = (
            zero + each * tick for each in range(math.ceil((start - zero) / tick), math.floor((last - zero) / tick) + 1)
        )
        return [(time - end, session.clock_text(time, decimals)) for time in times]
