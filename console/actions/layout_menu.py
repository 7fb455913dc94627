"""The menu of named plot layouts."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMenu, QMessageBox, QWidget

from twindeck.comms.phrases import Phrase, phrase
from twindeck.console.dialogs.questions import announcing, ask_text
from twindeck.console.language import tr
from twindeck.console.model.plot_layouts import LONGEST_NAME, PlotLayout, layout_file, save_layout, saved_layouts
from twindeck.console.model.session import Session
from twindeck.console.widgets import add_action, menu_text
from twindeck.twin.errors import listed


class LayoutMenu(QMenu):
    """``show_plots`` brings the plots into view, and up to date."""

    def __init__(self, window: QWidget, session: Session, show_plots: Callable[[], None]) -> None:
        super().__init__(tr(phrase("Plot layouts")), window)
        self._window = window
        self._session = session
        self._show_plots = show_plots
        self._delete_menu = QMenu(tr(phrase("Delete")), self)
        self.aboutToShow.connect(self._fill)

    def _fill(self) -> None:
        board = self._session.board
        layouts, problems = saved_layouts()
        self.clear()
        self._delete_menu.clear()
        for path, layout in layouts.items():
            add_action(self, menu_text(layout.name), partial(self._load, layout))
            add_action(self._delete_menu, menu_text(layout.name), partial(self._ask_to_delete, path, layout.name))
        for problem in problems:
            add_action(
                self, "▲ " + menu_text(problem), partial(self._session.announce, phrase("%1.", problem), "warning")
            )
        self.addSeparator()
        add_action(self, phrase("Save these plots…"), self._ask_for_name).setEnabled(bool(board.plots))
        self.addMenu(self._delete_menu).setEnabled(bool(layouts))

    def _load(self, layout: PlotLayout) -> None:
        session = self._session
        loaded = session.store.health.progress >= 1 and len(session.store) > 0
        self._show_plots()
        if loaded and not session.board.can_show(layout):
            session.announce(phrase("This log has none of the signals of “%1”.", layout.name), "warning")
            return
        session.board.arrange(layout)
        self._show_plots()
        if loaded and session.board.missing:
            missing = listed(session.board.missing, longest=80)
            session.announce(phrase("“%1” has signals that this log lacks: %2.", layout.name, missing), "warning")

    def _ask_for_name(self) -> None:
        dialog = ask_text(self._window, phrase("Save these plots"), phrase("Name"), self._save_as, LONGEST_NAME)
        dialog.setTextValue(self._session.board.layout_name)

    def _save_as(self, name: str) -> None:
        save = partial(self._save, self._session.board.layout(name))
        if layout_file(name).exists():
            self._confirm(phrase("Replace the layout “%1”?", name), save)
        else:
            save()

    def _save(self, layout: PlotLayout) -> None:
        with announcing(self._session, phrase("It was not saved")):
            save_layout(layout)
            self._session.board.layout_name = layout.name
            self._session.announce(phrase("The layout “%1” is saved.", layout.name))

    def _ask_to_delete(self, path: Path, name: str) -> None:
        def delete() -> None:
            with announcing(self._session, phrase("It was not deleted")):
                path.unlink(missing_ok=True)

        self._confirm(phrase("Delete the layout “%1”?", name), delete)

    def _confirm(self, question: Phrase, confirmed: Callable[[], None]) -> None:
        """Not modal, so that the Stop button keeps working."""
        buttons = QMessageBox.StandardButton.Yes | QMessageBox.StandardButton.No
        box = QMessageBox(QMessageBox.Icon.NoIcon, self.title(), tr(question), buttons, self._window)
        box.setOption(QMessageBox.Option.DontUseNativeDialog)
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        box.setModal(False)
        box.button(QMessageBox.StandardButton.Yes).clicked.connect(confirmed)
        box.show()
