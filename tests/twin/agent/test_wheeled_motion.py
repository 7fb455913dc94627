from types import SimpleNamespace

import numpy as np
import pytest
from made_up_rovers import PERIOD, VELOCITY_MOTORS, PerfectBase, rover, state_at

from twindeck.comms.events import Code
from twindeck.twin.agent.exceptions import DrivingFault
from twindeck.twin.agent.intents import at_home, require_joints
from twindeck.twin.agent.motion import located_base
from twindeck.twin.agent.safety.base_limit import EXACT, LOOSE, BaseLimit
from twindeck.twin.agent.safety.intent import Intent
from twindeck.twin.agent.safety.workspace_limit import WorkspaceLimit
from twindeck.twin.agent.wheel_targets import LAG, SLACK, WheelTargets
from twindeck.twin.agent.wheeled_motion import WheeledMotion
from twindeck.twin.driver import Reading
from twindeck.twin.physics.model import Model
from twindeck.twin.spec.cell import Box, Safety, Task

STANDING = np.zeros(2)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return rover(tmp_path_factory.mktemp("rover"), cell="[safety.base]\nacceleration = [0.5, 1.0, 2.0]")


@pytest.fixture
def base(model):
    return PerfectBase(model)


def rolling(*velocity, **more):
    return Intent(STANDING, True, 1.0, base=np.array(velocity, float), **more)


def test_a_robot_without_wheels_has_no_such_motion():
    model = Model.load("pick")
    with pytest.raises(TypeError, match=r"^this robot has no wheels$"):
        WheeledMotion(model.arm, model.cell, PERIOD, model.arm.low)


def test_a_base_rests_only_when_it_neither_rolls_nor_is_about_to(base):
    motion = base.motion
    assert motion.resting
    motion.plan(rolling(0.1, 0, 0), STANDING)
    assert not motion.resting
    motion.advance(may_move=True)
    motion.plan(None, STANDING)
    assert not motion.resting
    motion.advance(may_move=False)
    assert motion.resting


def test_it_brakes_along_its_arc_and_halts_where_it_said(base):
    base.drive(0.8, 0.4, 0, 0.6)
    halt = base.motion.halt()
    base.follow(0.4, None)
    assert base.motion.base_velocity == pytest.approx([0.2, 0, 0.3])
    base.follow(0.5, None)
    reserve = base.arm.wheels.rolling @ [0.4, 0, 0.6] * PERIOD
    assert base.motion.command + reserve == pytest.approx(halt)


def test_wheels_that_lag_are_no_following_error_and_are_not_anchored(base):
    assert base.motion.following_error(STANDING + 0.2) == 0
    base.motion.anchor(STANDING + 0.2)
    assert not base.motion.command.any()


def test_a_restart_leaves_the_base_at_rest_on_its_measured_wheels(base):
    base.drive(0.3, 0.4)
    base.motion.restart_at(np.array([5.0, -7.0]))
    assert base.motion.resting and base.motion.advance(may_move=False) is None
    assert base.motion.command.tolist() == [5, -7]


def test_a_motion_that_is_resumed_keeps_its_speed_within_the_limit(base):
    base.motion.resume(STANDING, base.arm.wheels.rolling @ [3.0, 0, 0])
    assert base.motion.advance(may_move=True) is None and base.motion.base_velocity == pytest.approx([1, 0, 0])


@pytest.mark.parametrize(("metres", "speed"), [(0.002, 0.02), (0.18, 0.3)])
def test_wheels_close_on_a_target_in_a_tenth_of_a_second_or_as_fast_as_lets_the_base_brake(base, metres, speed):
    wheels = base.arm.wheels
    base.motion.restart_at(STANDING + 3)
    intent = base.motion.towards(3 + wheels.rolling @ [metres, 0, 0], 1.0)
    assert wheels.odometry @ intent.velocity == pytest.approx([speed, 0, 0])


def test_the_speed_override_lowers_the_bases_speed_limit(base):
    base.follow(0.6, rolling(4.0, 0, 0).slowed(0.25))
    assert base.motion.base_velocity == pytest.approx([0.25, 0, 0]) and base.told == {Code.BASE_SPEED_LIMIT}


@pytest.mark.parametrize(("left", "told"), [(0.009, set()), (0.011, {Code.BASE_NOT_SIDEWAYS})])
def test_a_trace_of_sideways_speed_is_left_out_without_a_word(base, left, told):
    base.drive(PERIOD, 0.1, left)
    assert base.told == told


@pytest.mark.parametrize(("index", "skid"), [(7, 0.1), (8, 0.1), (12, 0.25)], ids=["forward", "sideways", "turning"])
def test_a_base_is_wary_for_five_seconds_after_it_has_gone_otherwise_than_its_wheels(base, index, skid):
    def response(time, slip):
        state = state_at(0, 0, 0)
        state[7] = 0.5
        state[index] += slip
        base.motion.sense(Reading(time, STANDING, base.arm.wheels.rolling @ [0.5, 0, 0], STANDING, base=state))
        return base.motion.base_limit.response

    assert response(1.0, 0.95 * skid) is EXACT
    assert response(2.0, -1.05 * skid) is response(6.99, 0) is LOOSE
    assert response(7.0, 0) is EXACT


def test_a_base_that_rolls_on_while_nobody_drives_is_braked_from_the_speed_that_it_has(base):
    base.drive(0.7, 0.3)
    before = base.motion.command
    assert base.motion.advance(may_move=False).code is Code.COMMAND_FORBIDDEN
    velocity = base.arm.wheels.odometry @ (base.motion.command - before) / PERIOD
    assert base.motion.base_velocity == pytest.approx(velocity) and 0.25 < velocity[0] < 0.295
    assert base.motion.advance(may_move=True) is None and base.motion.base_velocity == pytest.approx(velocity)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_target_is_not_pulled_back_when_its_wheel_slows_down_but_gets_no_further_ahead(sign):
    targets, way = WheelTargets(np.zeros(1), 9.0, np.ones(1)), np.array([sign])
    targets.sense(np.zeros(1), 4.0 * way)
    targets.advance(way)
    targets.sense(np.zeros(1), np.zeros(1))
    targets.advance(way)
    assert targets.lead == pytest.approx(way) and targets.blocked(way)
    for _ in range(2):
        targets.sense(0.9 * way, np.array([np.nan]))
    targets.advance(way)
    assert targets.lead == pytest.approx(SLACK * way)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(("speed", "lead"), [(0.0, 0.05), (0.2, 0.05 + 0.2 * LAG), (-0.2, 0.05)])
def test_told_to_stand_a_target_leads_by_what_its_servo_needs_and_its_wheel_still_turns(sign, speed, lead):
    targets = WheelTargets(np.zeros(1), 9.0, np.array([0.05]))
    targets.advance(np.array([sign * 0.2]))
    targets.sense(np.zeros(1), np.array([sign * speed]))
    targets.advance(np.zeros(1))
    assert targets.lead == pytest.approx(sign * lead)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_slow_wheel_is_blocked_only_at_the_end_of_the_lead_in_its_own_direction(sign):
    targets, slowly = WheelTargets(np.zeros(1), 9.0, np.ones(1)), np.array([sign * 0.5])
    targets.sense(np.zeros(1), slowly)
    targets.advance(np.array([sign * (SLACK + 0.4 * LAG)]))
    assert not targets.blocked(slowly)
    targets.advance(slowly)
    assert targets.blocked(slowly) and not targets.blocked(np.zeros(1))


@pytest.mark.parametrize("corner", [1.0, -2.0])
def test_wheels_are_no_tool_and_are_never_outside_the_workspace(corner):
    limit = WorkspaceLimit(Box((corner,) * 3, (corner + 1,) * 3), Safety(), [True, False])
    assert limit.plainly_clear(SimpleNamespace(tools=np.array([corner + 0.5] * 3 + [0, 0, 0])))


def test_a_base_is_not_driven_by_a_driver_that_lacks_a_wheel_but_may_stand(model):
    require_joints(rolling(0, 0, 0), model.arm, [1])
    require_joints(Intent(STANDING, True, 1.0), model.arm, [1])
    with pytest.raises(DrivingFault) as raised:
        require_joints(rolling(0.1, 0, 0), model.arm, [1])
    assert raised.value.event == Code.JOINT_NOT_DRIVEN("right")


def test_wheels_are_at_home_at_any_angle_though_the_task_names_one(base):
    base.motion.restart_at(STANDING + 3)
    assert at_home(base.motion, Task(1.0, home={"left": 0.0}))


def test_a_bases_place_is_known_without_its_velocity():
    state = state_at(1, 2, 0)
    state[7:] = np.nan
    assert located_base(Reading(0.0, STANDING, STANDING, STANDING, base=state)) is state


def test_a_target_that_is_told_to_stand_leads_by_no_more_than_its_servo_needs(tmp_path):
    base = PerfectBase(rover(tmp_path, motors=VELOCITY_MOTORS.replace("-3 3", "-1 1")))
    arm = base.arm
    base.motion.sense(Reading(0.0, STANDING + 0.2, STANDING, STANDING))
    base.motion.advance(may_move=False)
    assert 0.2 - base.motion.command == pytest.approx(arm.most_effort / arm.stiffness)


def test_without_a_pose_the_base_is_only_kept_to_its_speed():
    base = PerfectBase(Model.load("station"))
    base.motion.sense(Reading(0.0, base.position, base.velocity, base.velocity))
    base.motion.plan(Intent(np.zeros(8), True, 1.0, base=np.array([0.005, 0, 0])), base.position)
    assert base.motion.advance(may_move=True) is None and base.motion.base_velocity[0] == 0.005


def test_a_base_brakes_and_says_why_if_its_way_onto_a_new_arc_is_not_clear(base, monkeypatch):
    base.drive(0.3, 0.1)
    monkeypatch.setattr(BaseLimit, "objection", lambda *state: Code.NEAR_OBSTACLE("pillar"))
    base.drive(0.1, 0.1)
    assert base.motion.base_velocity[0] == 0.1 and not base.told, "it is on that arc already"
    base.drive(PERIOD, 0.2)
    assert base.motion.base_velocity[0] == pytest.approx(0.09) and base.told == {Code.NEAR_OBSTACLE}


def test_the_arm_on_a_base_is_anchored_resumed_and_checked_as_any_other():
    base = PerfectBase(Model.load("station"))
    motion, shoulder = base.motion, np.eye(9)[0]
    motion.anchor(base.position + 0.1 * shoulder)
    assert motion.command == pytest.approx(base.position + 0.1 * shoulder)
    motion.resume(base.position, shoulder)
    assert motion.advance(may_move=True) is motion.advance(may_move=True) is None
    assert motion.command == pytest.approx(base.position + 2 * PERIOD * shoulder)
    motion.plan(Intent(2 * shoulder[:8], True, 9.0), motion.command)
    assert motion.advance(may_move=False).code is Code.COMMAND_FORBIDDEN
