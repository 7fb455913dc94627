"""What a plot against time and an XY plot share: the legend, the canvas, and following the pointer."""

import itertools
import math
from collections.abc import Sequence

from PySide6.QtCore import QEvent, QPointF
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QWidget

from twindeck.console import theme
from twindeck.console.language import tr
from twindeck.console.model.measurement import sample_at
from twindeck.console.model.plot_layouts import Plot
from twindeck.console.model.session import Session
from twindeck.console.model.signal_names import SignalName
from twindeck.console.model.time_range import TimeRange
from twindeck.console.plots.canvas import Canvas
from twindeck.console.plots.legend import Legend
from twindeck.console.widgets import vbox


class PlotWidget(QWidget):
    def __init__(self, session: Session, time_range: TimeRange, plot: Plot) -> None:
        super().__init__()
        self.plot = plot
        self.signals: list[SignalName] = []
        """Those of its columns that the log has."""
        self.pointer: QPointF | None = None
        """On the canvas, while no button is down."""
        self.highest = math.nan
        self.canvas = Canvas()
        self.canvas.setMinimumSize(180, 70)
        self.legend = Legend(self._remove)
        self._digits = 5
        self._session = session
        self._time_range = time_range
        self.setMouseTracking(True)
        self.setLayout(vbox(self.legend, self.canvas, spacing=0))

    @property
    def colours(self) -> Sequence[str]:
        return list(itertools.islice(itertools.cycle(theme.now.curves), len(self.signals)))

    def refresh(self) -> bool:
        """Returns whether its curves were drawn again."""
        raise NotImplementedError

    def show_markers(self, pointed: float | None) -> None:
        """``pointed`` is the time under the pointer, in whichever plot that is."""
        raise NotImplementedError

    def time_under(self, place: QPointF) -> float | None:
        """Of a place on the canvas."""
        raise NotImplementedError

    def refresh_text(self) -> None:
        self.legend.show_values(self.names(), self.values_at(self._session.playback.time))

    def names(self) -> list[str]:
        """A group that all of them share is named once."""
        alike = len({each.group for each in self.signals}) == 1
        return [tr(each.title if alike and index else each.name) for index, each in enumerate(self.signals)]

    def values_at(self, time: float) -> list[str]:
        """Each with the overlay's beside it."""
        other = self._session.other
        sources = [(self._session.store, time), *([(other.store, time + other.offset)] if other else ())]
        return [
            " | ".join(each.text(sample_at(store, each.column, moment)[1], self._digits) for store, moment in sources)
            for each in self.signals
        ]

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.pointer = None if event.buttons() else self._place(event)

    def leaveEvent(self, event: QEvent) -> None:
        self.pointer = None

    def _place(self, event: QMouseEvent) -> QPointF:
        return event.position() - QPointF(self.canvas.pos())

    def _remove(self, index: int) -> None:
        if index < len(self.signals):
            self._session.board.unplot(self.plot, self.signals[index].column)
