"""The two lines that the operator most needs to read."""

import math
import time
from collections.abc import Iterator
from itertools import zip_longest

from twindeck.comms.events import Code, worded
from twindeck.comms.messages import Status
from twindeck.comms.phrases import NOTHING, SEMICOLONS, SPACES, Phrase, joined, phrase, sentence
from twindeck.console.model.alarm_texts import alarm_notice
from twindeck.console.model.operator_requests import Notice
from twindeck.console.model.session import Session
from twindeck.console.model.shift_texts import handover_title
from twindeck.twin.history.risk_reading import NO_EPISODE, RiskReading
from twindeck.twin.history.wording import criterion_name
from twindeck.twin.spec.cell import Task
from twindeck.twin.task.stages import stages_of

NEEDS_MAP = phrase("This log needs a map of its columns or units: File > Map this table's columns.")
NOTHING_YET = phrase("There is no data yet.")
MODE_TITLES = {
    "policy": phrase("POLICY"),
    "teleop": phrase("TELEOP"),
    "hold": phrase("HOLD"),
    "stopped": phrase("STOPPED"),
    "no link": phrase("NO LINK"),
    "watching": phrase("WATCHING"),
}
_FAILED_PROBATION = (Code.PROBATION_FAILED, Code.PROBATION_ROLLED_BACK)
ANNOUNCED_SECONDS = 6.0
_HANDOVER_SECONDS = 600.0
_ROUTINE = (Code.TOOL_SPEED_LIMIT, Code.JOINT_SPEED_LIMIT, Code.BASE_SPEED_LIMIT, Code.NEAR_SINGULARITY)


def banner_lines(session: Session) -> tuple[Notice, Notice]:
    """What matters most, and under it the answer to what was just pressed, or else what matters next.

    So no passing message can displace an alarm, and no alarm can hide an answer.
    """
    answer = _answer(session)
    first, *rest = dict.fromkeys(notice for notice in _notices(session, answer) if notice.text) or [Notice()]
    return first, answer if answer.text and answer != first else next(iter(rest), Notice())


def monitor_is_down(session: Session) -> bool:
    return session.live and session.summary is None


def data_problem(session: Session) -> Phrase:
    """Why no fresh data comes. It comes by way of the monitor, which may be at fault while the robot answers."""
    health = session.store.health
    reported = health.words(health.problem)
    if session.operator is None or not session.operator.linked:
        return reported
    if monitor_is_down(session):
        return phrase("The robot answers, but its monitor does not.")
    if reported:
        return phrase("The robot answers, but its monitor gets no data from it.")
    return phrase("The robot answers, but its monitor is behind.")


def risk_reading(session: Session) -> RiskReading:
    """Live, it is the newest. A warning is over once the robot says that the policy does not drive."""
    if not session.live:
        return RiskReading.at(session.store, session.playback.time)
    if session.stale or monitor_is_down(session):
        return RiskReading(math.nan, math.nan, phrase("fresh data from the monitor"))
    if (status := session.status) is not None and status.mode != "policy":
        return RiskReading(math.nan, math.nan, NO_EPISODE)
    return RiskReading.at(session.store, session.store.end)


def probation_text(status: Status) -> Phrase:
    if not status.probation:
        return NOTHING
    return phrase("on probation: %1", worded(status.probation, status.events.probation))


def stage_text(status: Status, task: Task | None) -> Phrase:
    stages = list(stages_of(task))
    if status.stage not in stages:
        return NOTHING
    return phrase("stage %1 of %2: %3", stages.index(status.stage) + 1, len(stages), criterion_name(status.stage))


def _answer(session: Session) -> Notice:
    """To the latest thing that the operator did."""
    operator = session.operator
    announced, announcement = session.announcement
    requested = operator.last.sent if operator and operator.last else -math.inf
    if announced > requested and time.monotonic() - announced < ANNOUNCED_SECONDS:
        return announcement
    return operator.notice() if operator else Notice()


def _notices(session: Session, answer: Notice) -> Iterator[Notice]:
    operator = session.operator
    store = session.store
    health = session.store.health
    status = session.status if not session.live or (operator and operator.linked) else None
    if operator is not None:
        yield operator.unconfirmed_stop()
    yield Notice(NEEDS_MAP, "warning") if store.question else Notice(Phrase(store.failure), "alarm")
    if time.monotonic() - session.last_error[0] < 2 * ANNOUNCED_SECONDS:
        yield Notice(session.last_error[1], "alarm")
    yield alarm_notice(session)
    yield _early_warning(risk_reading(session))
    if answer.level == "alarm":
        yield answer
    if session.live and operator is None and store.latest_status is not None and store.latest_status.mode == "stopped":
        yield Notice(_reason(store.latest_status), "alarm")
    if session.stale and len(store):
        yield Notice(data_problem(session), "warning")
    if status is not None:
        yield from (Notice(text, "warning") for text in _hindrances(session, status))
        yield _state(status)
    yield Notice(session.monitor_problem, "warning")
    yield answer
    if status is not None:
        yield _limits(status)
    if status is not None and status.stopping_after_cycle:
        yield Notice(phrase("The robot will hold when this cycle ends."))
    if status is not None and status.pending:
        yield Notice(phrase("%1 takes over when this episode ends.", status.pending))
    if status is not None and status.events.release and status.events.release.code in _FAILED_PROBATION:
        yield Notice(phrase("%1.", worded(status.release, status.events.release)), "warning")
    warnings = [*map(health.words, health.warnings), *(store.layout.worded_warnings if store.layout else ())]
    yield Notice(joined(warnings, SEMICOLONS), "warning")
    yield _handover(session)
    task = store.cell.task if store.cell else None
    if operator is not None and status is not None and task is not None and not task.criteria:
        yield Notice(phrase("Press Y when the episode has succeeded, or X when it has failed."))


def _early_warning(reading: RiskReading) -> Notice:
    if (warning := reading.warning) is None:
        return Notice()
    risk = f"{100 * max(reading.risk, warning.risk):.0f}"
    text = phrase("Episode %1 is likely to fail (risk %2%). %3", warning.episode, risk, sentence(warning.why))
    return Notice(text, "warning")


def _handover(session: Session) -> Notice:
    shift = session.shift
    if shift is None or shift.handover is None or shift.now - shift.handover.time > _HANDOVER_SECONDS:
        return Notice()
    title = handover_title(session, shift.handover)
    note = " ".join(shift.handover.note.split())
    return Notice(phrase("%1: “%2”", title, note) if note else phrase("%1.", title))


def _reason(status: Status) -> Phrase:
    return sentence(worded(status.reason, status.events.reason))


def _state(status: Status) -> Notice:
    """Why the arm is not moving, what Run waits for, and what is wrong with the agent."""
    reason = _reason(status) if status.mode in ("hold", "stopped") else NOTHING
    barred = NOTHING
    if status.unacknowledged and status.mode != "policy":
        barred = phrase("The policy cannot be started until the high alarm is acknowledged (F2).")
        if status.events.reason is not None and status.events.reason.code in (Code.COLLISION, Code.FALLEN):
            reason = NOTHING  # the alarm above it says so
    trouble = sentence(worded(status.trouble, status.events.trouble))
    return Notice(joined((reason, barred, trouble), SPACES), "warning" if barred or trouble else "info")


def _hindrances(session: Session, status: Status) -> Iterator[Phrase]:
    if status.blocked:
        yield phrase("Reset is not possible while %1.", worded(status.blocked, status.events.blocked))
    if status.asking:
        yield phrase("%1 asks for control.", status.asking)
    if session.operator is not None and session.operator.in_control:
        yield session.jog_obstacle
        if session.jogger.holding and not status.armed:
            yield phrase("Let go of every control, then press again.")
        if session.jogger.holding:
            yield _limits(status).text


def _limits(status: Status) -> Notice:
    """A policy meets the speed limits in every cycle, which is no news."""
    limits = [
        worded(text, event)
        for text, event in zip_longest(status.limiting, status.events.limiting[: len(status.limiting)])
        if status.mode != "policy" or event is None or event.code not in _ROUTINE
    ]
    return Notice(phrase("Motion %1.", joined(limits)), "warning") if limits else Notice()
