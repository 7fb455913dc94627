import base64
import io
import json
import math
from contextlib import closing

import numpy as np
import pytest
from mcap.writer import Writer
from PIL import Image

from twindeck.comms.messages import Asset, Description, Picture, Sample
from twindeck.console.bench.board_views import BOARD, BoardRig, pose_rows, write_table
from twindeck.console.bench.hand_eye import real_tracks
from twindeck.twin.arrays import interpolated
from twindeck.twin.calibration.camera.poses import from_numbers, inverse, step_between, stepped
from twindeck.twin.logs.recorder import Recorder
from twindeck.twin.physics.kinematics import Kinematics
from twindeck.twin.physics.model import Model
from twindeck.twin.spec.calibration import Calibration

POSE = "x,y,z,qx,qy,qz,qw"
ZEROS = np.radians([0, 0.5, -0.7, 0.3, 0.9, 0])


class Views:
    def __init__(self, folder):
        self.folder = folder
        self.model = Model.load("ur5e")
        self.rig = BoardRig.drawn(self.model, np.random.default_rng(3), 10, on_tool=True)
        self.names = self.rig.write_pictures(folder, np.random.default_rng(0))
        self.poses = self.rig.tool_poses(self.rig.joints)
        self.rows = pose_rows(self.poses)

    def table(self, rows=None, columns=POSE, names=None):
        rows = self.rows if rows is None else rows
        return write_table(self.folder / "poses.csv", (names or self.names)[: len(rows)], columns, rows)

    def joints(self):
        return self.table(self.rig.joints - ZEROS, ",".join(self.model.arm.joints))

    def assert_found(self, result):
        assert result.status == 0, result.err
        miss = step_between(
            self.rig.camera, from_numbers(np.array(result.json["position"] + result.json["orientation"]))
        )
        assert np.linalg.norm(miss[3:]) < 0.001
        assert np.linalg.norm(miss[:3]) < math.radians(0.1)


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
    assert locate(views.table(), board="chess:10x7:0.025").failed_with("board is chess:9x6:0.025")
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
    random = np.random.default_rng(1)
    joints = random.normal(views.rig.joints[0], 0.6, (30, 6))
    tracker = stepped(np.eye(4), np.array([1, -2, 0.5, 2, 1, -1]))
    points = 1000 * (tracker @ views.rig.tool_poses(joints) @ [0.05, -0.03, 0.15, 1])[:, :3] + random.normal(
        0, 0.1, (30, 3)
    )
    points[4] += 20
    rows = np.column_stack([np.degrees(joints - ZEROS), points])
    np.savetxt(tmp_path / "tracker.csv", rows, delimiter=",", header="q1,q2,q3,q4,q5,q6,x,y,z", comments="")
    found = twindeck("calibrate-camera", tmp_path / "tracker.csv", "--robot", "ur5e", "--json").json
    assert [each["value"] for each in found["zeros"]] == pytest.approx(ZEROS[1:5], abs=math.radians(0.1))
    assert (list(found["left_out"]), len(found["undetermined_zeros"])) == (["row 5"], 2)


def tour(views, time):
    """The joints, moving from view to view in two seconds each, and resting at each."""
    steps = np.floor(time / 2) + np.sin(np.pi / 2 * (time % 2 / 1.5).clip(max=1)) ** 2
    return interpolated(steps, np.arange(10.0), views.rig.joints)


@pytest.mark.parametrize(("clock", "header"), [(0.0, ""), (1.7e9, f"time,{POSE}")])
def test_two_tracks_give_the_camera_and_the_offset_between_their_clocks(views, twindeck, tmp_path, clock, header):
    time, stamps = np.arange(0, 18, 0.02), np.arange(2, 17, 1 / 15)
    tool = views.rig.tool_poses(tour(views, time))
    cameras = inverse(views.rig.board) @ views.rig.tool_poses(tour(views, stamps)) @ views.rig.camera
    cameras = stepped(cameras, np.random.default_rng(0).normal(0, 0.001, (len(stamps), 6)))
    for name, times, poses in (("tool", time + clock, tool), ("camera", stamps - 0.237, cameras)):
        np.savetxt(
            tmp_path / name, np.column_stack([times, pose_rows(poses)]), delimiter=", ", header=header, comments=""
        )
    result = twindeck("calibrate-camera", tmp_path / "tool", tmp_path / "camera", "--on", "tool", "--json")
    views.assert_found(result)
    assert result.json["time_offset"] == pytest.approx(clock + 0.237, abs=0.002)


def write_recording(path, model, messages):
    with closing(Recorder(path)) as recorder:
        for name, data in model.assets.items():
            recorder.write(Asset(name, data))
        for message in (model.describe(Description("session", "arm", model.arm.joints)), *messages):
            recorder.write(message)


def write_bag(path, model, messages):
    """With Foxglove's JSON messages."""
    with path.open("wb") as file:
        writer = Writer(file)
        writer.start()
        topics = {Sample: ("/joint_states", "state"), Picture: ("/wrist", "foxglove.CompressedImage")}
        channels = {
            kind: writer.register_channel(topic, "json", writer.register_schema(schema, "jsonschema", b""))
            for kind, (topic, schema) in topics.items()
        }
        for message in messages:
            stamp = 1_700_000_000 * 10**9 + round(message.time * 1e9)
            content = {"timestamp": {"sec": stamp // 10**9, "nsec": stamp % 10**9}}
            if isinstance(message, Sample):
                joints = zip(model.arm.joints, message.position, strict=True)
                content["joints"] = [{"name": name, "position": position} for name, position in joints]
            else:
                content |= {"format": "jpeg", "data": base64.b64encode(message.jpeg).decode()}
            writer.add_message(channels[type(message)], stamp, json.dumps(content).encode(), stamp)
        writer.finish()


@pytest.mark.parametrize("write", [write_recording, pytest.param(write_bag, marks=pytest.mark.slow)])
def test_a_log_gives_the_camera_and_how_late_it_stamps_its_pictures(views, locate, tmp_path, write):
    random = np.random.default_rng(0)
    messages = []
    time = 100 + np.arange(0, 18, 0.02)
    for row, (now, joints) in enumerate(zip(time.tolist(), tour(views, time - 100), strict=True)):
        messages.append(Sample(now, joints.tolist()))
        if row % 35 == 20:
            jpeg = io.BytesIO()
            views.rig.picture(tour(views, np.array(now - 100.08)), random).save(jpeg, "JPEG")
            messages.append(Picture(now, "wrist", b"damaged" if row == 55 else jpeg.getvalue()))
    write(tmp_path / "jog.mcap", views.model, messages)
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
