import contextlib

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from twindeck.console.bench.calibration import twin_tool_error, twin_torque_error
from twindeck.console.bench.real_logs import RealRobot, ur10e
from twindeck.resources import ROOT
from twindeck.twin.calibration.consistency import is_physical
from twindeck.twin.calibration.excitation import RATE, excitation
from twindeck.twin.errors import InputError
from twindeck.twin.importers import table
from twindeck.twin.physics.clearance import Clearance
from twindeck.twin.physics.model import Model
from twindeck.twin.sources.options import SourceOptions
from twindeck.twin.spec.calibration import Calibration


def test_the_excitation_keeps_the_cells_limits_and_its_fit_finds_what_the_twin_was_never_told(demo, twindeck, tmp_path):
    safety, motion = demo.cell.safety, excitation(demo, np.append(demo.cell.task.home, 0.032))
    commands, geometry = motion.values["command"], Clearance(demo.stock.mjcf, safety.keep_out)
    assert np.abs(np.diff(commands, axis=0)).max() * RATE < safety.joint_speed
    assert np.abs(np.diff(commands, 2, axis=0)).max() * RATE**2 < safety.joint_acceleration
    for pose in commands[::37]:
        assert (geometry.move(pose) > safety.workspace.low).all() and not len(geometry.distances(safety.clearance))
    table.write({name: each[: 16 * RATE] for name, each in motion.columns().items()}, tmp_path / "motion.csv")
    faults = ("--fault", "payload=1.5", "--fault", "latency=30", "--fault", "friction:elbow=2")
    twindeck("sim", "--record", tmp_path / "run.mcap", "--motion", tmp_path / "motion.csv", *faults)
    outputs = ("--out", tmp_path / "fit.json", "--mjcf", tmp_path / "fit.xml")
    result = twindeck("calibrate", tmp_path / "run.mcap", *outputs, "--json").json
    found = {(each["name"], each["joint"]): each for each in result["parameters"]}
    assert all(each["low"] <= each["value"] <= each["high"] for each in found.values())
    unloaded = demo.calibration.parameters[0].value  # what the drives' wrong gains look like
    assert found["payload", ""]["value"] - unloaded == pytest.approx(1.5, abs=0.1)
    assert found["delay", ""]["value"] == pytest.approx(42, abs=2)
    assert result["variation"]["effort_noise"] == pytest.approx([0.1, 0.5], rel=0.3)
    exported, elbow = Model.load(tmp_path / "fit.xml").arm, demo.stock.dofs[2]
    assert exported.model.dof_frictionloss[elbow] / demo.arm.model.dof_frictionloss[elbow] == pytest.approx(2, rel=0.2)
    checked = twindeck("check", tmp_path / "run.mcap", "--calibration", tmp_path / "fit.json", "--json").json
    assert (checked["calibration"], checked["alarms"]) == (result["hash"], [])
    assert (
        twindeck("check", tmp_path / "run.mcap", "--robot", "so101", "--calibration", tmp_path / "fit.json").status == 2
    )


def test_the_ur10e_is_fitted_with_physical_links_and_one_moving_joint_is_poor_excitation(shared, twindeck, tmp_path):
    robot = ur10e(shared)
    model, _ = robot.fit("30sec_12harm")
    assert twin_torque_error(model, robot.log("ptp_10_points", model)) < 2.0 and is_physical(
        np.array(model.efforts.links)
    )
    result = twindeck("calibrate", robot.path("joint_2"), "--map", robot.choices.map, "--out", tmp_path / "fit.json")
    assert "poorly excited" in result.out and "needs commanded positions" in result.out


def test_the_tilt_of_the_real_ur5e_is_found(shared):
    robot = RealRobot(shared / "logs/ur5e", SourceOptions("ur5e"))
    model, _ = robot.fit("mapping")
    (tilt,), log = [each for each in model.calibration.parameters if "tilt" in each.name], robot.log("actual", model)
    assert tilt.value == pytest.approx(45, abs=2)
    assert twin_torque_error(model, log) < 1.4 and twin_tool_error(model, log) < 0.3


@pytest.mark.slow
def test_an_arm_is_fitted_from_a_urdf_that_has_no_servos(shared):
    robot = RealRobot(shared / "logs/so101", SourceOptions(str(shared / "models/so101/so101_new_calib.urdf")))
    model, _ = robot.fit("multisine")
    log = robot.log("fast_transitions", model)
    assert twin_tool_error(model, log) < 0.5 * twin_tool_error(model.using(None), log)


def test_a_map_reads_named_columns_in_their_units(shared, twindeck):
    path = shared / "logs/gen3/opti_traj_testing2.csv"
    found, rows = (
        twindeck("info", path, "--map", ROOT / "maps/gen3.toml", "--json").json,
        pl.read_csv(path, infer_schema_length=None),
    )
    assert found["duration"] == pytest.approx((rows["Time"].max() - rows["Time"].min()) / 1000)
    assert found["signals"]["joint_4.effort"]["max"] == rows["TorqueSm4"].max()


def test_a_map_applies_gains_offsets_and_units_to_a_table_without_a_header(twindeck, tmp_path):
    (tmp_path / "log.csv").write_text("Night shift\n\n0;90\n500;45\n")
    lines = ["format = 1", 'joints = ["a"]', 'time = { column = 0, unit = "ms" }']
    (tmp_path / "map.toml").write_text(
        "\n".join([*lines, 'position = { columns = [1], unit = "deg", gain = -1, offset = 90 }'])
    )
    found = twindeck("info", tmp_path / "log.csv", "--map", tmp_path / "map.toml", "--json").json
    assert (found["duration"], found["signals"]) == (0.5, {"a.position": {"min": 0, "max": pytest.approx(np.pi / 4)}})
    (tmp_path / "log.csv").write_text("0;#DIV/0!\n500;45\n")
    assert twindeck("info", tmp_path / "log.csv", "--map", tmp_path / "map.toml").failed_with("line 1")


@given(
    st.integers(0, 4000), st.sampled_from([b"", b"-", b"0", b"9e9", b"]", b",1", b"null", b"\xff"]), st.integers(0, 3)
)
def test_a_damaged_calibration_is_used_or_refused_cleanly(demo, at, inserted, removed):
    data = demo.calibration.to_bytes()
    with contextlib.suppress(InputError):
        model = demo.using(Calibration.from_bytes(data[:at] + inserted + data[at + removed :], "it"))
        assert (model.arm.model.body_mass >= 0).all() and model.drive.delay >= 0
