"""Logs as one table of motion, at a rate that is enough for fitting."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from twindeck.twin.arrays import Floats, Indices, Mask
from twindeck.twin.fidelity.prediction import SMOOTHING_SECONDS, bends, held, motion, sample_period
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.logs.timeline import GAP_SECONDS
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.limbs import Limb

MOVING_SPEED = 0.02
FOLDS = 5
_MOST_ROWS = 12_000
_MOST_ENTRIES = 3_500_000
"""Rows × joints². The effort fit takes about 220 bytes for each."""
_PIECE_ROWS = 20_000
_OVERLAP_ROWS = 1_000
_SHORTEST_STEP = 0.008
_ENOUGH_SECONDS = 0.5
_ENOUGH_TRAVEL = 0.15


@dataclass(frozen=True)
class MotionTable:
    """Rows in which a whole limb was measured. ``seconds`` is how much of the logs each stands for."""

    limb: Limb
    period: float  # between the samples of the longest log
    smoothing: float
    position: Floats
    velocity: Floats
    acceleration: Floats
    effort: Floats
    temperature: Floats
    bends: Floats
    seconds: Floats

    @classmethod
    def of(
        cls,
        arm: Arm,
        limb: Limb,
        logs: Sequence[JointLog],
        smoothing: float = SMOOTHING_SECONDS,
        *,
        with_efforts: bool = True,
    ) -> "MotionTable":
        tables = []
        lived = sum(float(spans[spans <= GAP_SECONDS].sum()) for spans in (np.diff(log.time) for log in logs))
        most_rows = min(_MOST_ROWS, _MOST_ENTRIES // len(limb.joints) ** 2)
        step = max(_SHORTEST_STEP, lived / most_rows)
        period = sample_period(max(logs, key=lambda log: len(log.time)).time)
        for log in logs:
            for piece, own in _pieces(log):
                position = piece.quantity("position")
                effort = piece.quantity("effort")
                states = motion(arm, piece.time, position, piece.quantity("velocity"), smoothing)
                measured = position + effort if with_efforts else position
                rows = np.flatnonzero(own & np.isfinite(measured[:, limb.joints]).all(axis=1))
                rows = rows[np.unique(piece.time[rows] // step, return_index=True)[1]]
                seconds = np.diff(piece.time[rows], append=piece.time[rows[-1]] + step if len(rows) else 0)
                seconds[seconds > GAP_SECONDS] = step
                temperature = held(piece.quantity("temperature"), np.full(len(arm.joints), np.nan))
                tables.append([*(each[rows] for each in (*states, effort, temperature, bends(states[1]))), seconds])
        return cls(limb, period, smoothing, *(np.concatenate(parts) for parts in zip(*tables, strict=True)))

    @property
    def is_small(self) -> bool:
        """Whether two fits of this size take no more memory than one of the largest."""
        return 2 * len(self.seconds) * len(self.limb.joints) ** 2 <= _MOST_ENTRIES

    def moving(self) -> Mask:
        return np.array((np.abs(self.velocity[:, self.limb.joints]) > MOVING_SPEED).any(axis=1))

    def folds(self) -> Indices:
        """Whole stretches with equal shares of the motion, because neighbouring rows are too alike to split."""
        share = np.cumsum(self.seconds * (self.moving() + 0.02))
        return np.array(np.minimum(share / share[-1] * FOLDS, FOLDS - 1), np.intp)

    def excited(self) -> Mask:
        """Whether each joint moved far enough, in both directions, to show its friction."""
        velocity = self.velocity[:, self.limb.joints]
        either_way = np.minimum(self.seconds @ (velocity > MOVING_SPEED), self.seconds @ (velocity < -MOVING_SPEED))
        return np.array(
            (either_way > _ENOUGH_SECONDS) & (np.ptp(self.position[:, self.limb.joints], axis=0) > _ENOUGH_TRAVEL)
        )


def _pieces(log: JointLog) -> Iterator[tuple[JointLog, Mask]]:
    """None reaches across a gap. Each overlaps its neighbours, and comes with the rows that are its own."""
    gaps = np.flatnonzero(np.diff(log.time) > GAP_SECONDS) + 1
    for first, end in itertools.pairwise([0, *gaps.tolist(), len(log.time)]):
        for start in range(first, end, _PIECE_ROWS):
            rows = np.arange(max(start - _OVERLAP_ROWS, first), min(start + _PIECE_ROWS + _OVERLAP_ROWS, end))
            values = {name: each[rows] for name, each in log.values.items()}
            yield JointLog(log.joints, log.time[rows], values), (rows >= start) & (rows < start + _PIECE_ROWS)
