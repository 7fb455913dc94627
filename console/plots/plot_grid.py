"""The user's plots, in as many columns as their room needs, with the readout under the pointer."""

import math

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QApplication, QGridLayout, QScrollArea, QWidget

from twindeck.console import theme
from twindeck.console.model.measurement import duration_text
from twindeck.console.model.session import Session
from twindeck.console.model.time_range import TimeRange
from twindeck.console.plots.chart import Chart
from twindeck.console.plots.plot_widget import PlotWidget
from twindeck.console.plots.readout import Readout
from twindeck.console.plots.xy_chart import XyChart

_CHART_HEIGHT = 110
_CHART_WIDTH = 340
_LEGEND_ROOM = 50


class PlotGrid(QScrollArea):
    """Plots against time are stacked. XY plots have columns of their own, to the right."""

    def __init__(self, session: Session, time_range: TimeRange) -> None:
        super().__init__(widgetResizable=True)
        self.charts: list[PlotWidget] = []
        self.readout: Readout | None = None
        self.area = QWidget()
        self._session = session
        self._time_range = time_range
        self._turn = 0
        self._columns: list[list[PlotWidget]] = []
        self._grid = QGridLayout(self.area)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(3)
        self.setWidget(self.area)
        self.setFrameShape(QScrollArea.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)

    def arrange(self) -> None:
        """As the board has them now. A plot for which the log has nothing is left out."""
        board = self._session.board
        before = self.charts
        known = {each.plot: each for each in before}
        self.charts = []
        for plot in board.plots:
            signals = [board.signals[column] for column in plot.columns if column in board.signals]
            if len(signals) >= (2 if plot.xy else 1):
                kind = XyChart if plot.xy else Chart
                chart = known.pop(plot, None) or kind(self._session, self._time_range, plot)
                chart.signals = signals
                self.charts.append(chart)
        for chart in known.values():
            self._grid.removeWidget(chart)
            chart.hide()
            chart.deleteLater()
        columns = self._in_columns()
        if columns != self._columns:
            self._columns = columns
            self._place()
        added = [each for each in self.charts if each not in before]
        if len(added) == 1:
            QTimer.singleShot(100, added[0], lambda: self.ensureWidgetVisible(added[0], 0, 0))

    @property
    def wanted_height(self) -> int:
        """To show the plots against time one above the other."""
        stacked = sum(not each.plot.xy for each in self.charts)
        return max(stacked * _CHART_HEIGHT + _LEGEND_ROOM, 2 * _CHART_HEIGHT * (stacked < len(self.charts)))

    def refresh(self) -> None:
        """While they follow a robot they take turns, so that many plots do not hold up the 3D view."""
        for _ in self.charts:
            self._turn = (self._turn + 1) % len(self.charts)
            if self.charts[self._turn].refresh() and self._session.playback.following:
                break
        for column in self._columns:
            width = max(each.canvas.labels_width for each in column)
            for chart in column:
                chart.canvas.widen_axis(width)
        pointed = self._follow_pointer()
        for chart in self.charts:
            chart.show_markers(pointed)

    def hideEvent(self, event: QHideEvent) -> None:
        for chart in self.charts:
            chart.pointer = None
        self._follow_pointer()

    def _in_columns(self) -> list[list[PlotWidget]]:
        """No column is too narrow to read. What does not fit then is scrolled to."""
        stacked = [each for each in self.charts if not each.plot.xy]
        paths = [each for each in self.charts if each.plot.xy]
        most = max(self.width() // _CHART_WIDTH - bool(paths), 1)
        rows = max(self.height() // _CHART_HEIGHT, 1)
        columns = _split(stacked, min(math.ceil(len(stacked) / rows), most))
        return columns + _split(paths, min(len(paths), max(self.width() // _CHART_WIDTH - len(columns), 1)))

    def _place(self) -> None:
        slots = math.lcm(*map(len, self._columns))
        for index in range(self._grid.columnCount()):
            self._grid.setColumnStretch(index, 0)
        for index in range(max(self._grid.rowCount(), slots)):
            self._grid.setRowStretch(index, int(index < slots))
        for across, column in enumerate(self._columns):
            self._grid.setColumnStretch(across, 2 if column[0].plot.xy else 3)
            span = slots // len(column)
            for down, chart in enumerate(column):
                self._grid.addWidget(chart, down * span, across, span, 1)

    def _follow_pointer(self) -> float | None:
        """Returns the time under it."""
        for chart in self.charts:
            place = chart.pointer
            time = None if place is None or QApplication.activePopupWidget() else chart.time_under(place)
            if place is not None and time is not None:
                self.readout = self.readout or Readout(self.window())
                self.readout.show_rows(self._rows(chart, time), chart.canvas.mapTo(self.window(), place.toPoint()))
                return time
        if self.readout is not None:
            self.readout.hide()
        return None

    def _rows(self, chart: PlotWidget, time: float) -> list[tuple[str, str, str]]:
        selected = self._session.playback.loop
        since = f"A {'+' if time >= selected[0] else '−'} {duration_text(abs(time - selected[0]))}" if selected else ""
        values = zip(chart.names(), chart.values_at(time), chart.colours, strict=True)
        return [(self._session.clock_text(time, 3), since, theme.now.dim), *values]


def _split(charts: list[PlotWidget], columns: int) -> list[list[PlotWidget]]:
    if not charts:
        return []
    down = math.ceil(len(charts) / columns)
    return [charts[first : first + down] for first in range(0, len(charts), down)]
