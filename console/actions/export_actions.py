"""Writing the range, the plotted signals or a picture of the plots to a file, while the window goes on."""

import tempfile
from collections.abc import Callable, Generator
from pathlib import Path

from PySide6.QtCore import QBuffer, QTimer
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QWidget

from twindeck.comms.phrases import phrase
from twindeck.console.actions.jobs_bar import JobsBar
from twindeck.console.dialogs.questions import announcing, choose_output
from twindeck.console.model.holders import is_loaded, shares
from twindeck.console.model.session import Session
from twindeck.console.model.signal_names import SignalName
from twindeck.twin.errors import InputError
from twindeck.twin.history.derived import DERIVED
from twindeck.twin.history.shift_records import Handover
from twindeck.twin.history.store import Store
from twindeck.twin.scratch import TemporaryFolder
from twindeck.twin.sources.plotted_signals import Piece, PlottedSignal, spool
from twindeck.twin.storage import check_output, file_name, replacing

_NOT_EXPORTED = phrase("It was not exported")
_STEP_MS = 4


class ExportActions:
    """Each covers the range that is selected when it is asked for, or else everything.

    The dialog has asked about a file that exists. One that appears afterwards is not replaced.
    """

    def __init__(self, window: QWidget, session: Session, jobs: JobsBar) -> None:
        self._window = window
        self._session = session
        self._jobs = jobs
        self._scratch: TemporaryFolder | None = None
        self._copies: list[Generator[None, None, None]] = []
        self._timer = QTimer(window, interval=_STEP_MS)
        self._timer.timeout.connect(self._copy_more)

    @property
    def gathering(self) -> bool:
        """Whether samples are still being copied for a job."""
        return bool(self._copies)

    def export_log(self, suffix: str) -> None:
        """With everything that the log has in that time."""
        session = self._session
        selected = session.playback.loop
        stretch = [f"--start={selected[0]!r}", f"--end={selected[1]!r}"] if selected else []

        handovers = [each.time for each in session.store.people if isinstance(each, Handover)] if session.live else []

        def write(path: Path) -> None:
            options = [*stretch, *session.source_options.arguments(), *_replacing(path)]
            moment = selected[0] if selected else None
            session.with_file(
                lambda file: self._start("export-range", [*options, "--", str(file)], path), moment, whole=True
            )

        if selected and any(selected[0] < each < selected[1] for each in handovers):
            session.announce(phrase("Each shift has a recording of its own: select a range within one."), "warning")
        elif session.live and not session.store.health.recording:
            session.announce(phrase("Nothing is being recorded, but the plotted signals can be exported."), "warning")
        else:
            choose_output(
                self._window, phrase("Export the log"), self._name("range" if selected else "export", suffix), write
            )

    def export_plotted(self, suffix: str) -> None:
        session = self._session
        signals = session.board.plotted
        first = session.store.frames.start if session.live and len(session.store.frames) else session.store.start
        span = session.playback.loop or (first, session.store.end)

        def write(path: Path) -> None:
            self._copies.append(self._copy(signals, span, path, _replacing(path)))
            self._timer.start()
            session.announce(phrase("Gathering the samples…"))

        choose_output(self._window, phrase("Export the plotted signals"), self._name("signals", suffix), write)

    def export_picture(self, take: Callable[[], QPixmap]) -> None:
        """As the plots are now, and not as they are once a name has been chosen."""
        picture = take()

        def write(path: Path) -> None:
            with announcing(self._session, _NOT_EXPORTED):
                check_output(path, overwrite=True, suffixes=(".png",))
                encoded = QBuffer()
                picture.save(encoded, "PNG")
                with replacing(path) as draft:
                    draft.write_bytes(encoded.data().data())
                self._session.announce(phrase("Wrote %1", path))

        choose_output(self._window, phrase("Export the plots"), self._name("plots", ".png"), write)

    def close(self) -> None:
        self._timer.stop()
        for copy in self._copies:
            copy.close()
        if self._scratch is not None:
            self._scratch.close()

    def _copy_more(self) -> None:
        """One that fails has ended, and goes at the next turn."""
        with announcing(self._session, _NOT_EXPORTED):
            for _ in self._copies[0]:
                return
            del self._copies[0]
            if not self._copies:
                self._timer.stop()

    def _copy(
        self, signals: list[SignalName], span: tuple[float, float], path: Path, options: list[str]
    ) -> Generator[None, None, None]:
        """Waits for signals that are still being read or worked out, so that none is cut short."""
        session = self._session
        store = session.store
        while not all(session.board.is_complete(store, each.column, *span) for each in signals):
            if store is not session.store:
                raise InputError(phrase("the log was read again meanwhile"))
            session.announce(phrase("The export waits for signals that are still being worked out…"))
            session.board.advance(store)
            yield
        if not is_loaded(store, *span):
            raise InputError(
                phrase("part of that range is not loaded: export the range itself, or replay the recording")
            )
        found = {_plotted(each): _pieces(store, each.column, span) for each in signals}
        pieces = {signal: own for signal, own in found.items() if own}
        self._scratch = self._scratch or TemporaryFolder()
        folder = Path(tempfile.mkdtemp(dir=self._scratch.path))
        yield from spool(folder, pieces, min(store.origin, store.start), store.layout.epoch if store.layout else None)
        shown = [f"--shown={each}" for each in (session.log, session.source_options.map) if each]
        self._start("export-plotted", [*shown, *options, "--", str(folder)], path)

    def _start(self, command: str, arguments: list[str], path: Path) -> None:
        job = [command, "--tied", *arguments, str(path)]
        self._jobs.start(phrase("Exporting"), job, success=phrase("Wrote %1", path))

    def _name(self, what: str, suffix: str) -> str:
        session = self._session
        layout = session.store.layout
        title = session.log.resolve().stem if session.log else (layout.description.name if layout else "")
        return f"{file_name(title)}-{what}{suffix}"


def _pieces(store: Store, column: str, span: tuple[float, float]) -> list[Piece]:
    found = ((own.timeseries_of(column, start), start, end) for own, start, end in shares(store, *span))
    return [(series, start, end) for series, start, end in found if series is not None]


def _replacing(path: Path) -> list[str]:
    return ["--overwrite"] if path.exists() else []


def _plotted(signal: SignalName) -> PlottedSignal:
    unit = signal.unit if signal.unit.startswith("°C") else signal.unit.replace("°", "deg")
    name = signal.column.removeprefix(DERIVED) if signal.derived else signal.column
    return PlottedSignal(signal.column, name, unit, signal.scale)
