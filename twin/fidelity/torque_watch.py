"""Tells collisions, payloads and friction apart in the torque residual. The agent and the monitor both run it.

A trigger opens a disturbance, over which the hypotheses compete. A payload or friction that holds up becomes a standing
change: it is refined from then on, and taken out of the residual, so that a second fault still shows.
"""

import math
from collections import deque
from dataclasses import dataclass, field, replace

import numpy as np

from twindeck.twin.arrays import Floats, direction_of
from twindeck.twin.fidelity.change_detector import SIGMAS, ChangeDetector
from twindeck.twin.fidelity.drift import Drift
from twindeck.twin.fidelity.hypotheses import Evidence, Hypothesis, Kind, contact_force
from twindeck.twin.fidelity.payload_estimator import PayloadEstimator
from twindeck.twin.fidelity.residual import Residual
from twindeck.twin.fidelity.smoothing import Smoother, Spread, Unexplained
from twindeck.twin.physics.limbs import Limb, limbs_of
from twindeck.twin.physics.model import Model
from twindeck.twin.spec.calibration import Noise

_CONFIRMING_SECONDS: dict[Kind, float] = {"collision": 0.05, "payload": 0.2, "friction": 0.3}
_UNDECIDED_SECONDS = 0.3
_QUIET_SECONDS = 0.25
_SETTLED_SECONDS = 2.0
_AT_WORK_SECONDS = 0.6
_GRASP_SECONDS = 0.2
_ALONG = 0.35  # the share of a force that has to lie along a support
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
    direction: tuple[float, float, float] | None = None  # of a collision's force


@dataclass
class _Disturbance:
    onset: float
    evidence: Evidence
    rows: deque[Unexplained] = field(default_factory=lambda: deque(maxlen=_LOOK_BACK))
    forces: deque[float] = field(default_factory=lambda: deque(maxlen=10))
    peak: float = 0.0
    impulse: Floats = field(default_factory=lambda: np.zeros(3))
    link: int = -1
    pressed: float | None = None  # when the tool last pressed on its work
    pressing: float = 0.0  # seconds
    above_noise: float = 0.0  # seconds
    within_noise: float = 0.0  # seconds since the change last showed
    at_work: bool = False
    explanation: Explanation | None = None


class TorqueWatch:
    def __init__(self, noise: Noise, strike_force: float, contact_force: float) -> None:
        self._strike_force = strike_force
        self._contact_force = contact_force
        self._brief_collision: Explanation | None = None
        joints = len(noise.floor)
        self._least_force = noise.force
        self._least = np.array([noise.payload, *noise.friction])
        self._smoother = Smoother()
        self._spread = Spread(noise)
        self.trigger = ChangeDetector(self._least)
        self.drift = Drift(joints)
        self._recent: deque[Unexplained] = deque(maxlen=_LOOK_BACK)
        self._disturbance: _Disturbance | None = None
        self._changes = np.zeros(joints + 1)
        self._weights = np.zeros(joints + 1)
        self._payload = PayloadEstimator()
        self._standing: dict[tuple[Kind, int], Explanation] = {}
        self.contact: Floats = np.zeros(3)
        """During a disturbance: the force that would explain the newest residual, on the likeliest link."""
        self.explanations: list[Explanation] = []

    @classmethod
    def for_model(cls, model: Model, limb: Limb | None = None) -> "TorqueWatch | None":
        noise = model.learned(limb or limbs_of(model.arm)[0]).noise
        task = model.cell.task
        if noise is None:
            return None
        return cls(noise, (task and task.strike_force) or math.inf, model.cell.safety.contact_force)

    @property
    def way_out(self) -> Floats:
        """The joint speeds that move the touched link along the ``contact``, at up to a metre a second."""
        if self._disturbance is None:
            return np.zeros(len(self._least) - 1)
        levers = self._disturbance.rows[-1].row.levers[self._disturbance.link]
        direction = self.contact / (math.hypot(*self.contact) + 1e-9)
        return np.array(np.linalg.solve(levers @ levers.T + 1e-3 * np.eye(3), direction) @ levers)

    @property
    def pressing(self) -> bool:
        """Whether the tool has just pressed on its work."""
        return (
            self._disturbance is not None
            and self._disturbance.pressed is not None
            and self._disturbance.explanation is None
        )

    def update(self, residual: Residual, *, frozen: bool = False, supports: Floats | None = None) -> None:
        """Set ``frozen`` while anything else is amiss, so that the drift estimate does not learn from it.

        ``supports`` (n, 3) are the directions in which its work may push on the tool, if a policy has it at work.
        """
        row = self._smoother.add(residual)
        extra_friction = self._changes[1:] + self.drift.shares
        error = row.error - extra_friction * row.friction
        if self._payload.mass or self._changes[0]:
            error -= self._changes[0] * row.per_kilogram + self._payload.overhang_torque(row)
        left = self._spread.around(row, error, np.maximum(1 + extra_friction, 1))
        if self._disturbance is None:
            self._recent.append(left)
            if (onset := self.trigger.add(left)) is not None:
                self._open(onset)
            elif self._standing:
                self._refine(left)
            elif not frozen and self.trigger.highest < 0.5:
                self.drift.follow(left)
        else:
            self._disturbance.rows.append(left)
            self._disturbance.evidence.add(left)
        self.contact = np.zeros(3)
        self._brief_collision = None
        if self._disturbance is not None:
            self._evaluate(self._disturbance, supports)
        current = dict(self._standing)
        pending = self._disturbance.explanation if self._disturbance else self._brief_collision
        if pending:
            current[pending.kind, pending.place] = pending
        self.explanations = [each for each in current.values() if each.kind == "collision" or self._matters(each)]

    def _matters(self, change: Explanation) -> bool:
        return bool(abs(change.size) > 0.5 * self._least[_span_of(change)].mean())

    def _open(self, onset: float) -> None:
        rows = [each for each in self._recent if each.row.time > onset]
        self._disturbance = _Disturbance(onset, Evidence(len(self._least) - 1))
        self._disturbance.rows.extend(rows)
        for each in rows:
            self._disturbance.evidence.add(each)
        self._disturbance.above_noise = sum(each.row.span for each in rows[:-1] if np.abs(each.sigmas()).max() > SIGMAS)
        self._recent.clear()
        self.trigger.reset()

    def _evaluate(self, disturbance: _Disturbance, supports: Floats | None) -> None:
        left = disturbance.rows[-1]
        row = left.row
        age = row.time - disturbance.onset
        sigmas = left.sigmas()
        above_noise = bool(np.abs(sigmas).max() > SIGMAS)
        if above_noise:
            disturbance.above_noise += row.span
        if supports is not None:
            disturbance.at_work = True
        # A sudden upward force is far more often the table than a lighter tool.
        lightest = math.inf if age > 1.0 else 1.3 * max(self._changes[0], 0) + self._least_force / 9.81
        ranked = disturbance.evidence.ranked(lightest, 1 + self._changes[1:])
        best = ranked[0]
        of_kind = {each.kind: each for each in ranked}
        disturbance.link = of_kind["collision"].place
        self.contact = contact_force(left, disturbance.link)
        disturbance.impulse += self.contact * row.span
        disturbance.forces.append(math.hypot(*self.contact))
        disturbance.peak = max(disturbance.peak, float(np.median(disturbance.forces)))
        if self._is_task_contact(disturbance, left, supports if above_noise else None):
            return
        found = self._explain(disturbance, ranked)
        faint = best.kind == "collision" and disturbance.peak < _CLEARLY * self._least_force
        if found is not None:
            wait = _UNDECIDED_SECONDS if found.rival or faint else _CONFIRMING_SECONDS[best.kind]
            if age >= wait:
                disturbance.explanation = found
        # Whether the change is still there. At rest it may fit either way, and then nothing is learned.
        lasting = of_kind["payload"] if best.kind == "collision" else best
        gain = float(sigmas @ sigmas - np.square(left.sigmas(lasting.torque(row))).sum())
        if best.kind == "collision" or found is None:
            disturbance.within_noise = 0.0 if above_noise or gain > 4 else disturbance.within_noise + row.span
        elif gain > 1:
            disturbance.within_noise = 0.0
        elif gain < -1:
            disturbance.within_noise += row.span
        was_felt = disturbance.explanation or disturbance.above_noise
        if disturbance.within_noise > (_QUIET_SECONDS if was_felt else 4 * _QUIET_SECONDS):
            self._close(disturbance)
        elif found is not None and best.kind != "collision" and age > _SETTLED_SECONDS:
            self._settle(disturbance, best, found)

    def _is_task_contact(self, disturbance: _Disturbance, left: Unexplained, supports: Floats | None) -> bool:
        """A force from a contact that the task allows is the task's business, which judges strikes."""
        force = contact_force(left, -1)
        time = left.row.time
        along = 0.0 if supports is None else supports.dot(force).max(initial=0.0)
        if disturbance.explanation is None and along > max(_ALONG * math.hypot(*force), self._least_force / 2):
            disturbance.pressed = time
            if along > self._strike_force:
                disturbance.pressing += left.row.span
        if disturbance.pressed is None or disturbance.pressing > _AT_WORK_SECONDS:
            return False
        if time - disturbance.pressed > _AT_WORK_SECONDS:
            self._disturbance = None
        return True

    def _close(self, disturbance: _Disturbance) -> None:
        """A load or a drag that comes and goes within a moment was a touch after all."""
        self._disturbance = None
        told = disturbance.explanation
        if (
            told is not None
            and told.onset == disturbance.onset
            and told.kind != "collision"
            and disturbance.peak > self._least_force
        ):
            direction = direction_of(disturbance.impulse)
            self._brief_collision = Explanation(
                "collision", disturbance.link, disturbance.peak, disturbance.onset, direction=direction
            )

    def _explain(self, disturbance: _Disturbance, ranked: list[Hypothesis]) -> Explanation | None:
        best = ranked[0]
        charge = disturbance.evidence.charge
        if best.kind == "collision":
            # Fingers that close on an object drag it to their middle, which is a light, brief tug.
            lasting = _GRASP_SECONDS if disturbance.at_work and disturbance.peak < self._contact_force else 0.03
            size = disturbance.peak
            notable = disturbance.peak > self._least_force and disturbance.above_noise > lasting
        else:
            index = int(np.abs(best.size).argmax())
            size = float(best.size[index] + self._changes[index])
            size = size if abs(size) > _GONE * abs(self._changes[index]) else 0.0
            notable = best.share > _EXPLAINS and abs(best.size[index]) > self._least[index]
        if not notable or best.score < 0:
            return None
        rival = next((each.kind for each in ranked[1:] if each.score > best.score - charge), None)
        known = self._standing.get((best.kind, best.place))
        onset = known.onset if known else disturbance.onset
        direction = direction_of(disturbance.impulse) if best.kind == "collision" else None
        return Explanation(best.kind, best.place, size, onset, rival, direction)

    def _settle(self, disturbance: _Disturbance, best: Hypothesis, explanation: Explanation) -> None:
        self._disturbance = None
        changed = best.size != 0
        rows = list(disturbance.rows)[len(disturbance.rows) // 5 :]
        self._standing[explanation.kind, explanation.place] = explanation
        if not explanation.size:
            self._changes[changed] = 0
            if changed[0]:
                self._payload = PayloadEstimator()
        elif best.kind == "payload":
            loads = [self._load_torque(left) for left in rows]
            self._payload = PayloadEstimator(explanation.size)
            for left, torque in zip(rows, loads, strict=True):
                self._payload.add(left, torque, trusted=True)
        else:
            self._changes += best.size
            self._weights = np.where(changed, 0, self._weights)
            for left in rows:
                shapes = left.row.signatures / left.loose_spread(1.0)
                self._weights += changed * left.row.span * (shapes**2).sum(axis=1)
        self._update_standing()

    def _load_torque(self, left: Unexplained) -> Floats:
        """The row's error with the known load put back in."""
        return left.error + self._payload.mass * left.row.per_kilogram + self._payload.overhang_torque(left.row)

    def _refine(self, left: Unexplained) -> None:
        row = left.row
        error = left.error
        spread = left.loose_spread(_MEMORY_SECONDS)
        if self._payload.mass:
            self._payload.add(left, self._load_torque(left), trusted=False)
        shapes = row.signatures / spread * (self._changes != 0)[:, None]
        self._weights = math.exp(-row.span / _MEMORY_SECONDS) * self._weights + row.span * (shapes**2).sum(axis=1)
        self._changes += row.span * shapes @ np.clip(error / spread, -SIGMAS, SIGMAS) / (self._weights + 1e-6)
        self._update_standing()

    def _update_standing(self) -> None:
        self._changes[0] = self._payload.mass
        for key, change in list(self._standing.items()):
            self._standing[key] = change = replace(change, size=float(self._changes[_span_of(change)].mean()))
            if not self._matters(change):
                self._changes[_span_of(change)] = 0
                del self._standing[key]
                if change.kind == "payload":
                    self._payload = PayloadEstimator()


def _span_of(change: Explanation) -> slice:
    """Where a payload or friction change is among the payload and each joint's friction."""
    every_joint = change.kind == "friction" and change.place < 0
    return slice(1, None) if every_joint else slice(change.place + 1, change.place + 2)
