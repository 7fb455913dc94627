"""What every plot is drawn on. One-pixel pens, the envelope, and axes that seldom change are what make it fast."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QGraphicsView, QWidget

from twindeck.console import theme
from twindeck.console.model.compared_log import ComparedLog
from twindeck.console.model.session import Session
from twindeck.console.model.value_axis import ValueAxis
from twindeck.console.widgets import shrink_font
from twindeck.twin.history.store import Store

_LEAST_AXIS_WIDTH = 72
_LABEL_HEIGHT = 12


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
        shrink_font(self)
        self.setBackground(theme.now.background)
        self.box = pg.ViewBox(enableMouse=False, enableMenu=False)
        self.box.disableAutoRange()
        self.values = pg.AxisItem("left", linkView=self.box)
        self.times = pg.AxisItem("bottom", linkView=self.box)
        for axis in (self.values, self.times):
            axis.enableAutoSIPrefix(False)
            axis.setPen(theme.now.border)
            axis.setTextPen(theme.now.dim)
            axis.setStyle(hideOverlappingLabels=False, tickFont=self.font())
        self.values.setWidth(_LEAST_AXIS_WIDTH)
        self.labels_width = _LEAST_AXIS_WIDTH
        """What the value axis needs. An axis leaves out a label that does not fit."""
        for item, row, column in ((self.values, 0, 0), (self.box, 0, 1), (self.times, 1, 1)):
            self.ci.addItem(item, row, column)
        self.ci.setContentsMargins(0, 8, 16, 0)
        self.ci.setSpacing(0)
        self.setAcceptDrops(False)
        self.setViewportUpdateMode(QGraphicsView.ViewportUpdateMode.FullViewportUpdate)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._curves: list[tuple[pg.PlotCurveItem, object]] = []

    @property
    def area(self) -> QRectF:
        """Within the axes, in pixels."""
        return QRectF(self.box.mapRectToScene(self.box.rect()))

    @property
    def room_for_labels(self) -> float:
        """How many fit on the value axis."""
        return float(self.height() - 30) / 20

    def show_range(self, across: tuple[float, float], axis: ValueAxis, unit: str) -> None:
        ticks = axis.ticks(unit)
        pitch = (self.height() - 30) * axis.step / (axis.top - axis.bottom)
        ticks = ticks[:: math.ceil(_LABEL_HEIGHT / max(pitch, 1))]
        widest = max((self.fontMetrics().horizontalAdvance(label) for _, label in ticks), default=0)
        self.labels_width = max(_LEAST_AXIS_WIDTH, 8 * math.ceil((widest + 10) / 8))
        self.box.setRange(xRange=across, yRange=(axis.bottom, axis.top), padding=0)
        self.values.setTicks([ticks])

    def widen_axis(self, width: int) -> None:
        if width != self.values.fixedWidth:
            self.values.setWidth(width)
            self.ci.layout.activate()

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


class CanvasLayer(QWidget):
    """Over a canvas, in its pixels. While it is hidden it costs nothing."""

    def __init__(self, canvas: Canvas, paint: Callable[[QPainter], None]) -> None:
        super().__init__(canvas)
        self._canvas = canvas
        self._paint = paint
        self.hide()

    def redraw(self, *, visible: bool) -> None:
        self.setGeometry(self._canvas.rect())
        self.setVisible(visible)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self._paint(painter)


def overlaid(session: Session) -> object:
    """Changes whenever the overlay's curves do."""
    other = session.other
    return other and (other, other.offset, other.monitor and other.store.health.progress)
