import pytest
from pretend_cell import robot_model, with_cell

from twindeck.comms.phrases import Phrase
from twindeck.comms.requests import ReportWarning, Run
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
