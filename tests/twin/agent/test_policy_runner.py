import numpy as np
import pytest
from perfect_cell import PerfectRobot
from pretend_cell import ANA, robot_model, with_cell

from twindeck.comms.messages import Decision
from twindeck.comms.requests import Deploy, Reset, Run, Stop
from twindeck.twin.agent.arm_controller import ArmController
from twindeck.twin.agent.versions import Versions
from twindeck.twin.policy.manifest import Action, Input, Manifest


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


# Chunks, history and memory


class Chunked:
    """A policy of 20 Hz that ``puppet`` answers for, on a robot without a task. Its action is one joint's speed."""

    hash = "chunked"

    def __init__(self, puppet, speeds, horizon=0, inputs=None, rate=20, kind="velocity"):
        inputs = inputs or {"clock": Input(("time",))}
        actions = (Action(kind, "left_pan", scale=0.01),)
        self.manifest = Manifest(2, "chunked", rate, inputs=inputs, actions=actions, horizon=horizon)
        self.steps, self.puppet, self.messages = len(speeds), puppet, []
        self.answers(speeds)
        puppet.spread = []
        self.robot = puppet.robot = PerfectRobot(np.full(8, 0.5), 0.01, simulated=False)
        model, versions = robot_model("two arms"), Versions([self], ["chunked"])
        self.controller = ArmController(model.cell, model.arm, self.robot, versions, self.messages.append)

    def answers(self, speeds):
        self.puppet.action = [[each] for each in speeds]

    def wanted(self, ticks):
        """At each tick, or None where it brakes."""
        found = []
        for _ in range(ticks):
            now, self.robot.time = self.robot.time, round(self.robot.time + self.robot.period, 9)
            self.controller.tick(now)
            wanted = self.controller.status(now, {}).wanted
            found.append(round(100 * wanted[0]) if wanted else None)
        return found

    def ask(self, *orders):
        for order in orders:
            assert self.controller.request(ANA, order, self.robot.time, self.robot.time) is None

    @property
    def decisions(self):
        return [each for each in self.messages if isinstance(each, Decision)]

    @property
    def shown(self):
        return [seen.tolist() for *_, seen in self.puppet.asked]


def test_each_step_of_a_chunk_is_due_at_its_own_time_and_the_next_is_asked_for_as_it_ends(puppet):
    cell = Chunked(puppet, [1, 2, 3])
    assert cell.wanted(21) == [None] + [1] * 4 + [2] * 5 + [3] * 6 + [1] * 4 + [2]
    assert [(each.sensed, each.mean, each.chunk, each.rate) for each in cell.decisions] == [
        (sensed, [1], [[2], [3]], 0) for sensed in (0, 0.15)
    ]


def test_the_steps_that_inference_took_too_long_for_are_skipped(puppet):
    cell, puppet.delay = Chunked(puppet, [1, 2, 3, 4]), 0.13
    assert cell.wanted(18) == [None] * 13 + [3] * 2 + [4] * 3


def test_with_a_horizon_a_chunk_goes_on_until_the_next_has_come_and_that_is_joined_where_it_has_got_to(puppet):
    cell = Chunked(puppet, [1, 2, 3, 4, 5, 6], horizon=2)
    assert cell.wanted(10) == [None] + [1] * 4 + [2] * 5
    cell.answers([11, 12, 13, 14, 15, 16])
    puppet.delay = 0.08
    assert cell.wanted(15) == [3] * 5 + [4] * 3 + [12] * 2 + [13] * 5
    assert cell.shown == [[0], [0.1], [0.2]]


def test_the_arm_brakes_two_periods_after_a_chunk_has_run_out_and_a_long_chunk_may_take_as_long_to_make(puppet):
    cell = Chunked(puppet, range(1, 11))
    cell.wanted(50)
    puppet.delay = 99
    wanted = cell.wanted(50)
    assert wanted[:11] == [10] * 11 and wanted[12:] == [None] * 38
    assert cell.controller.motion.resting and cell.controller.supervisor.mode == "policy"
    cell.wanted(2)
    assert cell.controller.supervisor.reason.name == "POLICY_HUNG"


@pytest.mark.parametrize(("delay", "mode"), [(0.16, "policy"), (0.17, "hold")])
def test_a_chunked_policy_is_too_slow_against_the_rate_at_which_its_chunks_run_out(puppet, delay, mode):
    cell, puppet.delay = Chunked(puppet, [1, 1]), delay
    cell.wanted(350)
    assert cell.controller.supervisor.mode == mode


def test_a_chunk_of_another_length_is_not_followed(puppet):
    cell = Chunked(puppet, [1, 2, 3])
    cell.answers([1, 2])
    assert cell.wanted(3) == [None] * 3 and cell.controller.supervisor.reason.name == "POLICY_NOT_A_NUMBER"


def test_history_has_every_step_between_questions_and_starts_again_after_a_stop(puppet):
    cell = Chunked(puppet, [1, 2], inputs={"clock": Input(("time",), history=4)})
    cell.wanted(22)
    cell.ask(Stop(), Reset(), Run())
    cell.wanted(12)
    first, second, third = [0, 0, 0, 0], [0, 0, 0.05, 0.1], [0.05, 0.1, 0.15, 0.2]
    assert np.array(cell.shown) == pytest.approx(np.array([first, second, third, first, second]))
    assert cell.decisions[2].history == {"clock": third[:3]}
    assert [each.driven_for for each in cell.decisions] == pytest.approx([0, 0.1, 0.2, 0, 0.1])


def test_a_policy_is_shown_the_step_that_was_last_applied_and_the_memory_of_its_last_chunk(puppet):
    cell = Chunked(puppet, [1, 2, 3], horizon=2, inputs={"last": Input(("last_action",))})
    for memory in (7, 8, 9):
        puppet.memory = [memory]
        cell.wanted(10)
    assert cell.shown == [[0], [3, 7], [3, 8]]
    assert [each.last_action for each in cell.decisions] == [[0], [3], [3]]


@pytest.mark.parametrize(("last_action", "shown"), [((5,), 5), ((5, 6), 0)])
def test_a_resumed_policy_goes_on_from_its_time_and_its_own_last_action_once(puppet, last_action, shown):
    cell = Chunked(puppet, [1], inputs={"both": Input(("time", "last_action"))})
    cell.controller.resume(2.5, cell.robot.position, last_action=last_action)
    cell.wanted(2)
    cell.ask(Stop(), Reset(), Run())
    cell.wanted(1)
    assert cell.shown == [[2.5, shown], [0, 0]]


def test_steps_keep_to_their_rate_on_average_and_do_not_catch_up_after_a_gap(puppet):
    cell = Chunked(puppet, [1], rate=30)
    cell.wanted(21)
    cell.robot.time = 0.5
    cell.wanted(10)
    assert [each for (each,) in cell.shown] == pytest.approx([0, 0.04, 0.07, 0.1, 0.14, 0.17, 0.2, 0.51, 0.55, 0.58])


def test_a_policy_that_is_resumed_in_motion_brakes_from_that_speed(puppet):
    cell = Chunked(puppet, [0])
    cell.controller.resume(1.0, cell.robot.position, 0.5 * np.eye(8)[0])
    cell.wanted(1)
    assert 0.503 < cell.robot.position[0] < 0.505 and cell.controller.supervisor.mode == "policy"


def test_a_step_that_is_a_whole_planning_period_late_sets_the_time_of_the_next(puppet):
    cell = Chunked(puppet, [1])
    cell.wanted(4)
    cell.robot.time = 0.05
    cell.wanted(9)
    assert [each for (each,) in cell.shown] == pytest.approx([0, 0.06, 0.11])


def test_each_increment_of_a_chunk_is_made_once(puppet):
    cell = Chunked(puppet, [0.01, 0.02], kind="position_increment")
    cell.wanted(10)
    assert cell.robot.position[0] == pytest.approx(0.5003, abs=1e-9)


def test_a_decision_has_the_efforts_that_were_measured_and_zero_for_the_rest(puppet):
    cell = Chunked(puppet, [1])
    cell.controller.reading.effort[:4] = 3, -2, np.nan, 1e7
    cell.wanted(2)
    assert cell.decisions[0].effort == [3, -2] + [0] * 6
