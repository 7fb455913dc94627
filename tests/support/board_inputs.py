"""What calibrate-camera is given: rendered views, tracks, logs and a tracker's positions."""

import base64
import io
import json
import math
from contextlib import closing

import numpy as np
from mcap.writer import Writer

from twindeck.comms.messages import Asset, Description, Picture, Sample
from twindeck.console.bench.board_views import BoardRig, pose_rows, write_table
from twindeck.twin.arrays import interpolated
from twindeck.twin.calibration.camera.poses import from_numbers, inverse, posed, step_between, stepped
from twindeck.twin.logs.recorder import Recorder
from twindeck.twin.physics.kinematics import Kinematics
from twindeck.twin.physics.model import Model

POSE = "x,y,z,qx,qy,qz,qw"
ZEROS = np.radians([0, 0.5, -0.7, 0.3, 0.9, 0])


class Views:
    def __init__(self, folder, on_tool=True):
        self.folder = folder
        self.model = Model.load("ur5e")
        self.rig = BoardRig.drawn(self.model, np.random.default_rng(3), 10, on_tool=on_tool)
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


def tour(views, time):
    """The joints, moving from view to view in two seconds each, and resting at each."""
    steps = np.floor(time / 2) + np.sin(np.pi / 2 * (time % 2 / 1.5).clip(max=1)) ** 2
    return interpolated(steps, np.arange(10.0), views.rig.joints)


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


def write_tracker(views, folder, arm):
    """In millimetres and degrees. The fifth row is wrong."""
    random = np.random.default_rng(1)
    joints = random.normal(views.rig.joints[0], 0.6, (30, 6))
    kinematics = Kinematics(arm)
    whole = np.column_stack([joints, np.tile(arm.rest[6:], (30, 1))])
    places, turns, _ = kinematics.tool_at(whole)
    tool = posed(turns, places)
    tracker = stepped(np.eye(4), np.array([1, -2, 0.5, 2, 1, -1]))
    points = 1000 * (tracker @ tool @ [0.05, -0.03, 0.15, 1])[:, :3] + random.normal(0, 0.1, (30, 3))
    points[4] += 20
    rows = np.column_stack([np.degrees(joints - ZEROS), points])
    np.savetxt(folder / "tracker.csv", rows, delimiter=",", header="q1,q2,q3,q4,q5,q6,x,y,z", comments="")


def write_tracks(views, folder, clock=0.0, header=""):
    """The camera's clock is 0.237 s behind."""
    time, stamps = np.arange(0, 18, 0.02), np.arange(2, 17, 1 / 15)
    tool = views.rig.tool_poses(tour(views, time))
    cameras = inverse(views.rig.board) @ views.rig.tool_poses(tour(views, stamps)) @ views.rig.camera
    cameras = stepped(cameras, np.random.default_rng(0).normal(0, 0.001, (len(stamps), 6)))
    for name, times, poses in (("tool", time + clock, tool), ("camera", stamps - 0.237, cameras)):
        np.savetxt(
            folder / f"{name}.csv",
            np.column_stack([times, pose_rows(poses)]),
            delimiter=", ",
            header=header,
            comments="",
        )


def recorded_jog(views):
    """Samples and pictures. Those are stamped 80 ms late, and one is damaged."""
    random = np.random.default_rng(0)
    messages = []
    time = 100 + np.arange(0, 18, 0.02)
    for row, (now, joints) in enumerate(zip(time.tolist(), tour(views, time - 100), strict=True)):
        messages.append(Sample(now, joints.tolist()))
        if row % 35 == 20:
            jpeg = io.BytesIO()
            views.rig.picture(tour(views, np.array(now - 100.08)), random).save(jpeg, "JPEG")
            messages.append(Picture(now, "wrist", b"damaged" if row == 55 else jpeg.getvalue()))
    return messages


def write_examples(folder, arm):
    """The files that the manual names. Gives the fixed camera's intrinsics."""
    views = Views(folder)
    views.table()
    write_recording(folder / "jog.mcap", views.model, recorded_jog(views))
    write_tracks(views, folder)
    write_tracker(views, folder, arm)
    (folder / "front").mkdir()
    fixed = Views(folder / "front", on_tool=False)
    fixed.table()
    return ",".join(map(str, fixed.rig.geometry.intrinsics))
