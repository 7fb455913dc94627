import dataclasses

import numpy as np
import pytest
from fallen_walker import WALKING, small_fall
from scipy.spatial.transform import Rotation

from twindeck.comms.messages import Asset, BasePose, Contacts, Description, Imu
from twindeck.console.bench.base_state import errors
from twindeck.twin.fidelity.base_track import base_along
from twindeck.twin.history.base_columns import BASE_STATE
from twindeck.twin.history.store import Store
from twindeck.twin.logs.base_signals import imu_columns
from twindeck.twin.physics import quaternions
from twindeck.twin.physics.base_estimator import BaseEstimator
from twindeck.twin.physics.model import Model
from twindeck.twin.pipeline.pipeline import Pipeline

LEVEL = (0.0, 0.0, 0.0, 1.0)
TIPPED = (0.01, 0.0, 0.0, 1.0)


def sensed(fall, columns=slice(None)):
    return dataclasses.replace(fall.log, base=dict(list(zip(imu_columns(""), fall.imu.T, strict=True))[columns]))


@pytest.mark.parametrize(("columns", "tilt"), [(slice(None), 0.01), (slice(4), 0.01), (slice(4, None), 2.5)])
def test_the_imu_and_the_legs_give_the_tilt_height_velocity_and_path(columns, tilt):
    fall = small_fall()
    state = base_along(sensed(fall, columns), fall.model.arm).state
    found = [abs(each.value) for each in errors(fall.log, state, WALKING)]
    assert (np.array(found) < (tilt, 10, 0.15, 25)).all(), found


def test_wheels_give_the_path_of_a_base_that_rolls():
    arm = Model.load("station").arm
    estimator, position, wheels = BaseEstimator(arm), arm.rest.copy(), list(arm.wheels.joints)
    for time in np.arange(0, 2.001, 0.01):
        position[wheels] = (arm.wheels.rolling @ (0.5, 0, 0.6) * time + np.pi) % (2 * np.pi) - np.pi
        estimator.hear(Imu(time, tuple(Rotation.from_euler("z", 0.6 * time).as_quat()), (0, 0, 0.6), frame="base"))
        pose = estimator.at(time, position)
    assert pose.estimated and pose.position[:2] == pytest.approx(
        np.array([np.sin(1.2), 1 - np.cos(1.2)]) / 1.2, abs=0.03
    )


def test_a_pose_stands_and_the_legs_go_on_from_it_when_it_stops():
    fall = small_fall()
    log = sensed(fall)
    lost = np.where(fall.log.time < 1, 0, np.nan)
    moved = {name: fall.log.base[name] + lost + (7 if name == "base.x" else 0) for name in BASE_STATE}
    run = base_along(dataclasses.replace(log, base=log.base | moved), fall.model.arm)
    assert not run.estimated[:150].any() and run.estimated[170:].all()
    assert np.allclose(run.state[:230, :3], fall.state[:230, :3] + (7, 0, 0), atol=0.1)


def test_odometry_that_begins_at_zero_is_raised_onto_the_floor_and_a_leap_is_no_speed():
    arm = small_fall().model.arm
    estimator = BaseEstimator(arm)
    found = []
    for time, east in enumerate((0.0, 0.01, 9.0)):
        estimator.hear(BasePose(time / 50, (east, 0, 0.001), TIPPED))
        found.append(estimator.at(time / 50, arm.rest))
    assert found[1].position[2] == pytest.approx(estimator.feet.height)
    assert [each.velocity for each in found] == [None, pytest.approx((0.5, 0, 0)), None]


def test_what_is_old_or_has_no_place_or_no_orientation_says_nothing():
    arm = small_fall().model.arm
    useless = Imu(1, LEVEL, frame="nose"), Imu(1, None, (0, 0, 1)), Imu(0, LEVEL), BasePose(1, (0, 0, 1), (0, 0, 0, 0))
    for message in (*useless, Contacts(1, ("fl",)), BasePose(0, (0, 0, 1), LEVEL)):
        estimator = BaseEstimator(arm)
        estimator.hear(message)
        assert estimator.at(1.0, arm.rest) is None


def test_frames_do_not_depend_on_how_the_stream_is_cut():
    fall = small_fall()
    messages = list(sensed(fall).take(np.arange(60)).messages())
    found = []
    for step in (7, 1000):
        pipeline, store = Pipeline(), Store()
        header = (
            *(Asset(*each) for each in fall.model.assets.items()),
            fall.model.describe(Description("s", "n", fall.log.joints)),
        )
        for count, message in enumerate((*header, *messages)):
            pipeline.feed(message)
            for update in pipeline.drain() if count % step == 0 else ():
                store.apply(update)
        for update in pipeline.drain():
            store.apply(update)
        found.append(store.frames.between(BASE_STATE)[1])
    assert np.isfinite(found[0]).all() and np.array_equal(*found)


def test_many_quaternions_agree_with_scipy():
    first, second = (Rotation.random(50, random_state=seed) for seed in (1, 2))
    one, other = (each.as_quat(scalar_first=True) for each in (first, second))
    assert np.allclose(quaternions.rotation_vectors(quaternions.product(one, other)), (first * second).as_rotvec())
    assert np.allclose(quaternions.rotated(one, other[:, 1:]), first.apply(other[:, 1:]))
    assert np.allclose(quaternions.rotation_vectors(quaternions.of_rpy(first.as_euler("xyz"))), first.as_rotvec())
