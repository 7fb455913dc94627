"""A strip chart of store columns, up to the cursor.

The time axis reads "seconds ago" and the value axis moves in round steps, so that neither has to be laid out again
for each frame. That, one-pixel pens and the envelope are what make it fast.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyqtgraph as pg
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QWidget

from twindeck.console import theme
from twindeck.console.plots.envelope import envelope, round_up
from twindeck.console.widgets import line
from twindeck.twin.monitor.desk import Desk


@dataclass(frozen=True)
class Trace:
    column: str
    colour: str = theme.TEXT


@dataclass(frozen=True)
class Limit:
    value: float
    is_floor: bool = False


class Strip(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._view = pg.PlotWidget(background=theme.BACKGROUND, enableMenu=False)
        self._plot = plot = self._view.getPlotItem()
        plot.setMouseEnabled(x=False, y=False)
        plot.disableAutoRange()
        plot.hideButtons()
        plot.layout.setContentsMargins(0, 8, 16, 0)
        for side in ("left", "bottom"):
            plot.getAxis(side).setPen(theme.LINE)
            plot.getAxis(side).setTextPen(theme.DIM)
            plot.getAxis(side).setStyle(hideOverlappingLabels=False)
        plot.getAxis("left").setWidth(72)
        font = self.font()
        font.setPixelSize(11)
        self._view.setFont(font)
        self._band = pg.LinearRegionItem(
            orientation="horizontal", movable=False, brush=QColor(255, 255, 255, 14), pen=pg.mkPen(None)
        )
        self._limit = pg.InfiniteLine(angle=0, pen=pg.mkPen(theme.FAINT, dash=[4, 4]))
        self._note = pg.TextItem(color=theme.DIM, anchor=(0, 1))
        self._note.setFont(font)
        for item in (self._band, self._limit, self._note):
            plot.addItem(item, ignoreBounds=True)
        self._curves: list[pg.PlotCurveItem] = []
        self._shown: object = None
        self._axes: object = None
        self.setMinimumHeight(70)
        self.setLayout(line(self._view))

    def refresh(
        self, desk: Desk, traces: Sequence[Trace], unit: str, scale: float, seconds: float, limit: Limit | None = None
    ) -> None:
        store = desk.store
        end, pixel = desk.playback.time, seconds / max(self.width() - 90, 100)
        state = math.floor(end / pixel), traces, seconds, limit, desk.stale, self.width(), len(store) > 0
        if state == self._shown or not self.isVisible():
            return
        self._shown = state
        rows = slice(int(np.searchsorted(store.times, end - seconds)), desk.row + 1)
        while len(self._curves) < len(traces):
            self._curves.append(pg.PlotCurveItem(antialias=False))
            self._plot.addItem(self._curves[-1])
        low = high = math.nan
        for curve, trace in zip(self._curves, traces, strict=False):
            times, values = envelope(store.times[rows], store.series(trace.column, rows) * scale, pixel)
            curve.setData(times - end, values, connect="finite")
            curve.setPen(theme.FAINT if desk.stale else trace.colour)
            low, high = np.fmin.reduce(values, initial=low), np.fmax.reduce(values, initial=high)
        for curve in self._curves[len(traces) :]:
            curve.clear()
        self._lay_out(
            float(low), float(high), unit, seconds, Limit(limit.value * scale, limit.is_floor) if limit else None
        )

    def _lay_out(self, low: float, high: float, unit: str, seconds: float, limit: Limit | None) -> None:
        empty = math.isnan(low) and limit is None and unit != "%"
        low, high = (0.0, 0.0) if math.isnan(low) else (low, high)
        if unit == "%":
            low, high = 0.0, 100.0
        elif limit is not None:
            low, high = 0.0, max(high, 1.2 * limit.value)
        step = round_up(max(high - low, 1e-3) / (2.5 if self.height() < 150 else 5))
        first, last = math.floor(low / step), max(math.ceil(high / step), math.floor(low / step) + 1)
        if (axes := (first, last, step, unit, seconds, limit, empty)) == self._axes:
            return
        self._axes = axes
        self._plot.setRange(xRange=(-seconds, 0), yRange=(first * step, last * step + step / 50), padding=0)
        marks = [] if empty else [(each * step, f"{each * step:g} {unit}") for each in range(first, last + 1)]
        self._plot.getAxis("left").setTicks([marks])
        ago = [-seconds * part / 3 for part in range(4)]
        self._plot.getAxis("bottom").setTicks([[(each, f"{each + 0:.0f} s".replace("-0", "0")) for each in ago]])
        for item in (self._band, self._limit, self._note):
            item.setVisible(limit is not None)
        if limit is not None:
            self._band.setRegion((limit.value, last * step) if limit.is_floor else (0, limit.value))
            self._limit.setValue(limit.value)
            self._note.setText(f"limit {limit.value:.3g} {unit}")
            self._note.setAnchor((0, 0 if limit.value > 0.8 * last * step else 1))
            self._note.setPos(-seconds, limit.value)
