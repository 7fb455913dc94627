"""The line: a tile for each cell, which stays in its place, above one list of all their alarms."""

import math
import time
from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QEvent, QObject, QSize, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QKeyEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import QApplication, QGridLayout, QScrollArea, QSizePolicy, QWidget

from twindeck.comms.phrases import NOTHING, Phrase, phrase
from twindeck.console import theme
from twindeck.console.actions.jobs_bar import JobsBar
from twindeck.console.alarm_sound import AlarmSound
from twindeck.console.dialogs.questions import question
from twindeck.console.language import tr
from twindeck.console.model.fleet import Fleet, tile_of
from twindeck.console.model.session import Session
from twindeck.console.panels.alarm_table import AlarmTable
from twindeck.console.panels.shift_bar import PersonButtons
from twindeck.console.panels.tile import SMALLEST, Tile
from twindeck.console.teleop.keyboard import STOP_KEY
from twindeck.console.widgets import Text, button, hbox, paragraph, relabel, tooltip, vbox
from twindeck.console.windows.main_window import MainWindow, open_windows
from twindeck.twin.policy.registry import registered

_UPDATE_MS = 250
_GAP = 4


def columns_for(count: int, room: QSize) -> int:
    """As many as make the tiles largest, of those that fit across."""

    def scale(columns: int) -> float:
        rows = math.ceil(count / columns)
        return min(
            room.width() / columns / (SMALLEST.width() + _GAP), room.height() / rows / (SMALLEST.height() + _GAP)
        )

    most = max(room.width() // (SMALLEST.width() + _GAP), 1)
    return max(range(1, min(most, count) + 1), key=scale)


class FleetWindow(QWidget):
    """Owns its sessions. Entering a cell shows that cell's window in its place."""

    def __init__(self, sessions: Sequence[Session]) -> None:
        super().__init__()
        theme.style(self)
        self.setWindowTitle(tr(phrase("twindeck: %1 cells", len(sessions))))
        self.fleet = Fleet(sessions)
        self._alarm_sound = AlarmSound()
        self._columns = 0
        self.buttons = {session: Tile(session) for session in sessions}
        for session, each in self.buttons.items():
            each.clicked.connect(partial(self.enter, session))
        self._grid = QGridLayout()
        self._grid.setSpacing(_GAP)
        tiles = QWidget()
        tiles.setLayout(vbox(self._grid, None, spacing=0))
        tiles.layout().setStretchFactor(self._grid, 100)  # type: ignore[union-attr]
        self._scroll = QScrollArea(widgetResizable=True)
        self._scroll.setWidget(tiles)
        self._scroll.setFrameShape(QScrollArea.Shape.NoFrame)
        self._scroll.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.alarms = AlarmTable(sessions)
        self.alarms.doubleClicked.connect(self._enter_alarmed)
        self.open = button(phrase("Open the cell"), phrase("Go to the cell of this alarm"), self._enter_alarmed)
        self.people = PersonButtons(sessions)
        for key, action in (
            ("F2", self.alarms.acknowledge_one),
            ("F4", self.people.sign_in),
            ("Ctrl+H", self.people.hand_over),
        ):
            QShortcut(QKeySequence(key), self, action, autoRepeat=False)
        self.jobs = JobsBar(sessions[0])
        self.summary = Text(size=24, bold=True)
        self.notice = paragraph("")
        self.notice.setFixedHeight(40)  # so that no message moves the tiles
        self.notice.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.notice.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.stop = button(phrase("STOP ALL  F12"), phrase("Brake every arm and latch. This is not an emergency stop."))
        self.stop.pressed.connect(self.fleet.stop_all)
        self.stop.setObjectName("stop")
        self.stop.setFixedSize(200, 56)
        self.roll_out = button(
            phrase("Roll out…"),
            phrase("Deploy to one cell, and to the rest once it has passed its probation"),
            self._ask_roll_out,
        )
        self.roll_back = button(
            phrase("Roll all back…"), phrase("Take a version off every cell that runs it"), self._ask_roll_back
        )
        buttons = vbox(self.alarms.acknowledge, self.open, self.alarms.shelve, None, spacing=3)
        self.alarms.setMinimumHeight(96)
        self.alarms.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        column = vbox(
            hbox(self.summary, self.people, self.roll_out, self.roll_back, self.stop),
            hbox(self.notice, self.jobs),
            self._scroll,
            hbox(self.alarms, buttons),
            margin=8,
            spacing=4,
        )
        column.setStretch(2, 5)
        column.setStretch(3, 1)
        self.setLayout(column)
        if application := QApplication.instance():
            application.installEventFilter(self)
        self._timer = QTimer(self, interval=_UPDATE_MS)
        self._timer.timeout.connect(self.refresh)
        self._timer.start()

    @property
    def cell(self) -> MainWindow | None:
        return next((each for each in open_windows if each.session is self.fleet.entered), None)

    def enter(self, session: Session) -> None:
        self.fleet.enter(session)
        MainWindow(session, leave=self._leave).fill_screen()
        self.hide()

    def refresh(self) -> None:
        self.fleet.update()
        now = time.monotonic()
        tiles = [(session, tile_of(session)) for session in self.fleet.sessions]
        for session in self.fleet.sessions:
            if session is not self.fleet.entered:
                self._alarm_sound.sound(session.alarm_list.sound(now))
        needy = sum(tile.needs_operator for session, tile in tiles if session is not self.fleet.entered)
        if self.cell is not None:
            others = phrase("▲ %1 more need you", needy) if needy > 1 else phrase("▲ 1 more needs you")
            self.cell.show_fleet_status(others if needy else NOTHING)
            return
        if needy > 1:
            self.summary.show_text(phrase("▲ %1 of %2 need you", needy, len(tiles)), theme.now.alarm)
        elif needy:
            self.summary.show_text(phrase("▲ 1 of %1 needs you", len(tiles)), theme.now.alarm)
        else:
            self.summary.show_text(phrase("%1 cells", len(tiles)), theme.now.text)
        report = self.fleet.notice()
        self.notice.setText(tr(report.text))
        sheet = f"color: {theme.now.notices[report.level]}; font-size: 16px"
        if self.notice.styleSheet() != sheet:
            self.notice.setStyleSheet(sheet)
        self.notice.setToolTip(tooltip(report.text))
        self.jobs.refresh()
        self.people.refresh()
        self.alarms.refresh(self.fleet.all_quiet(), plain=True)
        self.open.setEnabled(self.alarms.entry is not None)
        for each, title in (
            (self.stop, phrase("STOP ALL  F12")),
            (self.roll_out, phrase("Roll out…")),
            (self.roll_back, phrase("Roll all back…")),
        ):
            relabel(each, title)
        for session, tile in tiles:
            self.buttons[session].show_tile(tile)
            self.buttons[session].refresh_picture()
        columns = columns_for(len(tiles), self._scroll.size())
        if columns != self._columns:
            self._columns = columns
            for index, placed in enumerate(self.buttons.values()):
                self._grid.addWidget(placed, *divmod(index, columns))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        pressed = isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress and event.key() == STOP_KEY
        if pressed and self.cell is None:
            self.fleet.stop_all()
        return pressed and self.cell is None

    def closeEvent(self, event: QCloseEvent) -> None:
        self._timer.stop()
        if application := QApplication.instance():
            application.removeEventFilter(self)
        self.jobs.cancel_all()
        for session in self.fleet.sessions:
            session.monitor.hang_up()
        for session in self.fleet.sessions:
            session.close()

    def _enter_alarmed(self) -> None:
        if self.alarms.entry is not None:
            self.enter(self.alarms.entry.session)

    def _leave(self, for_good: bool) -> None:
        self.fleet.enter(None)
        if for_good:
            self.close()
        else:
            theme.style(self)  # which may have changed meanwhile
            self.show()

    def _ask_roll_out(self) -> None:
        cells = [session for session in self.fleet.sessions if session.operator and session.description]
        own = {each.name for session in cells if session.description for each in session.description.policies}

        def start(version: str) -> None:
            self.jobs.start(
                phrase("Rolling %1 out, to %2 first", version, cells[0].name),
                ["rollout", "--tied", "--", version, *(each.address for each in cells)],
            )

        self._ask_version(
            phrase("Roll out"),
            phrase("It must have passed the gate."),
            own | {each.name for each in registered() if cells},
            start,
        )

    def _ask_roll_back(self) -> None:
        running = {
            name
            for session in self.fleet.sessions
            if session.operator and session.status
            for name in (session.status.policy, session.status.pending)
        }

        def roll_back(version: str) -> None:
            self.jobs.cancel_all()
            asked = self.fleet.roll_all_back(version)
            self.fleet.sessions[0].announce(phrase("Cells asked to leave %1: %2.", version, asked))

        self._ask_version(
            phrase("Roll all back"),
            phrase("Every cell that runs this returns to its version before."),
            running - {""},
            roll_back,
        )

    def _ask_version(self, title: Phrase, label: Phrase, versions: set[str], chosen: Callable[[str], object]) -> None:
        if versions:
            dialog = question(self, title, label)
            dialog.setComboBoxItems(sorted(versions, reverse=True))
            dialog.textValueSelected.connect(chosen)
            dialog.show()
        else:
            self.fleet.sessions[0].announce(phrase("No cell that takes commands is connected."))
