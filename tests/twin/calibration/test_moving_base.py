import pytest
from small_walker import write_cell

from twindeck.twin.physics.floor_friction import FloorFriction
from twindeck.twin.physics.model import Model
from twindeck.twin.physics.scene_state import SceneState
from twindeck.twin.spec.calibration import Calibration
from twindeck.twin.world.conditions import calibrated_conditions


@pytest.fixture
def cell(tmp_path):
    return write_cell(tmp_path)


@pytest.fixture
def record(twindeck, cell):
    def recorded(name, seconds, *faults):
        path = cell.with_name(name)
        options = [f"--fault={each}" for each in faults]
        assert twindeck("sim", "--cell", cell, "--record", path, "--seconds", seconds, *options).status == 0
        return path

    return recorded


@pytest.mark.slow
def test_the_fit_finds_the_delay_mass_servos_and_floor_and_the_gate_gets_them(twindeck, cell, record):
    faults = "payload=1", "latency=8", "stiffness:fr_knee=0.8", "floor_friction=0.3"
    out = cell.with_name("walker.json")
    assert twindeck("calibrate", record("a.mcap", 17, *faults), "--out", out).status == 0
    found = Calibration.read(out)
    assert all(each.accepted for each in found.scores) and len(found.scores) == 3
    model = Model.load(cell).using(found)
    arm = SceneState.of(model.arm.mjcf).arm
    assert arm.model.body("trunk").mass.item() == pytest.approx(5.12, abs=0.25)
    assert arm.stiffness[arm.joints.index("fr_knee")] == pytest.approx(32, rel=0.06)
    assert calibrated_conditions(model).command_delay == pytest.approx(0.011, abs=0.0015)
    assert FloorFriction(arm).coefficient == pytest.approx(0.285, rel=0.25)
    assert "Alarm" not in twindeck("check", record("b.mcap", 5, *faults), "--calibration", out).out
    heavier = record("c.mcap", 5, "payload=2", *faults[1:])
    assert "kg heavier" in twindeck("check", heavier, "--calibration", out).out


def test_a_log_that_cannot_calibrate_a_walker_is_refused_with_the_cause(twindeck, cell, record):
    out = cell.with_name("walker.json")
    short = record("a.mcap", 1.5)
    assert "must walk for at least" in twindeck("calibrate", short, "--out", out).err
    table = cell.with_name("a.csv")
    assert twindeck("export", short, table).status == 0
    rows = [line.split(",") for line in table.read_text().splitlines()]
    kept = [index for index, name in enumerate(rows[0]) if not name.startswith(("base.", "contact.", "imu."))]
    table.write_text("\n".join(",".join(row[index] for index in kept) for row in rows))
    assert "neither its pose nor an IMU" in twindeck("calibrate", table, "--robot", cell, "--out", out).err
    assert "no arm to exercise" in twindeck("excite", cell.with_name("e.csv"), "--robot", cell).err
    assert not out.exists()
