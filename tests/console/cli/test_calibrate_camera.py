import math

import numpy as np
import pytest
from board_inputs import POSE, ZEROS, Views, recorded_jog, write_bag, write_recording, write_tracker, write_tracks
from PIL import Image

from twindeck.console.bench.board_views import BOARD, pose_rows
from twindeck.console.bench.hand_eye import real_tracks
from twindeck.twin.calibration.camera.diversity import FEWEST_VIEWS
from twindeck.twin.calibration.camera.poses import inverse, stepped
from twindeck.twin.physics.kinematics import Kinematics
from twindeck.twin.spec.calibration import Calibration


@pytest.fixture(scope="module")
def views(tmp_path_factory):
    return Views(tmp_path_factory.mktemp("views"))


@pytest.fixture
def locate(twindeck):
    return lambda path, *more, board=BOARD, on="tool": twindeck(
        "calibrate-camera", path, "--board", board, "--on", on, "--json", *more
    )


def test_the_camera_is_found_with_and_without_intrinsics(views, locate, twindeck):
    views.assert_found(locate(views.table(), board="chess:6x9:0.025"))
    given = views.rig.geometry.intrinsics
    result = locate(views.table(), "--intrinsics", ",".join(map(str, given)))
    views.assert_found(result)
    assert result.json["intrinsics"] == pytest.approx(given)
    assert "Position in the tool" in twindeck("calibrate-camera", views.table(), "--board", BOARD, "--on", "tool").out


@pytest.mark.parametrize(
    ("order", "factors", "columns", "note"),
    [
        (range(7), [1000] * 3 + [-2] * 4, POSE, "millimetres"),
        ([0, 1, 2, 6, 3, 4, 5], 1, POSE, "w first"),
        (range(7), [1, 1, 1, -1, -1, -1, 1], POSE, "inverted"),
        ([6, 3, 4, 5, 0, 1, 2], [1] * 4 + [1000] * 3, "QW,QX,QY,QZ,X (mm),Y (mm),Z (mm)", ""),
    ],
)
def test_poses_in_another_convention_give_the_same_answer(views, locate, order, factors, columns, note):
    result = locate(views.table(views.rows[:, list(order)] * factors, columns))
    views.assert_found(result)
    assert [note in each for each in result.json["notes"]] == [True] * bool(note)


def test_poses_that_cannot_determine_the_answer_are_refused_with_what_to_do(views, locate):
    random = np.random.default_rng(0)
    start = np.tile(views.poses[0], (10, 1, 1))
    shifted = stepped(start, random.normal(0, [1e-3] * 3 + [0.1] * 3, (10, 6)))
    assert locate(views.table(pose_rows(shifted))).failed_with("hardly turns")
    swivelled = stepped(shifted, random.normal(0, [0, 0, 0.5, 0, 0, 0], (10, 6)))
    assert locate(views.table(pose_rows(swivelled))).failed_with("about the base's x and y")
    assert locate(views.table(views.rows[[0, 1, 2] * 3])).failed_with("too few different poses: 3")


def test_bad_input_gets_one_line_with_its_cause(views, locate, twindeck):
    assert locate(views.table(pose_rows(inverse(views.poses)))).failed_with("invert the poses")
    assert locate(views.table(views.rows[:FEWEST_VIEWS]), board="chess:10x7:0.025").failed_with(
        "board is chess:9x6:0.025"
    )
    assert locate(views.table(), board="chess:9x6:25").failed_with("in metres")
    assert locate(views.table(), board="9x6").failed_with("names no board")
    assert locate(views.table(), "--intrinsics", "600,600").failed_with("takes 4 numbers")
    assert locate(views.table(), "--out", views.folder / "new.json").failed_with("--robot")
    assert locate(views.table(views.rows[:, :6], "x,y,z,rx,ry,rz")).failed_with("no column qx")
    assert locate(views.table(views.rows * [1, 1, 1, 0, 0, 0, 0])).failed_with("line 2")
    assert locate(views.table(views.rows * [1, np.nan, 1, 1, 1, 1, 1])).failed_with("line 2: y is")
    assert locate(views.table(names=["gone.png", *views.names])).failed_with("'gone.png', not a file")
    assert locate(views.table(names=["poses.csv", *views.names])).failed_with("cannot be read as a picture")
    Image.new("L", (64, 48)).save(views.folder / "small.png")
    assert locate(views.table(names=[*views.names[:9], "small.png"])).failed_with("64x48 and 640x480")
    assert twindeck("calibrate-camera", views.table(), "--on", "tool").failed_with("--board")
    assert twindeck("calibrate-camera", views.table(), "--board", BOARD).failed_with("--on")


def test_a_doubtful_result_fails_the_command_and_is_never_stored(views, locate, twindeck, tmp_path):
    small = "chess:9x6:0.0225"
    assert not locate(views.table()).json["warning"]
    doubtful = locate(views.table(), board=small)
    assert doubtful.status == 1 and "not 22.5" in doubtful.json["warning"]
    told = twindeck("calibrate-camera", views.table(), "--board", small, "--on", "tool")
    assert told.failed_with("not 22.5", status=1) and not told.out
    out = tmp_path / "arm.json"
    assert locate(views.table(), "--robot", "ur5e", "--out", out, board=small).failed_with("not 22.5")
    assert not out.exists()


def test_cameras_and_zeros_join_a_calibration_and_the_twin_uses_them(views, locate, tmp_path):
    out = tmp_path / "arm.json"
    result = locate(views.joints(), "--robot", "ur5e", "--camera", "wrist", "--out", out)
    views.assert_found(result)
    first = Calibration.read(out)
    assert first.is_geometry_only
    twin = views.model.using(first)
    for joints, pose in zip(views.rig.joints, views.poses, strict=True):
        assert Kinematics(twin.arm).move(joints - ZEROS) == pytest.approx(pose[:3, 3], abs=0.001)
    assert twin.camera("wrist").orientation == pytest.approx(views.rig.geometry.orientation, abs=0.001)

    assert locate(views.joints(), "--robot", "ur5e", "--out", out).failed_with("--overwrite")
    again = locate(views.joints(), "--robot", "ur5e", "--camera", "spare", "--out", out, "--overwrite")
    second = Calibration.read(out)
    assert again.json["hash"] == second.hash
    assert second.cameras[0] == first.cameras[0]
    assert [each.name for each in second.cameras] == ["wrist", "spare"]
    assert [each.value for each in second.zeros] == [each.value for each in first.zeros]

    knocked = views.table(views.rig.joints - 2 * ZEROS, ",".join(views.model.arm.joints))
    third = locate(knocked, "--robot", "ur5e", "--camera", "spare", "--calibration", out).json
    assert [each["value"] for each in third["zeros"]] == pytest.approx(2 * ZEROS[1:5], abs=math.radians(0.1))
    assert third["notes"][-1].endswith("calibrate them again: wrist.")


def test_a_later_fit_to_logs_keeps_the_geometry_and_the_reverse(views, locate, twindeck, tmp_path):
    out = tmp_path / "arm.json"
    locate(views.joints(), "--robot", "ur5e", "--out", out)
    geometry = Calibration.read(out)
    names = [f"{joint}.{quantity}" for quantity in ("position", "command") for joint in views.model.arm.joints]
    rows = np.column_stack([np.arange(300) / 100, np.tile(views.rig.joints[0], (300, 2))])
    np.savetxt(tmp_path / "rest.csv", rows, delimiter=",", header=",".join(["time", *names]), comments="")
    assert twindeck("calibrate", tmp_path / "rest.csv", "--robot", "ur5e", "--out", out, "--overwrite").status == 0
    fitted = Calibration.read(out)
    assert (fitted.geometry, fitted.is_geometry_only) == (geometry, False)
    locate(views.table(), "--robot", "ur5e", "--out", out, "--overwrite")
    last = Calibration.read(out)
    assert (last.limits, last.sources, last.zeros) == (fitted.limits, fitted.sources, fitted.zeros)
    assert last.cameras != fitted.cameras


def test_zeros_are_found_from_a_tracker_in_a_frame_of_its_own(views, twindeck, tmp_path):
    write_tracker(views, tmp_path, views.model.arm)
    found = twindeck("calibrate-camera", tmp_path / "tracker.csv", "--robot", "ur5e", "--json").json
    assert [each["value"] for each in found["zeros"]] == pytest.approx(ZEROS[1:5], abs=math.radians(0.1))
    assert (list(found["left_out"]), len(found["undetermined_zeros"])) == (["row 5"], 2)


@pytest.mark.parametrize(("clock", "header"), [(0.0, ""), (1.7e9, f"time,{POSE}")])
def test_two_tracks_give_the_camera_and_the_offset_between_their_clocks(views, twindeck, tmp_path, clock, header):
    write_tracks(views, tmp_path, clock, header)
    result = twindeck("calibrate-camera", tmp_path / "tool.csv", tmp_path / "camera.csv", "--on", "tool", "--json")
    views.assert_found(result)
    assert result.json["time_offset"] == pytest.approx(clock + 0.237, abs=0.002)


@pytest.mark.parametrize("write", [write_recording, pytest.param(write_bag, marks=pytest.mark.slow)])
def test_a_log_gives_the_camera_and_how_late_it_stamps_its_pictures(views, locate, tmp_path, write):
    write(tmp_path / "jog.mcap", views.model, recorded_jog(views))
    robot = ["--robot", "ur5e"] if write is write_bag else []
    result = locate(tmp_path / "jog.mcap", "--out", tmp_path / "arm.json", *robot)
    views.assert_found(result)
    camera = Calibration.read(tmp_path / "arm.json").cameras[0]
    assert (camera.name, camera.time_offset) == ("wrist", pytest.approx(-0.08, abs=0.003))
    assert locate(tmp_path / "jog.mcap", "--camera", "front", *robot).failed_with("wrist: choose one")


@pytest.mark.slow
def test_on_a_real_arms_tracks_the_held_out_residual_is_no_worse_than_opencvs(shared):
    residual = next(real_tracks(shared / "logs" / "hand_eye"))
    assert residual.value <= residual.at_most
