import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from twindeck.comms.address import Address
from twindeck.resources import DEMO_CELL
from twindeck.twin.spec.loading import load_cell

TABLE = "time,a.position\n0,1\n0.1,2\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("info nothing.csv", "nothing.csv does not exist"),
        ("info .", "more than one log"),
        ("info bad.mcap", "cut off or damaged"),
        ("info binary.bin", "is not MCAP, a ROS bag"),
        ("check log.csv", "--robot"),
        ("check log.csv --robot ur6e", "ur10e, ur5e"),
        ("check log.csv --robot ur5e", "shoulder_pan_joint"),
        ("check log.csv --robot bad.xml", "cannot be loaded"),
        ("check log.csv --robot bad.urdf", "is not XML"),
        ("check log.csv --robot cell.toml", "unknown field `tool_sped`"),
        ("check log.csv --robot fast.toml", "teleop_speed"),
        ("export log.csv out.xlsx", ".csv or .parquet or .mcap"),
        ("export log.csv log.csv", "already exists"),
        ("export log.csv nowhere/out.csv", "does not exist"),
        ("check log.csv --calibration log.csv", "is not a calibration"),
        ("info log.csv --map cell.toml", "cell.toml, line 2, format"),
        ("calibrate log.csv --out log.csv --overwrite", "a file of their own"),
        ("excite e.csv --robot demo --start 1", "6 times"),
        ("bench calibration --data .", "no logs folder"),
        ("status robot1", "tcp://HOST:PORT"),
        ("status tcp://127.0.0.1:99999", "out of range"),
        ("stop plain+tcp://127.0.0.1:1", "takes no commands"),
        ("sim --policy v9 --record o.mcap --seconds 1", "v1, v2, v3"),
        ("sim --record o.mcap", "--seconds"),
        ("sim --record o.mcap --seconds nan", "above zero"),
        ("sim --fault friction:knee=2 --record o.mcap --seconds 1", "elbow_joint"),
        ("keys revoke nobody", "no key is named"),
        ("keys invite ../up file", "cannot name a key"),
        ("keys join log.csv tcp://127.0.0.1:1", "not a twindeck key file"),
        ("demo", "xvfb-run"),
        ("fly", "No such command"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(twindeck, tmp_path, monkeypatch, arguments, cause):
    folder = tmp_path / "work"
    folder.mkdir()
    monkeypatch.chdir(folder)
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    files = {
        "log.csv": TABLE.encode(),
        "bad.mcap": b"\x89MCAP0\r\n\x01",
        "binary.bin": bytes(100),
        "bad.xml": b"<mujoco><wrong/></mujoco>",
        "bad.urdf": b"<robot",
        "cell.toml": DEMO_CELL.read_bytes().replace(b"tool_speed", b"tool_sped"),
        "fast.toml": DEMO_CELL.read_bytes().replace(b"teleop_speed = 0.25", b"teleop_speed = 0.5"),
    }
    for name, content in files.items():
        (folder / name).write_bytes(content)
    assert twindeck(*arguments.split()).failed_with(cause)
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == files


def test_no_answer_is_status_2(twindeck, monkeypatch):
    monkeypatch.setattr("twindeck.console.cli.control._CONNECT_SECONDS", 0.3)
    assert twindeck("stop", Address.unused()).failed_with("no answer")


@pytest.mark.parametrize("suffix", ["csv", "parquet", "mcap"])
def test_an_export_reads_back_the_same(twindeck, recording, tmp_path, suffix):
    original = twindeck("info", recording, "--json").json
    assert twindeck("export", recording, tmp_path / f"out.{suffix}").status == 0
    assert twindeck("info", tmp_path / f"out.{suffix}", "--json").json | {"episodes": 4} == original
    assert (original["samples"], original["duration"]) == (8000, pytest.approx(15.998, abs=4e-4))


def test_joint_names_are_the_models_only_when_one_is_given(twindeck, shared):
    log = shared / "logs/so101/random_waypoints"
    assert twindeck("info", log, "--json").json["joints"][0] == "Rotation"
    assert twindeck("info", log, "--robot", "so101", "--json").json["joints"][0] == "shoulder_pan"


def test_a_real_log_is_uncalibrated_or_not_measurable_and_raises_no_alarm(twindeck, shared):
    found = twindeck("check", shared / "logs/so101/fast_transitions", "--json").json
    assert [layer["verdict"] for layer in found["layers"].values()] == [
        "uncalibrated",
        "not measurable",
        "not measurable",
    ]
    assert found["layers"]["physical"]["metrics"]["torque_residual"] == {"not_measurable": "needs joint torques"}
    assert (found["alarms"], found["score"]) == ([], None)


@pytest.mark.parametrize(
    ("log", "robot", "most"), [("so101/fast_transitions", "so101", 0.6), ("ur5e/ur5e_actual.csv", "ur5e", 3.0)]
)
def test_predicted_positions_track_the_real_arm_and_use_no_later_measurement(
    twindeck, shared, tmp_path, log, robot, most
):
    twindeck("export", shared / "logs" / log, tmp_path / "log.csv", "--robot", robot)
    measured = pl.read_csv(tmp_path / "log.csv", infer_schema_length=None)
    later = pl.int_range(pl.len()) > 0
    measured.with_columns(pl.col("^.*position$") + later * 0.5).write_csv(tmp_path / "spoilt.csv")
    positions = []
    for name in ("log", "spoilt"):
        assert twindeck("predict", tmp_path / f"{name}.csv", tmp_path / f"{name}.parquet", "--robot", robot).status == 0
        positions.append(pl.read_parquet(tmp_path / f"{name}.parquet").select("^.*position$").to_numpy())
    np.testing.assert_array_equal(*positions)
    real, told = (measured.select(f"^.*{name}$").to_numpy()[:, :5] for name in ("position", "command"))
    assert np.abs(positions[0][:, :5] - real).mean() < most * np.abs(told - real).mean()


def test_a_command_loads_no_other_and_all_of_them_load_no_large_library():
    program = (
        "import sys\n"
        "from twindeck.console.cli.commands import application\n"
        "application('info')\n"
        "assert 'twindeck.console.cli.info' in sys.modules and 'twindeck.console.cli.sim' not in sys.modules\n"
        "application('--help')\n"
        "print(sorted({'torch', 'PySide6', 'onnxruntime', 'mujoco', 'polars', 'scipy'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-P", "-c", program], text=True) == "[]\n"


def test_a_cell_file_moves_with_the_model_beside_it(twindeck, tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    link = '<body name="link"><joint name="turn"/><geom size="0.1"/></body>'
    (tmp_path / "here" / "arm.xml").write_text(f"<mujoco><worldbody>{link}</worldbody></mujoco>")
    assert twindeck("init", "arm.xml").status == 0
    monkeypatch.chdir(tmp_path)
    moved = (tmp_path / "here").rename(tmp_path / "there")
    assert load_cell(moved / "cell.toml").robot.model == str(moved / "arm.xml")
