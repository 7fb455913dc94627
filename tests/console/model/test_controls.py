import math

import pytest
from pretend_console import pretend_console, status

from twindeck.comms.messages import OpenAlarm
from twindeck.comms.phrases import Phrase
from twindeck.comms.requests import HandBack, Reset, RollBack, Run, StopAfterCycle, TakeOver
from twindeck.console.model.controls import obstacle

BARRED = {"unacknowledged": (OpenAlarm("a", "collision", Phrase("Bump")),)}
MINE = {"holder": "me", "holder_id": "this console"}


@pytest.mark.parametrize(
    ("reported", "order", "why"),
    [
        (status("hold"), Run(), ""),
        (status("stopped"), Run(), "Reset first"),
        (status("stopped", blocked="the door is open"), Run(), "the door is open"),
        (status("policy"), Run(), "already driving"),
        (status("teleop", holder="Ana"), Run(), "Ana has control"),
        (status("hold", **BARRED), Run(), "acknowledge the high alarm"),
        (status("teleop", **MINE, **BARRED), HandBack(), "acknowledge the high alarm"),
        (status("teleop", **MINE), HandBack(), ""),
        (status("hold", **BARRED), TakeOver(), ""),
        (status("hold", **BARRED), RollBack(), ""),
        (status("stopped", **BARRED), Reset(), ""),
        (status("teleop", **MINE), TakeOver(), "already have control"),
        (status("hold"), Reset(), "not stopped"),
        (status(previous=""), RollBack(), "no earlier version"),
        (status("hold"), StopAfterCycle(), "not driving"),
    ],
)
def test_a_control_that_cannot_act_has_its_reason(monkeypatch, reported, order, why):
    found = str(obstacle(pretend_console(monkeypatch, reported), order))
    assert why in found and bool(found) == bool(why)


@pytest.mark.parametrize(("name", "value", "why"), [("heard", -math.inf, "no link"), ("role", "viewer", "key")])
def test_so_has_a_console_that_cannot_command(monkeypatch, name, value, why):
    session = pretend_console(monkeypatch, status("hold"))
    setattr(session.operator.commander, name, value)
    assert why in str(obstacle(session, Run()))
