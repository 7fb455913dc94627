"""Made-up motion of a UR5e's joints, or of more, in each format that is read. Each writer takes a path and a log."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import polars as pl
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from twindeck.comms.messages import Description
from twindeck.twin.importers import table
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.logs.recorder import Recorder
from twindeck.twin.logs.ros_messages import JOINT_STATE, JointStateCodec

_RATE = 100
_EPISODE_ROWS = 200
_EPOCH = 1.7e9
_UR5E = tuple(f"{name}_joint" for name in ("shoulder_pan", "shoulder_lift", "elbow", "wrist_1", "wrist_2", "wrist_3"))


def waves(rows: int, joints: int) -> JointLog:
    time = np.arange(rows) / _RATE
    speeds = np.linspace(0.5, 1.5, joints)
    phase = np.outer(time, speeds)
    noise = np.random.default_rng(0).normal(0, 1e-4, phase.shape)
    values = {"position": np.sin(phase) + noise, "velocity": speeds * np.cos(phase) + noise, "effort": 1e3 * noise}
    names = (*_UR5E, *(f"finger_{index}" for index in range(joints - len(_UR5E))))
    return JointLog(names, time, values)


def _as_table(path: Path, log: JointLog) -> None:
    table.write(log.columns(), path)


def _as_recording(path: Path, log: JointLog) -> None:
    """A folder, with a part for each episode."""
    path.mkdir()
    messages = log.messages()
    for part, rows in enumerate(_episodes(log)):
        recorder = Recorder(path / f"{part}.mcap", {"recording": "bench", "part": str(part + 1)})
        recorder.write(Description("bench", "bench", log.joints))
        for _ in log.time[rows]:
            recorder.write(next(messages))
        recorder.close()


def _joint_states(log: JointLog) -> Iterator[tuple[int, bytes]]:
    codec = JointStateCodec(log.joints)
    for time, *arrays in zip((_EPOCH + log.time).tolist(), *log.values.values(), strict=True):
        yield round(time * 1e9), codec.encode(time, *(each.tolist() for each in arrays))


def _as_ros2_bag(storage: rosbag2.StoragePlugin, path: Path, log: JointLog) -> None:
    with rosbag2.Writer(path, version=9, storage_plugin=storage) as bag:
        topic = bag.add_connection("/joint_states", JOINT_STATE, typestore=get_typestore(Stores.ROS2_JAZZY))
        for time, data in _joint_states(log):
            bag.write(topic, time, data)


def _as_ros1_bag(path: Path, log: JointLog) -> None:
    converter = get_typestore(Stores.ROS2_JAZZY)
    with rosbag1.Writer(path) as bag:
        topic = bag.add_connection("/joint_states", JOINT_STATE, typestore=get_typestore(Stores.ROS1_NOETIC))
        for time, data in _joint_states(log):
            bag.write(topic, time, converter.cdr_to_ros1(data, JOINT_STATE))


def _as_lerobot(path: Path, log: JointLog) -> None:
    """Version 2, which has a file for each episode."""
    for folder in ("meta", "data/chunk-000"):
        (path / folder).mkdir(parents=True)
    features = {key: {"dtype": "float32", "names": log.joints} for key in ("observation.state", "action")}
    (path / "meta" / "info.json").write_text(json.dumps({"fps": _RATE, "features": features}))
    for number, rows in enumerate(_episodes(log)):
        frame = pl.DataFrame(dict.fromkeys(features, log.values["position"][rows]))
        frame = frame.with_columns(timestamp=pl.int_range(pl.len()) / _RATE, episode_index=number)
        frame.write_parquet(path / "data" / "chunk-000" / f"episode_{number:06}.parquet")


def _as_hdf5(path: Path, log: JointLog) -> None:
    """As ALOHA does, with a file for each episode."""
    path.mkdir()
    for number, rows in enumerate(_episodes(log)):
        with h5py.File(path / f"episode_{number}.hdf5", "w") as file:
            file.attrs.update(fps=_RATE, joint_names=log.joints)
            file["observations/qpos"] = file["action"] = log.values["position"][rows]
            file["observations/qvel"] = log.values["velocity"][rows]


def _episodes(log: JointLog) -> list[slice]:
    return [slice(first, first + _EPISODE_ROWS) for first in range(0, len(log.time), _EPISODE_ROWS)]


WRITERS: dict[str, Callable[[Path, JointLog], None]] = {
    "table.csv": _as_table,
    "table.parquet": _as_table,
    "recording": _as_recording,
    "ros2-mcap": partial(_as_ros2_bag, rosbag2.StoragePlugin.MCAP),
    "ros2-sqlite": partial(_as_ros2_bag, rosbag2.StoragePlugin.SQLITE3),
    "ros1.bag": _as_ros1_bag,
    "lerobot": _as_lerobot,
    "hdf5": _as_hdf5,
}
