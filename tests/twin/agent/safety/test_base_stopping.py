"""How much of a velocity a base is allowed, against following its corners in small steps."""

import math

import numpy as np
import pytest
from made_up_rovers import BALL, PAIR, rover, state_at

from twindeck.comms.events import Code
from twindeck.twin.agent.safety.base_limit import EXACT, LOOSE, BaseLimit
from twindeck.twin.physics.base_clearance import BaseClearance

WHEELS, NONE = np.zeros(2), np.zeros(3)
ACCELERATION = np.array([0.8, 1.25, 2.0])
CORNERS = np.array([0.22 + 0.15j, 0.22 - 0.15j, -0.22 + 0.15j, -0.22 - 0.15j, 0.16 + 0.18j, 0.16 - 0.18j])
CORNERS = np.append(CORNERS, [0.04 + 0.18j, 0.04 - 0.18j])
CELL = f"""
[safety]
base.acceleration = {ACCELERATION.tolist()}
keep_out = [
  {{ name = "far", low = [1.01, -30, 0], high = [30, 30, 1] }},
  {{ name = "near", low = [1, -30, 0], high = [30, 30, 1] }},
]
"""
WALL = '<worldbody><geom type="box" pos="-5.5 0 .2" size=".5 1 .2"/></worldbody>'


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return rover(tmp_path_factory.mktemp("rover"), more=WALL, cell=CELL)


@pytest.fixture
def limit(model):
    return BaseLimit(model.cell, model.arm)


def free_seconds(x, heading, ahead, velocity, margin, stray):
    """Until a corner is within the margin of x = 1, or deeper within it than at first. Infinite after 3 s."""
    times = np.arange(3000) / 1000
    headings = np.exp(1j * (heading + ahead[2] + velocity[2] * times))
    places = x + np.exp(1j * heading) * complex(*ahead[:2]) + np.cumsum(headings * complex(*velocity[:2])) / 1000
    nearest = (places[:, None] + headings[:, None] * CORNERS).real.max(axis=1)
    room = 1 - nearest - margin - stray * math.hypot(*velocity[:2]) * times
    return times[room < min(room[0], 0)].min(initial=np.inf)


@pytest.mark.parametrize(
    ("response", "lag", "margin", "stray", "coasting"),
    [(EXACT, 0.15, 0.05, 0, 0), (LOOSE, 0.5, 0.25, 0.3, 0.3)],
    ids=["exact", "loose"],
)
def test_a_base_is_allowed_the_share_from_which_it_stops_at_the_margin(limit, response, lag, margin, stray, coasting):
    random, limit.response, slowed = np.random.default_rng(0), response, 0
    for _ in range(80):
        x, heading, speed = random.uniform(-1.5, 0.2) * (lag + 0.2), random.uniform(-1, 1), random.uniform(0, 0.5)
        velocity = random.uniform([0.2, -0.6, -0.8], [1, 0.6, 0.8])
        under_way = random.uniform([0, -0.1, -0.3], [0.15, 0.1, 0.3])
        state = state_at(x, 0, heading)
        state[7:9] = speed * math.cos(heading), speed * math.sin(heading)
        seconds = free_seconds(x, heading, under_way + np.array([coasting * speed, 0, 0]), velocity, margin, stray)
        braking = np.abs(velocity / ACCELERATION).max()
        share, _ = limit.share(velocity, WHEELS, state, under_way)
        assert share * lag + share**2 * braking == pytest.approx(min(seconds, lag + braking), abs=0.01)
        slowed += share < 1
    assert 15 < slowed < 65


@pytest.mark.parametrize(("share", "told"), [(0.8, Code.NEAR_KEEP_OUT_ZONE("near")), (0.9, None)])
def test_the_nearest_zone_is_named_once_it_takes_15_percent_of_the_speed(limit, share, told):
    x = 1 - 0.05 - 0.22 - 0.8 * (share * 0.15 + share**2)
    assert limit.share(np.array([0.8, 0, 0]), WHEELS, state_at(x, 0, 0), NONE) == (pytest.approx(share), told)


@pytest.mark.parametrize(("under_way", "turn"), [(0.0, 1.0), (0.3, 0.3), (-0.3, -0.3)])
def test_turning_on_the_spot_does_not_swing_a_corner_into_the_margin(limit, under_way, turn):
    share, _ = limit.share(np.array([0, 0, turn]), WHEELS, state_at(0.6925, 0, 0), np.array([0, 0, under_way]))
    assert abs(under_way + turn * (share * 0.15 + share**2 * abs(turn) / 2)) == pytest.approx(0.34, abs=0.03)


@pytest.mark.parametrize(("edge", "heading", "margin"), [(1, 0, 0.025), (-5, math.pi, 0.01)], ids=["zone", "scene"])
def test_between_two_arcs_it_may_use_up_half_of_its_reserves(limit, edge, heading, margin):
    needed = 0.22 + margin + 0.4 * (0.15 / 2 + 0.75 * 0.4 / 0.8)

    def objection(room):
        return limit.objection(np.array([0.4, 0, 0]), WHEELS, state_at(edge - np.sign(edge) * room, 0, heading), NONE)

    assert objection(needed + 0.002) is None and objection(needed - 0.002) is not None


def test_a_base_that_is_told_to_stand_is_never_held_back(limit):
    assert limit.share(NONE, WHEELS, state_at(1.5, 0, 0), NONE) == (1.0, None)


@pytest.mark.parametrize(("forward", "turn", "poses"), [(0.4, 0, 7), (0, 2.0, 14), (9.0, 0, 61)])
def test_poses_are_tried_every_50_mm_of_the_outlines_way_up_to_a_bound(limit, monkeypatch, forward, turn, poses):
    tried, gaps = [], BaseClearance.gaps
    monkeypatch.setattr(BaseClearance, "gaps", lambda own, moves: tried.append(len(moves)) or gaps(own, moves))
    limit.share(np.array([forward, 0, turn]), WHEELS, state_at(0.6, 0, 0), NONE)
    assert tried == [poses]


def test_a_long_robot_allows_for_a_turn_that_is_under_way(tmp_path):
    boom = '<geom type="box" pos="0 0 .1" size=".01 3 .01" mass="0.1"/>'
    model = rover(tmp_path, PAIR + BALL + boom, cell=CELL)
    turn = np.array([0, 0, 0.1])
    assert BaseLimit(model.cell, model.arm).share(turn, WHEELS, state_at(-0.1, 0, 0), 4 * turn)[0] == 0


def test_the_scene_is_told_as_an_obstacle(limit):
    _, event = limit.share(np.array([-0.5, 0, 0]), WHEELS, state_at(-4.7, 0, 0), NONE)
    assert event.code is Code.NEAR_OBSTACLE
