import pytest

from twindeck.comms.requests import Inject, Jog, Stop
from twindeck.twin.agent.collision_detector import CollisionDetector

PALLET = '<geom type="box" pos="0.45 0.12 0.2" size="0.2 0.02 0.05" solref="0.05 1"/>'


@pytest.fixture
def guarded(bench, demo):
    def make(**options):
        cell = bench(**options)
        cell.controller.collision_detector = CollisionDetector.of(demo)
        return cell

    return make


def sideways(speed):
    return Jog(velocity=(0, speed, 0, 0, 0, 0))


def run_into_the_pallet(guarded):
    cell = guarded(mode="hold", surprise=PALLET)
    cell.take_over()
    assert cell.run(3, sideways(0.1), until=lambda: cell.supervisor.mode == "hold")
    return cell


def test_an_unknown_obstacle_holds_the_arm_which_gives_way_and_may_back_out_but_not_push_on(guarded):
    cell, forces = run_into_the_pallet(guarded), []
    assert "collision" in str(cell.supervisor.reason)
    cell.run(1.2, until=lambda: forces.append(cell.controller.collision_detector.force))
    assert forces[-1] < 0.5 * max(forces) and cell.controller.motion.resting
    touching = cell.tool
    cell.take_over()
    assert cell.run(1, sideways(0.1), until=lambda: cell.supervisor.mode == "hold")
    cell.run(1.2)
    cell.take_over()
    cell.run(1, sideways(-0.1))
    assert cell.supervisor.mode == "teleop" and cell.tool[1] < touching[1] - 0.08
    cell.assert_smooth()


def test_stop_ends_the_giving_way(guarded):
    cell = run_into_the_pallet(guarded)
    cell.ask(Stop())
    cell.run(0.1)
    stopped = cell.tool
    cell.run(0.5)
    assert (cell.tool == stopped).all()


@pytest.mark.parametrize(
    ("fault", "size", "mode"), [("push", 30, "hold"), ("payload", 1, "policy"), ("payload", 6, "hold")]
)
def test_with_no_console_a_push_or_a_crushing_load_holds_the_policy_and_a_small_load_does_not(
    guarded, fault, size, mode
):
    cell = guarded()
    cell.run(0.5)
    cell.ask(Inject(fault, size))
    cell.run(3)
    assert cell.supervisor.mode == mode
