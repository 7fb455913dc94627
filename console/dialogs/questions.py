"""Questions for the user. None is modal, and all are Qt's own, so that the Stop key and button keep working."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from msgspec.structs import replace
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFileDialog, QInputDialog, QLabel, QWidget

from twindeck.comms.phrases import LINES, NOTHING, Phrase, Words, joined, phrase
from twindeck.console.language import tr
from twindeck.console.model.session import Session
from twindeck.console.widgets import button, hbox, paragraph, tooltip, vbox
from twindeck.twin.errors import InputError, explained
from twindeck.twin.history.updates import LONGEST_NOTE
from twindeck.twin.settings import Settings
from twindeck.twin.storage import recordings_folder

_LOG_FILES = "*.mcap *.db3 *.bag *.active *.zstd *.csv *.tsv *.txt *.parquet *.hdf5 *.h5 *.npz metadata.yaml info.json"


def choose_logs(
    parent: QWidget, chosen: Callable[[list[Path]], object], *, many: bool = False, folder: bool = False
) -> None:
    """It starts where the last log was chosen."""

    def remember(names: list[str]) -> None:
        with suppress(OSError):
            replace(Settings.read(), log_folder=str(Path(names[0]).parent)).write()
        chosen([Path(name) for name in names])

    last = Settings.read().log_folder
    dialog = _file_dialog(
        parent,
        phrase("Choose logs") if many else phrase("Open a log"),
        Path(last) if last and Path(last).is_dir() else recordings_folder(),
        _or_any_file(phrase("Logs (%1)", _LOG_FILES)),
    )
    modes = QFileDialog.FileMode
    if folder:
        dialog.setFileMode(modes.Directory)
    else:
        dialog.setFileMode(modes.ExistingFiles if many else modes.ExistingFile)
    dialog.filesSelected.connect(remember)
    dialog.show()


def choose_file(
    parent: QWidget, title: Phrase, kinds: Words, chosen: Callable[[Path], object], folder: Path | None = None
) -> None:
    dialog = _file_dialog(parent, title, folder or Path.cwd(), _or_any_file(kinds))
    dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    dialog.fileSelected.connect(lambda name: chosen(Path(name)))
    dialog.show()


def choose_output(parent: QWidget, title: Phrase, name: str, chosen: Callable[[Path], object]) -> None:
    """The dialog asks before it accepts a file that exists."""
    dialog = _file_dialog(parent, title, Path.home(), f"*{Path(name).suffix}")
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(Path(name).suffix)
    dialog.selectFile(name)
    dialog.fileSelected.connect(lambda name: chosen(Path(name)))
    dialog.show()


def question(parent: QWidget, title: Phrase, label: Phrase) -> QInputDialog:
    return _set_up(QInputDialog(parent), title, label)


def too_long(text: str, longest: int = LONGEST_NOTE) -> Phrase:
    """What to tell whoever is typing, if anything."""
    length = len(text.strip())
    return phrase("▲ Too long: %1 characters of at most %2", length, longest) if length > longest else NOTHING


class _TextQuestion(QInputDialog):
    """It stays open, and says why, until its text can be used."""

    def __init__(self, parent: QWidget, title: Phrase, label: Phrase, longest: int) -> None:
        super().__init__(parent)
        _set_up(self, title, label)
        self._label = label
        self._longest = longest
        self.textValueChanged.connect(lambda text: self._say(too_long(text, longest)))

    def done(self, result: int) -> None:
        text = self.textValue().strip()
        problem = too_long(text, self._longest) if text else phrase("▲ Type something first, or press Cancel")
        if result and problem:
            self._say(problem)
        else:
            super().done(result)

    def _say(self, problem: Phrase) -> None:
        self.setLabelText(tooltip(joined((self._label, problem), LINES)))


def ask_text(
    parent: QWidget, title: Phrase, label: Phrase, answered: Callable[[str], object], longest: int = LONGEST_NOTE
) -> QInputDialog:
    dialog = _TextQuestion(parent, title, label, longest)
    dialog.textValueSelected.connect(lambda text: answered(text.strip()))
    dialog.show()
    return dialog


class Confirmation(QDialog):
    """A button for each answer. Enter gives the first, or with ``keep`` it leaves things as they are."""

    def __init__(
        self,
        parent: QWidget,
        title: Phrase,
        words: Phrase,
        answers: Mapping[Phrase, Callable[[], object]],
        keep: Phrase = NOTHING,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(tr(title))
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.words = paragraph(words)
        buttons = [button(label, "", partial(self._answer, then)) for label, then in answers.items()]
        self.yes = buttons[0]
        no = button(keep or phrase("Cancel"), "", self.reject)
        self.setLayout(vbox(self.words, hbox(None, *buttons, no), margin=14, spacing=14))
        default = no if keep else self.yes
        default.setDefault(True)
        default.setFocus()
        self.resize(460, max(110, self.heightForWidth(460)))

    def _answer(self, then: Callable[[], object]) -> None:
        self.accept()
        then()


def ask_number(
    parent: QWidget,
    title: Phrase,
    label: Phrase,
    value: float,
    within: tuple[float, float],
    answered: Callable[[float], object],
) -> None:
    dialog = question(parent, title, label)
    dialog.setDoubleDecimals(3)
    dialog.setDoubleRange(*within)
    dialog.setDoubleValue(value)
    dialog.doubleValueSelected.connect(answered)
    dialog.show()


@contextmanager
def announcing(session: Session, outcome: Phrase) -> Iterator[None]:
    """What goes wrong inside becomes a line in the banner."""
    try:
        yield
    except (InputError, OSError) as error:
        session.announce(phrase("%1: %2.", outcome, explained(error)), "warning")


def _set_up(dialog: QInputDialog, title: Phrase, label: Phrase) -> QInputDialog:
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setWindowTitle(tr(title))
    dialog.setLabelText(tooltip(label))
    dialog.resize(440, 120)
    for each in dialog.findChildren(QLabel):
        each.setWordWrap(True)
    return dialog


def _or_any_file(kinds: Words) -> str:
    return ";;".join([tr(kinds), tr(phrase("All files (*)"))])


def _file_dialog(parent: QWidget, title: Phrase, folder: Path, kinds: Words) -> QFileDialog:
    dialog = QFileDialog(parent, tr(title), str(folder), tr(kinds))
    dialog.setOption(QFileDialog.Option.DontUseNativeDialog)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return dialog
