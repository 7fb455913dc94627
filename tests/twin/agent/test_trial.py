import threading
from types import SimpleNamespace

import numpy as np
import pytest
from perfect_cell import PerfectRobot, with_task
from pretend_cell import robot_model, start_pose

from twindeck.comms.messages import Decision, EpisodeEnded, EpisodeStarted
from twindeck.twin.agent.trial import Trial
from twindeck.twin.world.scenario import COMMAND_SPACING, Start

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


@pytest.mark.parametrize("speed", [0.0, 0.5])
def test_a_trial_goes_on_at_the_speed_of_the_last_two_commands(world, bundles, speed):
    here = start_pose(DEMO)
    earlier = [tuple(here - back * speed * COMMAND_SPACING * np.eye(7)[0]) for back in (1, 5) if speed]
    trial = Trial(DEMO.cell, DEMO.arm, world, bundles[0])
    trial.resume(Start(tuple(here), earlier_commands=tuple(earlier), elapsed=0.3))
    assert trial.controller.motion.velocity == pytest.approx(speed * np.eye(6)[0])
    assert trial.finish().time == 0.2


def test_a_trials_cameras_run_before_each_tick_and_its_policy_gets_their_pictures(world, bundles):
    times = []
    cameras = SimpleNamespace(pictures={}, advance=lambda: times.append(world.time))
    trial = Trial(DEMO.cell, DEMO.arm, world, bundles[0], cameras=cameras)
    trial.advance(2)
    assert times == [0, 0.01] and trial.controller.runner.pictures is cameras.pictures
