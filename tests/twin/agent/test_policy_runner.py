import numpy as np
import pytest
from pretend_cell import robot_model, with_cell

from twindeck.comms.messages import Decision
from twindeck.comms.requests import Deploy, Reset, Run, Stop


@pytest.fixture
def cell(perfect):
    """Its version is on probation, and runs at 20 Hz."""
    return perfect().must(Deploy("v3", "a trial"), Run())


def test_it_is_asked_at_its_rate_and_its_action_is_cut_and_scaled(cell, puppet, bundles):
    puppet.action = [3, -3, 0.5, 0.25, 0.01]
    cell.begin_episode()
    cell.run(0.3)
    assert np.diff([time for time, *_ in puppet.asked]) == pytest.approx([0.05] * 6)
    wanted, scale = np.array(cell.status.wanted), np.array(bundles[2].manifest.actions[0].scale)
    assert wanted[[0, 1, 2, 5]] == pytest.approx([1, -1, 0.5, 0.25] * scale[:4], abs=1e-5) and cell.status.grip_closed
    first = cell.of(Decision)[0]
    assert (first.mean, first.spread, first.memory) == (puppet.action, puppet.spread, [])
    assert (first.policy_hash, first.time - first.sensed) == (bundles[2].hash, pytest.approx(0.01))
    puppet.action, puppet.spread = [0.5, 0.5, 0.5, 0.5, 0], []
    cell.run(0.1)
    assert (cell.mode, cell.status.grip_closed) == ("policy", False)


def test_a_hung_policy_brakes_after_three_periods_and_is_rolled_back_after_six(cell, puppet):
    puppet.action = [0.1, 0, 0, 0, -1]
    cell.begin_episode()
    cell.run(0.06)
    puppet.delay, answered = 99, cell.of(Decision)[-1].time
    cell.run(1, until=lambda: not cell.status.wanted)
    assert cell.now - answered == pytest.approx(0.165, abs=0.006) and cell.mode == "policy"
    cell.run(1, until=lambda: cell.mode != "policy")
    assert cell.now - puppet.asked[-1][0] == pytest.approx(0.305, abs=0.006)
    assert (cell.why, cell.status.policy, puppet.let_go) == (("hold", "POLICY_HUNG"), "v2", 1)
    cell.must(Deploy("v3", "another trial")).run(0.05)
    assert cell.status.policy == "v3", "one failure counts once"


@pytest.mark.parametrize(
    ("action", "spread", "cause"),
    [
        (ZeroDivisionError(), [], "POLICY_RAISED"),
        ([0, 0, np.nan, 0, 0], [1] * 5, "POLICY_NOT_A_NUMBER"),
        ([0, 0, -1e6, 0, 0], [1] * 5, "POLICY_NOT_A_NUMBER"),
        ([0] * 5, [np.inf] * 5, "POLICY_NOT_A_NUMBER"),
        ([0] * 6, [1] * 5, "POLICY_NOT_A_NUMBER"),
        ([0] * 5, [1], "POLICY_NOT_A_NUMBER"),
    ],
)
def test_a_policy_that_raises_or_gives_nonsense_brakes_at_once_and_is_rolled_back(cell, puppet, action, spread, cause):
    puppet.action = [0.1, 0, 0, 0, 1]
    cell.begin_episode()
    cell.run(0.02)
    puppet.action, puppet.spread = action, spread
    assert cell.run(0.1, until=lambda: cell.mode != "policy")
    assert (cell.why, cell.status.policy, cell.status.wanted) == (("hold", cause), "v2", ())
    assert not cell.must(Run()).moves(0.01)[6], "the gripper went on closing"


@pytest.mark.parametrize(("delay", "answers"), [(0.08, None), (0.085, 19)])
def test_a_policy_below_three_fifths_of_its_rate_over_twenty_answers_has_failed(perfect, puppet, delay, answers):
    puppet.delay = delay
    cell = perfect(period=0.005).must(Deploy("v3", "a trial"), Run())
    cell.begin_episode()
    puppet.delay = 0.08
    cell.run(0.08 * 10)
    puppet.delay = 0.08 if answers is None else 0.09
    cell.run(1.2)
    if answers is None:
        assert cell.mode == "policy"
    else:
        assert (cell.why, cell.status.policy, len(cell.of(Decision))) == (("hold", "POLICY_TOO_SLOW"), "v2", answers)


def test_a_recurrent_policy_gets_its_memory_back_until_it_is_interrupted(cell, puppet):
    puppet.memory = [7, 8]
    cell.begin_episode()
    cell.run(0.07)
    cell.must(Stop(), Reset(), Run()).run(0.02)
    size = len(puppet.asked[0][-1])
    assert [seen[size:].tolist() for *_, seen in puppet.asked] == [[], [7, 8], []]
    assert [each.memory for each in cell.of(Decision)] == [[], [7, 8], []] and not cell.status.grip_closed


def test_an_answer_on_its_way_is_dropped_by_a_stop(cell, puppet):
    puppet.action, puppet.delay = [1, 0, 0, 0, 1], 0.04
    cell.begin_episode()
    puppet.action = [0, 0, 0, 0, -1]
    cell.must(Stop(), Reset(), Run()).run(0.1)
    assert {each.mean[0] for each in cell.of(Decision)} == {0}


def test_a_bundle_cannot_run_in_a_cell_that_lacks_its_quantities(perfect):
    cell = perfect(with_cell(robot_model("demo"), task=None)).must(Deploy("v3", "a trial"), Run())
    cell.run(0.01)
    assert (cell.why, cell.status.policy, cell.status.phase) == (("hold", "POLICY_DOES_NOT_FIT"), "v2", "")
