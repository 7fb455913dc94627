"""A staged release in the Policies tab: a card for each step, with its evidence and what a person can do there."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QMenu, QPushButton, QSizePolicy, QWidget

from twindeck.comms.phrases import LINES, WIDE_SPACES, Phrase, capitalised, joined, phrase
from twindeck.comms.release_texts import departure_text, headline, line_cell_text
from twindeck.comms.requests import Deploy, RollBack
from twindeck.comms.staged_release import ENDED, PASSED_HERE, SHADOWING, Departure, StagedRelease
from twindeck.console import theme
from twindeck.console.actions.release_actions import ReleaseActions
from twindeck.console.actions.robot_requests import request
from twindeck.console.language import tr
from twindeck.console.model.release_steps import STANDINGS, ReleaseStep, release_steps
from twindeck.console.model.session import Session
from twindeck.console.widgets import Text, button, hbox, menu_text, paragraph, tooltip, vbox

_TITLE_HEIGHT = 22
_EVIDENCE_LINES = 3
_WIDTH_STEP = 30  # pixels, so that a card does not move with each digit


class StepCard(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.title = Text(size=12, bold=True)
        self.evidence = paragraph("")
        font = self.evidence.font()
        font.setPixelSize(12)
        self.evidence.setFont(font)
        self.evidence.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.evidence.setFixedHeight(_EVIDENCE_LINES * self.evidence.fontMetrics().lineSpacing())
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setLayout(vbox(self.title, self.evidence, margin=4, spacing=1))

    def show_step(self, step: ReleaseStep) -> None:
        abnormal = step.standing in ("failed", "halted")
        present = step.standing in ("under way", "waiting")
        ink = theme.now.text if present or step.standing == "passed" else theme.now.dim
        ink = theme.now.warning if abnormal else ink
        edge = ink if present or abnormal else theme.now.border
        title = joined((step.title, STANDINGS[step.standing]), WIDE_SPACES)
        self.title.show_text(title, ink)
        self.evidence.setText(tr(capitalised(step.evidence)))
        self.setToolTip(tooltip(joined((title, capitalised(step.evidence)), LINES)))
        sheet = f"StepCard {{ border: 1px solid {edge}; border-radius: 3px; }} QLabel {{ color: {ink}; }}"
        if self.styleSheet() != sheet:
            self.setStyleSheet(sheet)

    @property
    def wanted_width(self) -> int:
        """With a line to spare, since words do not fill each."""
        evidence = self.evidence.fontMetrics().horizontalAdvance(self.evidence.text()) // (_EVIDENCE_LINES - 1)
        return max(self.title.fontMetrics().horizontalAdvance(self.title.text), evidence) + _WIDTH_STEP


class ReleaseBar(QWidget):
    """It shows once the robot has had a staged release."""

    def __init__(self, session: Session, actions: ReleaseActions) -> None:
        super().__init__()
        self._session = session
        self._shown: StagedRelease | None = None
        self.headline = Text(bold=True)
        self.cards = [StepCard() for _ in range(4)]
        self.moments = self._menu_button(
            phrase("Where it differed"), phrase("Go to a moment at which it would have acted otherwise"), self._moments
        )
        self.cells = self._menu_button(phrase("Cells"), phrase("How it stands on each other cell"), self._cells)
        self.drive = button(
            phrase("Let it drive…"), phrase("End the shadow. Engineers only."), partial(self._with, actions.drive)
        )
        self.line = button(
            phrase("Across the line…"),
            phrase("Deploy it to the other cells, one after another. Engineers only."),
            partial(self._with, actions.across_line),
        )
        self.pause = button(phrase("Pause"), phrase("Send it to no further cell"), session.line.pause)
        self.withdraw = button(
            phrase("Withdraw"), phrase("End this release at once"), partial(self._with, self._withdraw)
        )
        self.for_engineers = QWidget()
        self.for_engineers.setLayout(hbox(self.drive, self.line, self.pause))
        for each in (self.moments, self.cells, self.drive, self.line, self.pause, self.withdraw):
            each.setFixedHeight(_TITLE_HEIGHT)
            each.setStyleSheet("padding: 0 18px 0 8px" if each.menu() else "padding: 0 8px")
        self._row = hbox(*self.cards, spacing=4)
        top = hbox(self.headline, self.moments, self.cells, self.for_engineers, self.withdraw)
        self.setLayout(vbox(top, self._row, spacing=2))
        self.hide()

    def refresh(self) -> None:
        session = self._session
        release = session.status.staged if session.status else None
        self.setVisible(release is not None)
        if release is not None and release != self._shown:
            self._show(release)
        self._shown = release
        if release is None:
            return
        operator = session.operator
        engineer = operator is not None and operator.may(Deploy(""))
        self.drive.setVisible(operator is not None and release.stage in SHADOWING)
        self.drive.setEnabled(engineer and release.stage == "ready")
        self.line.setVisible(operator is not None and release.stage in PASSED_HERE and not session.line.running)
        self.line.setEnabled(engineer and not release.line_attended)
        self.pause.setVisible(session.line.running)
        self.withdraw.setVisible(operator is not None and release.stage not in (*ENDED, *PASSED_HERE))
        self.withdraw.setEnabled(operator is not None and operator.may(RollBack()))

    def _show(self, release: StagedRelease) -> None:
        abnormal = release.stage in ("failed", "halted")
        self.headline.show_text(headline(release), theme.now.warning if abnormal else theme.now.text)
        for card, step in zip(self.cards, release_steps(release), strict=True):
            card.show_step(step)
            self._row.setStretchFactor(card, card.wanted_width // _WIDTH_STEP)
        self.moments.setVisible(bool(release.shadow.departures))
        self.cells.setVisible(bool(release.line))

    def _menu_button(self, title: Phrase, tip: Phrase, fill: Callable[[QMenu, StagedRelease], None]) -> QPushButton:
        made = button(title, tip)
        menu = QMenu(made)
        made.setMenu(menu)
        menu.aboutToShow.connect(menu.clear)
        menu.aboutToShow.connect(lambda: self._with(partial(fill, menu)))
        return made

    def _moments(self, menu: QMenu, release: StagedRelease) -> None:
        store = self._session.store
        for each in release.shadow.departures:
            moment = self._moment(each)
            text = joined((self._session.clock_text(moment), departure_text(each)), WIDE_SPACES)
            action = menu.addAction(menu_text(text), partial(self._session.go_to, moment))
            action.setEnabled(store.start <= moment <= store.end)

    def _cells(self, menu: QMenu, release: StagedRelease) -> None:
        for each in release.line:
            menu.addAction(menu_text(line_cell_text(each))).setToolTip(tooltip(line_cell_text(each)))
        menu.setToolTipsVisible(True)

    def _moment(self, departure: Departure) -> float:
        layout = self._session.store.layout
        return departure.wall - ((layout and layout.epoch) or 0.0)

    def _withdraw(self, release: StagedRelease) -> None:
        request(self._session, RollBack(release.incumbent))

    def _with(self, action: Callable[[StagedRelease], object]) -> None:
        if self._shown is not None:
            action(self._shown)
