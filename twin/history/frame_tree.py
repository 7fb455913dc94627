"""Where a log's frames and poses are at one time, by the chains of transforms among its signals."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.history.timeseries import TimeSeries
from twindeck.twin.logs.frame_links import NO_FRAME, FrameLink
from twindeck.twin.physics.rotations import matrix_of

_EARLY_SECONDS = 0.2


class Located(NamedTuple):
    """``pose`` is (4, 4). ``age`` is that of the oldest transform on the way, in seconds."""

    name: str
    pose: Floats
    age: float


class _Step(NamedTuple):
    parent: str
    pose: Floats
    time: float
    age: float


class _InRoot(NamedTuple):
    root: str
    pose: Floats
    ages: dict[str, float]  # of the transform to each frame on the way


class FrameTree:
    """A frame has its newest transform, and a static one holds from the start, whenever it came."""

    def __init__(self, signals: Mapping[str, TimeSeries]) -> None:
        self._signals = signals
        links = [link for link in map(FrameLink.beginning_with, signals) if link and set(link.columns) <= set(signals)]
        self._frames: defaultdict[str, list[FrameLink]] = defaultdict(list)
        self._poses: defaultdict[str, list[FrameLink]] = defaultdict(list)
        for link in sorted(links, key=lambda each: (not each.is_tf, each.topic.count("/"), each.topic)):
            if link.frame and _publisher(link) == _publisher(next(iter(self._frames[link.frame]), link)):
                self._frames[link.frame].append(link)
            elif not link.is_tf:  # such as odometry, whose frame tf has too
                self._poses[link.topic].append(link)
        self.names = list(dict.fromkeys([*self._frames, *(link.parent for link in links)]))
        """Of the frames."""
        self._steps: dict[tuple[str, float], _Step | None] = {}

    def locate(self, time: float, anchors: Mapping[str, Floats]) -> tuple[list[Located], list[str]]:
        """What is connected to the ``anchors``, and the names of what is not. In each tree, the first anchor counts."""
        self._steps = {}
        frames = {name: self._in_root(name, time) for name in self.names}
        roots: dict[str, _InRoot] = {}
        for name, pose in anchors.items():
            if name in frames:
                own = frames[name]
                roots.setdefault(own.root, own._replace(pose=pose @ np.linalg.inv(own.pose)))
        begun = {name: each for name, each in frames.items() if each.root != name or self._step(name, time)}
        begun |= {each.root: frames[each.root] for each in begun.values()}
        located = []
        apart = []
        for name, each in (begun | dict(self._poses_at(time))).items():
            if (root := roots.get(each.root)) is None:
                apart.append(name)
                continue
            # A transform that leads to both it and the anchor does not move one against the other.
            ages = [age for _, age in each.ages.items() ^ root.ages.items()]
            located.append(Located(name, root.pose @ each.pose, max(ages, default=0.0)))
        return [each for each in located if each.name != NO_FRAME], [name for name in apart if name != NO_FRAME]

    def main_root(self, time: float) -> str:
        """Of the tree that has the most in it."""
        self._steps = {}
        found = [self._in_root(name, time) for name in self.names] + [each for _, each in self._poses_at(time)]
        return Counter(each.root for each in found).most_common(1)[0][0]

    def _poses_at(self, time: float) -> Iterator[tuple[str, _InRoot]]:
        """A pose stays where it was when it was measured, though its frame may have moved since."""
        for name, links in self._poses.items():
            if step := self._newest(links, time):
                parent = self._in_root(step.parent, step.time)
                yield name, _InRoot(parent.root, parent.pose @ step.pose, {name: step.age})

    def _in_root(self, frame: str, time: float) -> _InRoot:
        """Frames in a loop have no place, so the chain ends at the first of them."""
        chain: dict[str, _Step] = {}
        while frame not in chain and (step := self._step(frame, time)):
            chain[frame] = step
            frame = step.parent
        pose = np.eye(4)
        ages = {}
        for name, step in chain.items():
            if name == frame:
                break
            pose = step.pose @ pose
            ages[name] = step.age
        return _InRoot(frame, pose, ages)

    def _step(self, frame: str, time: float) -> _Step | None:
        if (frame, time) not in self._steps:
            self._steps[frame, time] = self._newest(self._frames.get(frame, []), time)
        return self._steps[frame, time]

    def _newest(self, links: list[FrameLink], time: float) -> _Step | None:
        """Of one frame's links, as when an object passes from the table to the gripper."""
        steps = []
        for link in links:
            series = self._signals[link.columns[0]]
            taken, row = series.row(time)
            numbers = row[[series.index.get(name, 0) for name in link.columns]].astype(float)
            if np.isfinite(numbers).all() and (link.is_static or taken <= time + _EARLY_SECONDS):
                lasting = link.is_static or (link.frame and len(series) == 1)
                steps.append(_Step(link.parent, _matrix(numbers), taken, 0.0 if lasting else time - taken))
        return max(steps, key=lambda each: each.time if each.time <= time + 1e-6 else -1e18, default=None)


def _publisher(link: FrameLink) -> str:
    """``/tf`` and ``/tf_static`` go together. Another robot's, in its own namespace, do not go with them."""
    return link.topic.removesuffix("_static")


def _matrix(numbers: Floats) -> Floats:
    """An orientation that was never set is all zeros."""
    pose = np.eye(4)
    pose[:3, 3] = numbers[:3]
    if numbers[3:].any():
        pose[:3, :3] = matrix_of(numbers[[6, 3, 4, 5]])
    return pose
