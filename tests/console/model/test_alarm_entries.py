import math

import pytest
from msgspec.structs import replace
from pretend_console import alarm, pretend_console, status

from twindeck.comms.phrases import Phrase
from twindeck.console.model.alarm_entries import empty_list_text, history, history_cells, open_entries
from twindeck.console.model.notices import banner_lines


def words(session, plain=False):
    return [str(each.words) for each in open_entries([session], plain=plain)]


@pytest.mark.parametrize(("cleared", "now", "advised"), [(None, "v2", True), (9, "v2", False), (None, "v1", False)])
def test_roll_back_is_advised_only_while_that_version_runs_and_fails(monkeypatch, cleared, now, advised):
    session = pretend_console(monkeypatch, status(), alarm(1, "policy_regression", cleared))
    session.operator.commander.status = status(policy=now)
    for text in (*words(session), str(banner_lines(session)[0].text)):
        assert "The policy_regression" in text and ("Roll back." in text) == advised


def test_one_list_for_a_line_is_ordered_and_coloured_by_priority_and_names_who_has_seen_what(monkeypatch):
    first = pretend_console(monkeypatch, status(), alarm(1, "payload", by="Ana"), alarm(2, "friction"))
    second = pretend_console(monkeypatch, status(), alarm(1, "collision", cleared=2), alarm(2, "latency", cleared=3))
    assert [(each.session, each.level, str(each.state)) for each in open_entries([first, second], plain=True)] == [
        (second, "alarm", "NEW"),
        (second, "warning", "NEW, has ended"),
        (first, "info", "NEW"),
        (first, "warning", "seen by Ana"),
    ]


def test_an_alarm_without_a_cause_reaches_the_operator_without_its_measure(monkeypatch):
    unknown = replace(alarm(1, "unknown"), metric="kl").saying(Phrase("KL divergence is 3 nat"), Phrase("Watch."))
    session = pretend_console(monkeypatch, status(), unknown)
    assert words(session)[0].startswith("KL divergence is 3 nat")
    for text in (*words(session, plain=True), str(banner_lines(session)[0].text)):
        assert "acts differently" in text and "nat" not in text and text.endswith("Watch.")


def test_without_the_monitor_an_empty_list_is_not_called_no_alarms(monkeypatch):
    heard, unheard = (pretend_console(monkeypatch, status()) for _ in range(2))
    unheard.monitor.complete = False
    assert str(empty_list_text([heard], Phrase("No alarms"))) == "No alarms"
    assert "unknown" in str(empty_list_text([heard, unheard], Phrase("No alarms")))
    assert "monitor" in str(banner_lines(unheard)[0].text)


def test_a_row_of_repeats_shows_the_worst_and_then_the_latest(monkeypatch):
    hard, light = (
        replace(alarm(number, "collision", cleared=9), estimate=force).saying(Phrase(f"{force} N"), Phrase("Look."))
        for number, force in ((1, 90), (2, 15))
    )
    (entry,) = open_entries([pretend_console(monkeypatch, status(), hard, light)], plain=True)
    assert [str(each)[:6] for each in (entry.words, entry.latest, entry.state)] == ["90 N a", "15 N a", "NEW ×2"]


def test_the_history_is_filtered_and_has_times_and_names(monkeypatch):
    seen = replace(alarm(1, "collision", cleared=4, by="Ana"), acknowledged_at=65.0)
    session = pretend_console(monkeypatch, status(), seen, alarm(2, "payload"), alarm(30, "friction", cleared=40))
    for least, since, numbers in (("low", -math.inf, [30, 2, 1]), ("medium", -math.inf, [2, 1]), ("low", 20, [30, 2])):
        assert [each.number for each in history(session, least, since)] == numbers
    cells = history_cells(session, seen, plain=True)
    assert list(map(str, cells)) == ["0:01", "3 s", "▲▲ high", "Ana, 1:05", "The collision"]
