import threading

import numpy as np
import pytest
from perfect_cell import PerfectRobot, with_task
from pretend_cell import robot_model, start_pose

from twindeck.comms.messages import Decision, EpisodeEnded, EpisodeStarted
from twindeck.twin.agent.trial import Trial

DEMO = with_task(robot_model("demo"), time_budget=0.5)
SQUEEZING = np.append(start_pose(DEMO)[:6], 0.01)


class World(PerfectRobot):
    def write(self, command):
        super().write(command)
        self.time = round(self.time + self.period, 9)


@pytest.fixture
def world(puppet):
    puppet.robot = World(start_pose(DEMO), 0.01, simulated=True)
    return puppet.robot


def test_a_trial_ends_with_its_episode(world, bundles):
    told = []
    trial = Trial(DEMO.cell, DEMO.arm, world, bundles[0], told.append)
    trial.advance(10)
    assert (world.time, trial.started, trial.outcome) == (0.1, 0.01, None)
    world.placed = True
    assert trial.finish() == EpisodeEnded(0.1, 1, "v1", 0.09, {"placed": True, "in_time": True})
    assert world.time == 0.11 and trial.outcome in told


@pytest.mark.parametrize(("ticks", "duration"), [(0, 0.01), (10, 0.1)])
def test_a_trial_in_which_the_robot_holds_has_failed(world, bundles, ticks, duration):
    trial = Trial(DEMO.cell, DEMO.arm, world, bundles[0])
    trial.advance(ticks)
    world.blocked = "a door"
    world.held[:], world.drift[0] = True, np.nan
    outcome = trial.finish()
    assert (outcome.criteria, outcome.number) == ({"placed": False, "in_time": False}, 1)
    assert outcome.duration == pytest.approx(duration)


def test_a_resumed_trial_has_the_rest_of_its_time_and_its_grip(world, bundles):
    told = []
    trial = Trial(DEMO.cell, DEMO.arm, world, bundles[0], told.append)
    trial.controller.resume(0.3, SQUEEZING)
    outcome = trial.finish()
    assert (outcome.time, outcome.duration, outcome.interrupted, outcome.success) == (0.2, 0.5, False, False)
    assert world.written[0][6] == 0.01 and isinstance(told[0], EpisodeStarted) and not world.parts


def test_a_trial_runs_its_policy_in_line_from_its_first_tick_so_that_it_repeats_exactly(bundles):
    told = []
    trial = Trial(DEMO.cell, DEMO.arm, World(start_pose(DEMO), 0.01, simulated=True), bundles[0], told.append)
    trial.controller.resume(0.3, SQUEEZING)
    threads = set(threading.enumerate())
    trial.advance(2)
    assert [each.sensed for each in told if isinstance(each, Decision)] == [0] and set(threading.enumerate()) <= threads
