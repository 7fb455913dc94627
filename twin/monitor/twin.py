"""One robot's twin: every layer of fidelity, brought together into one frame for each block of samples."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping

import msgspec
import numpy as np

from twindeck.comms.messages import Decision, EpisodeEnded, EpisodeStarted, Percept
from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.alarms.judge import Judge
from twindeck.twin.fidelity.behavioural import BehaviouralLayer, kl_limit
from twindeck.twin.fidelity.blocks import Block
from twindeck.twin.fidelity.metrics import METRICS, WEIGHTS
from twindeck.twin.fidelity.physical import PhysicalLayer
from twindeck.twin.fidelity.task import Record
from twindeck.twin.monitor.part_tracker import PartTracker
from twindeck.twin.monitor.rehearsal import Rehearsals
from twindeck.twin.physics.arm import Arm
from twindeck.twin.policy.manifest import Policy
from twindeck.twin.spec.cell import Cell

POINTS = (*(f"{point}.{axis}" for point in ("tool", "force", "part") for axis in "xyz"), "part.yaw")
SCALARS = (
    *METRICS,
    "kl.limit",
    "success_low",
    "success_high",
    "episodes",
    "score",
    *(f"{layer}.verdict" for layer in WEIGHTS),
)


def columns(joints: tuple[str, ...]) -> tuple[str, ...]:
    """What a twin adds to a frame."""
    return (*(f"{joint}.{name}" for name in ("twin", "twin_effort", "residual") for joint in joints), *POINTS, *SCALARS)


class Twin:
    def __init__(self, cell: Cell, arm: Arm, policies: Mapping[str, Policy], on_alarm: Callable[[Alarm], None]) -> None:
        self.arm, self._cell = arm, cell
        self._physical = PhysicalLayer(arm, cell.robot, cell.fidelity.horizon)
        self._behavioural = BehaviouralLayer(arm, cell.task, policies)
        self._rehearsals = Rehearsals(cell, arm, policies)
        self._part = PartTracker()
        self._judge = Judge(on_alarm)
        self._limits = {key: limit for key, limit in msgspec.structs.asdict(cell.limits).items() if limit is not None}
        self.records: defaultdict[str, Record] = defaultdict(lambda: Record(cell.fidelity.episodes))
        self._policy = ""
        self._slow: dict[str, float] = {}
        self._path_distance = math.nan
        self._block: Block | None = None
        self._percept: Percept | None = None

    def run_policy(self, name: str) -> None:
        """The task and path figures are those of the policy that runs now."""
        if name != self._policy:
            self._policy, self._path_distance = name, math.nan
            self._refresh()

    def note(
        self, message: Percept | Decision | EpisodeStarted | EpisodeEnded, place: Callable[[float], float]
    ) -> None:
        """``place`` puts one of the robot's times on the timeline."""
        if isinstance(message, Percept):
            self._percept = message
            self._part.see(place(message.captured), message)
        elif isinstance(message, Decision):
            self._behavioural.decided(place(message.sensed), message)
        elif isinstance(message, EpisodeEnded):
            self.records[message.policy].add(message)
            self._rehearsals.end(message)
            self._refresh()
        elif self._block is not None:
            self.run_policy(message.policy)
            self._rehearsals.start(message, self._block.position[-1], self._percept)

    def frame(self, block: Block) -> list[float]:
        """The values of ``columns`` at the block's end."""
        self._block, time, arm = block, float(block.time[-1]), self.arm
        physical = self._physical.compare(block)
        if comparison := self._rehearsals.advance(block.span, physical.tool):
            if comparison.twin_outcome is not None:
                self.records[comparison.policy].twin.append(comparison.twin_outcome)
            if comparison.policy == self._policy and comparison.path_distance is not None:
                self._path_distance = comparison.path_distance
            self._refresh()
        behaviour = self._behavioural.advance(block.time, physical.twin_positions, physical.twin_velocities)
        values = physical.metrics | behaviour | self._slow
        worst = {key: arm.joints[joint] for key, joint in physical.worst_joint.items()}
        limits = self._limits | ({"kl": values["kl.limit"]} if "kl.limit" in values else {})
        values |= self._judge.judge(time, values, limits, worst)

        twin = (
            np.full(len(arm.joints), np.nan) if physical.twin_positions is None else physical.twin_positions[-1].copy()
        )
        gripping = arm.gripper is not None and block.command[-1, arm.gripper] < block.position[-1, arm.gripper] - 0.002
        if gripping and self._percept is not None and physical.twin_positions is not None:
            twin[arm.chain :] = block.position[-1, arm.chain :]  # or the ghost's fingers would close through the part
        part = self._part.locate(time, physical.tool, physical.tool_yaw, bool(gripping))
        per_joint = twin, physical.expected_effort, physical.residual
        vectors: list[float] = np.concatenate([*per_joint, physical.tool, physical.force, part]).tolist()
        return vectors + [values.get(key, math.nan) for key in SCALARS]

    def _refresh(self) -> None:
        record = self.records[self._policy]
        self._slow = record.metrics() | {"path_distance": self._path_distance}
        if self._limits and self._cell.task:
            self._slow["kl.limit"] = kl_limit(self._cell.task.reward, record.total)
