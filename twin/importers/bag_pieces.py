"""Sorts a bag's messages by what they hold, and makes pieces of a log from them."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from twindeck.twin.importers.bag_base import BagBase, tells_of_feet
from twindeck.twin.importers.cleaning import ImportWarnings
from twindeck.twin.importers.containers import Outline
from twindeck.twin.importers.fields import Fields
from twindeck.twin.importers.merging import Merger
from twindeck.twin.importers.picture_messages import has_pictures, rows_and_stamps
from twindeck.twin.importers.transforms import TF_TYPES, Transforms, has_transforms
from twindeck.twin.logs import documents, joint_states
from twindeck.twin.logs.batch import Batch, Integers, Topic
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.logs.picture_index import PictureIndex, PictureRows, Unread
from twindeck.twin.logs.track import Track, joined

_PIECE_MESSAGES = 30_000
_PIECE_BYTES = 32 * 1024 * 1024
_FEWEST_MESSAGES = 500
_PLAIN_SIGNAL = "std_msgs/msg/Float64"


class BagPieces:
    """``outlines`` gives those of the ``files``. It is called only if the bag has pictures, or no joints."""

    def __init__(
        self,
        files: Sequence[Path],
        outlines: Callable[[], Sequence[Outline]],
        remarks: ImportWarnings,
        base: BagBase | None,
        *,
        others: bool,
    ) -> None:
        self.merger = Merger(remarks)
        self._files = tuple(os.fsencode(path.absolute()) for path in files)
        self._outlines = outlines
        self._remarks = remarks
        self._others = others
        self._base = base
        self._has_joints: dict[Topic, bool] = {}
        self._jointless = False
        self._fields = Fields()
        self._transforms = Transforms(remarks)
        self._tracks: defaultdict[Topic, list[Track]] = defaultdict(list)
        self._pictures: defaultdict[Topic, list[tuple[PictureRows, Integers]]] = defaultdict(list)
        self._pictured = False
        self._shown: defaultdict[Topic, list[Integers]] = defaultdict(list)
        self._counts: Counter[Topic] = Counter()
        self._bytes = 0

    def add(self, batch: Batch, file: int) -> JointLog | None:
        """Returns the piece before this batch, if that was full. So the last piece has rows too."""
        topics = dict(batch.by_topic())
        for topic, own in topics.items():
            if topic not in self._has_joints:
                self._has_joints[topic] = joint_states.has_joints(topic, next(iter(own))[2])
        shown = [topic for topic in topics if _needs_no_joints(topic)]
        if shown and self._bytes >= _PIECE_BYTES and not self.merger.began and not self._jointless:
            self._jointless = self._lacks_joints()
        has_rows = bool(shown) if self._jointless else any(self._has_joints[topic] for topic in topics)
        piece = self.take(last=False) if has_rows and self._is_full() else None
        self._bytes += len(batch.data)
        if self._jointless or not self.merger.began:
            for topic in shown:
                self._shown[topic].append(topics[topic].times)
        for topic, own in topics.items():
            if self._has_joints[topic]:
                self._add_joints(topic, own)
            elif self._others:
                self._add_other(topic, own, file)
            elif self._base is not None and has_transforms(topic):
                self._transforms.add(topic, own)
            elif self._base is not None and tells_of_feet(topic):
                self._fields.add(topic, own)
            if self._base is not None:
                self._base.add(topic, own)
        return piece

    def take(self, *, last: bool) -> JointLog | None:
        log = self.merger.merge({topic: joined(each) for topic, each in self._tracks.items()}, last=last)
        if self._shown and (self._jointless or (last and not self.merger.began)):
            log = self.merger.without_joints({topic: np.concatenate(each) for topic, each in self._shown.items()})
        self._tracks.clear()
        self._counts.clear()
        self._bytes = 0
        if log is None:
            return None
        self._shown.clear()
        signals = *self._transforms.drain(self.merger.place), *self._fields.drain(self.merger.place)
        base = self._base.on_rows(log.time, signals, self.merger.place) if self._base and log.joints else {}
        others = (*log.others, *signals) if self._others else log.others
        return replace(
            log, others=others, picture_index=self._picture_index(last) if self._pictured else None, base=base
        )

    def _is_full(self) -> bool:
        """Among pictures, the joints of a whole piece would take long to come by."""
        if self._counts.total() >= _PIECE_MESSAGES:
            return True
        enough = self._jointless or max(self._counts.values(), default=0) >= _FEWEST_MESSAGES
        return enough and self._bytes >= _PIECE_BYTES

    def _lacks_joints(self) -> bool:
        """For certain, by the index. JSON and protobuf can only be told by a message."""
        outlines = self._outlines()
        return all(outline.topics for outline in outlines) and not any(
            self._has_joints.get(topic, topic.encoding in documents.ENCODINGS or joint_states.has_joints(topic, b""))
            for outline in outlines
            for topic in outline.topics
        )

    def _add_joints(self, topic: Topic, batch: Batch) -> None:
        track = joint_states.decode(topic, batch)
        self._tracks[topic].append(track)
        self._remarks.count("{} joint messages cannot be read, and were left out", len(batch) - len(track))
        self._counts[topic] += len(batch)

    def _add_other(self, topic: Topic, batch: Batch, file: int) -> None:
        if has_pictures(topic):
            self._pictured = True
            self._pictures[topic].append(rows_and_stamps(topic, batch, file))
            return
        if has_transforms(topic):
            self._transforms.add(topic, batch)
        if topic.type not in TF_TYPES:
            self._fields.add(topic, batch)

    def _picture_index(self, last: bool) -> PictureIndex:
        cameras = []
        for topic, found in self._pictures.items():
            rows, stamps = map(np.concatenate, zip(*found, strict=True))
            rows["time"] = self.merger.place(rows["received"], stamps)
            cameras.append((topic, rows.tobytes()))
        self._pictures.clear()
        return PictureIndex(self._files, tuple(cameras), None if last else self._unread())

    def _unread(self) -> Unread | None:
        spans = [each.span for each in self._outlines() if each.span]
        clocks = self.merger.clocks()
        return Unread(clocks, tuple(spans)) if clocks and len(spans) == len(self._files) else None


def _needs_no_joints(topic: Topic) -> bool:
    """Whether it is worth opening a bag for."""
    return has_pictures(topic) or has_transforms(topic) or topic.type == _PLAIN_SIGNAL
