"""Where to draw the objects, given perhaps only a noisy camera whose images arrive late."""

import bisect
import math
from collections import deque
from collections.abc import Iterator, Sequence
from operator import itemgetter

import numpy as np

from twindeck.comms.messages import Percept
from twindeck.twin.arrays import Floats
from twindeck.twin.fidelity.blocks import BLOCK_SECONDS, BlockRun, filled
from twindeck.twin.fidelity.parking import PinnedBase
from twindeck.twin.physics import rotations
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.kinematics import Kinematics
from twindeck.twin.physics.limbs import limbs_of

_STALE_SECONDS = 0.5
_NEAR = 0.1  # m from a tool point
_NOISE = 0.012  # m; a bigger change is real, and is shown at once
_ALIKE = math.cos(0.1)  # the product of two quaternions that are 0.2 rad apart
_BLEND = 0.2
_EVIDENCE = 0.004  # m
_OTHER_SIGN = np.repeat([1, -1], [3, 4])  # of the same orientation
_NOWHERE = [math.nan] * 7
ToolPoses = Sequence[tuple[Floats, Floats]]
"""Each limb's point and rotation."""


class ToolFinder:
    def __init__(self, arm: Arm) -> None:
        self._kinematics = Kinematics(arm)
        self._groups = [limb.group for limb in limbs_of(arm)]
        self._pinned = PinnedBase(arm) if arm.floating else None

    def at_ends(self, run: BlockRun) -> Iterator[ToolPoses]:
        """Of each block, in the world."""
        kinematics = self._kinematics
        for end, position in zip(run.ends.tolist(), filled(run.position[run.ends], kinematics.arm.rest), strict=True):
            kinematics.move(position)
            tools = [kinematics.tool_of(group) for group in self._groups]
            if self._pinned is not None and run.base is not None:
                tools = [self._pinned.in_the_world(run.base.state[end], *tool) for tool in tools]
            yield tools


class _SmoothedObject:
    """One that keeps its place on a tool better than in the world is drawn on that tool, or it would trail behind."""

    def __init__(self) -> None:
        self._pose = self._on_tool = self._last = self._last_on_tool = np.array(_NOWHERE)
        self._tool = 0
        self._evidence = 0.0
        self._carried = False

    def see(self, pose: Floats, tools: ToolPoses) -> None:
        self._pose = _smoothed(self._pose, pose)
        place = pose[:3].tolist()
        distances = [math.dist(place, point.tolist()) for point, _ in tools]
        if not self._carried and distances:
            self._tool = distances.index(min(distances))
        on_tool = np.array(_NOWHERE)
        if distances and distances[self._tool] < _NEAR:
            point, rotation = tools[self._tool]
            turn = rotations.product(rotations.quaternion_of(rotation.T), pose[3:])
            on_tool = np.concatenate([(pose[:3] - point).dot(rotation), turn])
        steadier = _apart(pose, self._last) - _apart(on_tool, self._last_on_tool)
        self._evidence = 0.0 if math.isnan(steadier) else 0.6 * self._evidence + steadier
        self._carried = not math.isnan(steadier) and self._evidence > (-_EVIDENCE if self._carried else _EVIDENCE)
        self._on_tool = _smoothed(self._on_tool, on_tool)
        self._last = pose
        self._last_on_tool = on_tool

    def locate(self, tools: ToolPoses) -> list[float]:
        if not self._carried:
            return list(self._pose.tolist())
        point, rotation = tools[self._tool]
        turn = rotations.product(rotations.quaternion_of(rotation), self._on_tool[3:])
        return [*(point + rotation.dot(self._on_tool[:3])).tolist(), *turn.tolist()]


class ObjectTracker:
    """Without a ``camera``, objects are drawn as they are reported."""

    def __init__(self, names: Sequence[str], *, camera: bool) -> None:
        self.names = names
        self._smoothed = {name: _SmoothedObject() for name in names if camera}
        self._tools: deque[tuple[float, ToolPoses]] = deque(maxlen=50)
        self._seen: dict[str, tuple[float, Sequence[float]]] = {}

    def see(self, captured: float, percept: Percept) -> None:
        nearest = bisect.bisect(self._tools, captured - BLOCK_SECONDS / 2, key=itemgetter(0))
        tools = self._tools[min(nearest, len(self._tools) - 1)][1] if self._tools else ()
        for name in self.names if percept.objects else self.names[:1]:
            if percept.objects and name not in percept.objects:
                continue
            pose = percept.objects.get(name) or (*percept.position, *rotations.about_z(percept.yaw).tolist())
            self._seen[name] = captured, pose[:7]
            if name in self._smoothed:
                self._smoothed[name].see(np.array(pose[:7]), tools)

    def locate(self, time: float, tools: ToolPoses) -> list[float]:
        """Each one's position and quaternion. NaN for one that is no longer seen."""
        self._tools.append((time, tools))
        found: list[float] = []
        for name in self.names:
            captured, pose = self._seen.get(name, (-math.inf, _NOWHERE))
            if time - captured > _STALE_SECONDS:
                found += _NOWHERE
            else:
                found += self._smoothed[name].locate(tools) if name in self._smoothed else pose
        return found


def _apart(first: Floats, second: Floats) -> float:
    return math.dist(first.tolist()[:3], second.tolist()[:3])


def _smoothed(old: Floats, new: Floats) -> Floats:
    alike = float(old[3:].dot(new[3:]))
    if not (_apart(old, new) < _NOISE and abs(alike) > _ALIKE):
        return new
    blended = old + _BLEND * ((new if alike > 0 else new * _OTHER_SIGN) - old)
    blended[3:] /= math.hypot(*blended[3:].tolist())
    return blended
