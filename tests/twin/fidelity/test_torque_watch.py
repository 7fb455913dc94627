"""The watches on made-up logs of a UR5e, in which the true torques are known."""

from dataclasses import replace

import numpy as np
import pytest
from msgspec import structs

from twindeck.console.bench.real_faults import touched_links
from twindeck.console.bench.real_logs import alarms_in, updates_from
from twindeck.twin.calibration.fitting import fit
from twindeck.twin.calibration.healthy import with_limits
from twindeck.twin.calibration.variation import CameraVariation
from twindeck.twin.history.store import Store
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.physics.dynamics import Dynamics
from twindeck.twin.physics.model import Model

POSE = np.array([0.3, -1.1, 1.3, -1.2, -1.0, 0.2])
STOCK = Model.load("ur5e")


def made_up(seconds, moving, *, pose=POSE, friction=1.0, mass=0.0, pushes=(), seed=0):
    """``moving`` is from when until when. Each push is (onset, seconds, link, force)."""
    time = np.arange(0, seconds, 0.01)
    share = np.clip((time - moving[0]) / (moving[1] - moving[0]), 0, 1)[:, None]
    position = pose + 0.7 * np.sin(np.pi * share) ** 2 * np.sin((0.9 + 0.17 * np.arange(6)) * time[:, None] + seed)
    velocity = np.gradient(position, time, axis=0)
    acceleration = np.gradient(velocity, time, axis=0)
    arm, dynamics = STOCK.arm, Dynamics(STOCK.arm)
    needed = dynamics.efforts(position, velocity, acceleration)
    rubbing = arm.model.dof_frictionloss * np.tanh(velocity / 0.005) + 1.2 * arm.model.dof_damping * velocity
    effort = needed.links + dynamics.armature * acceleration + friction * rubbing + mass * needed.per_load[:, 0]
    for onset, length, link, force in pushes:
        rows = (time >= onset) & (time < onset + length)
        effort[rows] -= np.array(force) @ needed.levers[rows, link]
    effort += np.random.default_rng(seed).normal(size=effort.shape) * [0.6, 0.6, 0.4, 0.1, 0.1, 0.1]
    return JointLog(arm.joints, time, {"position": position, "velocity": velocity, "effort": effort})


def calibrated(log, stock=STOCK):
    found = fit(stock, [log], lambda share: None)
    return stock.using(with_limits(found, stock, [log], CameraVariation(), lambda share: None))


def without_speeds(log):
    return replace(log, values={name: each for name, each in log.values.items() if name != "velocity"})


@pytest.fixture(scope="module")
def model():
    return calibrated(made_up(16, (0, 16)))


@pytest.mark.parametrize(("friction", "mass"), [(1.2, 0.0), (0.85, 0.0), (1.2, 2.5)])
def test_another_day_is_no_alarm_and_a_load_is_only_a_load(model, friction, mass):
    alarms = alarms_in(model, made_up(8, (0, 8), friction=friction, mass=mass, seed=1))
    assert [(each.cause, each.estimate) for each in alarms] == [("payload", pytest.approx(mass, abs=0.1))][: mass > 0]


@pytest.mark.parametrize("link", [1, 2, 5])
def test_a_knock_is_found_at_once_on_its_link_under_load_on_a_stiff_day(model, link):
    log = made_up(6, (0, 8), friction=1.2, mass=1.5, pushes=[(4.0, 0.06, link, (100, 80, 90))], seed=1)
    (hit,) = [each for each in alarms_in(model, log) if each.cause != "payload"]
    assert hit.cause == "collision" and hit.raised < 4.1
    assert abs(touched_links(model, log)[0] - link) <= 1


def test_a_push_against_the_motion_is_no_friction_and_a_step_in_friction_is_no_push(model):
    log = made_up(7, (0, 8), seed=1)
    speed = log.values["velocity"][:, 0]
    onset = log.time[np.abs(speed).argmax()] - 0.1
    against = np.outer(np.sign(speed) * (log.time > onset), np.eye(6)[0])

    def first_alarm(torque):
        return alarms_in(model, replace(log, values=log.values | {"effort": log.values["effort"] + torque}))[0]

    pushed = first_alarm(against * (100 * (log.time - onset) * (log.time < onset + 0.3))[:, None])
    assert pushed.cause == "collision" and pushed.raised < onset + 0.2
    rubbing = made_up(7, (0, 8), seed=1, friction=2.0).values["effort"] - log.values["effort"]
    stiff = first_alarm(np.abs(against) * rubbing)
    assert (stiff.cause, stiff.joint) == ("friction", "shoulder_pan_joint")


def test_a_jump_in_a_speed_reading_and_a_hard_stop_are_no_blows(model):
    log = made_up(9, (0, 8), seed=1)
    position, velocity, effort = (log.values[name].copy() for name in ("position", "velocity", "effort"))
    velocity[300, 1] += 0.03
    stop = np.flatnonzero(np.abs(velocity[:, :3]).max(axis=1) > 0.05)[-1] // 2 * 2 - 1
    position[stop:], effort[stop:] = position[stop - 1], Dynamics(STOCK.arm).links(position[stop], *np.zeros((2, 6)))
    velocity[stop], velocity[stop + 1 :] = -2 * velocity[stop - 1], 0  # the motors swing back within one block
    effort[stop] += 20 / 0.01 * velocity[stop - 1] * [1, 1, 0.4, 0.03, 0.03, 0.03]
    stopped = replace(log, values={"position": position, "velocity": velocity, "effort": effort})
    flexible = model.using(model.calibration.with_limb(0, noise=structs.replace(model.healthy.noise, flex=(1.0,) * 6)))
    assert [each for each in alarms_in(flexible, stopped) if each.cause == "collision"] == []


TOUCHES = [(2 + 0.55 * index, 0.25, 5, np.multiply(size, (0.6, 0.5, -0.6))) for index, size in enumerate((90, 35, -60))]


@pytest.mark.parametrize("read", [lambda log: log, without_speeds], ids=["speeds", "no speeds"])
def test_a_calibration_at_rest_finds_each_touch_elsewhere_and_takes_no_motion_for_one(read):
    model = calibrated(read(made_up(4, (9, 10))))
    assert "only while the arm stands still" in model.calibration.notes[-1]
    touched = alarms_in(model, read(made_up(5, (9, 10), pose=POSE + 0.4, mass=1.0, pushes=TOUCHES)))
    assert [(each.cause, each.time) for each in touched] == [
        ("collision", pytest.approx(onset, abs=0.06)) for onset, *_ in TOUCHES
    ]
    assert alarms_in(model, read(made_up(9, (2, 6), pose=POSE + 0.4, friction=1.2, seed=2))) == []


def test_touches_a_third_of_a_second_apart_are_each_an_alarm_whose_force_is_the_peak_of_the_plot(model):
    log, store = made_up(5, (0, 5), pushes=TOUCHES, seed=1), Store()
    for update in updates_from(model, log):
        store.apply(update)
    alarms = alarms_in(model, log)
    peaks = [store.series("external_force", each.time, each.cleared).max() for each in alarms]
    assert [each.estimate for each in alarms] == pytest.approx(peaks, rel=1e-4)
    assert peaks == pytest.approx([np.linalg.norm(force) for *_, force in TOUCHES], rel=0.15)
