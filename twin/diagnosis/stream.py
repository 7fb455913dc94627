"""Holes in the data: no samples at all are the link's fault, and samples without a reading are a sensor's."""

import math
from collections.abc import Iterator

import numpy as np

from twindeck.twin.diagnosis.finding import Finding
from twindeck.twin.fidelity.blocks import BlockRun

SHORTEST_GAP = 0.5
_PERIODS = 10
_HEALED_SECONDS = 2.0


class StreamWatch:
    def __init__(self, joints: tuple[str, ...]) -> None:
        self._joints = joints
        self._last = math.inf
        self._period = 0.0
        self._samples = 0
        self._readable = self._efforts = math.inf
        self._gap: tuple[float, Finding] | None = None
        self._no_position: Finding | None = None
        self._no_effort: Finding | None = None

    @property
    def findings(self) -> list[Finding]:
        return [each for each in (self._gap and self._gap[1], self._no_position, self._no_effort) if each]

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
            self._no_position = self._missing(self._readable, time, unreadable, "position")
        return gap or restarted

    def silence(self, seconds: float) -> float | None:
        """Nothing has come for this long. Returns the time at which that became a fault, if it has."""
        if self._samples <= _PERIODS or seconds <= self._timeout:
            return None
        onset = self._gap[1].onset if self._gap else self._last
        self._gap = math.inf, Finding("link", onset, "link", estimate=seconds)
        return self._last + self._timeout

    def joints_without_effort(self, run: BlockRun) -> Iterator[int]:
        """For each block, a joint that has no effort in it, or -1."""
        missing = np.isnan(run.over_blocks(np.fmax, run.effort[:, : len(self._joints)]))
        yield from np.where(missing.any(axis=1), missing.argmax(axis=1), -1).tolist()

    def measured(self, now: float, joint_without_effort: int) -> None:
        if joint_without_effort < 0:
            self._efforts = now
            self._no_effort = None
        elif now - self._efforts > self._timeout:
            self._no_effort = self._missing(self._efforts, now, joint_without_effort, "effort")

    @property
    def _timeout(self) -> float:
        return max(SHORTEST_GAP, _PERIODS * self._period)

    def _missing(self, onset: float, now: float, joint: int, quantity: str) -> Finding:
        return Finding(quantity, onset, "sensor_fault", self._joints[joint], now - onset, variant=quantity)
