import pytest

from twindeck.comms.messages import Temperatures
from twindeck.comms.requests import Calibrate, Deploy, Reset, RollBack, Run, Stop
from twindeck.twin.agent import deployments
from twindeck.twin.agent.journal import DiskJournal

SIGN = Temperatures(0.0, [99.0] * 7)


class Watch:
    """In place of ``FaultWatch``. It finds a fault for good once it has seen the ``SIGN``."""

    def __init__(self, model):
        self.faulty = False

    def follow(self, message, collision_detector):
        self.faulty |= message == SIGN

    def faulty_during(self, episode):
        return self.faulty


@pytest.fixture
def cell(perfect, monkeypatch):
    """On probation, with v1 alone before it."""
    monkeypatch.setattr(deployments, "FaultWatch", Watch)
    return perfect().must(RollBack(), Deploy("v3", "a trial"), Run())


def play(cell, *outcomes):
    for placed in outcomes:
        cell.begin_episode()
        cell.end_episode(placed)
    return cell.status


@pytest.mark.parametrize("since", ["nothing", "another version", "a calibration"])
def test_a_fault_excuses_a_failure_unless_it_was_found_under_another_version_or_calibration(cell, demo, since):
    cell.agent.hear(SIGN)
    if since == "another version":
        cell.must(Deploy("v1"), RollBack())
    elif since == "a calibration":
        cell.must(Stop(), Calibrate(demo.calibration.to_bytes()), Reset(), Run())
    assert play(cell, False).probation == ("0 of 0 succeeded, 1 excused" if since == "nothing" else "0 of 1 succeeded")


def test_the_record_has_each_ruling(cell):
    assert play(cell, *[False] * 5).policy == "v1"
    why = "it failed its probation: 0 of 5 succeeded"
    assert cell.record[-1] == ("robot", "policy", "Rolled back from v3 to v1", why)
    play(cell.must(Deploy("v2", "a trial")), *[True] * 20)
    assert cell.record[-1] == ("robot", "policy", "v2 passed its probation", "20 of 20 succeeded")
    play(cell.must(Deploy("v3", "a trial")), *[False] * 4)
    cell.begin_episode()
    cell.must(Deploy("v1")).end_episode(False)
    assert cell.record[-1] == ("robot", "policy", "v3 failed its probation", "0 of 5 succeeded")


def test_the_state_is_stored_once_for_each_episode(cell, monkeypatch):
    stored = []
    monkeypatch.setattr(cell.agent.journal, "remember", stored.append)
    play(cell, True, False)
    play(cell.must(RollBack()), True)
    assert [(each.probations[0].successes, each.probations[0].failures) for each in stored[:2]] == [(1, 0), (1, 1)]
    assert [(each.good_parts, each.bad_parts) for each in stored] == [(1, 0), (1, 1), (2, 1)]


def test_the_hold_at_the_eighth_excuse_is_recorded_in_the_same_tick(cell):
    cell.agent.hear(SIGN)
    assert play(cell, *[False] * 8).mode == "hold"
    assert cell.record[-1][:3] == ("robot", "mode", "Mode policy to hold")


def test_a_failed_probation_is_remembered_through_a_restart_until_one_is_passed(perfect, tmp_path):
    cell = perfect(journal=DiskJournal(tmp_path, threaded=False)).must(Deploy("v3", "a trial"), Run())
    play(cell, *[False] * 5)
    cell.agent.close()
    cell = perfect(journal=DiskJournal(tmp_path, threaded=False)).must(Deploy("v3", "again"), Run())
    assert {name: str(why) for name, why in cell.status.failed_probation.items()} == {"v3": "0 of 5 succeeded"}
    play(cell, *[True] * 20)
    assert not cell.status.failed_probation
    cell.agent.close()
