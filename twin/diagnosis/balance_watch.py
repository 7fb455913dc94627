"""Finds a push, a load, latency, a weak motor or a stiff joint in the residual of a robot with a moving base."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from twindeck.twin.arrays import Floats, direction_of
from twindeck.twin.diagnosis.base_hypotheses import Baseline, Estimate, Hypotheses, Suspect
from twindeck.twin.diagnosis.finding import Cause, Finding
from twindeck.twin.fidelity.base_parameters import FITTED, BaseParameters
from twindeck.twin.fidelity.base_residual import BaseResidual
from twindeck.twin.fidelity.blocks import BLOCK_SECONDS
from twindeck.twin.physics.base_dynamics import Stature, bearing_joints
from twindeck.twin.physics.model import Model
from twindeck.twin.spec.calibration import HealthyBase
from twindeck.twin.task.starts import home_pose

SIGNIFICANT = 5.0  # standard deviations
_SLICE_SECONDS = 0.1
_SLICES = 15
_PUSH_SLICES = 2
_CONFIRMING_SLICES = 6
_AFTER_A_PUSH = 0.25  # s
_MEMORY_SECONDS = 60.0
_RELEARNING_SLICES = 5
_CLOSE_EVIDENCE = 3.0
_MOST_FAULTS = 4
_LEAST_FRICTION = 0.6
_MOST_LIFTED = 0.5  # of its mass: a robot that is lighter than that is hanging from something


def _least_faults(stature: Stature, joints: Sequence[str]) -> HealthyBase:
    """Nothing smaller is reported, however clearly it shows."""
    return HealthyBase(0.06 * stature.weight, 0.03 * stature.mass, 0.006, dict.fromkeys(joints, 0.15))


@dataclass(frozen=True)
class _Slice:
    start: float
    end: float
    gram: Floats
    rows: int


class _HealthyDifferences:
    """A calibration says what they are. Without one, they are learned from whatever has raised no suspicion."""

    def __init__(self, model: Model, columns: BaseParameters) -> None:
        self._daily = columns.daily_spread()
        self._unknown = columns.uncalibrated_spread()
        self.learns = model.base is None
        self._gram = np.zeros((columns.count + 1,) * 2)
        self._slices = 0
        doubts = self._unknown.copy()
        for name in FITTED if model.base else ():
            own = model.base.doubts.get(name, ()) if model.base else ()
            if len(own) == len(doubts[getattr(columns, name)]):
                doubts[getattr(columns, name)] = own
        self.baseline = Baseline(np.zeros(columns.count), np.diag(np.hypot(self._daily, doubts)))

    @property
    def known(self) -> bool:
        """Until then, a model that is merely wrong could pass for a fault."""
        return not self.learns or self._slices >= 2 * _RELEARNING_SLICES

    def learn(self, healthy: _Slice) -> None:
        if not self.learns:
            return
        self._gram *= 1 - _SLICE_SECONDS / _MEMORY_SECONDS
        self._gram += healthy.gram
        self._slices += 1
        if not self._slices % _RELEARNING_SLICES:
            scales = np.outer(self._unknown, self._unknown)
            covariance = scales * np.linalg.inv(scales * self._gram[:-1, :-1] + np.eye(len(scales)))
            root = np.linalg.cholesky((covariance + covariance.T) / 2 + np.diag(self._daily**2))
            self.baseline = Baseline(covariance @ self._gram[:-1, -1], root)


class BalanceWatch:
    """A push is looked for in the last 0.2 s, and whatever lasts in the last 1.5 s that had no push.

    A lasting cause is raised only once it shows again in data that came after it was first suspected. From then on
    it is allowed for, so that a second fault still shows.
    """

    def __init__(self, model: Model) -> None:
        arm = model.arm
        self._stature = stature = Stature.of(arm, home_pose(model.cell.task, arm))
        names = [arm.joints[joint] for joint in bearing_joints(arm)]
        columns = BaseParameters(arm, stature)
        self._hypotheses = Hypotheses(columns, stature, names, walks=arm.walks)
        self._healthy = _HealthyDifferences(model, columns)
        self._floor = _least_faults(stature, names)
        self._learned = model.healthy.base or self._floor
        self._blocks: list[BaseResidual] = []
        self._recent: deque[_Slice] = deque(maxlen=_PUSH_SLICES)
        self._window: deque[_Slice] = deque()
        self._suspected: tuple[float, float, Estimate] | None = None
        """When, over how many seconds, and what."""
        self._known: dict[Suspect, tuple[Estimate, Finding]] = {}
        self._push: Finding | None = None
        self._pushed_at = -math.inf
        self._vagueness = 0.0
        self.estimates: list[Estimate] = []
        """The newest of every cause, whether or not it is reported."""

    @property
    def findings(self) -> list[Finding]:
        return [*(finding for _, finding in self._known.values()), *([self._push] if self._push else [])]

    @property
    def pushed(self) -> bool:
        return self._push is not None

    @property
    def lag(self) -> float:
        """In seconds, if the robot moves enough to tell."""
        own = (each for each in self.estimates if each.suspect[0] == "latency")
        return next((each.size for each in own if each.doubt < self.least(each.suspect)), math.nan)

    def update(self, now: float, residual: BaseResidual | None) -> None:
        if self._push is not None and now - self._pushed_at > _AFTER_A_PUSH:
            self._push = None
        if residual is not None:
            self._blocks.append(residual)
            self._vagueness = residual.vagueness
        if self._blocks and now - self._blocks[0].time + self._blocks[0].span > _SLICE_SECONDS - 0.005:
            white = np.concatenate([each.white for each in self._blocks])
            rows = sum(each.rows for each in self._blocks)
            self._judge(_Slice(self._blocks[0].time - self._blocks[0].span, now, white.T @ white, rows))
            self._blocks = []

    def pause(self) -> None:
        """It has fallen or gone limp. A suspicion cannot wait for more data, and is judged on what there is."""
        if self._suspected is not None and self._window:
            self._confirm(self._compete(self._window))
        self._blocks = []
        self._recent.clear()
        self._window.clear()
        self._suspected = None
        self.estimates = []

    def _judge(self, newest: _Slice) -> None:
        self._recent.append(newest)
        briefly = self._compete(self._recent)
        push = next(each for each in briefly if each.suspect[0] == "push")
        if (briefly[0] is push or self.pushed) and self._stands_out(push):
            self._note_push(push, newest)
        elif self._push is None:
            self._window.append(newest)
            if len(self._window) > _SLICES:
                oldest = self._window.popleft()
                if not self._known:
                    self._healthy.learn(oldest)
            self._look_for_lasting(newest.end)
        self.estimates = [push, *(each for each in self.estimates if each.suspect[0] != "push")]

    def _note_push(self, push: Estimate, newest: _Slice) -> None:
        while self._window and self._window[-1].end > self._recent[0].start - _SLICE_SECONDS / 2:
            self._window.pop()
        alone = next(each for each in self._compete([newest]) if each.suspect == push.suspect)
        peak = alone if alone.size > max(push.size, 3 * alone.doubt) else push
        size = float(np.linalg.norm(peak.force))
        onset = self._push.onset if self._push else newest.start
        if self._push is None or size > (self._push.estimate or 0.0):
            self._push = Finding("push", onset, "push", estimate=size, direction=direction_of(peak.force))
        self._pushed_at = newest.end

    def _look_for_lasting(self, now: float) -> None:
        if len(self._window) < _CONFIRMING_SLICES or not self._healthy.known:
            return
        gram, rows = self._beyond(self._window)
        for suspect in list(self._known):
            others = [estimate for key, (estimate, _) in self._known.items() if key != suspect]
            self._revise(
                next(each for each in self._hypotheses.estimates(gram, rows, others) if each.suspect == suspect)
            )
        estimates = self._beside_the_known(gram, rows)
        self.estimates = [*(estimate for estimate, _ in self._known.values()), *estimates]
        if self._suspected is not None:
            self._confirm(estimates)
            if len(self._window) >= _SLICES:
                self._suspected = None
        elif self._is_lasting(estimates[0]):
            self._suspected = now, _SLICE_SECONDS * len(self._window), estimates[0]
            self._window.clear()

    def _confirm(self, estimates: list[Estimate]) -> None:
        best, second = estimates[:2]
        if self._suspected is None or not self._is_lasting(best) or len(self._known) >= _MOST_FAULTS:
            return
        # Without a calibration, a motor's signature is only roughly known, and what it leaves could pass for another.
        if self._healthy.learns and best.suspect[1] and any(joint for _, joint in self._known):
            return
        when, seconds, first = self._suspected
        # When it was suspected, it had filled that share of the window.
        share = first.size / best.size if first.suspect == best.suspect else 0.0
        onset = when - seconds * min(max(share, 0.0), 1.0)
        cause, joint = best.suspect
        close = best.evidence - second.evidence < _CLOSE_EVIDENCE and second.suspect[0] != cause
        rival = second.suspect[0] if close and self._stands_out(second) else None
        variant = "base" if cause in ("payload", "latency") else ""
        finding = Finding(f"{cause} {joint}", onset, cause, joint, _told(cause, best.size), rival, variant)
        self._known[best.suspect] = best, finding
        self._suspected = None

    def _revise(self, estimate: Estimate) -> None:
        """A robot that stands still may show nothing of a fault, which is then neither revised nor cleared."""
        least = self.least(estimate.suspect)
        finding = self._known[estimate.suspect][1]
        size = abs(estimate.size) if finding.cause == "payload" else estimate.size
        if size < least / 2 and size + 2 * estimate.doubt < least:
            del self._known[estimate.suspect]
        elif self._stands_out(estimate):
            self._known[estimate.suspect] = estimate, replace(finding, estimate=_told(finding.cause, estimate.size))

    def _compete(self, slices: Sequence[_Slice]) -> list[Estimate]:
        return self._beside_the_known(*self._beyond(slices))

    def _beyond(self, slices: Sequence[_Slice]) -> tuple[Floats, int]:
        gram = slices[0].gram.copy()
        for each in list(slices)[1:]:
            gram += each.gram
        return self._hypotheses.beyond(gram, self._healthy.baseline), sum(each.rows for each in slices)

    def _beside_the_known(self, gram: Floats, rows: int) -> list[Estimate]:
        known = [estimate for estimate, _ in self._known.values()]
        return [each for each in self._hypotheses.estimates(gram, rows, known) if each.suspect not in self._known]

    def _is_lasting(self, estimate: Estimate) -> bool:
        hanging = estimate.suspect[0] == "payload" and estimate.size < -_MOST_LIFTED * self._stature.mass
        return estimate.suspect[0] != "push" and not hanging and self._stands_out(estimate)

    def _stands_out(self, estimate: Estimate) -> bool:
        size = abs(estimate.size) if estimate.suspect[0] == "payload" else estimate.size
        return estimate.evidence > 0 and size >= max(self.least(estimate.suspect), SIGNIFICANT * estimate.doubt)

    def least(self, suspect: Suspect) -> float:
        """That is reported. It is more where the speeds are vague."""
        least = _least_of(self._floor, suspect) or _LEAST_FRICTION
        if suspect[0] == "latency":
            least += self._vagueness
        elif suspect[1]:
            least *= 1 + self._vagueness / BLOCK_SECONDS
        return max(least, _least_of(self._learned, suspect) or 0.0)


def _least_of(least: HealthyBase, suspect: Suspect) -> float | None:
    cause, joint = suspect
    weakness = least.weakness.get(joint or "")
    return {"push": least.push, "payload": least.payload, "latency": least.lag, "weak_motor": weakness}.get(cause)


def _told(cause: Cause, size: float) -> float:
    """In the unit of the table of causes."""
    return {"latency": 1000 * size, "weak_motor": max(1 - size, 0.0), "friction": 1 + size}.get(cause, size)
