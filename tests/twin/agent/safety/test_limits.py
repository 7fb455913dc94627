"""Each limit against the equation in its docstring, and the filter where its solver is in trouble."""

import daqp
import numpy as np
import pytest
from msgspec.structs import replace
from pretend_cell import robot_model, start_pose

from twindeck.twin.agent.safety.acceleration_limit import AccelerationLimit
from twindeck.twin.agent.safety.collision_limit import CollisionLimit
from twindeck.twin.agent.safety.filter import SafetyFilter
from twindeck.twin.agent.safety.gap_limit import Pose
from twindeck.twin.agent.safety.intent import Intent
from twindeck.twin.agent.safety.joint_range_limit import JointRangeLimit
from twindeck.twin.agent.safety.singularity_limit import SingularityLimit
from twindeck.twin.agent.safety.speed_limit import SpeedLimit
from twindeck.twin.agent.safety.workspace_limit import WorkspaceLimit
from twindeck.twin.physics.clearance import Clearance
from twindeck.twin.spec.cell import Box, Safety

DEMO = robot_model("demo")
HOME = start_pose(DEMO)
LOW = HOME + np.array([0.3, 0.3, 0.1, -0.4, 0, 0, 0])
GEOMETRY = Clearance(DEMO.arm.mjcf, ())
SAFETY = Safety(joint_speed=2.0, joint_acceleration=10.0, clearance=0.004)
NOTHING = np.zeros(0)


def pose_at(position, within=0.06):
    return Pose(position, GEOMETRY.move(position), GEOMETRY.distances(within))


class Gaps:
    """In place of the geometry. Each gap opens at the speed of its own joint."""

    def rates(self, velocity):
        return velocity.tolist()

    def obstacle(self, gap):
        return None


def one_gap(kind, safety, sign=1):
    """The limit, the pose at which one gap is ``gap``, its margin, its braking and the least that it may be."""
    axis = np.eye(6)[2]
    if kind == "joint":
        edge = (DEMO.arm.low if sign > 0 else DEMO.arm.high)[2]
        limit = JointRangeLimit(DEMO.arm, safety)
        return limit, lambda gap: Pose(axis * (edge + sign * gap), NOTHING, NOTHING), 0.01, 0.4, 0
    if kind == "workspace":
        limit = WorkspaceLimit(Box((-9, -9, -9), (9, 9, 9)), safety, [True])
        return limit, lambda gap: Pose(NOTHING, axis[:3] * sign * (gap - 9), NOTHING), 0.004, 0.2, 0.002
    return CollisionLimit(Gaps(), safety), lambda gap: Pose(NOTHING, NOTHING, 9 + axis * (gap - 9)), 0.004, 0.2, 0.002


KINDS = [("joint", 1), ("joint", -1), ("workspace", 1), ("workspace", -1), ("collision", 1)]


@pytest.mark.parametrize(("kind", "sign"), KINDS)
def test_a_gap_closes_no_faster_than_the_arm_could_brake_or_settle_and_eases_out_inside_its_margin(kind, sign):
    limit, at, margin, share, _ = one_gap(kind, SAFETY, sign)
    for room in (-0.01, -0.001, 0.001, 0.004, 0.05, 0.3):
        expected = min(np.sqrt(2 * share * 10 * room), room / 0.04) if room > 0 else max(room / 0.04, -0.1 * 0.5)
        assert limit.closing_speeds(at(margin + room), 0.5).min() == pytest.approx(expected)


@pytest.mark.parametrize(("kind", "sign"), KINDS)
@pytest.mark.parametrize("speed", [0.05, 0.4, 2.0, 3.0])
def test_the_quick_test_never_allows_what_the_inequality_forbids(kind, sign, speed):
    limit, at, margin, share, _ = one_gap(kind, Safety(joint_speed=speed, joint_acceleration=10.0), sign)
    closing, needed = -sign * speed * np.eye(6)[2], max(speed**2 / (2 * share * 10), 0.04 * speed)
    assert not limit.plainly_allows(at(margin + 0.99 * needed), np.eye(3, 6), closing)
    assert not limit.plainly_allows(at(0.99 * margin), np.eye(3, 6), -closing)
    assert limit.plainly_allows(at(margin + 1.01 * needed), np.eye(3, 6), closing)
    if kind == "collision":
        assert limit.reach(speed) == pytest.approx(margin + max(needed, 0.08 * speed))


@pytest.mark.parametrize(("kind", "sign"), KINDS)
def test_braking_may_not_end_under_the_least_gap_unless_the_arm_is_deeper_already(kind, sign):
    limit, at, _, _, least = one_gap(kind, SAFETY, sign)
    for present, halt, objects in (
        (0.1, 1e-4, False),
        (0.1, -1e-4, True),
        (-0.01, -0.01, False),
        (-0.01, -0.011, True),
    ):
        assert bool(limit.objection(at(least + present), at(least + halt))) == objects
    if kind == "joint":
        assert str(limit.objection(at(0.1), at(-0.1))) == "held back by the limit of elbow_joint"


@pytest.mark.parametrize(
    "limit", [JointRangeLimit(DEMO.arm, SAFETY), WorkspaceLimit(DEMO.cell.safety.workspace, SAFETY, [True])]
)
def test_the_gradients_are_those_of_finite_differences(limit):
    steps = 1e-6 * np.eye(7)[:6]
    slopes = [(limit.gaps(pose_at(LOW + step)) - limit.gaps(pose_at(LOW - step))) / 2e-6 for step in steps]
    GEOMETRY.move(LOW)
    assert limit.gradients(GEOMETRY.jacobian()[:3]) == pytest.approx(np.transpose(slopes), abs=1e-6)


@pytest.mark.parametrize("smallest", [0.2, 0.051, 0.049, 0.043, 0.042, 0.02, 0.005, 0.0])
@pytest.mark.parametrize("chain", [3, 6, 7])
def test_a_twist_becomes_joint_speeds_by_damped_least_squares(smallest, chain):
    random, weights, rank = np.random.default_rng(0), np.array([1, 1, 1, 0.3, 0.3, 0.3]), min(chain, 6)
    left, _, right = np.linalg.svd(random.normal(size=(6, chain)), full_matrices=False)
    weighted, twist, clips = left * np.linspace(1, smallest, rank) @ right, random.normal(size=6), []
    health = min(1, smallest / 0.05)
    damped = weighted.T @ weighted + ((1 - health**2) * 0.02**2 + 1e-9) * np.eye(chain)
    expected = max(health, 0.25) * np.linalg.solve(damped, weighted.T @ (twist * weights))
    found = SingularityLimit().joint_speeds(weighted / weights[:, None], twist, clips)
    assert found == pytest.approx(expected, abs=1e-4) and bool(clips) == (health < 0.85)


@pytest.mark.parametrize(
    ("wanted", "given", "pace", "clip"),
    [
        ((0.3, 0.4, 0, 0), (0.3, 0.4, 0, 0), 0.5, []),
        ((0, 0, 1.1, 0), (0, 0, 0.97, 0), 0.97, []),
        ((0, 0, 1.2, 0), (0, 0, 0.97, 0), 0.97, ["TOOL_SPEED_LIMIT"]),
        ((0.1, 0, 0, -4), (0.05, 0, 0, -2), 1.0, ["JOINT_SPEED_LIMIT"]),
    ],
)
def test_a_velocity_is_scaled_as_a_whole_to_the_tools_and_the_joints_speed(wanted, given, pace, clip):
    clips = []
    velocity, found = SpeedLimit(SAFETY).apply(np.array(wanted), np.eye(3, 4), Intent(NOTHING, True, 1.0), clips)
    assert (tuple(velocity), found) == (pytest.approx(given), pytest.approx(pace))
    assert [each.name for each in clips] == clip


def test_braking_keeps_its_direction_and_goes_no_further_than_is_allowed_for():
    limit, start = AccelerationLimit(SAFETY, 0.01), np.array([0.5, -2.0])
    speeds = [start]
    while speeds[-1].any() and len(speeds) < 30:
        speeds.append(limit.towards(speeds[-1], np.zeros(2)))
    assert np.array(speeds[:21]) == pytest.approx(np.outer(np.linspace(1, 0, 21), start))
    assert start * limit.braking_time(start) == pytest.approx(0.01 * np.sum(speeds, axis=0))


def filter_within(low, high):
    """The workspace is given from the tool's place at home."""
    tool = GEOMETRY.move(HOME)
    workspace = Box(tuple(tool + low), tuple(tool + high))
    return SafetyFilter(GEOMETRY, Safety(joint_speed=2.0, joint_acceleration=10.0, workspace=workspace), 0.01)


def plan(safety_filter, twist, velocity=(0,) * 6):
    """The tool's velocity, and the clips."""
    GEOMETRY.move(HOME)
    jacobian = GEOMETRY.jacobian().copy()
    intent = Intent(np.array([*twist, 0, 0, 0], float), False, 1.0)
    planned, clips = safety_filter.next_velocity(HOME, np.linalg.solve(jacobian, velocity), intent)
    return jacobian[:3] @ planned, [each.name for each in clips]


@pytest.mark.parametrize("outcome", [-1, -4, 2])
def test_the_arm_brakes_when_the_solver_does_not_converge(monkeypatch, outcome):
    at_the_edge, along = filter_within([-1, -1, -1], [0.004, 1, 1]), (0, 0.01, 0, 0, 0, 0)
    velocity, clips = plan(at_the_edge, (0.01, 0.01, 0), along)
    assert (velocity, clips) == (pytest.approx([0, 0.01, 0], abs=1e-4), ["NEAR_WORKSPACE_EDGE"])
    solve = daqp.solve
    monkeypatch.setattr(daqp, "solve", lambda *given, **options: (solve(*given, **options)[0], 0, outcome, {}))
    velocity, clips = plan(at_the_edge, (0.01, 0.01, 0), along)
    assert not velocity.any() and clips[-1] == "NO_SAFE_VELOCITY"


def test_inside_two_opposite_margins_the_arm_moves_on_and_goes_no_deeper_into_either():
    velocity, clips = plan(filter_within([-0.003, -1, -1], [0.003, 1, 1]), (0.01, 0.01, 0))
    assert (velocity, clips) == (pytest.approx([0, 0.01, 0], abs=1e-4), ["NEAR_WORKSPACE_EDGE"])


@pytest.mark.parametrize(("share", "goes_on"), [(1.01, True), (0.99, False)])
def test_an_arm_that_is_too_fast_to_stop_short_of_a_limit_brakes_instead_of_steering(share, goes_on):
    """At 1 rad/s towards its limit, the last joint covers a period on the way to 0.9 rad/s, and then 0.045 rad."""
    position = HOME.copy()
    position[5] = DEMO.arm.high[5] - share * (0.01 * 0.95 + 0.045)
    intent = Intent(np.array([0.01, 0, 0, 0, 0, 0.0]), True, 1.0)
    planned, clips = SafetyFilter(GEOMETRY, SAFETY, 0.01).next_velocity(position, np.eye(6)[5], intent)
    assert (planned[5], planned[0] > 0, bool(clips)) == (pytest.approx(0.9), goes_on, not goes_on)


TWO = robot_model("two arms").arm
BENT = np.array([0.3, 0.3, 0.6, 0.5] * 2)


def second_arm(safety, intent, position=BENT):
    planned, clips = SafetyFilter(Clearance(TWO.mjcf, ()), safety, 0.01).next_velocity(position, np.zeros(6), intent)
    return planned, [each.name for each in clips]


def test_the_fastest_tool_sets_the_speed_of_all():
    jacobian = np.eye(6)
    velocity, _ = SpeedLimit(SAFETY).apply(np.array([0.1, 0, 0, 0, 1.94, 0]), jacobian, Intent(NOTHING, True, 1.0), [])
    assert velocity == pytest.approx([0.05, 0, 0, 0, 0.97, 0])


def test_the_second_tool_keeps_to_the_workspace_too():
    geometry = Clearance(TWO.mjcf, ())
    geometry.move(BENT)
    floor = geometry.tool_points()[5] - 0.004
    down = Intent(np.array([0, 0, 0, 0, 0.04, 0]), True, 1.0)
    assert second_arm(SAFETY, down)[0] == pytest.approx(down.velocity)
    planned, clips = second_arm(Safety(workspace=Box((-9, -9, floor), (9, 9, 9))), down)
    assert geometry.tool_jacobians()[1][2] @ planned == pytest.approx(0, abs=1e-6) and clips == ["NEAR_WORKSPACE_EDGE"]


@pytest.mark.parametrize(
    "intent", [Intent(0.04 * np.eye(6)[0], True, 1.0), Intent(0.01 * np.eye(6)[1], False, 1.0)], ids=["joint", "tool"]
)
def test_an_arm_that_nobody_drives_stays_where_it_is_even_inside_a_margin(intent):
    at_its_limit = BENT.copy()
    at_its_limit[5] = TWO.high[5] - 0.001
    planned, clips = second_arm(Safety(workspace=Box((-9, 0, -9), (9, 9, 9))), intent, at_its_limit)
    assert planned[0] > 0 and not planned[3:].any() and not clips


@pytest.mark.parametrize(("arrives", "reached"), [(True, True), (False, False)])
def test_a_step_that_ends_on_a_joints_limit_is_left_alone(arrives, reached):
    position = BENT.copy()
    position[0] = TWO.high[0] - 0.1
    fast = Safety(joint_speed=200.0, joint_acceleration=5e4)
    planned, _ = second_arm(fast, Intent(9.9 * np.eye(6)[0], True, 100.0, arrives=arrives), position)
    assert (planned[0] == pytest.approx(9.9)) == reached


def test_one_tool_outside_the_workspace_does_not_let_the_other_leave():
    limit = WorkspaceLimit(Box((0, 0, 0), (1, 1, 1)), SAFETY, [True, True])
    present, halt = (Pose(NOTHING, np.array([x, 0.5, 0.5, -0.8, 0.5, 0.5]), NOTHING) for x in (0.1, -0.01))
    assert limit.objection(present, halt) and not limit.objection(present, present)


@pytest.mark.parametrize("side", [-1, 1])
def test_the_solvers_tolerance_never_takes_a_joint_past_its_limit(monkeypatch, side):
    position = HOME.copy()
    position[5] = side * DEMO.arm.high[5]
    sloppy = np.array([0.01, 0, 0, 0, 0, side * 1e-7])
    monkeypatch.setattr(daqp, "solve", lambda *_, **__: (sloppy, 0, 1, {}))
    planned, _ = SafetyFilter(GEOMETRY, SAFETY, 0.01).next_velocity(position, np.zeros(6), Intent(sloppy, True, 1.0))
    assert planned.tolist() == [0.01, 0, 0, 0, 0, 0]


def above_a_floor(height):
    geometry = Clearance(TWO.mjcf, ())
    geometry.move(BENT)
    floor = geometry.tool_points()[5] - height
    return SafetyFilter(geometry, replace(SAFETY, workspace=Box((-9, -9, floor), (9, 9, 9))), 0.01)


@pytest.mark.parametrize(("height", "goes_on"), [(0.03, True), (0.008, False)])
def test_an_arm_whose_tool_is_too_fast_to_stop_inside_the_workspace_brakes_instead_of_steering(height, goes_on):
    intent = Intent(0.01 * np.eye(6)[3], True, 1.0)
    planned, clips = above_a_floor(height).next_velocity(BENT, np.eye(6)[4], intent)
    assert (planned[3] > 0, bool(clips)) == (goes_on, not goes_on)


def test_a_step_that_ends_on_its_target_still_keeps_to_the_workspace():
    intent = Intent(0.04 * np.eye(6)[4], True, 1.0, arrives=True)
    _, clips = above_a_floor(0.004).next_velocity(BENT, np.zeros(6), intent)
    assert [each.name for each in clips] == ["NEAR_WORKSPACE_EDGE"]


def test_an_arm_eases_out_of_its_margin_though_the_idle_one_is_inside_another():
    position = BENT.copy()
    position[[1, 5]] = TWO.high[[1, 5]] - 0.001
    planned, _ = second_arm(SAFETY, Intent(0.04 * np.eye(6)[0], True, 1.0), position)
    assert planned[1] < -1e-4 and not planned[3:].any()


def test_a_small_step_onto_a_joints_limit_is_left_alone_far_from_any_obstacle():
    position = BENT.copy()
    position[0] = TWO.high[0] - 0.0005
    planned, clips = second_arm(SAFETY, Intent(0.04 * np.eye(6)[0], True, 1.0, arrives=True), position)
    assert (planned[0], clips) == (pytest.approx(0.04), [])
