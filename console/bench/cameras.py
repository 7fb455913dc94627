"""An hour of bag with two cameras: its first frame, and seeks with their pictures."""

import io
import os
import random
import time
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from mcap.writer import CompressionType, Writer
from PIL import Image
from rosbags.typesys import Stores, get_typestore

from twindeck.console import app
from twindeck.console.bench.figure import Figure
from twindeck.console.bench.window_harness import shown, spin
from twindeck.console.model.session import Session
from twindeck.console.windows.main_window import MainWindow
from twindeck.twin.errors import InputError
from twindeck.twin.importers.pixels import Pixels
from twindeck.twin.logs import ros_messages as ros
from twindeck.twin.physics.model import Model
from twindeck.twin.sources.options import SourceOptions
from twindeck.twin.storage import home

_EPOCH = 1_750_000_000 * 10**9
_JOINT_RATE = 120
_PICTURE_RATE = 30
_TF = "tf2_msgs/msg/TFMessage"
_SEEKS = 40


def run(minutes: int = 60) -> Iterator[Figure]:
    """The bag takes about 110 MB a minute, while this runs."""
    log = home() / "cameras.mcap"
    write_bag(log, 60 * minutes)
    app.application()
    began = time.monotonic()
    with shown(Session.replay(log, SourceOptions("ur5e"), 0.0)) as window:
        spin(60, lambda: window.viewport.frames_drawn and _is_in_step(window), every=5)
        note = f"{minutes} minutes, {log.stat().st_size / 1e9:.1f} GB"
        yield Figure("A bag with two cameras: to its first pictures", time.monotonic() - began, "s", 2, note=note)
        store = window.session.store
        yield _seeks(window, "  the slowest seek to where it is not read yet", unread=True)
        spin(1200, lambda: store.bag_cameras.unread is None)
        note = f"all plotted after {time.monotonic() - began:.0f} s"
        yield _seeks(window, f"  the slowest seek, with {note}", unread=False)
    log.unlink()


def write_bag(path: Path, seconds: int) -> None:
    """Chunked as rosbag2 does by default. A second of JPEGs and of H.264, both at 640x480, is repeated."""
    joints = Model.load("ur5e").arm.joints
    codec = ros.JointStateCodec(joints, _EPOCH)
    scenes = list(_scenes())
    cameras = {"/front/compressed": ("jpeg", list(map(_jpeg, scenes))), "/wrist/h264": ("h264", _h264(scenes))}
    types = get_typestore(Stores.ROS2_JAZZY)
    make = types.types
    with path.open("wb") as file:
        writer = Writer(file, chunk_size=768 * 1024, compression=CompressionType.NONE)
        writer.start("ros2")
        kinds = {"/joint_states": ros.JOINT_STATE, "/tf": _TF} | dict.fromkeys(cameras, ros.IMAGE)
        channels = {}
        for topic, kind in kinds.items():
            schema = writer.register_schema(kind, "ros2msg", types.generate_msgdef(kind, ros_version=2)[0].encode())
            channels[topic] = writer.register_channel(topic, "cdr", schema)
        ahead = make["geometry_msgs/msg/Transform"](
            make["geometry_msgs/msg/Vector3"](0.3, 0.1, 0.1), make["geometry_msgs/msg/Quaternion"](0.0, 0.0, 0.0, 1.0)
        )
        for step in range(seconds * _JOINT_RATE):
            now = step / _JOINT_RATE
            stamp = _EPOCH + round(now * 1e9)
            angles = np.arange(len(joints)) + now / 3
            state = codec.encode(now, (0.5 * np.sin(angles) - 1).tolist(), (np.cos(angles) / 6).tolist(), ())
            writer.add_message(channels["/joint_states"], stamp, state, stamp)
            number, between = divmod(step, _JOINT_RATE // _PICTURE_RATE)
            if between:
                continue
            header = make["std_msgs/msg/Header"](make["builtin_interfaces/msg/Time"](*divmod(stamp, 10**9)), "base")
            messages = {"/tf": make[_TF]([make["geometry_msgs/msg/TransformStamped"](header, "part", ahead)])}
            for topic, (form, packets) in cameras.items():
                messages[topic] = make[ros.IMAGE](header, form, np.frombuffer(packets[number % len(packets)], np.uint8))
            for topic, message in messages.items():
                writer.add_message(channels[topic], stamp, bytes(types.serialize_cdr(message, kinds[topic])), stamp)
        writer.finish()
        file.flush()
        os.fsync(file.fileno())  # or the kernel would write it out while the seeks are timed


def _scenes() -> Iterator[Pixels]:
    """Patches of colour that drift, with enough grain to compress as a camera's pictures do."""
    rng = np.random.default_rng(0)
    patches = np.asarray(Image.fromarray(rng.integers(0, 256, (12, 16, 3), np.uint8)).resize((640, 480)))
    for index in range(_PICTURE_RATE):
        yield rng.normal(np.roll(patches, 4 * index, axis=1), 7).clip(0, 255).astype(np.uint8)


def _jpeg(scene: Pixels) -> bytes:
    packed = io.BytesIO()
    Image.fromarray(scene).save(packed, "JPEG", quality=80)
    return packed.getvalue()


def _h264(scenes: list[Pixels]) -> list[bytes]:
    """At 2 Mbit/s, with one keyframe."""
    encoder = av.VideoCodecContext.create("libx264", "w")
    encoder.height, encoder.width, _ = scenes[0].shape
    encoder.pix_fmt = "yuv420p"
    encoder.time_base = Fraction(1, _PICTURE_RATE)
    encoder.bit_rate = 2_000_000
    encoder.options = {"tune": "zerolatency", "preset": "veryfast"}
    frames = (av.VideoFrame.from_ndarray(scene, "rgb24") for scene in scenes)
    return [bytes(packet) for frame in frames for packet in encoder.encode(frame)]


def _is_in_step(window: MainWindow) -> bool:
    """Whether the pictures that the view has are those of the cursor."""
    videos = window.viewport.videos
    decoder = videos.decoder
    if decoder is None or videos.time != window.session.playback.time:
        return False
    videos.repaint()
    if len(decoder.ages) != 2 or max(decoder.ages.values()) > 1.01 / _PICTURE_RATE:
        raise InputError("a picture is missing, or out of step")
    return True


def _seeks(window: MainWindow, title: str, *, unread: bool) -> Figure:
    session = window.session
    store = session.store
    rng = random.Random(0)
    seeks: list[float] = []
    while len(seeks) < _SEEKS and (store.is_unread(store.end) or not unread):
        began = time.monotonic()
        session.go_to(rng.uniform(store.read_until if unread else store.start, store.end))
        window.refresh()
        spin(10, lambda: _is_in_step(window), every=1)
        seeks.append(1000 * (time.monotonic() - began))
        spin(0.02)
    if not seeks:
        return Figure(title, np.nan, "ms", at_most=100, note="it was read too soon: give more minutes")
    return Figure(title, max(seeks), "ms", at_most=100, note=f"median {np.median(seeks):.0f} of {len(seeks)}")
