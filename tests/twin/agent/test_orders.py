import pytest
from perfect_cell import PerfectCell
from pretend_cell import robot_model, with_cell
from staged_cells import taskless

from twindeck.comms.messages import EpisodeStarted
from twindeck.comms.phrases import Phrase
from twindeck.comms.requests import Deploy, ReportWarning, Run
from twindeck.twin.spec.cell import WarningSettings


@pytest.fixture
def warned(perfect):
    """It holds on a warning."""
    return perfect(with_cell(robot_model("demo"), warning=WarningSettings(hold=True))).must(Run())


@pytest.mark.parametrize(("size", "kept"), [(2000, 1985), (2001, 300)])
def test_a_warning_too_long_for_the_stored_state_is_cut_short_and_the_robot_still_holds(warned, size, kept):
    why = Phrase("x" * (size - len('{"template":""}')))
    status = warned.must(ReportWarning(1, warned.now, why)).status
    assert (status.mode, *map(str, status.events.reason.arguments)) == ("hold", "x" * kept)


def test_a_hold_before_the_first_episode_is_on_record_at_once_and_excuses_nothing(warned):
    warned.must(Deploy("v3", "a trial"), ReportWarning(1, warned.now, Phrase("it may miss")))
    assert warned.record[-1][:3] == ("robot", "mode", "Mode policy to hold")
    assert warned.status.probation == "0 of 0 succeeded"


def test_a_warning_holds_an_episode_that_is_numbered_from_outside(tmp_path):
    cell = PerfectCell(with_cell(taskless(tmp_path), warning=WarningSettings(hold=True))).must(Run())
    cell.agent.hear(EpisodeStarted(cell.now, 7, "", ""))
    assert cell.must(ReportWarning(7, cell.now, Phrase("it may miss"))).mode == "hold"
