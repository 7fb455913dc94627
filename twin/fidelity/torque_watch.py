"""Tells collisions, payloads and friction apart in the torque residual. The agent and the monitor both run it.

A trigger opens a case, in which the hypotheses compete. A payload or friction that holds up becomes a standing
change: it is refined from then on, and taken out of the residual, so that a second fault still shows.
"""

import math
from collections import deque
from dataclasses import dataclass, field, replace

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.fidelity.change_detector import SIGMAS, ChangeDetector
from twindeck.twin.fidelity.drift import Drift
from twindeck.twin.fidelity.hypotheses import Evidence, Hypothesis, Kind, contact_force
from twindeck.twin.fidelity.payload_estimator import PayloadEstimator
from twindeck.twin.fidelity.residual import Residual
from twindeck.twin.fidelity.smoothing import Smoother, Spread, Unexplained
from twindeck.twin.physics.model import Model
from twindeck.twin.spec.calibration import Noise

_PATIENCE: dict[Kind, float] = {"collision": 0.05, "payload": 0.2, "friction": 0.3}
_UNDECIDED_SECONDS = 0.3
_QUIET_SECONDS = 0.25
_SETTLED_SECONDS = 2.0
_AT_WORK_SECONDS = 0.6
_GRASP_SECONDS = 0.2
_UPWARDS = 0.35
_MEMORY_SECONDS = 30.0
_LOOK_BACK = 150  # blocks
_EXPLAINS = 0.5
_CLEARLY = 1.5
_GONE = 0.15
"""A standing change that falls to less than this share of itself is taken to have ended."""


@dataclass(frozen=True)
class Explanation:
    """``size`` is newtons for a collision, and otherwise the whole change from the calibration, in kg or as a share."""

    kind: Kind
    place: int
    size: float
    onset: float
    rival: Kind | None = None  # explains the signals just as well


@dataclass
class _Case:
    onset: float
    evidence: Evidence
    rows: deque[Unexplained] = field(default_factory=lambda: deque(maxlen=_LOOK_BACK))
    forces: deque[float] = field(default_factory=lambda: deque(maxlen=10))
    peak: float = 0.0
    link: int = -1
    pressed: float | None = None  # when the tool last pressed on its work
    pressing: float = 0.0  # seconds
    loud: float = 0.0  # seconds
    quiet: float = 0.0
    at_work: bool = False
    explanation: Explanation | None = None


class TorqueWatch:
    def __init__(self, noise: Noise, strike_force: float, contact_force: float) -> None:
        self._strike_force, self._contact_force = strike_force, contact_force
        self._last_word: Explanation | None = None
        joints = len(noise.floor)
        self._least_force, self._least = noise.force, np.array([noise.payload, *noise.friction])
        self._smoother, self._spread = Smoother(), Spread(noise)
        self.trigger, self.drift = ChangeDetector(self._least), Drift(joints)
        self._recent: deque[Unexplained] = deque(maxlen=_LOOK_BACK)
        self._case: _Case | None = None
        self._changes, self._weights = np.zeros(joints + 1), np.zeros(joints + 1)
        self._weighing = PayloadEstimator()
        self._standing: dict[tuple[Kind, int], Explanation] = {}
        self.contact: Floats = np.zeros(3)
        """While a case is open: the force that would explain the newest residual, on the likeliest link."""
        self.explanations: list[Explanation] = []

    @classmethod
    def for_model(cls, model: Model) -> "TorqueWatch | None":
        noise, task = model.healthy.noise, model.cell.task
        return (
            None
            if noise is None
            else cls(noise, task.strike_force if task else math.inf, model.cell.safety.contact_force)
        )

    @property
    def way_out(self) -> Floats:
        """The joint speeds that move the touched link along the ``contact``, at up to a metre a second."""
        if self._case is None:
            return np.zeros(len(self._least) - 1)
        levers = self._case.rows[-1].row.levers[self._case.link]
        direction = self.contact / (math.hypot(*self.contact) + 1e-9)
        return np.array(np.linalg.solve(levers @ levers.T + 1e-3 * np.eye(3), direction) @ levers)

    @property
    def pressing(self) -> bool:
        """Whether the tool has just pressed on its work."""
        return self._case is not None and self._case.pressed is not None and self._case.explanation is None

    def update(self, residual: Residual, *, frozen: bool = False, at_work: bool = False) -> None:
        """Set ``frozen`` while anything else is amiss, so that the drift estimate does not learn from it.

        ``at_work`` says that a policy has the tool down where the parts are.
        """
        row = self._smoother.add(residual)
        rubbing = self._changes[1:] + self.drift.shares
        error = row.error - rubbing * row.friction
        if self._weighing.mass or self._changes[0]:
            error -= self._changes[0] * row.per_kilogram + self._weighing.overhang_torque(row)
        left = self._spread.around(row, error, np.maximum(1 + rubbing, 1))
        if self._case is None:
            self._recent.append(left)
            if (onset := self.trigger.add(left)) is not None:
                self._open(onset)
            elif self._standing:
                self._refine(left)
            elif not frozen and self.trigger.highest < 0.5:
                self.drift.follow(left)
        else:
            self._case.rows.append(left)
            self._case.evidence.add(left)
        self.contact, self._last_word = np.zeros(3), None
        if self._case is not None:
            self._hear(self._case, at_work)
        current = dict(self._standing)
        if pending := self._case.explanation if self._case else self._last_word:
            current[pending.kind, pending.place] = pending
        self.explanations = [each for each in current.values() if each.kind == "collision" or self._matters(each)]

    def _matters(self, change: Explanation) -> bool:
        return bool(abs(change.size) > 0.5 * self._least[_span_of(change)].mean())

    def _open(self, onset: float) -> None:
        rows = [each for each in self._recent if each.row.time > onset]
        self._case = _Case(onset, Evidence(len(self._least) - 1))
        self._case.rows.extend(rows)
        for each in rows:
            self._case.evidence.add(each)
        self._case.loud = sum(each.row.span for each in rows[:-1] if np.abs(each.sigmas()).max() > SIGMAS)
        self._recent.clear()
        self.trigger.reset()

    def _hear(self, case: _Case, at_work: bool) -> None:
        left = case.rows[-1]
        row, age, sigmas = left.row, left.row.time - case.onset, left.sigmas()
        loud = bool(np.abs(sigmas).max() > SIGMAS)
        case.loud, case.at_work = case.loud + row.span * loud, case.at_work or at_work
        # A sudden upward force is far more often the table than a lighter tool.
        lightest = math.inf if age > 1.0 else 1.3 * max(self._changes[0], 0) + self._least_force / 9.81
        ranked = case.evidence.ranked(lightest, 1 + self._changes[1:])
        best, of_kind = ranked[0], {each.kind: each for each in ranked}
        case.link = of_kind["collision"].place
        self.contact = contact_force(left, case.link)
        case.forces.append(math.hypot(*self.contact))
        case.peak = max(case.peak, float(np.median(case.forces)))
        if self._excused(case, left, at_work and loud):
            return
        found = self._explain(case, ranked)
        faint = best.kind == "collision" and case.peak < _CLEARLY * self._least_force
        if found is not None and age >= (_UNDECIDED_SECONDS if found.rival or faint else _PATIENCE[best.kind]):
            case.explanation = found
        # Whether the change is still there. At rest it may fit either way, and then nothing is learned.
        lasting = of_kind["payload"] if best.kind == "collision" else best
        gain = float(sigmas @ sigmas - np.square(left.sigmas(lasting.torque(row))).sum())
        if best.kind == "collision" or found is None:
            case.quiet = 0.0 if loud or gain > 4 else case.quiet + row.span
        else:
            case.quiet = 0.0 if gain > 1 else case.quiet + row.span * (gain < -1)
        if case.quiet > (_QUIET_SECONDS if case.explanation or case.loud else 4 * _QUIET_SECONDS):
            self._close(case)
        elif found is not None and best.kind != "collision" and age > _SETTLED_SECONDS:
            self._settle(case, best, found)

    def _excused(self, case: _Case, left: Unexplained, at_work: bool) -> bool:
        """A brief upward force on a tool that is down at its work is the task's business, which judges strikes."""
        force, time = contact_force(left, -1), left.row.time
        if (
            at_work
            and case.explanation is None
            and force[2] > max(_UPWARDS * math.hypot(*force), self._least_force / 2)
        ):
            case.pressed, case.pressing = time, case.pressing + left.row.span * (force[2] > self._strike_force)
        if case.pressed is None or case.pressing > _AT_WORK_SECONDS:
            return False
        if time - case.pressed > _AT_WORK_SECONDS:
            self._case = None
        return True

    def _close(self, case: _Case) -> None:
        """A load or a drag that comes and goes within a moment was a touch after all."""
        self._case, told = None, case.explanation
        if told is not None and told.onset == case.onset and told.kind != "collision" and case.peak > self._least_force:
            self._last_word = Explanation("collision", case.link, case.peak, case.onset)

    def _explain(self, case: _Case, ranked: list[Hypothesis]) -> Explanation | None:
        best, charge = ranked[0], case.evidence.charge
        if best.kind == "collision":
            # Fingers that close on a part drag it to their middle, which is a light, brief tug.
            lasting = _GRASP_SECONDS if case.at_work and case.peak < self._contact_force else 0.03
            size, notable = case.peak, case.peak > self._least_force and case.loud > lasting
        else:
            index = int(np.abs(best.size).argmax())
            size = float(best.size[index] + self._changes[index])
            size = size if abs(size) > _GONE * abs(self._changes[index]) else 0.0
            notable = best.share > _EXPLAINS and abs(best.size[index]) > self._least[index]
        if not notable or best.score < 0:
            return None
        rival = next((each.kind for each in ranked[1:] if each.score > best.score - charge), None)
        onset = known.onset if (known := self._standing.get((best.kind, best.place))) else case.onset
        return Explanation(best.kind, best.place, size, onset, rival)

    def _settle(self, case: _Case, best: Hypothesis, explanation: Explanation) -> None:
        self._case, changed, rows = None, best.size != 0, list(case.rows)[len(case.rows) // 5 :]
        self._standing[explanation.kind, explanation.place] = explanation
        if not explanation.size:
            self._changes[changed], self._weighing = 0, PayloadEstimator() if changed[0] else self._weighing
        elif best.kind == "payload":
            loads, self._weighing = [self._load_torque(left) for left in rows], PayloadEstimator(explanation.size)
            for left, torque in zip(rows, loads, strict=True):
                self._weighing.add(left, torque, trusted=True)
        else:
            self._changes += best.size
            self._weights = np.where(changed, 0, self._weights)
            for left in rows:
                shapes = left.row.signatures / left.loose_spread(1.0)
                self._weights += changed * left.row.span * (shapes**2).sum(axis=1)
        self._restate()

    def _load_torque(self, left: Unexplained) -> Floats:
        """The row's error with the known load put back in."""
        return left.error + self._weighing.mass * left.row.per_kilogram + self._weighing.overhang_torque(left.row)

    def _refine(self, left: Unexplained) -> None:
        row, error, spread = left.row, left.error, left.loose_spread(_MEMORY_SECONDS)
        if self._weighing.mass:
            self._weighing.add(left, self._load_torque(left), trusted=False)
        shapes = row.signatures / spread * (self._changes != 0)[:, None]
        self._weights = math.exp(-row.span / _MEMORY_SECONDS) * self._weights + row.span * (shapes**2).sum(axis=1)
        self._changes += row.span * shapes @ np.clip(error / spread, -SIGMAS, SIGMAS) / (self._weights + 1e-6)
        self._restate()

    def _restate(self) -> None:
        self._changes[0] = self._weighing.mass
        for key, change in list(self._standing.items()):
            self._standing[key] = change = replace(change, size=float(self._changes[_span_of(change)].mean()))
            if not self._matters(change):
                self._changes[_span_of(change)] = 0
                del self._standing[key]
                if change.kind == "payload":
                    self._weighing = PayloadEstimator()


def _span_of(change: Explanation) -> slice:
    """Where a payload or friction change is among the payload and each joint's friction."""
    every_joint = change.kind == "friction" and change.place < 0
    return slice(1, None) if every_joint else slice(change.place + 1, change.place + 2)
