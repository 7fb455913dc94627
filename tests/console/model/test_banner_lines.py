import math

import numpy as np
import pytest
from pretend_console import alarm, pretend_console, status

from twindeck.comms.events import Code
from twindeck.comms.messages import Description, OpenAlarm
from twindeck.comms.phrases import Phrase
from twindeck.comms.requests import Reset, Stop
from twindeck.console.model.notices import banner_lines
from twindeck.twin.history.updates import Frames, Health, Layout


def lines(session):
    return [str(each.text) for each in banner_lines(session)]


@pytest.mark.parametrize("cause", ["collision", "payload", "friction"])
def test_nothing_routine_displaces_an_alarm_and_the_answer_shows_under_it(monkeypatch, cause):
    session = pretend_console(monkeypatch, status(limiting=(Code.NEAR_WORKSPACE_EDGE(),)), alarm(1, cause))
    first, second = lines(session)
    assert f"The {cause}" in first and second == "Motion held back by the edge of the workspace."
    session.operator.request(Reset())
    assert lines(session) == [first, "Reset confirmed."]
    session.announce(Phrase("Note saved."))
    assert lines(session) == [first, "Note saved."]


@pytest.mark.parametrize(("mode", "shown"), [("policy", ""), ("teleop", "Motion slowed to the tool speed limit.")])
def test_a_policy_at_the_speed_limit_is_no_news(monkeypatch, mode, shown):
    assert lines(pretend_console(monkeypatch, status(mode, limiting=(Code.TOOL_SPEED_LIMIT(),)))) == [shown, ""]


@pytest.mark.parametrize("reported", [status(), status("stopped", Code.STOPPED_BY("ana"))])
def test_a_collision_that_nobody_has_seen_outranks_an_acknowledged_alarm_and_a_stop(monkeypatch, reported):
    session = pretend_console(monkeypatch, reported, alarm(1, "collision", cleared=2), alarm(3, "payload", by="ana"))
    first, second = banner_lines(session)
    assert str(first.text).startswith("▲▲ The collision") and "nobody is hurt" in str(first.text)
    assert first.level == "alarm" and str(first.text).endswith("(1 more)")
    assert str(second.text) == ("Stopped by ana." if reported.mode == "stopped" else "")


def test_it_says_what_run_waits_for(monkeypatch):
    barred = status("hold", Code.COLLISION(80), unacknowledged=(OpenAlarm("a", "collision", Phrase("Bump")),))
    assert (
        "until the high alarm is acknowledged" in lines(pretend_console(monkeypatch, barred, alarm(1, "collision")))[1]
    )


def test_a_stop_without_an_answer_outranks_every_alarm(monkeypatch):
    session = pretend_console(monkeypatch, status(), alarm(1, "collision"))
    ticket = session.operator.request(Stop())
    ticket.reply, ticket.sent = None, ticket.sent - 2
    first, second = lines(session)
    assert first.startswith("STOP UNCONFIRMED") and "The collision" in second


def test_an_answer_does_not_come_back_after_a_later_one(monkeypatch):
    session = pretend_console(monkeypatch, status())
    session.announce(Phrase("Run is not possible."), "warning")
    session.operator.request(Reset()).answered -= 3
    assert lines(session) == ["", ""]


@pytest.mark.parametrize(
    ("robot_answers", "monitor_answers", "reported", "shown"),
    [
        (True, True, "", "The robot answers, but its monitor is behind."),
        (True, True, "no answer from the robot", "The robot answers, but its monitor gets no data from it."),
        (True, False, "no answer from the robot", "The robot answers, but its monitor does not."),
        (False, True, "no answer from the robot", "no answer from the robot"),
    ],
)
def test_old_data_is_not_blamed_on_a_robot_that_answers(monkeypatch, robot_answers, monitor_answers, reported, shown):
    layout = Layout(Description("s", "cell", ("a",), watch_only=False), "", ("a",), ("time", "a.position"), None)
    session = pretend_console(monkeypatch, status(), layout, Frames.of(np.ones(1), np.ones((1, 1))), Health(reported))
    session.monitor.frames_at = -math.inf
    session.monitor.complete = monitor_answers
    if not robot_answers:
        session.operator.commander.heard = -math.inf
    assert lines(session)[0] == shown
