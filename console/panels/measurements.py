"""The table of what lies at and between the two cursors."""

from collections.abc import Sequence

from PySide6.QtCore import QSize
from PySide6.QtGui import QResizeEvent

from twindeck.comms.phrases import NOTHING, phrase
from twindeck.console.language import tr
from twindeck.console.model.holders import loading_state
from twindeck.console.model.measurement import Measurement, duration_text, measure
from twindeck.console.model.session import Session
from twindeck.console.model.signal_names import SignalName
from twindeck.console.plots.plot_widget import PlotWidget
from twindeck.console.widgets import Row, Table, shrink_font

_ROW = 17
_WIDTHS = (108, 108, 80, 80, 80, 80, 44)
_LEAST_NAME = 220


class MeasurementsTable(Table):
    def __init__(self, session: Session) -> None:
        super().__init__(self._headings("Δt", "A", "B"), NOTHING)
        self._session = session
        self._widths = list(_WIDTHS)
        shrink_font(self)
        self.verticalHeader().setMinimumSectionSize(_ROW)
        self.verticalHeader().setDefaultSectionSize(_ROW)
        self.horizontalHeader().setMinimumSectionSize(36)
        self._measured = object()

    def refresh(self, charts: Sequence[PlotWidget], start: float, end: float) -> None:
        session = self._session
        store = session.store
        colours: dict[SignalName, str] = {}
        for chart in charts:
            for signal, colour in zip(chart.signals, chart.colours, strict=True):
                colours.setdefault(signal, colour)
        state = store, start, end, colours, loading_state(store), session.board.revision, min(store.end, end + 1)
        if state == self._measured:
            return
        self._measured = state
        seconds = end - start
        span = f"Δt {duration_text(seconds)}" + (f"   1/Δt {1 / seconds:.4g} Hz" if seconds else "")
        cursors = (f"{name} {session.clock_text(time, 3)}" for name, time in (("A", start), ("B", end)))
        self.setHorizontalHeaderLabels(self._headings(span, *cursors))
        self.show_rows([self._row(signal, colour, start, end) for signal, colour in colours.items()])

    def size_for(self, most: int) -> QSize:
        """That shows all its rows, or as many whole ones as fit in that height."""
        heading = self.horizontalHeader().sizeHint().height()
        rows = min(len(self.rows), max((most - heading) // _ROW, 2))
        return QSize(sum(self._widths) + self._name_width(), heading + rows * _ROW)

    def fit_columns(self) -> None:
        """They only grow, and so stand still while a cursor moves. The names give way to the numbers."""
        self._widths = [max(width, self.sizeHintForColumn(column) + 4) for column, width in enumerate(self._widths, 1)]
        room = max(self.viewport().width() - sum(self._widths), 100)
        for column, width in enumerate((min(self._name_width(), room), *self._widths)):
            self.setColumnWidth(column, width)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.fit_columns()

    def _name_width(self) -> int:
        return max(min(self.sizeHintForColumn(0) + 14, 600), _LEAST_NAME)

    def _row(self, signal: SignalName, colour: str, start: float, end: float) -> Row:
        session = self._session
        if session.board.is_complete(session.store, signal.column, start, end):
            texts = measure(session.store, signal, start, end).texts()
        else:
            texts = ["…"] * len(Measurement._fields)
        return signal.column, (signal.name, *texts, signal.unit), colour

    @staticmethod
    def _headings(span: str, first: str, second: str) -> list[str]:
        return [
            span,
            first,
            second,
            "Δy",
            *map(tr, (phrase("Minimum"), phrase("Maximum"), phrase("Mean"), phrase("Unit"))),
        ]
