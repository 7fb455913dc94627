"""The signal tree beside the plots that the user drags signals to, and the timing from sensing to actuation."""

import math
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace
from PySide6.QtCore import QEvent, QPoint, Qt, Signal
from PySide6.QtGui import QColor, QDragEnterEvent, QDropEvent, QHideEvent, QPainter, QPixmap
from PySide6.QtWidgets import QApplication, QLineEdit, QPushButton, QWidget

from twindeck.comms.phrases import DOTS, NOTHING, Phrase, Words, joined, phrase
from twindeck.console import theme
from twindeck.console.dialogs.questions import announcing
from twindeck.console.language import tr
from twindeck.console.model.plot_layouts import Plot
from twindeck.console.model.session import Session
from twindeck.console.model.signal_names import SignalName, together
from twindeck.console.model.time_range import TimeRange
from twindeck.console.panels.derive_menu import DeriveMenu
from twindeck.console.panels.measurements import MeasurementsTable
from twindeck.console.panels.signal_tree import DRAGGED, SignalTree
from twindeck.console.plots.plot_grid import PlotGrid
from twindeck.console.plots.plot_widget import PlotWidget
from twindeck.console.widgets import Text, button, hbox, relabel, vbox
from twindeck.twin.errors import listed
from twindeck.twin.fidelity.metrics import metrics_of
from twindeck.twin.settings import Settings

_LIVE_SECONDS = 15.0
_CONTROLS_HEIGHT = 48


class SignalsPanel(QWidget):
    wants_height = Signal(int)
    """In pixels, for several plots or for the table. Otherwise 0."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._board = session.board
        self.time_range = TimeRange(lambda: session.store, session.playback, _LIVE_SECONDS if session.live else None)
        self.tree = SignalTree()
        self.search = QLineEdit(placeholderText=tr(phrase("Find a signal")), clearButtonEnabled=True)
        self.search.setAccessibleName(tr(phrase("Find a signal")))
        self.search.textChanged.connect(self.tree.search_for)
        self.search.returnPressed.connect(lambda: self.plot(self.tree.chosen()))
        self.search.returnPressed.connect(self.tree.setFocus)  # or the next V or U would be typed
        self.tree.itemActivated.connect(lambda: self.plot(self.tree.chosen()))
        self.derive_menu = DeriveMenu(self, session, self.tree.chosen, self._show_derived)
        self.tree.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.tree.customContextMenuRequested.connect(lambda place: self.derive_menu.popup(self.tree.mapToGlobal(place)))
        self.derive = button(
            phrase("Derive"), phrase("A difference, derivative, filter, norm or XY plot of the selected signals")
        )
        self.derive.setMenu(self.derive_menu)
        self.grid = PlotGrid(session, self.time_range)
        self.measurements = MeasurementsTable(session)
        self.measurements.hide()
        self._wanted_height = 0
        self.hint = Text(size=11, colour=theme.now.dim, lines=2)
        side = QWidget()
        side.setFixedWidth(300)
        side.setLayout(vbox(hbox(self.search, self.derive, spacing=3), self.tree, spacing=3))
        column = vbox(
            hbox(side, self.grid), self.measurements, hbox(self.hint, *self._buttons(), spacing=4), margin=6, spacing=3
        )
        column.setStretch(0, 1)
        self.setLayout(column)
        self.setAcceptDrops(True)
        self.search.setFocusPolicy(Qt.FocusPolicy.ClickFocus)  # or opening the tab would put the keys there
        self.setTabOrder(self.tree, self.derive)

    @property
    def charts(self) -> list[PlotWidget]:
        return self.grid.charts

    def plot(self, signals: Sequence[SignalName], plot: Plot | None = None) -> None:
        """In a new plot, unless one is given or there is no room for more."""
        with announcing(self._session, phrase("It was not plotted")):
            self._board.plot([each.column for each in signals], plot)
        self._arrange()

    def show_joint(self, joint: str, quantity: str) -> None:
        """In the first plot."""
        self._arrange()
        known = self._board.signals
        signals = [known[name] for name in together(joint, quantity) if name in known]
        first = next((each for each in self._board.plots if not each.xy), None)
        if first is not None and signals:
            first.columns = []
        self.plot(signals, first)

    def toggle_cursors(self) -> None:
        """They begin a third of the way in from each side of the plots."""
        playback = self._session.playback
        store = self._session.store
        if playback.loop is not None:
            playback.deselect()
        elif len(store):
            start, end = self.time_range.span
            start = max(start, store.start)
            third = (min(end, store.end) - start) / 3
            playback.following = False
            playback.repeat(store, start + third, start + 2 * third)
        self.refresh()

    def toggle_degrees(self) -> None:
        self._board.degrees = not self._board.degrees
        with announcing(self._session, phrase("The unit was not remembered")):
            replace(Settings.read(), degrees=self._board.degrees).write()
        self.refresh()
        if self._session.arm is None:
            self._session.announce(phrase("Without a model of the robot, no joint is known to be an angle."))

    def zoom_to_range(self) -> None:
        playback = self._session.playback
        if playback.loop is not None:
            playback.following = False
            self.time_range.show(*playback.loop)

    def refresh(self) -> None:
        session = self._session
        self._arrange()
        if not self._board.begun:
            self._plot_first()
        self.tree.show_values(lambda column: session.store.reading(column, session.playback.time))
        for chart in self.charts:
            chart.refresh_text()
        self._measure()
        self._show_hint()
        self.cursors.setChecked(session.playback.loop is not None)
        self.degrees.setChecked(self._board.degrees)
        if self.time_range.seconds is None:
            relabel(self.whole, phrase("%1 s", f"{_LIVE_SECONDS:g}"))
        else:
            relabel(self.whole, phrase("Whole shift") if session.live else phrase("Whole log"))

    def refresh_plots(self) -> None:
        if not self.isVisible():
            return
        self._board.advance(self._session.store)
        if (other := self._session.other) and other.store is not self._session.store:
            self._board.advance(other.store)
        self.grid.refresh()

    def picture(self) -> QPixmap:
        """Of every plot, with all the measurements below them."""
        self.refresh()
        QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
        for chart in self.charts:
            chart.refresh()
            chart.show_markers(None)
        parts = [self.grid.area.grab()]
        if selected := self._session.playback.loop:
            table = MeasurementsTable(self._session)
            theme.style(table)
            table.refresh(self.charts, *selected)
            size = table.size_for(10_000)
            table.setFixedSize(max(size.width(), self.grid.area.width()), size.height())
            parts.append(table.grab())
        whole = QPixmap(max(each.width() for each in parts), sum(each.height() for each in parts))
        whole.setDevicePixelRatio(self.devicePixelRatioF())
        whole.fill(QColor(theme.now.panel))
        with QPainter(whole) as painter:
            for part, top in zip(parts, (0, self.grid.area.height()), strict=False):
                painter.drawPixmap(QPoint(0, top), part)
        return whole

    def hideEvent(self, event: QHideEvent) -> None:
        """Live, the 3D view and the cameras get their room back."""
        if self._session.live:
            self._want_height(0)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(event.mimeData().hasFormat(DRAGGED))

    def dropEvent(self, event: QDropEvent) -> None:
        place = event.position().toPoint()
        known = self._board.signals
        if self.tree.rect().contains(self.tree.mapFrom(self, place)):
            return
        under = next((each.plot for each in self.charts if each.rect().contains(each.mapFrom(self, place))), None)
        columns = msgspec.json.decode(bytes(event.mimeData().data(DRAGGED).data()), type=list[str])
        self.plot([known[column] for column in columns if column in known], under)

    def _buttons(self) -> list[QPushButton]:
        """The menus of ``layouts`` and ``export`` are the menu bar's."""
        tip = phrase("Measure between two cursors (V). Or Shift-drag on a plot.")
        self.cursors = button(phrase("Cursors"), tip, self.toggle_cursors)
        self.cursors.setCheckable(True)
        self.degrees = button(
            phrase("Degrees"), phrase("Show angles in degrees or in radians (U)"), self.toggle_degrees
        )
        self.degrees.setCheckable(True)
        self.whole = button(
            phrase("Whole log"), phrase("Show all of it. Scroll on a plot to zoom."), self._toggle_whole
        )
        self.layouts = button(phrase("Layouts"), phrase("Save these plots under a name, or bring back others"))
        self.export = button(phrase("Export"), phrase("Write the plotted signals, or the range, to a file"))
        self.clear = button(phrase("Clear"), phrase("Remove every plot"), self._board.clear)
        return [self.cursors, self.degrees, self.whole, self.layouts, self.export, self.clear]

    def _arrange(self) -> None:
        self._board.follow(self._session.store, self._session.arm)
        self.tree.show_signals(self._board.signals)
        self.grid.arrange()

    def _plot_first(self) -> None:
        """The first joint. In a log without joints, a pose's position, or else the first signal."""
        signals = list(self._board.signals.values())
        if joint := next((each.position_of for each in signals if each.position_of), ""):
            self.show_joint(joint, "position")
        elif not self._session.live and self._session.store.health.progress >= 1:
            self.plot([each for each in signals if each.column.startswith("pose.")][:3] or signals[:1])

    def _measure(self) -> None:
        """Not while the pointer is down on a plot, which must not move under it."""
        selected = self._session.playback.loop if self.charts else None
        if selected is not None:
            self.measurements.refresh(self.charts, *selected)
        if not QApplication.mouseButtons():
            table = self.measurements.size_for(self.window().height() // 7).height() if selected else 0
            self.measurements.setFixedHeight(table)
            self.measurements.setVisible(selected is not None)
            crowded = len(self.charts) > 1 or table > 0
            self._want_height(self.grid.wanted_height + table + _CONTROLS_HEIGHT if crowded and self.isVisible() else 0)

    def _want_height(self, height: int) -> None:
        """Once for each change, so that the user may make the panel small again."""
        if height != self._wanted_height:
            self._wanted_height = height
            self.wants_height.emit(height)

    def _show_hint(self) -> None:
        store = self._session.store
        missing = self._board.missing if store.health.progress >= 1 and len(store) else ()
        if missing:
            self.hint.show_text(phrase("▲ Not in this log: %1", listed(missing, longest=80)), theme.now.warning)
        else:
            self.hint.show_text(
                self._timing() or phrase("Drag a signal onto a plot, or here for a new one"), theme.now.dim
            )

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
        return joined(parts, DOTS)

    def _show_derived(self, columns: Sequence[str]) -> None:
        """Selected, so that the next one can be derived from them."""
        self._arrange()
        if columns:
            self.plot([self._board.signals[column] for column in columns if column in self._board.signals])
            self.search.clear()
            self.tree.reveal(columns)

    def _toggle_whole(self) -> None:
        self.time_range.seconds = _LIVE_SECONDS if self.time_range.seconds is None else None
