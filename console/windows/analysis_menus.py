"""The Analyse menu. The buttons under the plots and beside the timeline open parts of it."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu

from twindeck.comms.phrases import Phrase, phrase
from twindeck.console.actions.layout_menu import LayoutMenu
from twindeck.console.language import tr
from twindeck.console.widgets import add_action
from twindeck.console.windows.window_parts import WindowParts


class AnalysisMenus(QObject):
    def __init__(self, menu: QMenu, parts: WindowParts) -> None:
        super().__init__(menu)
        self._parts = parts
        self._session = parts.session
        signals = parts.signals
        ranges = QMenu(parts.timeline)
        add_action(menu, phrase("Cursors A and B"), self._on_plots(signals.toggle_cursors), "V")
        add_action(ranges, phrase("Range from here (A)"), partial(parts.timeline.move_loop, 0), "[")
        add_action(ranges, phrase("Range to here (B)"), partial(parts.timeline.move_loop, 1), "]")
        add_action(ranges, phrase("Zoom the plots to the range"), self._on_plots(signals.zoom_to_range), "Z")
        add_action(ranges, phrase("Clear the range"), parts.session.playback.deselect, "\\")
        menu.addActions(ranges.actions())
        menu.addSeparator()
        add_action(menu, phrase("Degrees or radians"), signals.toggle_degrees, "U")
        layouts = LayoutMenu(signals.window(), parts.session, self._show_plots)
        menu.addMenu(layouts)
        self._export = menu.addMenu(tr(phrase("Export")))
        self._fill_export()
        ranges.addSeparator()
        ranges.addActions(self._export.actions())
        for each in (ranges, self._export):
            each.aboutToShow.connect(self._word_exports)
        signals.wants_height.connect(parts.docks.lend_height, Qt.ConnectionType.QueuedConnection)
        signals.layouts.setMenu(layouts)
        signals.export.setMenu(self._export)
        parts.timeline.range.setMenu(ranges)
        if not parts.session.live:
            menu.addSeparator()
            for title, success, key in (
                (phrase("Mark the episode as a success"), True, "Y"),
                (phrase("Mark the episode as a failure"), False, "X"),
                (phrase("Clear the episode's mark"), None, "Del"),
            ):
                add_action(menu, title, partial(parts.episodes.mark, success), key)

    def _fill_export(self) -> None:
        exports = self._parts.exports
        menu = self._export
        self._of_log = {
            name: add_action(menu, "", partial(exports.export_log, f".{name.lower()}")) for name in ("MCAP", "CSV")
        }
        self._of_plots = {
            name: add_action(menu, "", partial(exports.export_plotted, f".{name.lower()}")) for name in ("CSV", "MCAP")
        }
        picture = partial(exports.export_picture, self._parts.signals.picture)
        self._picture = add_action(menu, phrase("Export the plots as PNG…"), self._on_plots(picture))

    def _word_exports(self) -> None:
        session = self._session
        selected = session.playback.loop is not None
        self._parts.signals.refresh()
        plotted = bool(session.board.plotted)
        for name, action in self._of_log.items():
            title = phrase("Export the range as %1…", name) if selected else phrase("Export the whole log as %1…", name)
            _offer(action, title, enabled=len(session.store) > 0)
        for name, action in self._of_plots.items():
            if selected:
                title = phrase("Export the range's plotted signals as %1…", name)
            else:
                title = phrase("Export the plotted signals as %1…", name)
            _offer(action, title, enabled=plotted)
        self._picture.setEnabled(plotted)

    def _show_plots(self) -> None:
        self._parts.docks.tabs.setCurrentWidget(self._parts.signals)
        self._parts.signals.refresh()

    def _on_plots(self, action: Callable[[], None]) -> Callable[[], None]:
        def act() -> None:
            self._show_plots()
            action()

        return act


def _offer(action: QAction, title: Phrase, *, enabled: bool) -> None:
    action.setText(tr(title))
    action.setEnabled(enabled)
