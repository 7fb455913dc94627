import numpy as np
import pytest
from pretend_console import alarm, pretend_console, status

from twindeck.comms.messages import Description
from twindeck.comms.phrases import Phrase
from twindeck.comms.requests import TakeOver
from twindeck.console.model.notices import banner_lines
from twindeck.console.panels.banner import Banner
from twindeck.twin.fidelity.metrics import Verdict
from twindeck.twin.history.forecasts import RISK_COLUMNS, EarlyWarning
from twindeck.twin.history.updates import Frames, Layout

WARNING = EarlyWarning(0.5, 0.5, 7, "v2", 0.6, 0.5, Phrase("the twin misses: in time"))


def console(monkeypatch, row, mode="policy", *more):
    layout = Layout(Description("s", "cell", ("a",), watch_only=False), "", ("a",), ("time", *RISK_COLUMNS), None)
    frames = Frames.of(np.array([1.0]), np.array([row]).T)
    return pretend_console(monkeypatch, status(mode), layout, frames, WARNING, *more)


def test_a_warning_stands_under_an_alarm_and_its_button_takes_over(monkeypatch, qtbot):
    session = console(monkeypatch, [0.84, 0.5, 0, Verdict.ALARM], "policy", alarm(1, "latency"))
    first, second = (str(each.text) for each in banner_lines(session))
    assert first.startswith("▲") and second == "Episode 7 is likely to fail (risk 84%). The twin misses: in time."
    qtbot.addWidget(banner := Banner(session))
    banner.refresh()
    assert banner.risk.offer.text() == "▲ Likely to fail: take over?  T" and not banner.risk.offer.isHidden()
    banner.risk.offer.click()
    assert session.operator.commander.sent == [TakeOver()]


@pytest.mark.parametrize(
    ("row", "mode", "shown"),
    [
        ([0.02, 0.5, 0, Verdict.OK], "policy", ("Risk 2%", "warns above 50%")),
        ([np.nan, np.nan, 7, Verdict.COLLECTING], "policy", ("Risk not measurable", "needs 7 more successes")),
        ([0.84, 0.5, 0, Verdict.ALARM], "teleop", ("Risk not measurable", "needs an episode that the policy drives")),
    ],
)
def test_otherwise_the_banner_is_calm(monkeypatch, qtbot, row, mode, shown):
    session = console(monkeypatch, row, mode)
    qtbot.addWidget(banner := Banner(session))
    banner.refresh()
    assert (banner.risk.figure.text, banner.risk.detail.text) == shown and banner.risk.offer.isHidden()
    assert not any("likely" in str(each.text) for each in banner_lines(session))
