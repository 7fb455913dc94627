"""Opening logs from a window: by menu, recent list or drop, with a map where one is needed."""

import importlib
import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from twindeck.comms.phrases import phrase
from twindeck.console.dialogs.answer_dialog import AnswerDialog
from twindeck.console.dialogs.questions import Confirmation, announcing, ask_number, choose_file, choose_logs
from twindeck.console.model.compared_log import ComparedLog
from twindeck.console.model.session import Session
from twindeck.twin.errors import MapQuestion
from twindeck.twin.history.updates import Incident
from twindeck.twin.meaning.map_file import Map, read_map
from twindeck.twin.settings import Recent, Settings
from twindeck.twin.sources.options import SourceOptions
from twindeck.twin.spec.loading import MODEL_SUFFIXES
from twindeck.twin.storage import home

_MOST_DROPPED = 4
_LARGEST_BUDGET = 1e6


class LogActions:
    def __init__(
        self, window: QWidget, session: Session, open_beside: Callable[[Session], QWidget], *, asks: bool
    ) -> None:
        self._window = window
        self._session = session
        self._open_beside = open_beside
        self._asks = asks
        self._handled: object = None

    def open(self, path: Path, source_options: SourceOptions | None = None, at: Incident | None = None) -> QWidget:
        session = Session.replay(path, source_options, None if at is None else 0.0)
        session.playback.wanted_time = at.time if at else None
        return self._open_beside(session)

    def choose(self, *, folder: bool = False) -> None:
        choose_logs(self._window, lambda paths: self.open(paths[0]), folder=folder)

    def dropped(self, paths: list[Path]) -> None:
        """A model, calibration or map that is dropped on a replay applies to it."""
        session = self._session
        kinds = dict.fromkeys(MODEL_SUFFIXES, "robot") | {".json": "calibration", ".toml": "map"}
        for path in paths[:_MOST_DROPPED]:
            kind = kinds.get(path.suffix.lower())
            if kind and not session.live and path.name != "info.json":
                value: Any = str(path) if kind == "robot" else path
                session.choose(replace(session.source_options, **{kind: value}))
            else:
                self.open(path)

    def replay_recording(self) -> None:
        self._session.with_file(self.open)

    def choose_overlay(self) -> None:
        session = self._session
        choose_logs(self._window, lambda paths: session.compare(ComparedLog.of_log(paths[0], session.source_options)))

    def ask_for_budget(self) -> None:
        def save(budget: float) -> None:
            with announcing(self._session, phrase("The budget was not changed")):
                msgspec.structs.replace(Settings.read(), budget=budget).write()

        label = phrase("GB for automatic recordings. Past that the oldest are deleted, but never an incident.")
        ask_number(
            self._window,
            phrase("Disk budget"),
            label,
            Settings.read().budget or _LARGEST_BUDGET,
            (0.1, _LARGEST_BUDGET),
            save,
        )

    def map_columns(self) -> None:
        """Asks the log's open question, or else for all of a table's columns."""
        self._when_loaded(self._ask)

    def refresh(self) -> None:
        """Once for each reading of a log: it goes in the recent list, or its question is asked."""
        session = self._session
        store = self._session.store
        handled = store, store.question  # which may come after the log has been shown
        if session.log is None or handled == self._handled or not (self._asks and (len(store) or store.failure)):
            return
        self._handled = handled
        if store.question:
            self._when_loaded(self._offer_saved_map)
        elif not store.failure:
            files = (session.source_options.robot, session.source_options.calibration, session.source_options.map)
            names = (str(Path(each).absolute() if Path(each).exists() else each) if each else None for each in files)
            with announcing(session, phrase("The recent list was not saved")):
                Settings.read().with_recent(Recent(str(session.log.absolute()), *names)).write()

    def _when_loaded(self, then: Callable[[], None]) -> None:
        """The table library is slow to load, so it does that beside the window."""
        loading = threading.Thread(target=importlib.import_module, args=("polars",), name="loading", daemon=True)
        loading.start()

        def look() -> None:
            if loading.is_alive():
                QTimer.singleShot(20, self._window, look)
                return
            with announcing(self._session, phrase("It cannot be mapped")):
                then()

        look()

    def _offer_saved_map(self) -> None:
        from twindeck.twin.importers.map_draft import preview_of

        preview = None if self._session.source_options.map else preview_of(self._session.file)
        if saved := preview and preview.saved_map():
            text = phrase("The map %1 was made for a table with the same columns.", saved.name)
            answers = {phrase("Use this map"): lambda: self.dropped([saved]), phrase("Make another"): self.map_columns}
            Confirmation(self._window, phrase("Use a saved map"), text, answers).show()
        else:
            self._ask()

    def _ask(self) -> None:
        from twindeck.console.dialogs.map_dialog import MapDialog

        session = self._session
        question = session.store.question or MapQuestion()
        known = read_map(session.source_options.map)
        if question.key == "columns":
            MapDialog(self._window, session.file, known, self._use, self._choose_map).show()
        else:
            AnswerDialog(self._window, session.file.resolve().name, question, known, self._use, self._choose_map).show()

    def _choose_map(self) -> None:
        choose_file(
            self._window,
            phrase("Use a saved map"),
            phrase("Maps (%1)", "*.toml"),
            lambda path: self.dropped([path]),
            home() / "maps",
        )

    def _use(self, plan: Map) -> None:
        from twindeck.twin.importers.map_draft import save_map

        with announcing(self._session, phrase("The map was not saved")):
            path = save_map(plan, self._session.file)
            self._session.choose(replace(self._session.source_options, map=path))
            self._session.announce(phrase("The map is saved as %1", path))
