"""The signal tree beside the plots that the user drags signals to, and the timing from sensing to actuation."""

import math
from collections.abc import Sequence

import msgspec
from PySide6.QtCore import Qt
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QGridLayout, QLineEdit, QScrollArea, QWidget

from twindeck.comms.phrases import NOTHING, WIDE_DOTS, Phrase, Words, joined, phrase
from twindeck.console import theme
from twindeck.console.language import tr
from twindeck.console.model.session import Session
from twindeck.console.model.signal_names import SignalName, signals_in, together
from twindeck.console.model.time_range import TimeRange
from twindeck.console.panels.signal_tree import SignalTree
from twindeck.console.plots.chart import DRAGGED, Chart
from twindeck.console.widgets import Text, button, hbox, relabel, vbox
from twindeck.twin.fidelity.metrics import metrics_of

MOST_CHARTS = 9
_LIVE_SECONDS = 15.0
_CHART_HEIGHT = 110


class SignalsPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._listed = object()
        self._arranged = object()
        self._begun = False
        self.time_range = TimeRange(lambda: session.store, session.playback, _LIVE_SECONDS if session.live else None)
        self.charts: list[Chart] = []
        self._turn = 0
        self.tree = SignalTree()
        self.search = QLineEdit(placeholderText=tr(phrase("Find a signal")), clearButtonEnabled=True)
        self.search.setAccessibleName(tr(phrase("Find a signal")))
        self.search.textChanged.connect(self.tree.search_for)
        self.search.returnPressed.connect(lambda: self.plot(self.tree.chosen()))
        self.tree.itemActivated.connect(lambda: self.plot(self.tree.chosen()))
        self._area = QWidget()
        self._grid = QGridLayout()
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(3)
        self._area.setLayout(self._grid)
        self._scroll = QScrollArea(widgetResizable=True)
        self._scroll.setWidget(self._area)
        self._scroll.setFrameShape(QScrollArea.Shape.NoFrame)
        self._scroll.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.hint = Text(size=12, colour=theme.now.dim)
        self.whole = button(
            phrase("Whole log"), phrase("Show all of it. Scroll on a plot to zoom."), self._toggle_whole
        )
        self.clear = button(phrase("Clear"), phrase("Remove every plot"), self._clear)
        side = QWidget()
        side.setFixedWidth(290)
        side.setLayout(vbox(self.search, self.tree, spacing=3))
        plots = vbox(self._scroll, hbox(self.hint, self.whole, self.clear), spacing=2)
        plots.setStretch(0, 1)
        self.setLayout(hbox(side, plots, margin=6))
        self.setAcceptDrops(True)

    def plot(self, signals: Sequence[SignalName], chart: Chart | None = None) -> None:
        """In a new plot, unless one is given or there is no room for more."""
        if not signals:
            return
        if chart is None and len(self.charts) < MOST_CHARTS:
            self.charts.append(Chart(self._session, self.time_range))
        (chart or self.charts[-1]).add(signals)
        self._begun = True
        self._arrange()

    def show_joint(self, joint: str, quantity: str) -> None:
        """In the first plot."""
        self._list()
        if self.charts:
            self.charts[0].signals.clear()
        known = self.tree.signals
        self.plot([known[name] for name in together(joint, quantity) if name in known], next(iter(self.charts), None))

    def refresh(self) -> None:
        session = self._session
        self._list()
        if not self._begun:
            joint = next((each.position_of for each in self.tree.signals.values() if each.position_of), "")
            if joint:
                self.show_joint(joint, "position")
        self._arrange()
        self.tree.show_values(lambda column: session.store.reading(column, session.playback.time))
        for chart in self.charts:
            chart.refresh_text()
        self.hint.show_text(self._timing() or phrase("Drag a signal onto a plot, or here for a new one"))
        if self.time_range.seconds is None:
            relabel(self.whole, phrase("%1 s", f"{_LIVE_SECONDS:g}"))
        else:
            relabel(self.whole, phrase("Whole shift") if session.live else phrase("Whole log"))

    def _timing(self) -> Phrase:
        session = self._session
        if not self.charts:
            return NOTHING
        values = {metric: session.value(metric.key) for metric in metrics_of("timing")}
        parts: list[Words] = [
            f"{tr(metric.title)} {metric.text(value)}" for metric, value in values.items() if not math.isnan(value)
        ]
        if session.operator is not None and session.operator.linked:
            parts.append(phrase("Robot's clock %1 s", f"{session.operator.commander.clock.wall_offset:+.2f}"))
        return joined(parts, WIDE_DOTS)

    def refresh_plots(self) -> None:
        """While they follow a robot they take turns, so that many plots do not hold up the 3D view."""
        if not self.isVisible():
            return
        for _ in self.charts:
            self._turn = (self._turn + 1) % len(self.charts)
            if self.charts[self._turn].refresh() and self._session.playback.following:
                break

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(event.mimeData().hasFormat(DRAGGED))

    def dropEvent(self, event: QDropEvent) -> None:
        place = event.position().toPoint()
        known = self.tree.signals
        if self.tree.rect().contains(self.tree.mapFrom(self, place)):
            return
        under = next((each for each in self.charts if each.rect().contains(each.mapFrom(self, place))), None)
        columns = msgspec.json.decode(bytes(event.mimeData().data(DRAGGED).data()), type=list[str])
        self.plot([known[column] for column in columns if column in known], under)

    def _list(self) -> None:
        store = self._session.store
        state = store, len(store.signals), store.frames, self._session.arm
        if state != self._listed:
            self._listed = state
            self.tree.show_signals(signals_in(store, self._session.arm))

    def _arrange(self) -> None:
        for chart in [each for each in self.charts if not each.signals]:
            self.charts.remove(chart)
            chart.deleteLater()
        rows = max(self._scroll.height() // _CHART_HEIGHT, math.ceil(len(self.charts) / 3), 1)
        state = list(self.charts), rows
        if state != self._arranged:
            self._arranged = state
            across = max(math.ceil(len(self.charts) / rows), 1)
            down = math.ceil(len(self.charts) / across)
            for index, chart in enumerate(self.charts):
                self._grid.addWidget(chart, index % down, index // down)

    def _toggle_whole(self) -> None:
        self.time_range.seconds = _LIVE_SECONDS if self.time_range.seconds is None else None

    def _clear(self) -> None:
        for chart in self.charts:
            chart.signals.clear()
