import dataclasses
import math

import mujoco
import numpy as np
import pytest
from made_up_rovers import PERIOD, PerfectBase, rover, state_at
from msgspec.structs import replace
from small_walker import small_walker

from twindeck.comms.events import Code
from twindeck.twin.agent.base_command import BaseCommand
from twindeck.twin.agent.exceptions import DrivingFault
from twindeck.twin.agent.safety.base_limit import BaseLimit
from twindeck.twin.agent.safety.intent import Intent
from twindeck.twin.driver import Reading
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.clearance import Clearance
from twindeck.twin.physics.model import Model
from twindeck.twin.spec.cell import Box
from twindeck.twin.task.starts import home_pose

STATION = Model.load("station")
WALL = Box((1.0, -3.0, 0.0), (1.2, 3.0, 1.0), "wall")


def with_zones(model, *zones):
    return dataclasses.replace(model, cell=replace(model.cell, safety=replace(model.cell.safety, keep_out=zones)))


class Ruler:
    """The distance from the robot's true shapes to a box, by MuJoCo."""

    def __init__(self, model, box):
        def add(spec):
            spec.worldbody.add_geom(name="box", type=mujoco.mjtGeom.mjGEOM_BOX, pos=box.centre, size=box.half_size)

        self._arm = arm = Arm(model.arm.mjcf, free=True, edit=add)
        self._data = mujoco.MjData(arm.model)
        self._own = np.flatnonzero(arm.model.body_rootid[arm.model.geom_bodyid] == arm.base)

    def __call__(self, position, state):
        model = self._arm.model
        self._arm.pose(self._data.qpos, position)
        self._data.joint(model.body_jntadr[self._arm.base]).qpos = state[:7]
        mujoco.mj_kinematics(model, self._data)
        return min(mujoco.mj_geomDistance(model, self._data, own, model.geom("box").id, 5, None) for own in self._own)


def random_zone(random):
    low = np.array([-random.uniform(0, 1), -3.5, 0.0])
    return Box(tuple(low), tuple(low + random.uniform([0.02, 0.02, 0.3], [2, 1, 1])), "zone")


@pytest.mark.parametrize("seed", range(8))
def test_driven_at_a_zone_at_random_the_robot_stays_out_and_can_drive_away(seed):
    random = np.random.default_rng(seed)
    zone = random_zone(random)
    model = with_zones(STATION, zone)
    start = zone.centre[0], zone.high[1] + 0.9, -math.pi / 2 + random.uniform(-0.3, 0.3)
    base, distance = PerfectBase(model, *start, late=int(random.integers(12))), Ruler(model, zone)
    nearest = []
    for _ in range(10):
        bearing = math.atan2(zone.centre[1] - base.pose[1], zone.centre[0] - base.pose[0])
        off = math.remainder(bearing - base.pose[2], math.tau)
        forward, turn = random.uniform(0.3, 2) * math.cos(off), 2 * off + random.uniform(-1.5, 1.5)
        for _ in range(6):
            base.drive(0.1, forward, 0, turn)
            nearest.append(distance(base.position, base.state))
    assert min(nearest) > 0.02 and Code.NEAR_KEEP_OUT_ZONE in base.told
    base.drive(1.0)
    ways = [PerfectBase(model, *base.pose) for _ in range(2)]
    for way, forward in zip(ways, (0.7, -0.7), strict=True):
        way.drive(1.2, forward)
    assert max(math.dist(way.pose[:2], base.pose[:2]) for way in ways) > 0.5


@pytest.mark.parametrize("late", [0, 12])
def test_from_full_speed_it_stops_at_the_margin_however_late_its_wheels_are(late):
    base = PerfectBase(with_zones(STATION, WALL), -1.0, late=late)
    base.drive(4.5, 0.7)
    assert 0.045 < Ruler(STATION, WALL)(base.position, base.state) < 0.075


def test_a_base_that_is_slow_to_get_onto_another_arc_does_not_cut_through_a_zone():
    cell = with_zones(STATION, WALL).cell
    safety = replace(cell.safety, base=replace(cell.safety.base, acceleration=(1.0, 1.0, 0.2)))
    base = PerfectBase(dataclasses.replace(STATION, cell=replace(cell, safety=safety)), -0.6)
    base.drive(0.8, 0.7)
    distance = Ruler(STATION, WALL)
    for _ in range(10):
        base.drive(0.2, 0.6, 0, 1.4)
        assert distance(base.position, base.state) > 0.02


def test_the_base_allows_for_where_a_moving_arm_will_come_to_rest(monkeypatch):
    base, shapes = PerfectBase(STATION), []
    monkeypatch.setattr(BaseLimit, "share", lambda own, velocity, shape, *rest: (shapes.append(shape) or 1.0, None))
    base.follow(0.2, Intent(np.eye(8)[0], True, 1.0, base=np.array([0.01, 0, 0])))
    assert shapes[-1][0] > base.position[0] + 0.03


def test_wheels_on_the_floor_or_in_a_zone_are_no_gaps_for_the_arm():
    geometry = Clearance(STATION.arm.mjcf, (Box((-1, -1, 0), (1, 1, 0.1)),))
    geometry.move(home_pose(STATION.cell.task, STATION.arm))
    assert not len(geometry.distances(0.004))


@pytest.mark.parametrize(("x", "heading"), [(0.8, 0.0), (1.1, 0.4), (1.1, math.pi / 2), (1.3, 3.0)])
def test_a_robot_that_was_put_inside_a_zone_can_drive_out_but_no_deeper(x, heading):
    zone = Box((1.0, -0.5, 0.0), (1.6, 0.5, 1.0))
    model, distance = with_zones(STATION, zone), Ruler(STATION, zone)
    ways = [PerfectBase(model, x, 0.1, heading) for _ in range(2)]
    for way, forward in zip(ways, (0.7, -0.7), strict=True):
        way.drive(2.5, forward)
    assert max(distance(way.position, way.state) for way in ways) > 0.05
    assert heading or ways[0].pose[0] == x


def test_a_zone_reaches_down_to_the_floor_unless_it_is_above_the_whole_robot():
    for bottom, top, passes in ((0.0, 0.0, False), (0.8, 2.0, False), (1.1, 2.0, True)):
        base = PerfectBase(with_zones(STATION, Box((0.6, -1, bottom), (0.7, 1, top))))
        base.drive(1.2, 0.7)
        assert (base.pose[0] > 0.5) == passes


def test_the_base_stops_short_of_the_scene_with_its_arm_over_it_and_backs_away():
    base = PerfectBase(STATION, 1.2)
    base.drive(3.0, 0.7)
    assert base.pose[0] == pytest.approx(2.4 - 0.3 - 0.02, abs=0.004) and Code.NEAR_OBSTACLE in base.told
    base.drive(1.0, 0, 0, 1.0)
    assert abs(base.pose[2]) < 0.02
    base.drive(1.0, -0.5)
    assert base.pose[0] < 1.8


@pytest.mark.parametrize(
    ("shape", "allowed", "passes"),
    [
        ('pos="1 0 .2" size=".1 1 .2"', "", False),
        ('pos="1 0 .2" size=".1 1 .2"', 'allowed_contacts = [["robot", "thing"]]', True),
        ('pos="1 0 0" size=".3 1 .004"', "", True),
        ('pos="1 0 0" size=".5 1 .01" euler="0 -3 0"', "", True),
    ],
    ids=["a wall", "a bumper's wall", "a mat", "a ramp"],
)
def test_what_a_base_may_touch_or_drive_on_is_no_obstacle(tmp_path, shape, allowed, passes):
    thing = f'<worldbody><body name="thing"><geom type="box" {shape}/></body></worldbody>'
    base = PerfectBase(rover(tmp_path, more=thing, cell=f"[task]\ntime_budget = 9\n{allowed}"))
    base.drive(1.4, 1.0)
    assert (base.pose[0] > 0.85) == passes


def reach(base, direction):
    base.follow(2.0, Intent(np.array([*direction, 0, 0, 0], float), False, 0.5))
    return base.motion.pose()[0]


def test_the_arm_meets_zones_and_the_scene_where_they_are_in_the_world_and_its_workspace_rides_along():
    assert reach(PerfectBase(STATION, 2.0), (0.1, 0, -0.2))[2] > 0.45
    assert reach(PerfectBase(STATION, 2.0, 0, math.pi), (0.1, 0, -0.2))[2] < 0.35
    facing = PerfectBase(STATION, 1.5, 0.4, math.pi / 2)
    assert reach(facing, (0.3, 0, 0))[0] < 0.55 and Code.NEAR_KEEP_OUT_ZONE in facing.told
    away = PerfectBase(STATION, -5.0, 7.0, 2.0)
    assert reach(away, (0.3, 0, 0)) == pytest.approx([0.716, 0, 0.661], abs=0.004)
    assert Code.NEAR_WORKSPACE_EDGE in away.told and away.pose.tolist() == [-5, 7, 2]


@pytest.fixture(scope="module")
def walker(tmp_path_factory):
    return with_zones(small_walker(tmp_path_factory.mktemp("walker")), WALL)


@pytest.mark.parametrize("seed", range(4))
def test_a_walker_that_lags_and_strays_stays_out_too(walker, seed):
    random = np.random.default_rng(seed)
    commands, distance = BaseCommand(walker.cell, walker.arm.mjcf), Ruler(walker, WALL)
    home = home_pose(walker.cell.task, walker.arm)
    state, heading = state_at(-1.0, 0, 0, 0.3), 0.4 * seed
    state[3:7] = state_at(0, 0, heading)[3:7]
    askew, lag = 1.2 * np.exp(1j * (heading - 0.25)), random.uniform(0.3, 0.5)
    for step in range(300):
        wanted = np.array([1.0, 0, 0]) if step < 250 else np.array([-1.0, 0, 0])
        commands.none()
        told = commands.kept_clear(wanted, Reading(0.0, home, 0 * home, 0 * home, base=state))
        aim = complex(*told[:2]) * askew
        state[7:9] += (np.array([aim.real, aim.imag]) - state[7:9]) * PERIOD / lag
        state[:2] += state[7:9] * PERIOD
        assert distance(home, state) > 0.05
        assert step != 249 or commands.limiting[0].code is Code.NEAR_KEEP_OUT_ZONE
    assert told.tolist() == [-1, 0, 0]


def test_a_walker_whose_place_is_only_estimated_may_stand_but_not_walk_in_a_cell_with_zones(walker):
    home, forward = home_pose(walker.cell.task, walker.arm), np.array([0.1, 0, 0])
    reading = Reading(0.0, home, 0 * home, 0 * home, base=state_at(-3, 0, 0), base_estimated=True)
    commands = BaseCommand(walker.cell, walker.arm.mjcf)
    assert not commands.kept_clear(0 * forward, reading).any()
    with pytest.raises(DrivingFault):
        commands.kept_clear(forward, reading)
    assert BaseCommand(with_zones(walker).cell, walker.arm.mjcf).kept_clear(forward, reading) is forward


def test_a_walker_is_slowed_for_its_present_speed_and_for_straying_beside_a_zone(walker):
    limit, home = BaseLimit(walker.cell, walker.arm), home_pose(walker.cell.task, walker.arm)

    def share(x, velocity, speed=0.0):
        state = state_at(x, 0, 0, 0.3)
        state[7] = speed
        return limit.share(np.array(velocity, float), home, state, np.zeros(3))[0]

    assert share(0.0, (1, 0, 0), speed=1.0) < share(0.0, (1, 0, 0)) - 0.1
    assert share(0.46, (0, 0.5, 0)) < 0.9 < share(-0.2, (0, 0.5, 0))
