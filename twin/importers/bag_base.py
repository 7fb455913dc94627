"""What a bag says of a moving base, on the rows of its joints: from tf, odometry, a pose, an IMU and contacts."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from twindeck.twin.arrays import Floats, interpolated
from twindeck.twin.logs import base_signals as columns
from twindeck.twin.logs.batch import Batch, Integers, Topic
from twindeck.twin.logs.frame_links import FrameLink
from twindeck.twin.logs.joint_log import Signals
from twindeck.twin.logs.ros_messages import IMU
from twindeck.twin.logs.wire_layout import WireLayout
from twindeck.twin.physics import quaternions, rotations
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.imu_mounts import ON_THE_BASE, ImuMounts

ODOMETRY = "nav_msgs/msg/Odometry"
_USUAL_BASES = ("base_link", "base", "trunk", "body", "pelvis", "base_footprint")
_OF_THE_BASE = re.compile(r"base|body|trunk|pelvis|robot|odom|truth|mocap|vicon|amcl|localiz|slam|^/?pose(_stamped)?$")
_WANTED = re.compile(r"goal|target|cmd|command|desired|initial|setpoint|reference|tool|tcp|hand|foot_|camera|object")
_OF_FEET = re.compile(r"contact|foot|feet", re.IGNORECASE)
_LONGEST_GAP = 0.6  # s
_MOST_LAYOUTS = 8


class _Measurements(NamedTuple):
    time: Floats
    values: Floats


class _Sensor(NamedTuple):
    topic: str
    is_imu: bool
    frame: str  # an IMU's own, or the child frame of odometry


def tells_of_feet(topic: Topic) -> bool:
    return bool(_OF_FEET.search(topic.name))


class BagBase:
    def __init__(self, arm: Arm) -> None:
        self._names = arm.model.body(arm.base).name, *_USUAL_BASES
        self._mounts = ImuMounts(arm)
        self._read: defaultdict[_Sensor, list[tuple[Integers, Integers, Floats]]] = defaultdict(list)
        self._sensors: dict[_Sensor, _Measurements] = {}
        self._links: dict[FrameLink, _Measurements] = {}
        self._feet: dict[str, _Measurements] = {}

    def add(self, topic: Topic, batch: Batch) -> None:
        """Of an IMU all its numbers, and of odometry the twist."""
        for _ in range(_MOST_LAYOUTS if topic.type in (IMU, ODOMETRY) and topic.encoding in ("cdr", "ros1") else 0):
            if not len(batch):
                return
            layout = WireLayout(topic, batch.data[batch.starts[0] : batch.ends[0]])
            try:
                stamp, frame = layout.header()
                if topic.type == ODOMETRY:
                    frame = layout.text()
                    layout.numbers(7 + 36)
                count = 37 if topic.type == IMU else 6
                start = layout.numbers(count)
            except ValueError:
                batch = batch.take(np.arange(1, len(batch)))
                continue
            same, rows = layout.alike(batch)
            run = batch.times[same], layout.stamps_in(rows, stamp), layout.numbers_in(rows, start, count)
            self._read[_Sensor(topic.name, topic.type == IMU, frame.lstrip("/"))].append(run)
            batch = batch.take(~same)

    def on_rows(
        self, rows: Floats, others: Iterable[Signals], place: Callable[[Integers, Integers], Floats]
    ) -> dict[str, Floats]:
        """``others`` are the piece's transforms, and what its topics about the feet hold."""
        for sensor, runs in self._read.items():
            received, stamps, values = map(np.concatenate, zip(*runs, strict=True))
            self._sensors[sensor] = _joined(self._sensors.get(sensor), place(received, stamps), values)
        self._read.clear()
        for signals in others:
            if link := FrameLink.beginning_with(next(iter(signals.values), "")):
                poses = np.column_stack(list(signals.values.values()))[:, [0, 1, 2, 6, 3, 4, 5]]
                self._links[link] = _joined(self._links.get(link), signals.time, poses)
                continue
            for name in filter(_OF_FEET.search, signals.values):
                self._feet[name] = _joined(self._feet.get(name), signals.time, signals.values[name][:, None])
        found = self._pose(rows) | self._imu(rows) | {name: _held(each, rows) for name, each in self._feet.items()}
        self._sensors = {key: _from(each, rows[-1]) for key, each in self._sensors.items()}
        self._links = {key: _from(each, rows[-1]) for key, each in self._links.items()}
        self._feet = {key: _from(each, rows[-1]) for key, each in self._feet.items()}
        return found

    def _pose(self, rows: Floats) -> dict[str, Floats]:
        chain = self._chain()
        if not chain:
            return {}
        place, turn = np.zeros((len(rows), 3)), np.tile([1.0, 0, 0, 0], (len(rows), 1))
        for link in chain:
            pose = self._link_at(link, rows)
            place = pose[:, :3] + quaternions.rotated(pose[:, 3:], place)
            turn = quaternions.product(pose[:, 3:], turn)
        found = dict(zip(columns.BASE_STATE, np.column_stack([place, turn]).T, strict=False))
        for sensor, stream in self._sensors.items():
            if not sensor.is_imu and (sensor.topic == chain[0].topic or sensor.frame == chain[0].frame):
                names = (f"base.local_{name}" for name in (*columns.VELOCITY, *columns.ANGULAR_VELOCITY))
                return found | dict(zip(names, _between(stream, rows).T, strict=True))
        return found

    def _chain(self) -> list[FrameLink]:
        """From the base up to ``odom``, which unlike ``map`` never leaps, or else to the root."""
        links = sorted(self._links, key=lambda each: (not each.is_tf, each.topic.count("/"), each.topic))
        links = [each for each in links if each.is_tf or not _WANTED.search(each.topic)]
        frames = (each.frame for name in self._names for each in links if each.frame.rpartition("/")[2] == name)
        for frame in frames:
            chain: list[FrameLink] = []
            while (link := _parent(frame, links)) and link not in chain and frame.rpartition("/")[2] != "odom":
                chain.append(link)
                frame = link.parent
            if not all(each.is_static for each in chain):
                return chain
        odometry = {each.topic for each in self._sensors if not each.is_imu}
        poses = (each for each in links if not each.is_tf and each.parent not in self._names)
        return [each for each in poses if each.topic in odometry or _OF_THE_BASE.search(each.topic)][:1]

    def _link_at(self, link: FrameLink, rows: Floats) -> Floats:
        stream = self._links[link]
        poses = np.tile(stream.values[-1], (len(rows), 1)) if link.is_static else _between(stream, rows, turn_at=3)
        poses[~poses[:, 3:].any(axis=1), 3] = 1.0  # an orientation that was never set
        poses[:, 3:] /= np.linalg.norm(poses[:, 3:], axis=1, keepdims=True)
        return poses

    def _imu(self, rows: Floats) -> dict[str, Floats]:
        """The one that is not a camera's or a lidar's, and has an orientation if any has."""

        def rank(sensor: _Sensor) -> tuple[bool, bool, int]:
            is_other = bool(re.search("cam|lidar|livox|ouster|zed", sensor.topic + sensor.frame))
            return is_other, bool(self._sensors[sensor].values[0, 4] == -1), len(sensor.topic)

        sensor = min((each for each in self._sensors if each.is_imu), key=rank, default=None)
        if sensor is None:
            return {}
        time, numbers = self._sensors[sensor]
        readings = numbers[:, [3, 0, 1, 2, 13, 14, 15, 25, 26, 27]]
        is_missing = np.repeat(numbers[:, [4, 16, 28]] == -1, (4, 3, 3), axis=1)  # as a covariance says
        turn, spin, force = np.hsplit(
            _between(_Measurements(time, np.where(is_missing, np.nan, readings)), rows, 0), [4, 7]
        )
        frame = sensor.frame
        statics = [each for each in self._links if each.is_static]
        while frame not in self._mounts and frame not in self._names and (link := _parent(frame, statics)):
            statics.remove(link)
            mount = self._link_at(link, rows)[:, 3:]
            turn = quaternions.product(turn, rotations.inverse(mount))
            spin, force = quaternions.rotated(mount, spin), quaternions.rotated(mount, force)
            frame = link.parent
        names = columns.imu_columns(ON_THE_BASE if frame in self._names and frame not in self._mounts else frame)
        return dict(zip(names, np.column_stack([turn, spin, force]).T, strict=True))


def _parent(frame: str, links: list[FrameLink]) -> FrameLink | None:
    return next((each for each in links if each.frame == frame), None)


def _joined(before: _Measurements | None, time: Floats, values: Floats) -> _Measurements:
    if before is not None:
        time, values = np.concatenate([before.time, time]), np.concatenate([before.values, values])
    order = np.argsort(time, kind="stable")
    return _Measurements(time[order], values[order])


def _from(stream: _Measurements, time: float) -> _Measurements:
    """What the rows after that time still need."""
    first = max(int(np.searchsorted(stream.time, time, "right")) - 1, 0)
    return _Measurements(stream.time[first:], stream.values[first:])


def _held(stream: _Measurements, rows: Floats) -> Floats:
    last = np.searchsorted(stream.time, rows + 1e-7, "right") - 1
    return np.where(last < 0, np.nan, stream.values[last, 0])


def _between(stream: _Measurements, rows: Floats, turn_at: int | None = None) -> Floats:
    """On straight lines, but not across a gap. ``turn_at`` is where a quaternion begins among the values."""
    time, values = stream.time, stream.values.copy()
    if turn_at is not None:
        turns = values[:, turn_at : turn_at + 4]
        turns[1:] *= np.cumprod(np.where((turns[1:] * turns[:-1]).sum(axis=1) < 0, -1, 1))[:, None]
    last = np.searchsorted(time, rows + 1e-7, "right") - 1
    following = np.minimum(last + 1, len(time) - 1)
    found = np.where(
        (time[following] - time[last] > _LONGEST_GAP)[:, None], values[last], interpolated(rows, time, values)
    )
    return np.where(((last < 0) | (rows - time[last] > _LONGEST_GAP))[:, None], np.nan, found)
