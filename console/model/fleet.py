"""Many cells on one console: who needs the operator most, and Stop for all."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass

from twindeck.comms.commander import Ticket
from twindeck.comms.phrases import LINES, NOTHING, Phrase, joined, phrase
from twindeck.comms.release_texts import headline
from twindeck.comms.requests import Release, RollBack, Stop
from twindeck.comms.staged_release import SHADOWING
from twindeck.console.model.alarm_texts import alarm_notice
from twindeck.console.model.notices import ANNOUNCED_SECONDS, banner_lines, probation_text
from twindeck.console.model.operator_requests import Notice, refusal_of
from twindeck.console.model.plain_words import score_text
from twindeck.console.model.session import Session
from twindeck.console.model.shift_texts import parts_text
from twindeck.twin.fidelity.metrics import WEIGHTS, Verdict
from twindeck.twin.history.coverage import Coverage, coverage
from twindeck.twin.history.durations import length
from twindeck.twin.history.forecasts import RISK_VERDICT
from twindeck.twin.history.poses import shift_column

_TOLD_STAGES = (*SHADOWING, "line", "halted")
"""Of a release. In the others, its probation is told."""


@dataclass(frozen=True)
class FleetCell:
    """``remark`` is what its banner says besides any ``alarm``. One that is ``calm`` holds only between episodes."""

    name: str
    mode: str  # or "no link", or "watching"
    policy: str
    since: Phrase
    fidelity: Phrase
    parts: Phrase
    alarm: Notice
    remark: Phrase
    calm: bool
    needs_operator: bool


class Fleet:
    """Control is only ever on ``entered``."""

    def __init__(self, sessions: Sequence[Session]) -> None:
        self.sessions = list(sessions)
        self.entered: Session | None = None
        self._stops: dict[Session, Ticket | None] = {}
        for session in sessions:
            session.line.others = [each.address for each in sessions if each is not session and each.operator]
        self.enter(None)

    def enter(self, session: Session | None) -> None:
        """Leaving a cell gives up control of it, so that its arm holds."""
        operator = self.entered.operator if self.entered else None
        if self.entered is not None and operator is not None and operator.in_control:
            self.entered.jogger.release_all()
            operator.request(Release())
        self.entered = session
        for each in self.sessions:
            each.watch(each is session)

    def update(self) -> None:
        """Of the cells that are not in view. Whoever signs in at the one that is, does so for all."""
        for session in self.sessions:
            if session is not self.entered:
                session.update()
                if self.entered is not None and session.person != self.entered.person:
                    session.sign_in(self.entered.person)

    def all_quiet(self) -> Phrase:
        """What to say while no cell has an alarm. Each tile says what holds for its own."""
        texts = {_coverage(each).all_quiet for each in self.sessions}
        return texts.pop() if len(texts) == 1 else phrase("No alarms in what was watched")

    def notice(self) -> Notice:
        """How the last STOP ALL went, above the answer to whatever was done since."""
        report = self.stop_report()
        answer = self._announcement()
        level = answer.level if report.level == "info" else report.level
        return Notice(joined((report.text, answer.text), LINES), level)

    def _announcement(self) -> Notice:
        """Of the last few seconds: the newest of what went wrong, or else the newest. A warning names its cell."""
        recent = [each for each in self.sessions if time.monotonic() - each.announcement[0] < ANNOUNCED_SECONDS]
        if not recent:
            return Notice()
        session = max(recent, key=lambda each: (each.announcement[1].level != "info", each.announcement[0]))
        notice = session.announcement[1]
        return notice if notice.level == "info" else Notice(phrase("%1: %2", session.name, notice.text), notice.level)

    def stop_all(self) -> None:
        """Every request is sent before any answer is waited for."""
        self._stops = {
            session: session.operator.request(Stop(), wait=False) if session.operator else None
            for session in self.sessions
        }

    def stop_report(self) -> Notice:
        """Until every robot that confirmed has been reset."""
        confirmed = [
            session for session, ticket in self._stops.items() if ticket and ticket.reply and not ticket.reply.refusal
        ]
        others = [
            phrase("%1 (%2)", session.name, _why_not(ticket))
            for session, ticket in self._stops.items()
            if session not in confirmed
        ]
        if confirmed and all(session.status and session.status.mode != "stopped" for session in confirmed):
            self._stops = {}
        if not self._stops:
            return Notice()
        counts = len(confirmed), len(self._stops)
        if not others:
            return Notice(phrase("Stop confirmed by %1 of %2.", *counts))
        text = phrase("Stop confirmed by %1 of %2. NOT STOPPED: %3. Use their own stop.", *counts, joined(others))
        return Notice(text, "alarm")

    def roll_all_back(self, version: str) -> int:
        """Those that run this version, or are about to. Returns how many were asked."""
        asked = [
            session
            for session in self.sessions
            if session.operator and session.status and version in (session.status.policy, session.status.pending)
        ]
        for session in asked:
            if session.operator and session.status:
                session.operator.request(RollBack(session.status.previous), wait=False)
        return len(asked)


def tile_of(session: Session) -> FleetCell:
    status = session.status
    operator = session.operator
    linked = operator.linked if operator else not session.stale
    mode: str
    if not linked:
        mode = "no link"
    elif status and (operator or status.mode == "stopped"):
        mode = status.mode
    else:
        mode = "watching"
    calm = linked and status is not None and status.awaits_reset
    first, second = banner_lines(session)
    alarm = alarm_notice(session, brief=True)
    remark = (second if alarm.text else first).text or (probation_text(status) if status else NOTHING)
    if not remark and status is not None and status.staged is not None and status.staged.stage in _TOLD_STAGES:
        remark = headline(status.staged)
    if not alarm.text and session.summary is not None and session.summary.figures.get(RISK_VERDICT) == Verdict.ALARM:
        alarm = Notice(phrase("Likely to fail"), "warning")
    if not remark and session.summary is not None and (watched := _coverage(session)).unwatched:
        remark = watched.all_quiet
    calling = any(row.calling for row in session.alarm_list.rows)
    waiting = mode in ("no link", "hold") and not calm
    needs_operator = calling or waiting or session.summary is None or (first.level == "alarm" and not alarm.text)
    counts = session.shift.counts if session.shift else None
    return FleetCell(
        session.name,
        mode,
        status.policy if status else "",
        _since(session) if linked else NOTHING,
        _fidelity(session),
        parts_text(counts) if counts else NOTHING,
        alarm,
        remark,
        calm,
        needs_operator,
    )


def _coverage(session: Session) -> Coverage:
    """A tile is sent no signals, so it goes by the model and the calibration alone."""
    return coverage(session.store.layout, lambda column: column != shift_column(""))


def _since(session: Session) -> Phrase:
    """After the first minute it changes once a minute, and so does the tile."""
    summary = session.summary
    if summary is None or summary.mode_since is None:
        return NOTHING
    seconds = max(summary.time - summary.mode_since, 0)
    return phrase("for %1", phrase("%1 min", int(seconds // 60)) if 60 <= seconds < 3600 else length(seconds))


def _fidelity(session: Session) -> Phrase:
    if session.summary is None:
        return phrase("no monitor")
    figures = session.summary.figures
    score = figures.get("score", math.nan)
    if session.stale or math.isnan(score):
        return phrase("Fidelity –")
    return score_text(score, {layer: figures.get(f"{layer}.verdict", math.nan) for layer in WEIGHTS}, plain=True)


def _why_not(ticket: Ticket | None) -> Phrase:
    if ticket is None:
        return phrase("watch only")
    return phrase("no answer") if ticket.reply is None else refusal_of(ticket.reply)
