import threading
import time

import numpy as np
import pytest

from twindeck.comms.messages import Decision, EpisodeEnded, EpisodeStarted
from twindeck.comms.requests import Deploy, HandBack, Inject, Jog, Reset, RollBack, Run, Stop


def test_takeover_and_hand_back_in_mid_carry_are_bumpless_and_keep_the_part(bench):
    cell = bench()
    assert cell.run(5, until=lambda: cell.plant.simulation.part_position[2] > 0.07)
    cell.take_over()
    cell.run(0.5, Jog())
    cell.run(0.5, Jog(velocity=(0.05, 0, 0.05, 0, 0, 0)))
    assert np.linalg.norm(cell.plant.simulation.part_position - cell.tool) < 0.02
    handed_back, known = cell.plant.time, len(cell.of(Decision))
    cell.ask(HandBack())
    assert cell.run(6, until=lambda: cell.plant.criteria()["in_goal"])
    cell.run(0.2)
    assert cell.of(Decision)[known].percept.captured >= handed_back, "it acted on what it saw before the takeover"
    (episode,) = cell.of(EpisodeEnded)
    assert episode.success and episode.taken_over
    cell.assert_smooth()


def test_an_arm_that_was_moved_while_paused_does_not_snap_back(bench):
    cell = bench(mode="hold")
    cell.run(0.1)
    moved = cell.plant.home + np.array([0.3, 0, 0, 0, 0, 0, 0])
    cell.plant.simulation.reset(moved)
    cell.controller.reading = cell.plant.read()
    cell.take_over()
    assert cell.controller.motion.command[:6] == pytest.approx(moved[:6], abs=1e-3)


def test_stop_brakes_and_only_run_moves_again(bench):
    cell = bench()
    cell.run(0.5)
    cell.ask(Stop())
    cell.run(0.25)
    resting = len(cell.commands)
    for order in (Deploy("v3"), RollBack(), Reset()):
        assert cell.ask(order) == ""
        cell.run(0.2)
    assert not np.ptp(cell.commands[resting:], axis=0).any()
    cell.ask(Run())
    cell.run(0.5)
    assert np.ptp(cell.commands[resting:], axis=0).any()
    cell.assert_smooth()


def test_the_door_latches_a_stop(bench):
    cell = bench()
    cell.ask(Inject("door", 1))
    cell.run(0.1)
    assert "door" in cell.ask(Reset())
    cell.ask(Inject("door", 0))
    cell.run(0.1)
    assert cell.supervisor.mode == "stopped"
    assert cell.ask(Reset()) == ""


def test_a_distant_target_is_refused_and_a_near_one_is_reached(bench):
    cell = bench(mode="hold")
    cell.take_over()
    start = cell.tool
    assert "300 mm" in cell.ask(Jog(target=tuple(start + np.array([0.31, 0, 0]))))
    cell.run(1.5, Jog(target=tuple(start + 0.05), speed=0.2))
    assert cell.tool == pytest.approx(start + 0.05, abs=1e-3)
    cell.run(2.5, Jog(home=True, speed=0.2))
    assert cell.tool == pytest.approx(start, abs=5e-3)


def test_the_tool_frame_turns_with_the_tool(bench):
    cell = bench(mode="hold")
    cell.take_over()
    start = cell.tool
    cell.run(0.5, Jog("tool", (0, 0, 0.1, 0, 0, 0)))
    assert cell.tool - start == pytest.approx([0, 0, -0.049], abs=2e-3)


def test_silence_brakes_the_arm_and_then_ends_the_takeover(bench):
    cell = bench(mode="hold")
    cell.take_over()
    cell.run(0.302, Jog(velocity=(0, 0.2, 0, 0, 0, 0)))
    last = len(cell.commands)
    cell.run(1.1)
    speeds = np.abs(np.diff(cell.commands[last:], axis=0)).max(axis=1)
    assert 0.14 < np.argmax(speeds < 0.95 * speeds[0]) * 0.002 < 0.17
    assert cell.supervisor.mode == "hold"


def test_a_deployment_waits_for_the_episode_and_a_rollback_does_not(bench, bundles):
    cell = bench()
    cell.run(0.5)
    cell.ask(Deploy("v3"))
    assert cell.run(8, until=lambda: cell.controller.versions.active is bundles[2])
    assert [(each.policy, each.success) for each in cell.of(EpisodeEnded)] == [("v2", True)]
    assert cell.run(5, until=lambda: isinstance(cell.messages[-2], Decision))
    cell.run(0.044)  # so that a question to v3 is on its way
    assert cell.of(EpisodeStarted)[-1].policy == "v3"
    known, asked = len(cell.of(Decision)), cell.plant.time
    cell.ask(RollBack())
    cell.run(0.3)
    assert {each.policy_hash for each in cell.of(Decision)[known:]} == {bundles[1].hash}
    assert asked <= cell.of(Decision)[known].sensed < asked + 0.01
    cell.assert_smooth()


def test_a_silent_camera_holds_the_policy_but_not_the_operator(bench):
    cell = bench()
    cell.ask(Inject("sensor_dropout", 5))
    cell.run(1)
    assert (cell.supervisor.mode, "camera" in str(cell.supervisor.reason)) == ("hold", True)
    cell.take_over()
    cell.run(0.3, Jog())
    assert cell.supervisor.mode == "teleop"


class Broken:
    hash = "broken"

    def __init__(self, manifest, behave):
        self.manifest, self.act, self.interrupted = manifest, lambda observation: behave(self), threading.Event()

    def interrupt(self):
        self.interrupted.set()


@pytest.mark.parametrize(
    ("behave", "reason"),
    [
        (lambda policy: 1 / 0, "raised ZeroDivisionError"),
        (lambda policy: (np.full(5, np.nan), np.ones(5)), "not a number"),
        (lambda policy: (np.zeros(2), np.ones(2)), "not a number"),
        (lambda policy: policy.interrupted.wait(30), "no answer"),
    ],
)
def test_a_policy_that_raises_hangs_or_returns_nonsense_ends_in_hold(bench, bundles, behave, reason):
    policy = Broken(bundles[0].manifest, behave)
    cell = bench(policies=[policy], threaded=reason == "no answer")
    assert cell.run(2, until=lambda: cell.supervisor.mode == "hold")
    assert reason in str(cell.supervisor.reason)
    assert policy.interrupted.is_set() == (reason == "no answer")
    assert not np.ptp(cell.commands, axis=0).any()


def test_a_policy_below_its_rate_ends_in_hold(bench, bundles):
    def dawdle(_):
        due = cell.plant.time + 0.11
        while cell.plant.time < due and cell.supervisor.mode == "policy":
            time.sleep(0.0005)
        return np.zeros(5), np.ones(5)

    cell = bench(policies=[Broken(bundles[0].manifest, dawdle)], threaded=True)
    assert cell.run(5, until=lambda: time.sleep(0.0005) or cell.supervisor.mode == "hold")
    assert "instead of 20 Hz" in str(cell.supervisor.reason)
    cell.controller.close()
