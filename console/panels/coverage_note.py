"""What the diagnosis watches on this robot and what it cannot, so that an empty list of alarms is not misread."""

import math

import numpy as np
from PySide6.QtWidgets import QWidget

from twindeck.comms.phrases import NOTHING, Phrase
from twindeck.console import theme
from twindeck.console.model.session import Session
from twindeck.console.widgets import Text, vbox
from twindeck.twin.history.coverage import coverage
from twindeck.twin.history.updates import Layout

_LOOKS = 5


class CoverageNote(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._measured: set[str] = set()
        self._awaited: set[str] = set()
        self._layout: Layout | None = None
        self.all_quiet: Phrase = NOTHING
        """What to say in place of the alarms while there are none."""
        self.watched = Text(size=12, colour=theme.now.dim, lines=2)
        self.unwatched = Text(size=12, colour=theme.now.text, lines=3)
        self.setLayout(vbox(self.watched, self.unwatched, spacing=0))
        self.hide()

    def refresh(self) -> None:
        """It takes up no room while everything is watched."""
        store = self._session.store
        if not len(store.frames):
            return
        if store.layout is self._layout and not any(map(self._has_been_measured, list(self._awaited))):
            return
        self._layout = store.layout
        self._awaited = set()
        found = coverage(store.layout, self._has_been_measured)
        self.all_quiet = found.all_quiet
        self.setVisible(bool(found.unwatched))
        for label, line in zip((self.watched, self.unwatched), found.lines, strict=False):
            label.show_text(line)

    def _has_been_measured(self, column: str) -> bool:
        if column not in self._measured:
            store = self._session.store
            moments = np.linspace(store.frames.end, store.frames.start, _LOOKS).tolist()
            if any(not math.isnan(store.value(column, moment)) for moment in moments):
                self._measured.add(column)
            else:
                self._awaited.add(column)
        return column in self._measured
