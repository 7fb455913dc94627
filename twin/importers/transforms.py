"""A bag's transforms and poses, as signals."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np
from msgspec import Struct

from twindeck.twin.arrays import Floats
from twindeck.twin.importers.cleaning import ImportWarnings
from twindeck.twin.importers.message_types import decoded
from twindeck.twin.logs.batch import Batch, Integers, Topic
from twindeck.twin.logs.documents import Stamped
from twindeck.twin.logs.frame_links import FrameLink
from twindeck.twin.logs.joint_log import Signals
from twindeck.twin.logs.wire_layout import WireLayout

MAX_FRAMES = 256
TF_TYPES = ("tf2_msgs/msg/TFMessage", "tf/msg/tfMessage")
_WITH_CHILD = (*TF_TYPES, "nav_msgs/msg/Odometry", "geometry_msgs/msg/TransformStamped")
_STAMPED = (*_WITH_CHILD, "geometry_msgs/msg/PoseStamped", "geometry_msgs/msg/PoseWithCovarianceStamped")
"""These begin with a header, perhaps a child frame, and seven numbers, or with a list of such."""
_OTHER_TYPES = re.compile(r"geometry_msgs/msg/PoseArray|foxglove(\.|_msgs/msg/)(FrameTransforms?|Poses?InFrame)")
_MOST_LAYOUTS = 32
_MOST_POSES = 16
_Run = tuple[Integers, Integers, Floats]
"""Times of receipt, stamps, and (messages, 7)."""


class _Numbers(Struct, frozen=True):
    x: float = 0.0
    y: float = 0.0
    z: float = 0.0
    w: float = 0.0


class _Placement(Stamped, frozen=True):
    """The fields of all these types. Each has either its numbers or a field that leads to them."""

    parent_frame_id: str = ""
    child_frame_id: str = ""
    transforms: "list[_Placement] | None" = None
    poses: "list[_Placement] | None" = None
    transform: "_Placement | None" = None
    pose: "_Placement | None" = None
    translation: _Numbers | None = None
    rotation: _Numbers | None = None
    position: _Numbers = _Numbers()
    orientation: _Numbers = _Numbers()

    def numbers(self) -> tuple[float, ...]:
        if inner := self.transform or self.pose:
            return inner.numbers()
        at = self.translation or self.position
        turn = self.rotation or self.orientation
        return at.x, at.y, at.z, turn.x, turn.y, turn.z, turn.w

    def links(self, topic: str) -> Iterator[tuple[FrameLink, tuple[float, ...]]]:
        if self.poses is None:
            yield FrameLink.of(topic, self.child_frame_id, self.parent_frame_id or self.frame), self.numbers()
        for index, pose in enumerate((self.poses or ())[:_MOST_POSES]):
            yield FrameLink.of(f"{topic}/{index}", "", self.frame), pose.numbers()


def has_transforms(topic: Topic) -> bool:
    return topic.type in _STAMPED or bool(_OTHER_TYPES.fullmatch(topic.type))


class Transforms:
    def __init__(self, remarks: ImportWarnings) -> None:
        self._remarks = remarks
        self._known: set[FrameLink] = set()
        self._runs: defaultdict[FrameLink, list[_Run]] = defaultdict(list)

    def add(self, topic: Topic, batch: Batch) -> None:
        if topic.type in _STAMPED and topic.encoding in ("cdr", "ros1"):
            batch = self._add_alike(topic, batch)
        rows: defaultdict[FrameLink, list[tuple[int, int, tuple[float, ...]]]] = defaultdict(list)
        for _, received, payload in batch:
            try:
                message = decoded(topic, payload, _Placement)
            except ValueError:
                self._remarks.count("{} transforms or poses cannot be read, and were left out", 1)
                continue
            for each in [message] if message.transforms is None else message.transforms:
                for link, numbers in each.links(topic.name):
                    rows[link].append((received, each.nanoseconds, numbers))
        for link, own in rows.items():
            times, stamps, poses = map(np.array, zip(*own, strict=True))
            self._keep(link, (times, stamps, poses))

    def drain(self, place: Callable[[Integers, Integers], Floats]) -> Iterator[Signals]:
        for link, runs in self._runs.items():
            received, stamps, poses = map(np.concatenate, zip(*runs, strict=True))
            time = place(received, stamps)
            order = np.argsort(time, kind="stable")
            yield Signals(time[order], dict(zip(link.columns, poses[order].T, strict=True)))
        self._runs.clear()

    def _add_alike(self, topic: Topic, batch: Batch) -> Batch:
        """A robot's tf is most of its bag's messages, in a few layouts. Returns those that are left."""
        for _ in range(_MOST_LAYOUTS):
            if not len(batch):
                break
            layout = WireLayout(topic, batch.data[batch.starts[0] : batch.ends[0]])
            try:
                fields = [
                    (*layout.header(), layout.text() if topic.type in _WITH_CHILD else "", layout.numbers(7))
                    for _ in range(layout.count(10 * MAX_FRAMES) if topic.type in TF_TYPES else 1)
                ]
            except ValueError:
                break
            same, rows = layout.alike(batch)
            for stamp, parent, frame, start in fields:
                run = batch.times[same], layout.stamps_in(rows, stamp), layout.numbers_in(rows, start, 7)
                self._keep(FrameLink.of(topic.name, frame, parent), run)
            batch = batch.take(~same)
        return batch

    def _keep(self, link: FrameLink, run: _Run) -> None:
        if link in self._known or len(self._known) < MAX_FRAMES:
            self._known.add(link)
            self._runs[link].append(run)
        else:
            self._remarks.add(f"the bag has more than {MAX_FRAMES} frames and poses, and the later ones were left out")
