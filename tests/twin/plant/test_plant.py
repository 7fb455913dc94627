import numpy as np
import pytest
from made_up_cells import MIMIC, TENDON, TENDON_GRIPPER, made_up_cell

from twindeck.console.bench.policies import on_plant
from twindeck.twin.errors import InputError
from twindeck.twin.faults import Fault
from twindeck.twin.physics.kinematics import Kinematics
from twindeck.twin.physics.model import Model
from twindeck.twin.plant.flaws import Drives
from twindeck.twin.plant.plant import Plant


def test_a_seed_reproduces_a_run_to_the_byte(twindeck, tmp_path):
    def record(name, seed):
        assert (
            twindeck("sim", "--record", tmp_path / name, "--seconds", 2, "--seed", seed, "--fault", "push=20@1").status
            == 0
        )
        return (tmp_path / name).read_bytes()

    assert record("a.mcap", 1) == record("b.mcap", 1) != record("c.mcap", 2)


def test_v2_picks_and_v3_often_does_not():
    assert all(episode.success for episode in on_plant("v2", 8, seed=11))
    assert sum(episode.success for episode in on_plant("v3", 8, seed=11)) <= 6


def sweep(demo, *faults):
    """Mean readings while the shoulder rises steadily."""
    plant, rows = Plant(demo, 0, [Fault.parse(text) for text in faults]), []
    for tick in range(500):
        reading, command = plant.read(), plant.home - np.eye(7)[1] * 0.2 * tick * 0.002
        plant.write(command)
        rows.append(
            (reading.effort[1], (reading.position - command)[1], (reading.position - plant.simulation.position)[1])
        )
    effort, lag, offset = np.mean(rows[300:], axis=0)
    return {
        "effort": effort,
        "lag": lag,
        "offset": offset,
        "pose": plant.simulation.position,
        "percept": reading.percept,
    }


def test_each_fault_has_its_stated_size(demo):
    healthy, kinematics = sweep(demo), Kinematics(demo.stock)
    kinematics.move(healthy["pose"] + np.eye(7)[1] * 0.04)
    lever = kinematics.jacobian()[:3, 1]

    def change(fault, key):
        return sweep(demo, fault)[key] - healthy[key]

    assert 1.02 < change("payload=2", "effort") / (2 * 9.82 * lever[2]) < 1.1  # it brings friction with it
    assert change("push=50", "effort") == pytest.approx(-50 * lever[1], rel=0.05)
    assert change("friction=2", "effort") == pytest.approx(-9, rel=0.15)
    assert abs(change("friction:wrist_3=2", "effort")) < 0.2
    assert change("latency=100", "lag") == pytest.approx(0.02, rel=0.05)
    assert change("encoder_offset=0.03:shoulder_lift_joint", "offset") == pytest.approx(0.03, rel=0.01)
    moved = np.subtract(sweep(demo, "part_offset=25")["percept"].position, healthy["percept"].position)
    assert np.linalg.norm(moved) == pytest.approx(0.025, rel=0.01)
    assert sweep(demo, "sensor_dropout=2@0.5")["percept"].captured < 0.5 < healthy["percept"].captured


def test_each_seed_is_another_day_and_the_drives_and_the_clock_are_imperfect(demo):
    days = np.array([Plant(demo, seed).conditions.viscous_friction for seed in range(4)])
    assert 0.1 < np.ptp(days[:, 0]) < 0.3 and np.corrcoef(days[:, 0], days[:, 1])[0, 1] > 0.8
    plant = Plant(demo, 0)
    commands = plant.home + np.outer([0, 0.2], np.eye(7)[0])
    samples = list(plant.follow(np.array([0.0, 1.0]), commands))[100:]
    intervals = np.diff([each.time for each in samples])
    assert 0.0015 < intervals.min() < 0.0018 and 0.0022 < intervals.max() < 0.0025
    turned = np.linspace(0, 0.1, 200)[:, None] * np.ones(7)
    drives = Drives(plant.arm)
    ripple = drives.measured(0 * turned, turned)
    assert np.ptp(ripple[:, 0]) == pytest.approx(0.6, rel=0.05) and not ripple[:, 6].any()
    assert (drives.measured(100 + 0 * turned, turned) - ripple)[0, :2] == pytest.approx([102, 98.5])


@pytest.mark.parametrize("joint", ["shoulder_lift", "elbow"])
def test_a_knock_is_brief_and_turns_no_joint_beyond_its_link(demo, joint):
    def efforts(*faults):
        plant = Plant(demo, 0, [Fault.parse(text) for text in faults])
        commands = plant.home + np.outer([0, 0.1], [1, 1, 1, 1, 1, 1, 0])
        return np.array([each.effort for each in plant.follow(np.array([0.0, 0.4]), commands)])

    extra = efforts(f"knock:{joint}=150@0.1") - efforts()
    during = np.abs(extra[60:80].mean(axis=0))
    link = demo.arm.joints.index(f"{joint}_joint")
    assert during[link] > 10 and during[3:6].max() < 1 and np.abs(extra[150:].mean(axis=0)).max() < 1
    with pytest.raises(InputError, match="no joint 'knee'"):
        efforts("knock:knee=50")


ROBOTS = {
    "five joints": {},
    "thirty joints": {"joints": 30},
    "a tendon gripper": {"joints": 7, "hand": TENDON_GRIPPER, "extra": TENDON},
    "a mimic joint in the chain": {"joints": 6, "extra": MIMIC},
}
SHARED_ROBOTS = ("models/gen3/scene.xml", "policies/aloha/bimanual_viperx_transfer_cube.xml", "policies/leap/scene.xml")


@pytest.fixture(params=["so101", *ROBOTS, *SHARED_ROBOTS])
def any_robot(request, tmp_path):
    if request.param in ROBOTS:
        return made_up_cell(tmp_path, **ROBOTS[request.param])
    return Model.load(request.getfixturevalue("shared") / request.param if request.param in SHARED_ROBOTS else "so101")


def test_any_robot_has_flaws_and_takes_the_common_faults(any_robot):
    plant = Plant(any_robot, 0)
    arm, flaws = plant.arm, plant.conditions
    start = np.clip(plant.home + 0.2, arm.low + 0.1 * np.nan_to_num(arm.high - arm.low, posinf=0), arm.high)
    start[arm.grippers] = plant.home[arm.grippers]

    drives = Drives(arm)

    def readings(fault):
        plant.restart(flaws, 0, start)
        if fault:
            plant.inject(*fault, "")
        rows = []
        for tick in range(300):
            reading = plant.read()
            truly = plant.simulation.position + (reading.time - plant.time) * plant.simulation.velocity
            undistorted = drives.measured(plant.simulation.effort, reading.position)
            rows.append((reading.position, reading.effort, truly, undistorted))
            plant.write(start - 0.1 * (tick > 150) * np.isin(np.arange(len(start)), arm.groups[0].joints[-1]))
        return np.array(rows).swapaxes(0, 1)

    position, effort, true_position, true_effort = readings(None)
    assert len(flaws.backlash) == len(arm.moving) and min(flaws.backlash) > 0
    assert 0 < np.abs(position - true_position).max() < 1e-4
    noise = (effort - true_effort).std(axis=0)[arm.moving]
    assert (noise > 0).all() and (noise < 0.005 * np.minimum(arm.most_effort, arm.stiffness)[arm.moving]).all()
    for fault in (("payload", 0.3), ("push", 3.0)):
        assert np.abs(readings(fault)[3] - true_effort)[100:150].mean(axis=0).max() > 0.02, fault
    last = arm.groups[0].joints[-1]
    late = readings(("latency", 100.0))[2]
    moves = [np.argmax(each[150:, last] < each[150, last] - 0.02) for each in (true_position, late)]
    assert (moves[1] - moves[0]) * plant.period == pytest.approx(0.1, abs=0.02)


def test_any_target_is_a_fault_and_a_repeated_one_replaces_the_earlier(demo):
    texts = "gravity=3", "gravity=2", "object_mass:part=3", "part_offset=9", "camera_offset=-5", "damping:elbow=0"
    plant = Plant(demo, 0, [Fault.parse(text) for text in texts])
    built = plant.conditions
    plant.read()
    now = plant.conditions
    assert (now.gravity, now.object_mass, now.perception_offset) == (2, (3,), (0, -0.005, 0))
    assert now.viscous_friction[1:3] == (built.viscous_friction[1], 0) and now.dry_friction == built.dry_friction
    with pytest.raises(InputError, match="no object 'cup'"):
        plant.inject("object_mass", 2, "cup")
    plant.inject("clear", 0, "")
    plant.inject("payload", 1, "")
    plant.read()
    assert (plant.conditions.payload, plant.conditions.gravity) == (1, 1)


def test_a_fault_names_any_joint_and_needs_what_it_acts_on(tmp_path):
    model = made_up_cell(tmp_path)
    plant = Plant(model, 0, [Fault.parse("encoder_offset:j/3=0.1@0"), Fault.parse("encoder_offset=0.2:j/4")])
    assert plant.read().position == pytest.approx([0, 0, 0, 0.1, 0.2], abs=1e-3)
    with pytest.raises(InputError, match="this cell has none"):
        Plant(model, 0, [Fault.parse("part_offset=5")])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("gremlin=1", "the faults are payload"),
        ("policy_rate=0.5", "no fault"),
        ("gravity", "NAME=VALUE"),
        ("payload=x", "NAME=VALUE"),
        ("payload=nan", "from 0 to 10"),
        ("push:elbow=1", "one joint"),
        ("payload=1@-3", "-3"),
    ],
)
def test_a_wrong_fault_is_explained(text, cause):
    with pytest.raises(InputError, match=cause):
        Fault.parse(text)
