"""What every plot is drawn on. One-pixel pens, the envelope, and axes that seldom change are what make it fast."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtWidgets import QGraphicsView

from twindeck.console import theme
from twindeck.console.model.compared_log import ComparedLog
from twindeck.console.model.session import Session
from twindeck.twin.history.store import Store


@dataclass(frozen=True)
class Trace:
    column: str
    colour: str = "text"  # its name in the theme, or a colour
    scale: float = 1.0


class _Curve(pg.PlotCurveItem):  # type: ignore[misc]
    def boundingRect(self) -> QRectF:
        """The whole plot, which is drawn again anyway. Working out its own takes as long as drawing it."""
        return QRectF(self.getViewBox().viewRect()) if self.getViewBox() else QRectF()


class Canvas(pg.GraphicsLayoutWidget):  # type: ignore[misc]
    """Its time axis ends at zero. It is put together by hand, since a whole ``PlotItem`` is slow to make."""

    def __init__(self) -> None:
        super().__init__()
        self.setBackground(theme.now.background)
        self.box = pg.ViewBox(enableMouse=False, enableMenu=False)
        self.box.disableAutoRange()
        self.values = pg.AxisItem("left", linkView=self.box)
        self.times = pg.AxisItem("bottom", linkView=self.box)
        for axis in (self.values, self.times):
            axis.enableAutoSIPrefix(False)
            axis.setPen(theme.now.border)
            axis.setTextPen(theme.now.dim)
            axis.setStyle(hideOverlappingLabels=False)
        self.values.setWidth(72)
        for item, row, column in ((self.values, 0, 0), (self.box, 0, 1), (self.times, 1, 1)):
            self.ci.addItem(item, row, column)
        self.ci.setContentsMargins(0, 8, 16, 0)
        self.ci.setSpacing(0)
        font = self.font()
        font.setPixelSize(11)
        self.setFont(font)
        self.setAcceptDrops(False)
        self.setViewportUpdateMode(QGraphicsView.ViewportUpdateMode.FullViewportUpdate)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._curves: list[tuple[pg.PlotCurveItem, object]] = []

    def draw(
        self, session: Session, traces: Sequence[Trace], start: float, end: float, scale: float = 1.0
    ) -> tuple[float, float]:
        """With the overlay's, dashed where there are several. Returns the least and the greatest value."""
        pixel = (end - start) / max(self.width() - 90, 100)
        low = math.nan
        high = math.nan
        sources: list[Store | ComparedLog] = [session.other, session.store] if session.other else [session.store]
        drawn = [(source, trace) for source in sources for trace in traces]
        while len(self._curves) < len(drawn):
            self._curves.append((_Curve(antialias=False), None))
            self.box.addItem(self._curves[-1][0], ignoreBounds=True)
        for index, (source, trace) in enumerate(drawn):
            curve = self._curves[index][0]
            (times, values) = source.outline(trace.column, start, end, pixel)
            values = values * (scale * trace.scale)
            dashed = source is session.other and trace is not traces[-1]
            values[np.isinf(values)] = np.nan
            whole = bool(np.isfinite(values).all())
            curve.setData(times - end, values, connect="all" if whole else "finite", skipFiniteCheck=whole)
            if session.stale:
                colour = theme.now.faint
            elif source is session.other:
                colour = theme.now.overlay
            else:
                colour = getattr(theme.now, trace.colour, trace.colour)
            pen = colour, dashed
            if pen != self._curves[index][1]:
                self._curves[index] = curve, pen
                curve.setPen(pg.mkPen(colour, dash=[3, 3] if dashed else None))
            low, high = np.fmin.reduce(values, initial=low), np.fmax.reduce(values, initial=high)
        for curve, _ in self._curves[len(drawn) :]:
            curve.clear()
        return float(low), float(high)


def overlaid(session: Session) -> object:
    """Changes whenever the overlay's curves do."""
    other = session.other
    return other and (other, other.offset, other.monitor and other.store.health.progress)


def round_up(value: float) -> float:
    """To 1, 2 or 5 times a power of ten."""
    power = 10 ** np.floor(np.log10(max(value, 1e-9)))
    return float(next(step * power for step in (1, 2, 5, 10) if step * power >= value))


def round_range(low: float, high: float, height: int) -> tuple[int, int, float]:
    """The first and last tick of a value axis, as multiples of the step, and the step."""
    step = round_up(max(high - low, 1e-4, 1e-5 * abs(high)) / (2.5 if height < 150 else 5))
    return math.floor(low / step), max(math.ceil(high / step), math.floor(low / step) + 1), step
