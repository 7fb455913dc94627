import numpy as np
import pytest

from twindeck.console.bench.policies import on_plant
from twindeck.twin.errors import InputError
from twindeck.twin.faults import Fault
from twindeck.twin.physics.kinematics import Kinematics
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

    assert change("payload=2", "effort") == pytest.approx(2 * 9.82 * lever[2], rel=0.05)
    assert change("push=50", "effort") == pytest.approx(-50 * lever[1], rel=0.05)
    assert change("friction=2", "effort") == pytest.approx(-9, rel=0.15)
    assert abs(change("friction:wrist_3=2", "effort")) < 0.2
    assert change("latency=100", "lag") == pytest.approx(0.02, rel=0.05)
    assert change("encoder_offset=0.03:shoulder_lift_joint", "offset") == pytest.approx(0.03, rel=0.01)
    moved = np.subtract(sweep(demo, "part_offset=25")["percept"].position, healthy["percept"].position)
    assert np.linalg.norm(moved) == pytest.approx(0.025, rel=0.01)
    assert sweep(demo, "sensor_dropout=2@0.5")["percept"].captured < 0.5 < healthy["percept"].captured


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("gremlin=1", "the faults are payload"),
        ("payload=x", "NAME=VALUE"),
        ("payload=nan", "from 0 to 10"),
        ("push:elbow=1", "one joint"),
        ("payload=1@-3", "-3"),
    ],
)
def test_a_wrong_fault_is_explained(text, cause):
    with pytest.raises(InputError, match=cause):
        Fault.parse(text)
