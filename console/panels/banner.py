"""The mode and policy that the robot reports, and the controls that ask for a change."""

import math
import time
from functools import partial

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QPushButton, QWidget

from twindeck.comms.messages import Status
from twindeck.comms.phrases import DOTS, SPACES, Phrase, joined, phrase, verbatim
from twindeck.comms.requests import (
    AskForControl,
    HandBack,
    Instruct,
    Mark,
    Order,
    Release,
    Reset,
    RollBack,
    Run,
    Stop,
    TakeOver,
)
from twindeck.console import theme
from twindeck.console.actions.robot_requests import WhenDisabled, go_limp, request, roll_back
from twindeck.console.dialogs.questions import ask_text
from twindeck.console.model.controls import obstacle
from twindeck.console.model.notices import MODE_TITLES, banner_lines, monitor_is_down, probation_text, stage_text
from twindeck.console.model.plain_words import PLAIN_LAYER_NAMES, score_text
from twindeck.console.model.session import Session
from twindeck.console.model.steering import STOP_DOES, STOP_TIPS, stance_text
from twindeck.console.panels.risk_plate import RiskPlate
from twindeck.console.widgets import Text, button, elided, hbox, relabel, tooltip, vbox
from twindeck.twin.fidelity.metrics import LAYER_NAMES, WEIGHTS
from twindeck.twin.fidelity.score import AT_THE_LIMIT, JUDGED
from twindeck.twin.spec.cell import Task

_ROLLBACK_PAUSE = 1.0
_NARROW = 1200
_LIMP_TIP = phrase("Stop, and take the stiffness out of the legs, so that the robot sinks")
_RUN_TIP = phrase("Let the policy drive (Ctrl+R)")


class Banner(QWidget):
    """No button turns into one that starts motion, so a double click cannot start it."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._rolled_back = -math.inf
        self.plain = False
        """Whether it is in an operator's words."""
        self.mode = Text(size=30, bold=True)
        self.detail = Text()
        self._mode_box = QWidget()
        self._mode_box.setObjectName("plate")
        self._mode_box.setMinimumWidth(200)
        self._mode_box.setMaximumWidth(330)
        self._mode_box.setLayout(vbox(self.mode, self.detail, spacing=0))
        self._mode_box.layout().setContentsMargins(14, 4, 8, 6)  # type: ignore[union-attr]
        self.name = Text(size=15, bold=True)
        self.score = Text(size=15, bold=True)
        self.link = Text(size=12, colour=theme.now.dim)
        self.left_out = Text(size=12, colour=theme.now.dim)
        self.notice = Text(size=14)
        self.second_notice = Text(size=14)
        self.score.setToolTip(
            tooltip(phrase("Physical, behavioural and task fidelity, weighted 0.3, 0.4 and 0.3. 50 is the limit."))
        )

        self.take_over = button(phrase("Take over"), phrase("Drive the robot yourself (T)"), self.toggle_control)
        self.run = button(phrase("Run"), _RUN_TIP, self.run_policy)
        self.roll_back = button(
            phrase("Roll back"), phrase("Return to the previous policy at once (Ctrl+B)"), self.roll_policy_back
        )
        self.reset = button(phrase("Reset"), phrase("Clear the stop. The robot stays where it is."), self.reset_stop)
        for each in (self.take_over, self.run, self.roll_back, self.reset):
            WhenDisabled(each, partial(self._explain, each))
        self.limp = button(phrase("Go\nlimp"), _LIMP_TIP, partial(go_limp, self, session))
        self.stop = button(phrase("STOP  F12"), STOP_TIPS["hold"])
        self.stop.pressed.connect(self.stop_robot)
        self.stop.setObjectName("stop")
        self._buttons = {
            self.take_over: 112,
            self.run: 92,
            self.roll_back: 104,
            self.reset: 64,
            self.limp: 52,
            self.stop: 140,
        }
        for each, width in self._buttons.items():
            each.setObjectName(each.objectName() or "control")
            each.setFixedSize(width, 56 if each is self.stop else 44)
        self._watch_only = Text(phrase("Watch only: use the robot's own stop"), size=15, bold=True, width=340)
        self._facts = facts = hbox(
            vbox(self.name, self.link, spacing=1),
            vbox(self.score, self.left_out, spacing=1),
        )
        facts.setStretch(0, 1)
        facts.setStretch(1, 1)
        controls = hbox(facts, self._watch_only, *self._buttons)
        controls.setContentsMargins(8, 4, 8, 0)
        self.risk = RiskPlate(session, self.take_control)
        below = hbox(vbox(self.notice, self.second_notice, spacing=1), self.risk)
        below.setContentsMargins(14, 0, 8, 3)
        above = hbox(self._mode_box, controls)
        self.setLayout(vbox(above, below, spacing=3))
        above.setStretch(0, 1)
        above.setStretch(1, 3)
        self._show_buttons()  # or the window would open wide enough for all of them and the note that replaces them

    def resizeEvent(self, event: QResizeEvent) -> None:
        narrow = self.width() < _NARROW
        ways = QBoxLayout.Direction
        self._facts.setDirection(ways.TopToBottom if narrow else ways.LeftToRight)
        for each in (self.link, self.left_out):
            each.setHidden(narrow)

    def stop_robot(self) -> None:
        """It is sent whatever the window knows of the link."""
        session = self._session
        if session.operator is not None:
            session.operator.request(Stop())
        session.jogger.release_all()
        session.playback.follow()
        self.refresh()

    def reset_stop(self) -> None:
        self._request(Reset())

    def toggle_control(self) -> None:
        self._request(self._order_of(self.take_over))

    def take_control(self) -> None:
        """The key only ever takes control: pressed twice in a hurry, it must not give it up."""
        order = self._order_of(self.take_over)
        self._request(TakeOver() if isinstance(order, Release) else order)

    def seize_control(self) -> None:
        """An engineer takes control from another console, with a reason for the record."""
        label = phrase("Why are you taking control? This goes in the robot's record.")
        ask_text(self, phrase("Take control"), label, lambda reason: self._request(TakeOver(reason)), longest=500)

    def ask_for_instruction(self) -> None:
        dialog = ask_text(
            self,
            phrase("Instruction"),
            phrase("What should the policy do?"),
            lambda text: self._request(Instruct(text)),
        )
        dialog.setTextValue((self._session.status and self._session.status.instruction) or "")

    def mark_episode(self, *, success: bool) -> None:
        self._request(Mark(success))

    def run_policy(self) -> None:
        self._request(self._order_of(self.run))

    def roll_policy_back(self) -> None:
        """A second press within a moment is the same press, and the banner still shows the answer to it."""
        status = self._session.status
        if time.monotonic() - self._rolled_back > _ROLLBACK_PAUSE:
            self._rolled_back = time.monotonic()
            roll_back(self, self._session, status.previous if status else "")
            self._session.playback.follow()
            self.refresh()

    def refresh(self) -> None:
        session = self._session
        self._show_mode()
        name = session.name
        status = session.status
        self.name.show_text(f"{name} · “{status.instruction}”" if status and status.instruction else name)
        self._show_link()
        self._show_score()
        self.risk.refresh()
        self._show_buttons()
        for line, notice in zip((self.notice, self.second_notice), banner_lines(session), strict=True):
            line.show_text(notice.text, theme.now.notices[notice.level])

    def _request(self, order: Order) -> None:
        request(self._session, order)
        self._session.playback.follow()
        self.refresh()

    def _order_of(self, control: QPushButton) -> Order:
        """What pressing it would ask for now."""
        operator = self._session.operator
        status = self._session.status
        mine = operator is not None and operator.in_control
        if control is self.run:
            return HandBack() if mine else Run()
        if control is self.roll_back:
            return RollBack()
        if control is self.reset:
            return Reset()
        if mine:
            return Release()
        return AskForControl() if status and status.holder else TakeOver()

    def _explain(self, control: QPushButton) -> None:
        if why := obstacle(self._session, self._order_of(control)):
            self._session.announce(why, "warning")

    def _show_mode(self) -> None:
        session = self._session
        status = self._session.status
        operator = self._session.operator
        if not session.live:
            title = phrase("REPLAY")
            detail = phrase("then: %1 · %2", _title(status), _detail(status)) if status else verbatim(session.title)
            colours = theme.REPLAY, "white"
        elif not (operator.linked if operator else not session.stale):
            age = time.monotonic() - operator.commander.heard if operator else session.age
            if math.isfinite(age):
                title = MODE_TITLES["no link"]
                detail = _last_heard(status if operator else None, age)
                colours = theme.now.background, theme.now.warning
            else:
                title = phrase("CONNECTING")
                detail = phrase("no answer yet")
                colours = theme.now.background, theme.now.dim
        elif operator is None or status is None:
            title = MODE_TITLES["watching"]
            detail = phrase("live")
            colours = theme.now.modes["policy"]
        else:
            title = _title(status)
            detail = _detail(
                status, in_control=operator.in_control, task=session.store.cell.task if session.store.cell else None
            )
            colours = theme.now.modes["policy" if status.awaits_reset else status.mode]
        fill, ink = colours
        self.mode.show_text(title, ink)
        self.detail.show_text(detail, ink)
        sheet = f"#plate {{ background: {fill}; }}"
        if self._mode_box.styleSheet() != sheet:
            self._mode_box.setStyleSheet(sheet)

    def _show_link(self) -> None:
        session = self._session
        health = self._session.store.health
        operator = self._session.operator
        if not session.live:
            self.link.show_text(phrase("%1 samples", health.samples) if health.samples else "")
            return
        recording = bool(health.recording) and not (
            health.recording_problem or session.stale or monitor_is_down(session)
        )
        parts = []
        if operator and operator.linked:
            parts.append(phrase("link %1 ms", f"{operator.commander.clock.round_trip * 1000:.0f}"))
        parts.append(phrase("● recording") if recording else phrase("○ not recording"))
        if health.lost:
            parts.append(phrase("%1 lost", health.lost))
        colour = theme.now.warning if health.recording_problem or health.lost else theme.now.dim
        self.link.show_text(joined(parts, DOTS), colour)
        self.link.setToolTip(tooltip(health.recording))

    def _show_score(self) -> None:
        session = self._session
        moment = session.store.end if session.live else session.playback.time  # the whole banner stays live
        score = session.store.value("score", moment)
        verdicts = {layer: session.store.value(f"{layer}.verdict", moment) for layer in WEIGHTS}
        if monitor_is_down(session):
            self.score.show_text(phrase("Fidelity –"), theme.now.warning)
            self.left_out.show_text(phrase("no monitor"))
            return
        if math.isnan(score) or session.stale:
            self.score.show_text(phrase("Fidelity –"), theme.now.dim)
            self.left_out.show_text(phrase("no data") if session.stale else phrase("nothing is checked yet"))
            return
        colour = theme.now.alarm if score <= AT_THE_LIMIT else theme.now.text
        self.score.show_text(score_text(score, verdicts, plain=self.plain), colour)
        names = PLAIN_LAYER_NAMES if self.plain else LAYER_NAMES
        missing = joined(names[layer] for layer, each in verdicts.items() if each not in JUDGED)
        self.left_out.show_text(phrase("not checked: %1", missing) if missing else phrase("all three are checked"))

    def _show_buttons(self) -> None:
        operator = self._session.operator
        status = self._session.status
        self._watch_only.setVisible(self._session.live and operator is None)
        walks = status is not None and status.stance is not None
        for each in self._buttons:
            each.setVisible(operator is not None and (walks or each is not self.limp))
        if operator is None:
            return
        if status is not None and status.velocity_command is not None:
            self._show_safe_state(status)
        controls = self.take_over, self.run, self.roll_back, self.reset
        obstacles = {each: obstacle(self._session, self._order_of(each)) for each in controls}
        mine = operator.in_control
        if mine:
            control = phrase("Give up\ncontrol")
        else:
            control = phrase("Ask for\ncontrol") if status and status.holder else phrase("Take over")
        relabel(self.take_over, control, not obstacles[self.take_over])
        relabel(self.run, phrase("Hand back") if mine else phrase("Run"), not obstacles[self.run])
        self.run.setToolTip(tooltip(obstacles[self.run] or _RUN_TIP))
        previous = status.previous if status else ""
        settled = time.monotonic() - self._rolled_back > _ROLLBACK_PAUSE
        if status and status.pending:
            back = phrase("Roll back\ncancel %1", status.pending)
        else:
            back = phrase("Roll back\nto %1", previous) if previous else phrase("Roll back")
        relabel(self.roll_back, elided(self.roll_back, back), not obstacles[self.roll_back] and settled)
        self.reset.setEnabled(not obstacles[self.reset])

    def _show_safe_state(self, status: Status) -> None:
        """Going limp cannot be taken back, so it is only offered once the robot has been stopped."""
        relabel(self.stop, phrase("STOP  F12\n%1", STOP_DOES[status.safe_state]))
        if not self.stop.styleSheet():
            self.stop.setStyleSheet("font-size: 17px; padding: 0")
        self.stop.setToolTip(tooltip(STOP_TIPS[status.safe_state]))
        self.limp.setEnabled(status.mode in ("stopped", "hold") and status.stance != "damp")


def _title(status: Status) -> Phrase:
    return joined((MODE_TITLES[status.mode], status.policy if status.mode == "policy" else ""), SPACES)


def _last_heard(status: Status | None, age: float) -> Phrase:
    return (
        phrase("was %1 %2 s ago", _title(status), f"{age:.0f}")
        if status
        else phrase("last heard %1 s ago", f"{age:.0f}")
    )


def _detail(status: Status, *, in_control: bool = False, task: Task | None = None) -> Phrase:
    if stance := stance_text(status):
        return stance
    if in_control:
        return phrase("you have control · at rest") if status.at_rest else phrase("you have control")
    if status.mode == "policy":
        driving = (
            phrase("the policy is driving") if status.policy_hash else phrase("the policy is driving · unverified")
        )
        return joined((stage_text(status, task), probation_text(status)), DOTS) or driving
    if status.awaits_reset:
        return phrase("waiting for the next episode")
    if status.holder:
        return phrase("%1 has control", status.holder)
    if status.at_rest:
        return phrase("at rest · policy %1", status.policy)
    return phrase("still moving · policy %1", status.policy)
