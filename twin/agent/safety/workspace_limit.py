"""Keeps every tool point inside the cell's workspace."""

from collections.abc import Sequence
from operator import lt

import numpy as np

from twindeck.comms.events import Code, Event
from twindeck.twin.agent.safety.gap_limit import BRAKING_SHARE, SETTLE_SECONDS, GapLimit, Pose
from twindeck.twin.arrays import Floats
from twindeck.twin.spec.cell import Box, Safety

_ANYWHERE = Box((-1e6, -1e6, -1e6), (1e6, 1e6, 1e6))


class WorkspaceLimit(GapLimit):
    """d = p − low with ∇d = Jp, then d = high − p with ∇d = −Jp. p is a tool point, in m in the base frame."""

    def __init__(self, workspace: Box, safety: Safety, tools: Sequence[bool]) -> None:
        """``tools`` says of each joint group whether it has one. Wheels have none."""
        self.margin = safety.clearance
        self.least_gap = safety.clearance / 2
        self.braking = BRAKING_SHARE * safety.joint_acceleration
        self._low = np.ravel([workspace.low if each else _ANYWHERE.low for each in tools])
        self._high = np.ravel([workspace.high if each else _ANYWHERE.high for each in tools])
        self._free_above: list[float] = (self._low + self.margin).tolist()
        self._free_below: list[float] = (self._high - self.margin).tolist()

    def gaps(self, pose: Pose) -> Floats:
        return np.concatenate([pose.tools - self._low, self._high - pose.tools])

    def gradients(self, jacobian: Floats) -> Floats:
        return np.concatenate([jacobian, -jacobian])

    def plainly_allows(self, pose: Pose, jacobian: Floats, velocity: Floats) -> bool:
        tool, speeds = pose.tools.tolist(), jacobian.dot(velocity).tolist()
        ends = [
            place + speed * max(abs(speed) / (2 * self.braking), SETTLE_SECONDS)
            for place, speed in zip(tool, speeds, strict=True)
        ]
        return self._contains(tool) and self._contains(ends)

    def plainly_clear(self, pose: Pose) -> bool:
        return self._contains(pose.tools.tolist())

    def event(self, gap: int) -> Event:
        return Code.NEAR_WORKSPACE_EDGE()

    def _contains(self, point: list[float]) -> bool:
        return all(map(lt, self._free_above, point)) and all(map(lt, point, self._free_below))
