"""What each stage of the pipeline hands to the next, which may be in another process."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from twindeck.comms.messages import (
    Decision,
    Description,
    EpisodeEnded,
    EpisodeStarted,
    Note,
    Percept,
    RiskReference,
    Status,
    Temperatures,
)
from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.arrays import Floats
from twindeck.twin.diagnosis.finding import Finding
from twindeck.twin.fidelity.blocks import BlockRun
from twindeck.twin.fidelity.shadow import ShadowStretch
from twindeck.twin.history.updates import AuditAt, Layout, Update
from twindeck.twin.physics.model import Model

Heard = tuple[float, int | None, bool]
"""Of a sample: its time, a joint that it has no position for, and whether the stream has restarted before it."""
BesideSamples = Status | Percept | Decision | EpisodeStarted | EpisodeEnded | Temperatures
"""What the robot says beside its samples."""


@dataclass(frozen=True)
class DescribedRobot:
    """The stages share its model, unless it is sent to another process."""

    description: Description
    assets: Mapping[str, bytes]

    @cached_property
    def model(self) -> Model | None:
        return Model.described(self.description, self.assets) if self.description.model else None

    def __reduce__(self) -> tuple[object, ...]:
        return DescribedRobot, (self.description, self.assets)


class NewDescription(NamedTuple):
    robot: DescribedRobot
    keeps_twin: bool  # after a restart of the same robot, with its episodes and its open alarms
    epoch: float | None
    columns: tuple[str, ...]  # of a ``BlockEnd``


class BlockEnd(NamedTuple):
    values: list[float]  # a frame's first columns
    in_pictures: Sequence[Finding]  # they count from the next block on


class FollowedBlocks(NamedTuple):
    """``events`` are in the stream's order, with an end for each block of the ``runs``."""

    runs: list[tuple[BlockRun, list[ShadowStretch]]]
    events: list[Heard | BlockEnd | BesideSamples | AuditAt | Note | RiskReference]
    place: Callable[[float], float]  # puts one of the robot's times on the timeline


Followed = NewDescription | FollowedBlocks


class NewLayout(NamedTuple):
    robot: DescribedRobot
    keeps_twin: bool
    layout: Layout


class RobotNow(NamedTuple):
    """At a block's end. What is not measured is NaN."""

    time: float
    span: float
    joints: Floats  # (3, joints): positions, velocities and commands
    base: Floats | None
    points: list[list[float]]  # whose paths are forecast: a walker's base, and otherwise each limb's tool
    behaviour: Mapping[str, float]  # that layer's metrics
    diagnosed: Sequence[Alarm]


class JudgedBlock(NamedTuple):
    values: list[float]  # its frame, but for the risk
    robot: RobotNow | None  # None without a twin


class PlacedMessage(NamedTuple):
    message: Status | Percept | Decision | EpisodeStarted | EpisodeEnded
    place: Callable[[float], float]


Judged = NewLayout | JudgedBlock | PlacedMessage | RiskReference | Update
