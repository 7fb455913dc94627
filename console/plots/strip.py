"""A strip chart of store columns, up to the cursor.

The time axis reads "seconds ago" and the value axis moves in round steps, so that neither has to be laid out again
for each frame. That, one-pixel pens and the envelope are what make it fast.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import pyqtgraph as pg
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from twindeck.comms.phrases import Phrase, phrase
from twindeck.console import theme
from twindeck.console.language import tr
from twindeck.console.model.holders import loading_state
from twindeck.console.model.session import Session
from twindeck.console.model.value_axis import value_axis
from twindeck.console.plots.canvas import Canvas, Trace, overlaid
from twindeck.console.widgets import vbox


@dataclass(frozen=True)
class Limit:
    value: float
    is_floor: bool = False


class LineNames(QWidget):
    """Above the plot, where no curve can run over it."""

    def __init__(self) -> None:
        super().__init__()
        self.entries: list[tuple[str, str, str]] = []
        """A sample of each line, its colour and its name."""
        self.setFixedHeight(15)

    def show_entries(self, entries: list[tuple[str, str, str]]) -> None:
        if entries != self.entries:
            self.entries = entries
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme.now.background))
            right = self.width() - 4
            for line, colour, name in reversed(self.entries):
                for text, ink, gap in ((name, theme.now.dim, 12), (line, colour, 4)):
                    right -= painter.fontMetrics().horizontalAdvance(text) + gap
                    painter.setPen(QColor(ink))
                    painter.drawText(right, self.height() - 3, text)


class Strip(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._view = canvas = Canvas()
        self.legend = LineNames()
        self.legend.setFont(canvas.font())
        self._band = pg.LinearRegionItem(
            orientation="horizontal", movable=False, brush=QColor(128, 128, 128, 26), pen=pg.mkPen(None)
        )
        self._limit = pg.InfiniteLine(angle=0, pen=pg.mkPen(theme.now.faint, dash=[4, 4]))
        for item in (self._band, self._limit):
            canvas.box.addItem(item, ignoreBounds=True)
        self._shown: object = None
        self._axes: object = None
        self._session: Session | None = None
        self.setMinimumHeight(70)
        self.setLayout(vbox(self.legend, self._view, spacing=0))

    def refresh(
        self,
        session: Session,
        traces: Mapping[Trace, Phrase],
        unit: str,
        scale: float,
        seconds: float,
        limit: Limit | None = None,
    ) -> None:
        """Those ``traces`` that have a name are in the legend."""
        end = session.playback.time
        pixel = seconds / max(self.width() - 90, 100)
        frames = session.store.frames
        loaded = math.floor(min(frames.end, end) / pixel) if len(frames) else None
        data = math.floor(end / pixel), loaded, loading_state(session.store), session.stale, overlaid(session)
        state = data, traces, seconds, limit, self.size()
        if state == self._shown or not self.isVisible():
            return
        self._shown = state
        self._session = session
        entries = [("──", getattr(theme.now, each.colour), tr(name)) for each, name in traces.items() if name]
        if limit is not None:
            entries.append(("╌╌", theme.now.dim, tr(phrase("limit %1 %2", f"{limit.value * scale:.3g}", unit))))
        self.legend.show_entries(entries)
        low, high = self._view.draw(session, list(traces), end - seconds, end, scale)
        self._lay_out(low, high, unit, seconds, Limit(limit.value * scale, limit.is_floor) if limit else None)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        """Its right edge is the cursor, so a click brings that moment there."""
        if self._session is not None and not self._session.playback.following:
            ago = self._view.box.mapSceneToView(event.position()).x()
            self._session.playback.seek(self._session.store, self._session.playback.time + min(ago, 0))

    def _lay_out(self, low: float, high: float, unit: str, seconds: float, limit: Limit | None) -> None:
        empty = math.isnan(low) and limit is None and unit != "%"
        if math.isnan(low):
            low = high = 0.0
        if unit == "%" and (limit is None or limit.is_floor):
            low, high = 0.0, 100.0
        elif limit is not None:
            low, high = 0.0, max(high, 1.2 * limit.value)
        axis = value_axis(low, high, 2.5 if self._view.height() < 150 else 5, finest=1e-4)
        axes = axis, unit, seconds, limit, empty, self._view.height()
        if axes == self._axes:
            return
        self._axes = axes
        self._view.show_range((-seconds, 0), axis._replace(multiples=range(0)) if empty else axis, unit)
        self._view.widen_axis(self._view.labels_width)
        ago = [-seconds * part / 3 for part in range(3)]
        self._view.times.setTicks([[(each, f"{each + 0:.0f} s".replace("-0", "0")) for each in ago]])
        for item in (self._band, self._limit):
            item.setVisible(limit is not None)
        if limit is not None:
            self._band.setRegion((limit.value, axis.top) if limit.is_floor else (0, limit.value))
            self._limit.setValue(limit.value)
