import numpy as np
import pytest
from pretend_cell import TWO_ARMS, robot_model
from small_walker import small_walker

from twindeck.twin.drivers.interlock import Interlock
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.model import Model
from twindeck.twin.spec.cell import Safety

PERIOD, STEP, GRIPPER = 0.02, 0.02, 3
HERE = np.full(8, 0.5)


def moved(joint, distance):
    return HERE + distance * (np.arange(8) == joint)


def settled(position=HERE):
    model = robot_model("two arms")
    interlock = Interlock(model.arm, model.cell.safety, PERIOD, 0.25)
    for now in (0.0, 0.05, 0.1):
        assert not interlock.writable(now)
        interlock.observe(now, position)
    return interlock


@pytest.mark.parametrize("joint", range(8))
@pytest.mark.parametrize("distance", [0.3, np.nan])
def test_a_run_begins_at_the_measured_position_of_every_joint(joint, distance):
    interlock = settled()
    assert not interlock.admit(0.1, moved(joint, distance))
    assert not interlock.admit(0.1, HERE), "a refusal ends the run"
    assert settled().admit(0.1, HERE)


@pytest.mark.parametrize(("joint", "step", "admitted"), [(0, STEP, True), (0, 0.021, False), (5, -0.021, False)])
def test_a_write_is_within_a_tick_of_the_last(joint, step, admitted):
    interlock = settled()
    assert interlock.admit(0.1, HERE)
    assert interlock.admit(0.12, moved(joint, step)) == admitted


def test_a_command_gets_no_further_from_a_jammed_arm_than_it_can_brake_and_may_not_rest_there():
    for rests_at, refused_at in ((None, 0.88), (0.72, 0.72)):
        interlock, now, distance = settled(), 0.1, 0.0
        while interlock.admit(now, moved(0, distance)):
            now += PERIOD
            distance = min(distance + STEP, rests_at or np.inf)
            interlock.observe(now, HERE)
        assert distance == pytest.approx(refused_at, abs=STEP + 1e-9)


def test_a_gripper_may_squeeze_and_a_command_may_return_to_the_arm():
    interlock = settled()
    for count in range(30):
        assert interlock.admit(0.1, moved(0, count * STEP) + moved(GRIPPER, count * 0.1) - HERE)
    assert interlock.admit(0.1, moved(GRIPPER, 2.9))


@pytest.mark.parametrize(
    ("now", "position", "writable"),
    [(0.3, HERE, True), (0.36, HERE, False), (0.12, moved(4, 0.13), True), (0.12, moved(4, 0.15), False)],
)
def test_a_silence_or_a_jump_ends_a_run(now, position, writable):
    interlock = settled()
    interlock.admit(0.1, HERE)
    interlock.observe(now, position)
    assert interlock.writable(now) == writable


def test_a_reading_with_a_joint_missing_is_no_reading():
    interlock = settled()
    interlock.admit(0.1, HERE)
    interlock.observe(0.3, moved(6, np.nan))
    assert interlock.writable(0.3) and not interlock.admit(0.4, HERE)


def test_no_run_begins_on_a_moving_arm():
    interlock = settled()
    for tick in range(1, 50):
        interlock.observe(now := 0.1 + tick * PERIOD, moved(1, 0.021 * tick))
        assert not interlock.writable(now)


def running(position=HERE):
    """At 2 rad/s and 10 rad/s², with grippers that span 2 rad. Its first write is done."""
    arm = Arm(TWO_ARMS.replace('range="0 90"', f'range="{-np.degrees(0.5)} {np.degrees(1.5)}"'))
    interlock = Interlock(arm, Safety(joint_speed=2.0, joint_acceleration=10.0, following_error=0.1), PERIOD, 0.25)
    for now in (0.0, 0.1):
        interlock.observe(now, position)
    assert interlock.admit(0.1, position)
    return interlock


@pytest.mark.parametrize(("step", "admitted"), [(0.2, True), (0.203, False)])
def test_a_gripper_may_cross_its_range_in_a_fifth_of_a_second(step, admitted):
    assert running().admit(0.12, moved(GRIPPER, step)) == admitted


@pytest.mark.parametrize(("beyond", "admitted"), [(-0.001, True), (0.001, False)])
def test_the_braking_distance_allows_for_two_ticks_and_20_ms(beyond, admitted):
    interlock, furthest = running(), 0.1 + 2**2 / (2 * 10) + 2 * (2 * PERIOD + 0.02)
    *on_the_way, last = np.linspace(0, furthest + beyond, 13)
    assert all(interlock.admit(0.1, moved(0, distance)) for distance in on_the_way)
    assert interlock.admit(0.1, moved(0, last)) == admitted


@pytest.mark.parametrize(("distance", "writable"), [(0.179, True), (0.181, False)])
def test_a_jump_is_a_tenth_of_a_radian_more_than_twice_the_speed_limit_explains(distance, writable):
    interlock = running()
    interlock.observe(0.12, moved(0, distance))
    assert interlock.writable(0.12) == writable


def test_a_wheel_has_the_bases_speed_limit_and_its_target_may_neither_jump_a_turn_nor_run_away():
    station = Model.load("station")
    wheel = np.arange(9) == station.arm.wheels.joints[0]

    def begun():
        interlock = Interlock(station.arm, station.cell.safety, PERIOD, 0.25)
        for now, angle in ((0.0, -3.14), (0.05, -3.14), (0.1, 3.14)):
            interlock.observe(now, angle * wheel)
        assert interlock.admit(0.1, 3.14 * wheel)
        return interlock

    assert begun().admit(0.12, 3.34 * wheel) and not begun().admit(0.12, 3.35 * wheel)
    assert not begun().admit(0.12, (3.14 + 2 * np.pi) * wheel)
    interlock = begun()
    admitted = [interlock.admit(0.12, (3.14 + 0.2 * step) * wheel) for step in range(1, 30)]
    assert 3.3 < 0.2 * sum(admitted) < 4.3


@pytest.mark.parametrize(("beyond", "admitted"), [(-0.001, True), (0.001, False)])
def test_a_wheels_target_may_lead_by_its_slack_and_lag_and_two_ticks(beyond, admitted):
    station = Model.load("station")
    wheel = np.arange(9) == station.arm.wheels.joints[0]
    interlock = Interlock(station.arm, station.cell.safety, PERIOD, 0.25)
    for now in (0.0, 0.1):
        interlock.observe(now, 0.0 * wheel)
    lead = 0.25 + station.arm.wheels.fastest(np.array([0.7, 0.7, 1.4])) * (0.3 + 2 * PERIOD) + beyond
    assert all(interlock.admit(0.1, angle * wheel) for angle in np.linspace(0, lead, 30))
    assert interlock.admit(0.1, lead * wheel) == admitted, "and it may rest there"


def test_only_a_wheels_reading_may_wrap():
    interlock = running()
    interlock.observe(0.12, moved(0, 2 * np.pi))
    assert not interlock.writable(0.12)


@pytest.fixture(scope="module")
def walker(tmp_path_factory):
    return small_walker(tmp_path_factory.mktemp("walker"))


def legs(roll):
    """The first joint's servo has a range of ±0.6."""
    return np.array([roll, 0.7, -1.4, *[0, 0.7, -1.4] * 3])


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("measured", "writes", "admitted"),
    [
        (0.0, [0.6, -0.6, -0.6], True),
        (0.0, [0.61], False),
        (0.8, [0.75, 0.75, 0.7], True),
        (0.8, [0.7, 0.75], False),
        (0.8, [0.81], False),
        (0.8, [0.0, 0.8], True),
    ],
    ids=["in range", "out of it", "coming back", "going out again", "further out", "limp"],
)
def test_a_leg_need_not_settle_and_may_jump_but_not_beyond_its_servos_range(walker, sign, measured, writes, admitted):
    interlock = Interlock(walker.arm, walker.cell.safety, PERIOD, 0.25)
    interlock.observe(0.0, legs(0.3))
    interlock.observe(0.1, legs(sign * measured))
    *earlier, last = (interlock.admit(0.1, legs(sign * roll)) for roll in writes)
    assert all(earlier) and last == admitted


def test_it_tells_the_write_before_the_last_within_a_run():
    interlock = running()
    assert interlock.previous is None
    assert interlock.admit(0.12, moved(0, STEP)) and interlock.previous.tolist() == HERE.tolist()


def test_nothing_is_admitted_before_the_first_reading():
    model = robot_model("two arms")
    assert not Interlock(model.arm, model.cell.safety, PERIOD, 0.25).admit(0.0, np.zeros(8))
