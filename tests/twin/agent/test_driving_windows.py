import pytest
from pretend_cell import robot_model, with_cell

from twindeck.comms.events import Code
from twindeck.comms.messages import EpisodeStarted
from twindeck.comms.requests import Deploy, Reset, RollBack, Run, SetSpeed, Stop
from twindeck.twin.agent import driving_windows
from twindeck.twin.agent.driving_windows import DrivingWindows


def test_a_window_is_ten_seconds_of_unbroken_driving():
    windows = DrivingWindows()
    driving = {0: False, 5: True, 14: True, 15: True, 20: True, 25: True, 30: False, 31: True, 40: True, 41: True}
    ended = [windows.follow(now, Code.STOPPED_BY("ana"), driving=each) for now, each in driving.items()]
    assert [(each.time, each.duration, each.success) for each in ended if each] == [
        (15, 10, True),
        (25, 10, True),
        (41, 10, True),
    ]


@pytest.mark.parametrize("code", [Code.COLLISION, Code.UNEXPECTED_LOAD, Code.NOT_FOLLOWING], ids=lambda code: code.name)
def test_running_into_something_fails_it_once(code):
    windows = DrivingWindows()
    ended = [windows.follow(now, code(), driving=now == 1) for now in (0, 1, 3, 4)]
    assert [(each.duration, each.failed, each.counts) for each in ended if each] == [(2, True, True)]


@pytest.fixture
def endless(perfect, monkeypatch):
    """The demo without its task, on probation."""

    def make(**changes):
        monkeypatch.setattr(driving_windows, "WINDOW_SECONDS", 0.1)
        cell = perfect(with_cell(robot_model("demo"), task=None, **changes))
        cell.agent.controller.runner.steer = lambda policy, reading: None
        return cell.must(RollBack(), Deploy("v3", "a trial"), Run())

    return make


def test_a_probation_without_episodes_is_passed_in_windows_at_full_speed(endless):
    cell = endless()
    cell.run(0.35)
    assert cell.status.probation == "3 of 3 succeeded"
    cell.must(SetSpeed(0.5)).run(0.3)
    cell.must(SetSpeed(1.0), Stop()).run(0.3)
    assert cell.status.probation == "3 of 3 succeeded"
    cell.must(Reset(), Run()).run(2.0)
    assert "passed its probation" in cell.status.release and cell.status.good_parts == 0


def test_and_failed_by_collisions(endless):
    cell = endless()
    for _ in range(5):
        cell.must(Run()).run(0.02)
        cell.agent.controller.supervisor.fault(Code.COLLISION(20))
        cell.run(0.01)
    assert cell.status.policy == "v1"


def test_a_new_version_begins_its_own_window(endless):
    cell = endless()
    cell.run(0.08)
    cell.must(Deploy("v2", "another trial")).run(0.08)
    assert (cell.status.policy, cell.status.probation) == ("v2", "0 of 0 succeeded")


@pytest.mark.parametrize("outside", ["", "tcp://127.0.0.1:1"])
def test_a_cell_that_is_told_of_episodes_has_no_windows(endless, outside):
    cell = endless(outside=outside)
    if not outside:
        cell.agent.hear(EpisodeStarted(0.0, 1, "", ""))
    cell.run(0.3)
    assert cell.status.probation == "0 of 0 succeeded"
