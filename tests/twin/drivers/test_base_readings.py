import dataclasses
import json

import numpy as np
import pytest
from small_walker import small_walker
from walker_rig import WalkerRig, WorldDriver

from twindeck.comms.address import Address
from twindeck.comms.messages import BasePose, Contacts, Description, Imu, Note, Sample
from twindeck.comms.plain import PlainStream
from twindeck.comms.requests import Run
from twindeck.twin.drivers.hardware import Hardware
from twindeck.twin.physics.base import travel_of
from twindeck.twin.sources.plain_check import PlainCheck
from twindeck.twin.world.conditions import Conditions
from twindeck.twin.world.world import Pace, World


def just_an_imu(driver):
    reading = driver.world.read()
    w, x, y, z, *_, about_x, about_y, about_z = reading.base[3:].tolist()
    imu = Imu(0.0, (x, y, z, w), (about_x, about_y, about_z))
    return dataclasses.replace(reading, **{"base": None, "contacts": None, "imu": imu} | driver.changes)


@pytest.fixture
def walker(tmp_path, monkeypatch):
    monkeypatch.setattr(WorldDriver, "read", just_an_imu)
    return small_walker(tmp_path)


def test_a_walker_whose_driver_has_only_an_imu_walks_and_goes_limp_soon_after_losing_it(walker):
    rig = WalkerRig(walker, real=True)
    rig.run(0.1)
    assert rig.ask(Run()) is None
    rig.run(5, until=lambda: rig.status.stance == "balance")
    forward = rig.run(1.5)[0]
    poses = rig.of(BasePose)[-100:]
    assert forward > 0.15 and all(each.estimated for each in poses)
    assert np.mean([travel_of(np.array(each.state))[0] for each in poses]) == pytest.approx(forward, abs=0.08)
    assert poses[-1].position[2] == pytest.approx(rig.base[2], abs=0.015)
    rig.driver.changes = {"imu": None}
    rig.run(0.08)
    assert rig.controller.reading.base is not None
    rig.run(0.04)
    assert rig.controller.reading.base is None
    rig.run(0.2)
    assert rig.status.stance == "damp"


@pytest.mark.parametrize(
    "failed", [{"imu": Imu(7.0, (0, 0, 0, 1))}, {"imu": None, "base": np.array([0, 0, 0, 1.0, *[0] * 9])}]
)
def test_an_imu_that_is_stuck_or_leaves_only_level_odometry_gives_no_base(walker, failed):
    world = World(walker.stock.mjcf, walker.cell, Conditions(), 0, Pace(0.01, 3))
    driver = WorldDriver(world)
    hardware = Hardware(lambda: driver, walker.stock, 100, clock=lambda: world.time)
    driver.changes = failed
    known = [driver.step() or hardware.read().base is not None for _ in range(18)]
    assert known[0] and not known[-1]


def test_a_watched_robot_streams_its_base_and_an_imu_without_a_place_is_a_cause(walker):
    world = World(walker.stock.mjcf, walker.cell, Conditions(), 0, Pace(0.01, 3))
    driver = WorldDriver(world)
    hardware = Hardware(lambda: driver, walker.stock, 100, clock=lambda: world.time)
    assert [each.estimated for each in hardware.news if isinstance(each, BasePose)] == [True]
    driver.changes = {"imu": Imu(0.0, (0, 0, 0, 1), frame="nose")}
    driver.step()
    assert "no site or body 'nose'" in hardware.read().blocked
    check = PlainCheck(walker.arm, walker.arm.joints)
    assert [type(each) for _ in range(2) for each in check.checked_imu(driver.changes["imu"])] == [Imu, Note, Imu]


def test_the_plain_stream_has_the_base_in_topics_or_beside_the_joints():
    stream = PlainStream(Address("127.0.0.1", Address.unused().port, plain=True))

    def read(topic, **content):
        return stream._read([json.dumps(content).encode()], topic)

    try:
        beside = {"imu": {"rpy": [0, 0, np.pi]}, "contacts": {"fl": True, "fr": 0}}
        described, imu, contacts, sample = read(b"joint_states", time=5, name=["a"], position=[0], **beside)
        assert isinstance(described, Description) and isinstance(sample, Sample)
        assert imu.orientation == pytest.approx((0, 0, 1, 0)) and contacts == Contacts(5, ("fl",))
        pose = {"position": [1, 2, 3], "orientation": [0, 0, 0, 1]}
        assert (
            read(b"base_pose", **pose) == read(b"base_pose", time=1e9, **pose) == [BasePose(5, (1, 2, 3), (0, 0, 0, 1))]
        )
        (moving,) = read(b"base_pose", time=5.01, velocity=[1, 0, 0], contacts=["fl"], **pose)
        assert (moving.time, moving.velocity, moving.contacts) == (5.01, (1, 0, 0), ("fl",))
        assert read(b"contacts", contacts=[]) == [Contacts(5, ())]
        assert read(b"imu", linear_acceleration=[0, 0, 9.8]) == [Imu(5, acceleration=(0, 0, 9.8))]
        with pytest.raises(ValueError, match="needs an orientation"):
            read(b"imu", angular_velocity=[0, 0, 1])
    finally:
        stream.close()
