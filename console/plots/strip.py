"""A strip chart of store columns, up to the cursor.

The time axis reads "seconds ago" and the value axis moves in round steps, so that neither has to be laid out again
for each frame. That, one-pixel pens and the envelope are what make it fast.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import pyqtgraph as pg
from PySide6.QtGui import QColor, QMouseEvent
from PySide6.QtWidgets import QWidget

from twindeck.comms.phrases import phrase
from twindeck.console import theme
from twindeck.console.language import tr
from twindeck.console.model.session import Session
from twindeck.console.model.value_axis import value_axis
from twindeck.console.plots.canvas import Canvas, Trace, overlaid
from twindeck.console.widgets import hbox


@dataclass(frozen=True)
class Limit:
    value: float
    is_floor: bool = False


class Strip(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._view = canvas = Canvas()
        font = canvas.font()
        self._band = pg.LinearRegionItem(
            orientation="horizontal", movable=False, brush=QColor(128, 128, 128, 26), pen=pg.mkPen(None)
        )
        self._limit = pg.InfiniteLine(angle=0, pen=pg.mkPen(theme.now.faint, dash=[4, 4]))
        self._note = pg.TextItem(color=theme.now.dim, anchor=(0, 1))
        self._note.setFont(font)
        for item in (self._band, self._limit, self._note):
            canvas.box.addItem(item, ignoreBounds=True)
        self._shown: object = None
        self._axes: object = None
        self._session: Session | None = None
        self.setMinimumHeight(70)
        self.setLayout(hbox(self._view))

    def refresh(
        self,
        session: Session,
        traces: Sequence[Trace],
        unit: str,
        scale: float,
        seconds: float,
        limit: Limit | None = None,
    ) -> None:
        end = session.playback.time
        pixel = seconds / max(self.width() - 90, 100)
        frames = session.store.frames
        loaded = math.floor(min(frames.end, end) / pixel) if len(frames) else None
        state = math.floor(end / pixel), loaded, traces, seconds, limit, session.stale, self.width(), overlaid(session)
        if state == self._shown or not self.isVisible():
            return
        self._shown = state
        self._session = session
        low, high = self._view.draw(session, traces, end - seconds, end, scale)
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
        if unit == "%":
            low, high = 0.0, 100.0
        elif limit is not None:
            low, high = 0.0, max(high, 1.2 * limit.value)
        axis = value_axis(low, high, 2.5 if self.height() < 150 else 5, finest=1e-4)
        axes = axis, unit, seconds, limit, empty
        if axes == self._axes:
            return
        self._axes = axes
        self._view.show_range((-seconds, 0), axis._replace(multiples=range(0)) if empty else axis, unit)
        self._view.widen_axis(self._view.labels_width)
        ago = [-seconds * part / 3 for part in range(3)]
        self._view.times.setTicks([[(each, f"{each + 0:.0f} s".replace("-0", "0")) for each in ago]])
        for item in (self._band, self._limit, self._note):
            item.setVisible(limit is not None)
        if limit is not None:
            self._band.setRegion((limit.value, axis.top) if limit.is_floor else (0, limit.value))
            self._limit.setValue(limit.value)
            self._note.setText(tr(phrase("limit %1 %2", f"{limit.value:.3g}", unit)))
            self._note.setAnchor((0, 0 if limit.value > 0.8 * axis.top else 1))
            self._note.setPos(-seconds, limit.value)
