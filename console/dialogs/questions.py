"""Questions for the user. None is modal, and all are Qt's own, so that the Stop key and button keep working."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialogButtonBox, QFileDialog, QInputDialog, QWidget

from twindeck.console.language import tr
from twindeck.console.model.session import Session
from twindeck.console.widgets import tooltip
from twindeck.twin.errors import InputError, described
from twindeck.twin.history.updates import LONGEST_NOTE
from twindeck.twin.storage import recordings_folder

_LOGS = "Logs (*.mcap *.db3 *.bag *.active *.zstd *.csv *.tsv *.txt *.parquet metadata.yaml info.json);;All files (*)"


def choose_logs(
    parent: QWidget, chosen: Callable[[list[Path]], object], *, many: bool = False, folder: bool = False
) -> None:
    dialog = _file_dialog(parent, "Choose logs" if many else "Open a log", recordings_folder(), _LOGS)
    modes = QFileDialog.FileMode
    dialog.setFileMode(modes.Directory if folder else modes.ExistingFiles if many else modes.ExistingFile)
    dialog.filesSelected.connect(lambda names: chosen([Path(name) for name in names]))
    dialog.show()


def choose_file(
    parent: QWidget, title: str, kinds: str, chosen: Callable[[Path], object], folder: Path | None = None
) -> None:
    dialog = _file_dialog(parent, title, folder or Path.cwd(), f"{kinds};;All files (*)")
    dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    dialog.fileSelected.connect(lambda name: chosen(Path(name)))
    dialog.show()


def choose_output(parent: QWidget, title: str, name: str, chosen: Callable[[Path], object]) -> None:
    """The dialog asks before it accepts a file that exists."""
    dialog = _file_dialog(parent, title, Path.home(), f"*{Path(name).suffix}")
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(Path(name).suffix)
    dialog.selectFile(name)
    dialog.fileSelected.connect(lambda name: chosen(Path(name)))
    dialog.show()


def question(parent: QWidget, title: str, label: str) -> QInputDialog:
    dialog = QInputDialog(parent)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setWindowTitle(tr(title))
    dialog.setLabelText(tooltip(label))
    dialog.resize(440, 120)
    return dialog


def too_long(text: str, longest: int = LONGEST_NOTE) -> str:
    """What to tell whoever is typing, if anything."""
    length = len(text.strip())
    return tr(f"Too long: {length} characters of at most {longest}") if length > longest else ""


def ask_text(
    parent: QWidget, title: str, label: str, answered: Callable[[str], object], longest: int = LONGEST_NOTE
) -> QInputDialog:
    """A text that is too long cannot be sent, and stays there to be shortened."""
    dialog = question(parent, title, label)

    def check(text: str) -> None:
        dialog.setLabelText(tooltip(f"▲ {problem}" if (problem := too_long(text, longest)) else label))
        for buttons in dialog.findChildren(QDialogButtonBox):
            buttons.button(QDialogButtonBox.StandardButton.Ok).setEnabled(not problem)

    dialog.textValueChanged.connect(check)
    dialog.textValueSelected.connect(lambda text: text.strip() and answered(text.strip()))
    dialog.show()
    return dialog


def ask_number(
    parent: QWidget,
    title: str,
    label: str,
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
def announcing(session: Session, outcome: str) -> Iterator[None]:
    """What goes wrong inside becomes a line in the banner."""
    try:
        yield
    except (InputError, OSError) as error:
        session.announce(f"{outcome}: {described(error)}.", "warning")


def _file_dialog(parent: QWidget, title: str, folder: Path, kinds: str) -> QFileDialog:
    dialog = QFileDialog(parent, tr(title), str(folder), kinds)
    dialog.setOption(QFileDialog.Option.DontUseNativeDialog)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return dialog
