"""Holes in the data: no samples at all are the link's fault, and samples without a reading are a sensor's."""

import math
from collections.abc import Iterator

import numpy as np

from twindeck.twin.diagnosis.finding import Finding
from twindeck.twin.fidelity.blocks import BlockRun
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.limbs import limbs_of

SHORTEST_GAP = 0.5
_PERIODS = 10
_HEALED_SECONDS = 2.0


class StreamWatch:
    def __init__(self, arm: Arm) -> None:
        self._joints = arm.joints
        limbs = limbs_of(arm)
        # A sample without the first limb's position never gets into a block, and is told of in ``heard``.
        self._readings = [*(("position", limb) for limb in limbs[1:]), *(("effort", limb) for limb in limbs)]
        self._read_at = [math.inf] * len(self._readings)
        self._not_read: dict[int, Finding] = {}
        self._last = math.inf
        self._period = 0.0
        self._samples = 0
        self._readable = math.inf
        self._gap: tuple[float, Finding] | None = None
        self._no_position: Finding | None = None

    @property
    def findings(self) -> list[Finding]:
        return [each for each in (self._gap and self._gap[1], self._no_position, *self._not_read.values()) if each]

    def heard(self, time: float, unreadable: int | None, *, restarted: bool) -> bool:
        """Of every sample. ``unreadable`` is a joint that it has no position for. Returns whether a gap has ended."""
        span = time - self._last
        known = self._samples > _PERIODS
        if span <= 0 and self._samples:
            return False
        # A clock that was set back leaves a gap in the timeline, and none in the link, unless that was already found.
        gap = span > SHORTEST_GAP and known and span > self._timeout and (not restarted or self._gap is not None)
        if gap:
            self.silence(span)
            self._gap = (time, self._gap[1]) if self._gap else None
        elif self._gap is not None and time - self._gap[0] > _HEALED_SECONDS:
            self._gap = None
        if self._samples and not gap and not restarted:
            self._period += (span - self._period) / (self._samples if self._samples < 50 else 50)
        self._last = time
        self._samples = self._samples + 1
        if unreadable is None or gap or restarted:
            self._readable = time
            self._no_position = None
        elif time - self._readable > self._timeout:
            self._no_position = self._missing(self._readable, time, unreadable, "position", "")
        return gap or restarted

    def silence(self, seconds: float) -> float | None:
        """Nothing has come for this long. Returns the time at which that became a fault, if it has."""
        if self._samples <= _PERIODS or seconds <= self._timeout:
            return None
        onset = self._gap[1].onset if self._gap else self._last
        self._gap = math.inf, Finding("link", onset, "link", estimate=seconds)
        return self._last + self._timeout

    def unread_joints(self, run: BlockRun) -> Iterator[tuple[int, ...]]:
        """For each block, and each reading of each limb: a joint that lacks it, or -1."""
        found = []
        for quantity, limb in self._readings:
            values = getattr(run, quantity).take(limb.joints, axis=1)
            if not math.isnan(values.sum()):
                found.append([-1] * len(run.ends))
                continue
            missing = np.isnan(run.over_blocks(np.fmax, values))
            found.append(np.where(missing.any(axis=1), limb.joints[missing.argmax(axis=1)], -1).tolist())
        yield from zip(*found, strict=True)

    def measured(self, now: float, unread_joints: tuple[int, ...]) -> None:
        """A reading that there has never been is not missed."""
        for index, joint in enumerate(unread_joints):
            if joint < 0:
                self._read_at[index] = now
                self._not_read.pop(index, None)
            elif now - self._read_at[index] > self._timeout:
                quantity, limb = self._readings[index]
                self._not_read[index] = self._missing(self._read_at[index], now, joint, quantity, limb.name)

    @property
    def _timeout(self) -> float:
        return max(SHORTEST_GAP, _PERIODS * self._period)

    def _missing(self, onset: float, now: float, joint: int, quantity: str, limb: str) -> Finding:
        source = f"{quantity} {limb}"
        return Finding(source, onset, "sensor_fault", self._joints[joint], now - onset, variant=quantity)
