"""Perturbations and starts of a base that moves, against what mechanics says of them."""

import math

import numpy as np
import odd_walkers
import pytest
import small_walker

from twindeck.twin.errors import InputError
from twindeck.twin.physics import rotations
from twindeck.twin.physics.base import tilt_of
from twindeck.twin.physics.floor_friction import FloorFriction
from twindeck.twin.physics.scene_state import SceneState
from twindeck.twin.physics.stance import Stance
from twindeck.twin.task.perturbations import TARGETS, Perturbation, parsed
from twindeck.twin.world.conditions import Conditions, perturbed
from twindeck.twin.world.scenario import Scenario, Start
from twindeck.twin.world.world import Pace, World

FLOOR = 'size="0 0 1" contype="1"/>'
PAIRS = "".join(f'<pair geom1="floor" geom2="{leg}_foot" friction="0.5 0.5"/>' for leg in small_walker.LEGS)
FLOORS = {
    "the rougher geom": (FLOOR, 'size="0 0 1" contype="1" friction="0.2"/>', 1.0),
    "priority": (FLOOR, 'size="0 0 1" contype="1" priority="1" friction="0.6"/>', 0.6),
    "explicit pairs": ("<sensor>", f"<contact>{PAIRS}</contact><sensor>", 0.5),
}


@pytest.fixture(scope="module")
def walker(tmp_path_factory):
    return small_walker.small_walker(tmp_path_factory.mktemp("walker"))


def world_of(model, seed=0, base=None, **changes):
    conditions = perturbed(base or Conditions(), parsed(changes), model.arm, [], np.random.default_rng(0))
    return World(model.arm.mjcf, model.cell, conditions, seed, Pace(0.01, 5))


def held(world, seconds):
    for _ in range(round(seconds / world.period)):
        world.read()
        world.write(world.home)
    return world.read()


def test_contacts_are_looked_up_as_often_as_they_are_streamed_and_afresh_at_a_start(walker, monkeypatch):
    world = World(walker.arm.mjcf, walker.cell, Conditions(), 0, Pace(0.002))
    assert len(held(world, 0.5).contacts) == len(small_walker.LEGS)
    monkeypatch.setattr(world.simulation.scene.base, "contacts", lambda: (world.time,))
    assert [held(world, 0.002).contacts for _ in range(10)][4:] == [(0.51,)] * 5 + [(0.52,)]
    held(world, 0.002)
    world.simulation.go_limp(np.ones(len(world.home), bool))
    world.open_control()
    assert world.read().contacts == (0.522,)
    world.senses_contacts = False
    assert world.read().contacts is None


def frictions(world):
    data, model = world.simulation.scene.data, world.arm.model
    names = ([model.geom(geom).name for geom in pair] for pair in data.contact.geom)
    return {max(pair, key=len): mu for pair, mu in zip(names, data.contact.friction[:, 0], strict=True)}


@pytest.mark.parametrize("kind", FLOORS)
def test_floor_friction_and_traction_scale_the_contacts_however_the_model_gives_them(tmp_path, kind):
    plain, special, usual = FLOORS[kind]
    model = small_walker.small_walker(tmp_path, mjcf=small_walker.scene().replace(plain, special))
    assert FloorFriction(SceneState.of(model.arm.mjcf).arm).coefficient == usual
    world = world_of(model, floor_friction=0.4, traction={"value": 0.5, "on": "fl_hip"})
    held(world, 0.2)
    expected = {f"{leg}_foot": usual * (0.2 if leg == "fl" else 0.4) for leg in small_walker.LEGS}
    assert frictions(world) == pytest.approx(expected)
    world.apply(Conditions())
    held(world, 0.1)
    assert frictions(world) == pytest.approx(dict.fromkeys(expected, usual))


def test_a_push_is_sideways_to_the_heading_and_moves_the_whole_mass_with_its_payload(tmp_path):
    turned = f"base.pose = [1, 2, 0.2, {math.sqrt(0.5)}, 0, 0, {math.sqrt(0.5)}]\ntime_budget = 2.0"
    model = small_walker.small_walker(tmp_path, turned)
    world = world_of(model, floor_friction=0.01, payload=3, base_mass=1.5)
    held(world, 0.3)
    world.apply(perturbed(world.conditions, [Perturbation("push", 40.0, "", (0, 1, 0))], model.arm, [], np.random))
    mass = Stance(model.arm, world.home).mass + 3 + 0.5 * 4
    assert held(world, 0.2).base[7:9] == pytest.approx([-40 * 0.2 / mass, 0], abs=0.06)
    assert [Perturbation("push", 1.0).lasting(walks) for walks in (True, False)] == [0.2, 1.5]
    assert parsed({"push": {"value": 1, "duration": 3}})[0].lasting(walks=True) == 3


def test_a_weak_motor_sags_further_under_the_same_load(walker):
    knee = walker.arm.joints.index("fl_knee")
    sags = []
    for strength in (1, 0.5):
        reading = held(world := world_of(walker, weak_motor={"value": strength, "on": "fl_knee"}), 1.5)
        sags.append(world.home[knee] - reading.position[knee])
        assert reading.effort[knee] == pytest.approx(strength * 40 * sags[-1], rel=0.02)
    assert sags[1] > 1.3 * sags[0] > 0


def test_a_moved_centre_of_mass_loads_the_legs_on_that_side(walker):
    knees = [walker.arm.joints.index(name) for name in ("fl_knee", "fr_knee")]
    left, right = held(world_of(walker, base_centre={"value": 60, "direction": [0, 1, 0]}), 1.0).effort[knees]
    assert left > 1.4 * right > 0


def test_on_a_slope_a_walker_is_tilted_against_the_vertical_and_slides_downhill_on_ice(walker):
    slope = {"value": 6, "direction": [0, 1, 0]}
    standing = held(world_of(walker, slope=slope), 1.0).base
    assert math.degrees(tilt_of(standing)) == pytest.approx(6, abs=1.5) and rotations.matrix_of(standing[3:7])[2, 1] > 0
    sliding = held(world_of(walker, slope=slope, floor_friction=0.01), 1.0).base
    speed = 9.81 * (math.sin(math.radians(6)) - 0.01)
    assert sliding[7:10] == pytest.approx([0, -speed * 0.995, -speed * 0.105], abs=0.05)


def test_the_bases_reading_has_its_noise_and_bias(walker):
    flaws = Conditions(gyro_noise=0.1, speed_bias=(0.3, 0, 0), tilt_bias=(0, 0.05, 0))
    world = world_of(walker, base=flaws)
    truth = world.simulation.scene.base.state()
    readings = np.array([world.read().base for _ in range(300)])
    assert readings[:, 10:].std(axis=0) == pytest.approx([0.1] * 3, rel=0.15)
    assert readings[0, 7] == pytest.approx(0.3) and tilt_of(readings[0]) == pytest.approx(0.05)
    assert np.array_equal(world.simulation.scene.base.state(), truth)


@pytest.mark.parametrize("target", [name for name, kind in TARGETS.items() if kind.of_base])
def test_a_fixed_base_refuses_what_is_for_a_moving_one(demo, target):
    with pytest.raises(InputError, match="base is fixed"):
        world_of(demo, **{target: 0.5})


def test_pybullet_refuses_a_walker(walker):
    pytest.importorskip("pybullet")
    with pytest.raises(InputError, match="base is fixed"):
        World(walker.arm.mjcf, walker.cell, Conditions(), 0, engine="pybullet")


def test_a_walkers_starts_differ_a_little_and_an_arms_do_not(walker, demo):
    first, again, other = (world_of(walker, seed).read() for seed in (1, 1, 2))
    assert np.array_equal(first.position, again.position) and first.draw == again.draw != other.draw
    assert 0.01 < np.abs(first.position - other.position).max() <= 0.04
    assert np.array_equal((world := world_of(demo, 1)).read().position, world.home)


def test_a_start_is_put_on_the_ground_unless_it_is_near_it(tmp_path):
    model = odd_walkers.on_terrain(tmp_path)
    world = world_of(model)
    resting = held(world, 0.5).base
    assert resting[2] > 0.65 and tilt_of(resting) < 0.1
    for height, kept in ((resting[2] + 0.004, True), (-3, False), (9, False)):
        world.restart(Conditions(), 0, world.home)
        state = (*resting[:2], height, *resting[3:7], 0.3, 0, 0, 0, 0, 0.1)
        world.resume(Start(tuple(world.home), base=state))
        found = world.read().base
        assert found[2] == (height if kept else pytest.approx(resting[2], abs=0.02))
        assert found[7:] == pytest.approx(state[7:])
    with pytest.raises(InputError, match=r"line 6, task\.base: there is no ground under the robot at x = 9 m"):
        odd_walkers.on_terrain(tmp_path, "[task]\ntime_budget = 5\nbase = { low = [0, 0, 0], high = [9, 0, 0] }")


def test_a_scenario_without_the_new_keys_keeps_its_hash():
    push = {"push": {"value": 8.0, "direction": [0, -1, 0], "at": 2.0}, "latency": 50}
    assert Scenario("old", "incident", push, start=Start((0.5,), elapsed=1.0)).hash == "55a9488e1b1d"
