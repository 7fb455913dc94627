"""What the 3D view offers when it has no model: the built-in robots whose joints match, or a file."""

from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QWidget

from twindeck.comms.phrases import phrase
from twindeck.console.dialogs.questions import choose_file
from twindeck.console.model.session import Session
from twindeck.console.widgets import button, hbox
from twindeck.resources import BUILT_IN
from twindeck.twin.spec.loading import MODEL_SUFFIXES


class ModelChooser(QWidget):
    def __init__(self, session: Session, view: QWidget) -> None:
        super().__init__(view)
        self._session = session
        self._view = view
        self.buttons = {
            name: button(phrase("Show as %1", name), phrase("Its joints match this log's"), partial(self._use, name))
            for name in BUILT_IN
        }
        other = button(phrase("Choose a model…"), phrase("An MJCF, URDF or cell file"), self._choose)
        self.setLayout(hbox(*self.buttons.values(), other))
        self.hide()

    def refresh(self) -> None:
        session = self._session
        view = self._view
        wrong_model = bool(session.store.failure and session.source_options.robot and not session.store.question)
        has_data = session.store.layout is not None and len(session.store) > 0
        wanted = session.arm is None and (wrong_model or has_data)
        self.setVisible(wanted)
        if wanted:
            for name, each in self.buttons.items():
                each.setVisible(name in session.store.extras.offers)
            self.adjustSize()
            below = view.height() - self.height() - 8 if session.store.extras.has_view else view.height() // 2 + 10
            self.move((view.width() - self.width()) // 2, below)

    def _choose(self) -> None:
        choose_file(
            self._view,
            phrase("Choose a model"),
            phrase("Models (%1)", " ".join(f"*{suffix}" for suffix in (*MODEL_SUFFIXES, ".toml"))),
            lambda path: self._use(str(path)),
        )

    def _use(self, robot: str) -> None:
        self._session.choose(replace(self._session.source_options, robot=robot))
