from msgspec.structs import replace
from pretend_console import alarm, pretend_console, status
from two_arm_cell import monitored

from twindeck.comms.events import Code
from twindeck.console.model.fleet import Fleet, tile_of
from twindeck.twin.history.shift_records import Counts
from twindeck.twin.monitor.protocol import Summary


def test_a_stopped_tile_still_shows_its_collision_with_its_time_and_counts(monkeypatch):
    session = pretend_console(monkeypatch, status("stopped", Code.STOPPED_BY("Ana")), alarm(1, "collision", cleared=2))
    session.monitor.summary = Summary(500.0, Counts(0, 500, 90, 2), mode_since=310.0, figures={"score": 97.2})
    tile = tile_of(session)
    assert tile.needs_operator and (tile.mode, tile.alarm.level) == ("stopped", "alarm")
    assert list(map(str, (tile.alarm.text, tile.remark, tile.since, tile.fidelity, tile.parts))) == [
        "▲▲ The collision",
        "Stopped by Ana.",
        "for 3 min",
        "Fidelity 97",
        "90 good · 2 bad",
    ]


def test_a_tile_without_its_monitor_has_no_score_and_needs_the_operator(monkeypatch):
    session = pretend_console(monkeypatch, status())
    session.monitor.summary = Summary(1.0, figures={"score": 100.0})
    assert not tile_of(session).needs_operator
    session.monitor.complete = False
    assert tile_of(session).needs_operator and str(tile_of(session).fidelity) == "no monitor"


def test_a_line_does_not_say_no_alarms_of_a_cell_that_is_hardly_watched(monkeypatch, demo):
    layout = monitored(demo, []).layout
    calibrated, uncalibrated = (
        pretend_console(monkeypatch, status(), each) for each in (layout, replace(layout, calibration=None))
    )
    assert str(Fleet([calibrated]).all_quiet()) == "No alarms" and not tile_of(calibrated).remark
    assert str(Fleet([calibrated, uncalibrated]).all_quiet()) == "No alarms in what was watched"
    assert str(tile_of(uncalibrated).remark).startswith("Not calibrated")


def test_signing_in_at_one_cell_holds_for_the_line(monkeypatch):
    fleet = Fleet([pretend_console(monkeypatch, status()) for _ in range(2)])
    fleet.enter(fleet.sessions[1])
    fleet.entered.sign_in("Ana")
    fleet.update()
    assert [each.operator.commander.person for each in fleet.sessions] == ["Ana", "Ana"]
