"""A plot of the user's own choice of signals: click or drag to move the cursor, scroll to zoom, right-drag to pan."""

import itertools
import math
from collections.abc import Iterable

import pyqtgraph as pg
from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import QWidget

from twindeck.console import theme
from twindeck.console.language import tr
from twindeck.console.model.session import Session
from twindeck.console.model.signal_names import SignalName
from twindeck.console.model.time_range import TimeRange
from twindeck.console.plots.canvas import Canvas, Trace, overlaid, round_range, round_up
from twindeck.console.widgets import vbox

DRAGGED = "application/x-twindeck-signals"
MOST_CURVES = 12
_TIME_STEPS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14_400, 43_200)
_LEGEND_HEIGHT = 16
_VALUE_WIDTH = 96


class Chart(QWidget):
    def __init__(self, session: Session, time_range: TimeRange) -> None:
        super().__init__()
        self.signals: list[SignalName] = []
        self._session = session
        self._time_range = time_range
        self._canvas = Canvas()
        self._cursor = pg.InfiniteLine(pen=pg.mkPen(theme.now.dim))
        self._canvas.box.addItem(self._cursor, ignoreBounds=True)
        self.legend = Legend(self.signals)
        self._shown: object = None
        self._axes: object = None
        self._pointer = 0.0
        self.highest = math.nan
        self._canvas.setMinimumSize(180, 74)
        self.setLayout(vbox(self.legend, self._canvas, spacing=0))

    def add(self, signals: Iterable[SignalName]) -> None:
        self.signals[:] = list(dict.fromkeys([*self.signals, *signals]))[:MOST_CURVES]

    def refresh_text(self) -> None:
        session = self._session
        other = self._session.other
        values = [each.text(session.store.reading(each.column, session.playback.time)) for each in self.signals]
        if other is not None:
            others = other.values([each.column for each in self.signals], session.playback.time)
            values = [
                f"{own} | {each.text(value)}" for each, own, value in zip(self.signals, values, others, strict=True)
            ]
        self.legend.show_values(values)

    def refresh(self) -> bool:
        """Returns whether it was drawn again."""
        session = self._session
        (start, end) = self._time_range.span
        following = self._session.playback.following
        pixel = (end - start) / max(self.width() - 90, 100)
        loaded = session.store.health.progress, math.floor(min(session.store.end, end) / pixel)
        state = (
            math.floor(end / pixel),
            round(pixel, 9),
            loaded,
            tuple(self.signals),
            session.stale,
            following,
            overlaid(session),
            self.height(),
        )
        changed = state != self._shown
        if changed:
            self._shown = state
            traces = [
                Trace(each.column, colour, each.scale)
                for each, colour in zip(self.signals, itertools.cycle(theme.now.curves))
            ]
            low, self.highest = self._canvas.draw(session, traces[::-1], start, end)
            self._lay_out(low, self.highest, start, end)
        self._cursor.setVisible(not following)
        if not following:
            self._cursor.setValue(round((session.playback.time - end) / pixel) * pixel)
        return changed

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pointer = event.position().x()
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        before = self._pointer
        self._pointer = event.position().x()
        (start, end) = self._time_range.span
        if event.buttons() & Qt.MouseButton.LeftButton:
            self._session.playback.seek(self._session.store, min(max(self._time_at(self._pointer), start), end))
        else:
            self._time_range.pan(self._time_at(before) - self._time_at(self._pointer))

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._time_range.zoom(self._time_at(event.position().x()), 0.7 ** (event.angleDelta().y() / 120))

    def _time_at(self, x: float) -> float:
        (start, end) = self._time_range.span
        area = self._canvas.box.sceneBoundingRect()
        return float(start + (end - start) * (x - area.left()) / max(area.width(), 1))

    def _lay_out(self, low: float, high: float, start: float, end: float) -> None:
        """While it follows a robot, the axis reads "seconds ago", and so stands still."""
        units = {each.unit for each in self.signals}
        seconds = round(end - start, 6)
        ago = self._session.playback.following and self._time_range.seconds is not None
        empty = math.isnan(low)
        first, last, step = round_range(*((0.0, 0.0) if empty else (low, high)), 2 * self._canvas.height() // 3 + 70)
        bottom, top = first * step, last * step + step / 50
        if not (empty or self._session.playback.following) and high - low > step:
            bottom, top = low - step / 10, high + step / 10
        axes = bottom, top, step, units, seconds, ago or end, self.width()
        if axes == self._axes:
            return
        self._axes = axes
        canvas = self._canvas
        unit = min(units) if len(units) == 1 else ""
        canvas.box.setRange(xRange=(-seconds, 0), yRange=(bottom, top), padding=0)
        canvas.values.setTicks(
            [[(each * step, f"{each * step:.7g} {unit}") for each in range(first, last + 1) if not empty]]
        )
        wanted = seconds * 110 / max(self.width() - 90, 110)
        tick = next((each for each in _TIME_STEPS if 0.5 < wanted <= each), round_up(wanted))
        if ago:
            marks = [(-each * tick, f"{-each * tick + 0:g} s") for each in range(int(seconds / tick) + 1)]
        else:
            layout = self._session.store.layout
            decimals = max(0, -math.floor(math.log10(tick)))
            zero = -layout.epoch if layout and layout.epoch is not None else self._session.store.origin
            count = (
                range(math.ceil((start - zero) / tick), math.floor((end - zero) / tick) + 1)
                if not math.isnan(zero)
                else ()
            )
            marks = [
                (zero + each * tick - end, self._session.clock_text(zero + each * tick, decimals)) for each in count
            ]
        canvas.times.setTicks([marks])


class Legend(QWidget):
    """Each signal in its colour, with its value at the cursor. A click on its cross takes it out."""

    def __init__(self, signals: list[SignalName]) -> None:
        super().__init__()
        self._signals = signals
        self.values: list[str] = []
        self.setFixedHeight(_LEGEND_HEIGHT)
        font = self.font()
        font.setPixelSize(11)
        self.setFont(font)

    def show_values(self, values: list[str]) -> None:
        self.setFixedHeight(max((area.bottom() + 1 for _, area in self._entries(values)), default=_LEGEND_HEIGHT))
        if values != self.values:
            self.values = values
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            metrics = painter.fontMetrics()
            colours = itertools.cycle(theme.now.curves)
            for (name, area), value, colour in zip(self._entries(self.values), self.values, colours, strict=False):
                room = area.width() - metrics.horizontalAdvance(f"×  {value} ")
                painter.setPen(QColor(colour))
                painter.drawText(area, 0, f"× {metrics.elidedText(name, Qt.TextElideMode.ElideLeft, room)}  {value}")

    def mousePressEvent(self, event: QMouseEvent) -> None:
        for index, (_, area) in enumerate(self._entries(self.values)):
            if area.contains(event.position().toPoint()) and event.position().x() < area.left() + 16:
                del self._signals[index]
                return

    def _entries(self, values: list[str]) -> list[tuple[str, QRect]]:
        """In rows, as words are. A group that all of them share is named once."""
        alike = len({each.group for each in self._signals}) == 1
        entries = []
        x = 4
        y = 0
        for index, (signal, value) in enumerate(zip(self._signals, values, strict=False)):
            name = tr(signal.title) if alike and index else tr(signal.name)
            wanted = self.fontMetrics().horizontalAdvance(f"× {name}  ") + _VALUE_WIDTH * (1 + value.count("|"))
            if index and x + wanted > self.width():
                x, y = 4, y + _LEGEND_HEIGHT
            entries.append((name, QRect(x, y, min(wanted, self.width() - x), _LEGEND_HEIGHT)))
            x += wanted
        return entries
