"""Turns the signs of one cause into a finding once they have lasted, and ends it once they have been gone a while."""

import math
from collections import deque
from dataclasses import replace

from twindeck.twin.diagnosis.finding import Finding
from twindeck.twin.diagnosis.pictures.signs import Sign

_FEWEST_LOOKS = 3
_CLEARS_SECONDS = 1.5
_CLEARS_BELOW = 0.8
_STALE_SECONDS = 10.0
_SAME_MOVE = 0.4
_REVISED_BY = 0.12


class SignLatch:
    """Only looks that can tell count. For a camera on the robot, those may be seconds apart."""

    def __init__(self, source: str, camera: str, seconds: float) -> None:
        self._source = source
        self._camera = camera
        self._seconds = seconds
        self._recent: deque[Finding] = deque(maxlen=5)
        self._onset = self._last = self._calm = math.inf
        self.finding: Finding | None = None

    def suspects(self, time: float) -> bool:
        return self.finding is not None or (bool(self._recent) and time - self._last < _STALE_SECONDS)

    def update(self, time: float, sign: Sign) -> None:
        if sign.share > 1 and sign.finding is not None:
            if not self.suspects(time):
                self._recent.clear()
                self._onset = time
            self._last = time
            self._calm = math.inf
            self._recent.append(sign.finding)
            if time - self._onset >= self._seconds:
                self._revise()
            return
        self._calm = min(self._calm, time) if sign.share < _CLEARS_BELOW else math.inf
        if self.finding is None or time - self._calm >= _CLEARS_SECONDS:
            self._recent.clear()
            self.finding = None

    def _revise(self) -> None:
        """To the middle one of the last few. A camera on the robot must show the same move from several places."""
        typical = sorted(self._recent, key=_size)[len(self._recent) // 2]
        needs_agreement = (typical.cause, typical.variant) == ("camera_moved", "on robot")
        if sum(not needs_agreement or _alike(each, typical, _SAME_MOVE) for each in self._recent) < _FEWEST_LOOKS:
            return
        if self.finding is None or not _alike(self.finding, typical, _REVISED_BY):
            self.finding = replace(typical, source=self._source, onset=self._onset, subject=self._camera)


def _alike(first: Finding, second: Finding, share: float) -> bool:
    return first.variant == second.variant and math.isclose(_size(first), _size(second), rel_tol=share)


def _size(finding: Finding) -> float:
    """A degree counts as 10 mm."""
    return (finding.estimate or 0.0) + 10 * (finding.degrees or 0.0)
