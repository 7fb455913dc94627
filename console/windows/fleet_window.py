"""The fleet: a tile for each cell, with those that need the operator first."""

import math
import time
from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QEvent, QObject, QRect, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QColor, QKeyEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QAbstractButton, QApplication, QGridLayout, QSizePolicy, QWidget

from twindeck.comms.phrases import DOTS, NOTHING, SPACES, Phrase, joined, phrase
from twindeck.console import theme
from twindeck.console.actions.jobs_bar import JobsBar
from twindeck.console.alarm_sound import AlarmSound
from twindeck.console.dialogs.questions import question
from twindeck.console.language import tr
from twindeck.console.model.fleet import Fleet, FleetCell, tile_of
from twindeck.console.model.notices import MODE_TITLES
from twindeck.console.model.session import Session
from twindeck.console.teleop.keyboard import STOP_KEY
from twindeck.console.widgets import Text, button, hbox, paragraph, relabel, vbox
from twindeck.console.windows.main_window import MainWindow, open_windows
from twindeck.twin.policy.registry import registered

_UPDATE_MS = 100
_ORDER_SECONDS = 1.0


class TileButton(QAbstractButton):
    def __init__(self) -> None:
        super().__init__()
        self.tile = FleetCell("", "no link", "", NOTHING, NOTHING, 0)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(200, 92)
        self.setMaximumHeight(300)

    def show_tile(self, tile: FleetCell) -> None:
        if tile != self.tile:
            self.tile = tile
            self.setAccessibleName(tr(joined((tile.name, MODE_TITLES[tile.mode], tile.trouble))))
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        tile = self.tile
        area = self.rect().adjusted(1, 1, -1, -1)
        fill, ink = theme.now.modes.get(
            tile.mode, (theme.now.raised, theme.now.warning if tile.mode == "no link" else theme.now.text)
        )
        usual_edge = theme.now.text if self.hasFocus() else theme.now.border
        edge = theme.now.alarm if tile.urgency > 3 else usual_edge
        with QPainter(self) as painter:
            painter.fillRect(area, QColor(theme.now.background))
            painter.fillRect(QRect(area.left(), area.top(), area.width(), 34), QColor(fill))
            painter.setPen(QPen(QColor(edge), 2))
            painter.drawRect(area)
            for text, size, colour, top, height in (
                (joined((MODE_TITLES[tile.mode], tile.policy), SPACES), 20, ink, 4, 28),
                (joined((tile.name, tile.success), DOTS), 15, theme.now.text, 38, 22),
                (tile.trouble, 13, theme.now.alarm if tile.urgency > 3 else theme.now.dim, 61, area.height() - 62),
            ):
                font = self.font()
                font.setPixelSize(size)
                font.setBold(size > 13)
                painter.setFont(font)
                painter.setPen(QColor(colour))
                painter.drawText(
                    QRect(10, top, area.width() - 16, height), Qt.TextFlag.TextWordWrap if size == 13 else 0, tr(text)
                )


class FleetWindow(QWidget):
    """Owns its sessions. Entering a cell shows that cell's window in its place."""

    def __init__(self, sessions: Sequence[Session]) -> None:
        super().__init__()
        self.setWindowTitle(tr(phrase("twindeck: %1 cells", len(sessions))))
        self.fleet = Fleet(sessions)
        self._alarm_sound = AlarmSound()
        self._order = list[Session]()
        self._ordered = -math.inf
        self.buttons = {session: TileButton() for session in sessions}
        for session, each in self.buttons.items():
            each.clicked.connect(partial(self.enter, session))
        self._grid = QGridLayout()
        self.jobs = JobsBar(sessions[0])
        self.summary = Text(size=24, bold=True)
        self.notice = paragraph("")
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
        column = vbox(
            hbox(self.summary, self.roll_out, self.roll_back, self.stop),
            self.notice,
            self._grid,
            None,
            self.jobs,
            margin=12,
        )
        column.setStretch(2, 100)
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
        tiles = self.fleet.tiles()
        for session in self.fleet.sessions:
            if session is not self.fleet.entered:
                self._alarm_sound.sound(session.alarm_list.sound(now))
        needy = sum(tile.urgency > 3 for session, tile in tiles if session is not self.fleet.entered)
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
        report = self.fleet.stop_report()
        self.notice.setText(tr(report.text))
        sheet = f"color: {theme.now.notices[report.level]}; font-size: 16px"
        if self.notice.styleSheet() != sheet:
            self.notice.setStyleSheet(sheet)
        self.jobs.refresh()
        for each, title in (
            (self.stop, phrase("STOP ALL  F12")),
            (self.roll_out, phrase("Roll out…")),
            (self.roll_back, phrase("Roll all back…")),
        ):
            relabel(each, title)
        for session, tile in tiles:
            self.buttons[session].show_tile(tile)
        order = [session for session, _ in tiles]
        if order != self._order and now - self._ordered > _ORDER_SECONDS:
            self._order = order
            self._ordered = now
            for index, session in enumerate(order):
                self._grid.addWidget(self.buttons[session], *divmod(index, math.ceil(math.sqrt(len(order)))))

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

    def _leave(self, for_good: bool) -> None:
        self.fleet.enter(None)
        if for_good:
            self.close()
        else:
            self.show()

    def _ask_roll_out(self) -> None:
        cells = [session for session in self.fleet.sessions if session.operator and session.store.layout]
        own = {
            each.name for session in cells if session.store.layout for each in session.store.layout.description.policies
        }

        def start(version: str) -> None:
            self.jobs.start(
                phrase("Rolling %1 out, to %2 first", version, tile_of(cells[0]).name),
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
            self.fleet.roll_all_back(version)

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
