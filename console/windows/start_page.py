"""The start page: the demo, a robot, or a log."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from msgspec.structs import replace
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QLabel, QLineEdit, QWidget

from twindeck.comms.address import DEFAULT_PORT, LOOPBACK, Address, LinkError
from twindeck.comms.phrases import Phrase, phrase
from twindeck.console import theme
from twindeck.console.dialogs.questions import announcing, choose_logs
from twindeck.console.language import tr
from twindeck.console.model.session import Session
from twindeck.console.widgets import Table, Text, button, hbox, paragraph, vbox
from twindeck.twin.errors import InputError, explained
from twindeck.twin.settings import Settings, settings_problem
from twindeck.twin.sources.options import SourceOptions, recent_logs


class StartPage(QWidget):
    """It hands a new session to ``show``, and closes."""

    def __init__(self, show: Callable[[Session], object], parent: QWidget | None = None) -> None:
        super().__init__(parent, Qt.WindowType.Window)
        theme.style(self)
        self.setWindowTitle("twindeck")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._show = show
        self.problem = paragraph("")
        self.problem.setStyleSheet(f"color: {theme.now.warning}")
        self.address = QLineEdit(f"tcp://{LOOPBACK}:{DEFAULT_PORT}")
        self.address.setAccessibleName(tr(phrase("The robot's address")))
        self.address.returnPressed.connect(self._connect)
        self.demo = button(phrase("Open the demo"), "", partial(self._open, Session.demo))
        station = partial(self._open, partial(Session.demo, "station"))
        self.station = button(phrase("Open the demo on wheels"), "", station)
        self.link = button(phrase("Connect"), "", self._connect)
        self.recent = Table((phrase("Recent logs"), phrase("Folder")), phrase("Logs that you open are listed here"))
        self.recent.activated.connect(lambda index: self._replay(*self._logs[index.row()]))
        self._logs: list[tuple[Path, SourceOptions]] = recent_logs()
        self.address.setText(Settings.read().address or self.address.text())
        self.problem.setText(tr(settings_problem()))
        self.recent.show_rows([(path, (path.name, str(path.parent)), theme.now.text) for path, _ in self._logs])
        logs = (
            button(title, "", partial(choose_logs, self, lambda paths: self._replay(paths[0]), folder=folder))
            for title, folder in ((phrase("Open a log…"), False), (phrase("Open a folder…"), True))
        )
        icon = QLabel(pixmap=QApplication.windowIcon().pixmap(48, 48))
        sections = (
            _section(
                phrase("Try it"),
                phrase("A simulated UR5e that picks parts, or an arm on wheels. Each has a guided tour"),
                self.demo,
                self.station,
                None,
            ),
            _section(
                phrase("Watch a robot"), phrase("The address that twindeck agent printed"), self.address, self.link
            ),
            _section(
                phrase("Replay a log"),
                phrase("A recording, an incident, a ROS bag, a LeRobot dataset or a table"),
                *logs,
                None,
            ),
        )
        heading = hbox(icon, Text("twindeck", size=30, bold=True), spacing=14)
        self.setLayout(vbox(heading, *sections, self.recent, self.problem, margin=24, spacing=16))
        self.resize(640, 520)
        self.demo.setFocus()

    def _connect(self) -> None:
        def connect() -> Session:
            address = Address.parse(self.address.text())
            session = Session.connect(address)
            with announcing(session, phrase("The address was not remembered")):
                replace(Settings.read(), address=str(address)).write()
            return session

        self._open(connect)

    def _replay(self, path: Path, source_options: SourceOptions | None = None) -> None:
        self._open(partial(Session.replay, path, source_options))

    def _open(self, make: Callable[[], Session]) -> None:
        try:
            self._show(make())
        except (InputError, LinkError, OSError) as error:
            self.problem.setText(tr(explained(error)))
        else:
            self.close()


def _section(title: Phrase, words: Phrase, *controls: QWidget | None) -> QWidget:
    made = QWidget()
    texts = (Text(title, size=16, bold=True), Text(words, colour=theme.now.dim))
    made.setLayout(vbox(*texts, hbox(*controls), spacing=3))
    return made
