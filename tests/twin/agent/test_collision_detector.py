from types import SimpleNamespace

import numpy as np
import pytest
from perfect_cell import with_task
from pretend_cell import robot_model

from twindeck.comms.messages import Break, Percept, Sample, Temperatures
from twindeck.comms.requests import Inject, Jog, Release, Reset, Run, Stop
from twindeck.twin.agent.collision_detector import CollisionDetector
from twindeck.twin.fidelity.blocks import Blocks
from twindeck.twin.fidelity.declared_contacts import DeclaredContacts
from twindeck.twin.fidelity.torque_watch import TorqueWatch
from twindeck.twin.spec.cell import Box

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
@pytest.mark.unmutated
def test_with_no_console_a_push_or_a_crushing_load_holds_the_policy_and_a_small_load_does_not(
    guarded, fault, size, mode
):
    cell = guarded()
    cell.run(0.5)
    cell.ask(Inject(fault, size))
    cell.run(3)
    assert cell.supervisor.mode == mode


class Touch:
    """In place of the watch on the torques. The way out is along the first joint."""

    pressing = False

    def __init__(self):
        self.way_out, self.told = np.eye(6)[0], []
        self.feels()

    def feels(self, force=0.0, load=0.0, kind="collision"):
        self.contact = np.array([0.6, 0, -0.8]) * force
        found = [(kind, force), ("payload", load), ("friction", 99)]
        self.explanations = [SimpleNamespace(kind=kind, size=size) for kind, size in found if size]

    def update(self, residual, supports):
        self.told.append((residual, supports is not None))


@pytest.fixture
def touch(monkeypatch):
    made = Touch()
    monkeypatch.setattr(TorqueWatch, "for_model", lambda model, limb: made)
    return made


@pytest.mark.parametrize("order", ["policy", "teleop"])
@pytest.mark.parametrize(
    ("before", "between", "then", "cause"),
    [
        ((0, 0), (0, 0), (11.9, 2.9), None),
        ((0, 0), (0, 0), (12.1, 0), "COLLISION"),
        ((0, 0), (0, 0), (50, 0, "unknown"), None),
        ((0, 0), (0, 0), (0, 3.1), "UNEXPECTED_LOAD"),
        ((20, 5), (20, 5), (31.9, 7.9), None),
        ((20, 5), (20, 5), (32.1, 5), "COLLISION"),
        ((20, 5), (20, 5), (20, 8.1), "UNEXPECTED_LOAD"),
        ((20, 5), (5, 1), (17.1, 1), "COLLISION"),
        ((20, 5), (5, 1), (5, 4.1), "UNEXPECTED_LOAD"),
    ],
)
def test_12_newtons_or_3_kilograms_more_than_the_least_since_driving_began_hold_the_arm(
    perfect, touch, order, before, between, then, cause
):
    cell = perfect(period=0.02)
    touch.feels(*before)
    cell.run(0.1)
    cell.must(Run()) if order == "policy" else cell.take_over()
    for felt in (between, then):
        assert cell.mode == order
        touch.feels(*felt)
        cell.run(0.06)
    assert cell.why == ("hold", cause) if cause else cell.mode == order


@pytest.mark.parametrize(("force", "load"), [(12.1, 0), (0, 3.1)])
def test_an_agent_that_starts_driving_tolerates_nothing(perfect, touch, force, load):
    touch.feels(force, load)
    cell = perfect(simulated=True)
    cell.run(0.1)
    assert cell.mode == "hold"


@pytest.mark.parametrize(("top", "mode", "at_work"), [(0.3, Run, True), (0.1, Run, False), (0.3, Stop, False)])
def test_only_a_policy_with_its_tool_in_the_contact_zone_is_at_work(perfect, touch, demo, top, mode, at_work):
    perfect(with_task(demo, contact_zone=Box((-1, -1, -1), (1, 1, top)))).must(mode()).run(0.1)
    assert {told for _, told in touch.told} == {at_work}


def test_the_detector_hears_of_the_joints_temperatures(perfect, touch):
    cell = perfect()
    cell.agent.hear(Temperatures(0.0, [60.0] * 7))
    assert cell.agent.controller.collision_detector._residuals._limbs[0].temperature.tolist() == [60.0] * 7


def collide(perfect, touch):
    cell = perfect().take_over()
    touch.feels(13)
    assert cell.run(0.1, Jog(), until=lambda: cell.mode == "hold")
    return cell


def test_the_arm_creeps_along_the_force_and_is_at_rest_within_a_second(perfect, touch):
    cell = collide(perfect, touch)
    touch.feels(6.1)
    assert cell.moves(0.89) == pytest.approx(0.89 * 0.02 * np.eye(7)[0], abs=1e-9)
    cell.run(0.02)
    assert not cell.moves(0.3).any()


@pytest.mark.parametrize("end", ["under half the force", "stop", "takeover", "no commands"])
def test_what_ends_the_giving_way(perfect, touch, end):
    cell = collide(perfect, touch)
    assert cell.moves(0.05).any()
    if end == "under half the force":
        touch.feels(5.9)
    elif end == "no commands":
        cell.robot.writable = False
    else:
        cell.must(Stop()) if end == "stop" else cell.take_over()
    cell.run(0.05)
    cell.robot.writable = True
    cell.ask(Reset() if end == "stop" else Release())
    assert not cell.moves(0.2).any()


@pytest.mark.parametrize(("joint", "pull", "speed"), [(5, -0.02, -0.16 / 1.08), (5, 0.3, 0.4), (0, 0.3, None)])
def test_the_command_gives_way_to_where_the_arm_is_at_a_bounded_speed(perfect, touch, joint, pull, speed):
    """At 8/s of the gap, which is a tick old when it is read. The tool keeps under 0.1 m/s."""
    cell = collide(perfect, touch)
    robot, touch.way_out = cell.robot, np.zeros(6)
    robot.held[:] = True
    for _ in range(10):
        robot.position = robot.written[-1] + pull * np.eye(7)[joint]
        cell.run(0.01)
    reach = np.hypot(*cell.tool[:2])
    found = (robot.written[-1] - robot.written[-2])[joint] / 0.01
    assert found == pytest.approx(speed or 0.097 / reach, rel=0.02 if speed else 0.08) and not cell.status.limiting


@pytest.mark.parametrize(("limb", "joint"), [(0, 0), (1, 4)])
def test_the_limb_that_was_hit_gives_way_and_no_other(perfect, monkeypatch, limb, joint):
    touches = [Touch(), Touch()]
    monkeypatch.setattr(TorqueWatch, "for_model", lambda model, limb: touches[limb.group])
    cell = perfect(robot_model("two arms"), position=np.full(8, 0.5)).take_over()
    touches[limb].way_out = np.eye(3)[0]
    touches[limb].feels(50)
    assert cell.run(0.1, Jog(), until=lambda: cell.mode == "hold")
    assert np.flatnonzero(cell.moves(0.05)).tolist() == [joint]


def test_the_jump_of_a_simulated_robot_to_its_start_is_not_judged(perfect, touch, demo, monkeypatch):
    cell = perfect(with_task(demo, reset="start"), period=0.02, simulated=True)
    cell.begin_episode()
    monkeypatch.setattr(cell.robot, "prepare_episode", lambda: True)
    cell.end_episode(True)
    judged = len(touch.told)
    cell.run(0.02)
    assert cell.of(Break) and judged and len(touch.told) == judged


@pytest.fixture
def sights(monkeypatch):
    """What the task's contacts have been shown."""
    shown = []
    monkeypatch.setattr(DeclaredContacts, "see", lambda own, time, percept: shown.append(percept))
    return shown


def test_the_contacts_that_a_task_allows_follow_the_objects(perfect, touch, sights):
    cell = perfect()
    cell.run(0.03)
    assert sights == cell.of(Percept) != []


def test_a_whole_run_is_judged_as_a_policys_with_its_objects(touch, sights, demo):
    blocks, position = Blocks.of(demo.arm), [*demo.cell.task.home, 0.0]
    for time in (0.0, 0.02, 0.04):
        blocks.add(time, Sample(time, position, [0.0] * 7, [0.0] * 7, position))
    touch.feels(13)
    percepts = [Percept(0.0, 0.0, (0.45, -0.1, 0.02), 0.0)]
    time, event = CollisionDetector.of(demo).first_objection(blocks.take()[-1], percepts)
    assert (time, event.name, sights) == (0.02, "COLLISION", percepts)
