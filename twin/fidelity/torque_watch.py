"""Tells collisions, payloads and friction apart in the torque residual. The agent and the monitor both run it.

A filter learns the day's payload and friction, which are taken out of the residual so that a fault still shows beside
them. A trigger stops the learning and opens a disturbance, over which the hypotheses compete. A payload or friction
that holds up is handed to the filter.
"""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from msgspec import structs

from twindeck.twin.arrays import Floats
from twindeck.twin.fidelity.change_detector import BLOW, SIGMAS, ChangeDetector, strength
from twindeck.twin.fidelity.disturbance import LOOK_BACK, Disturbance
from twindeck.twin.fidelity.explanation import Explanation
from twindeck.twin.fidelity.hypotheses import Kind
from twindeck.twin.fidelity.load_and_friction import LoadAndFriction
from twindeck.twin.fidelity.residual import Residual
from twindeck.twin.fidelity.rest_watch import RestWatch
from twindeck.twin.fidelity.smoothing import CORRELATION_SECONDS, Smoothed, Smoother, Spread, Unexplained
from twindeck.twin.physics.limbs import Limb, limbs_of
from twindeck.twin.physics.model import Model
from twindeck.twin.spec.calibration import Noise

_ECHO_SHARE = 0.4
_ECHO_SECONDS = 0.15
"""An arm that is struck rings with that share of the blow, which fades in this time."""
_FAINTEST_ECHO = 0.1
_QUIET_SIGMAS = 1.5
_LEARNING_SECONDS = 0.11
_LEAD_IN_SECONDS = 0.4
_UNSEEN_SHARES = np.array([0.04, 0.15])
"""Of the links' torque and of friction, by which a model may be wrong a whole range beyond its calibration's poses."""
_UNSEEN_AT_ONCE = 0.3  # the share of that which may come suddenly
_UNSEEN_PAYLOAD = 2.0  # times the least, which that may look like
_UNSEEN_SECONDS = 60.0  # in which that is forgotten
_BIAS_SECONDS = 0.4
"""Outside the calibration's poses, an error that comes this slowly is put down to the model, up to a bound."""
_SUSPECT = 0.3  # of the way to a trigger, from which on nothing is learned
_WORN = 1.25
"""Friction that has not come suddenly is told from this many times the least change."""
_CLEARS = 0.6
"""A change is told from its least size on, and until it falls to this share of that."""
_NO_CONTACT = np.zeros(3)


class TorqueWatch:
    watching = True

    def __init__(self, noise: Noise, strike_force: float, contact_force: float) -> None:
        self._noise = noise
        self._forces = strike_force, contact_force
        self._least = np.array([noise.payload, *noise.friction])
        self._quiet = _QUIET_SIGMAS * np.array(noise.floor)
        self._smoother = Smoother()
        self._spread = Spread(noise)
        self._trigger = ChangeDetector(self._least)
        self._known = LoadAndFriction(noise)
        self._recent: deque[Smoothed] = deque(maxlen=LOOK_BACK)
        self._unlearned = 0.0  # seconds
        self._disturbance: Disturbance | None = None
        self._echo = 0.0  # standard deviations
        self._bias = self._unseen = np.zeros(len(noise.floor))
        self._payload_margin = 1.0  # on the least payload, for having been outside the calibration's poses
        self._standing: dict[tuple[Kind, int | None], Explanation] = {}
        self._unloaded: float | None = None  # when there was last no sign of a payload
        self.drift: Floats = np.zeros(len(noise.floor))
        """How much more friction each joint has than was calibrated, without what came suddenly."""
        self.contact: Floats = _NO_CONTACT
        """During a disturbance: the force that would explain the newest residual, on the likeliest link."""
        self.nearness = 0.0
        """Of the newest residual to being taken for a blow, at 1."""
        self.explanations: list[Explanation] = []

    @classmethod
    def for_model(cls, model: Model, limb: Limb | None = None) -> "TorqueWatch | RestWatch | None":
        noise = model.learned(limb or limbs_of(model.arm)[0]).noise
        task = model.cell.task
        if noise is None:
            return None
        if noise.resting:
            return RestWatch(noise)
        return cls(noise, (task and task.strike_force) or math.inf, model.cell.safety.contact_force)

    @property
    def way_out(self) -> Floats:
        """The joint speeds that move the touched link along the ``contact``, at up to a metre a second."""
        return self._disturbance.contact.way_out if self._disturbance else np.zeros_like(self.drift)

    @property
    def pressing(self) -> bool:
        """Whether the tool has just pressed on its work."""
        disturbance = self._disturbance
        return disturbance is not None and disturbance.pressed is not None and disturbance.explanation is None

    def update(self, residual: Residual, *, supports: Floats | None = None) -> None:
        """``supports`` (n, 3) are the directions in which its work may push on the tool, if a policy has it at work."""
        row = self._smoother.add(residual)
        self._echo *= math.exp(-residual.span / _ECHO_SECONDS)
        self.contact = _NO_CONTACT
        if self._disturbance is None:
            self._keep_watch(row)
        if self._disturbance is None:
            self.explanations = list(self._standing.values())
        else:
            self._follow(self._disturbance, row, supports)

    def _error(self, row: Smoothed) -> Floats:
        return row.error - self._known.expected(row) - self._bias

    def _unexplained(self, row: Smoothed) -> Unexplained:
        doubt = self._known.doubt(row) + _UNSEEN_AT_ONCE * self._unseen
        left = self._spread.around(row, self._error(row), self._known.friction_factors, doubt)
        left.echo = self._echo
        return left

    def _keep_watch(self, row: Smoothed) -> None:
        """Most rows are well within the noise. Of those, only one in several is worked out in full."""
        raw = row.raw
        self._unlearned += raw.span
        learns = self._unlearned > _LEARNING_SECONDS
        left = None
        stands_out = 0.0
        if learns or (np.abs(self._error(row)) - row.hidden > self._quiet).any():
            left = self._unexplained(row)
            stands_out = strength(left, self._noise.force)
        self.nearness = stands_out / BLOW
        onset = self._trigger.sudden(raw, stands_out)
        if onset is None and learns and left is not None:
            onset = self._trigger.steady(left, self._unlearned)
            self._learn(left, stands_out)
        if onset is None:
            self._recent.append(row)
            return
        before = [self._unexplained(each) for each in self._recent if each.raw.time > onset - _LEAD_IN_SECONDS]
        self._open(onset, before)
        self._trigger.reset()

    def _open(self, onset: float, before: Sequence[Unexplained]) -> Disturbance:
        noise = structs.replace(self._noise, payload=self._noise.payload * self._payload_margin)
        self._disturbance = Disturbance(onset, before, noise, self._known.sizes)
        return self._disturbance

    def _learn(self, left: Unexplained, stands_out: float) -> None:
        row = left.row
        outside = self._spread.outside(row)
        fading = math.exp(-self._unlearned / _UNSEEN_SECONDS)
        self._payload_margin = 1 + max(_UNSEEN_PAYLOAD * outside, fading * (self._payload_margin - 1))
        if stands_out < SIGMAS and self._trigger.level < _SUSPECT and self._echo < _FAINTEST_ECHO:
            self._known.learn(left, self._unlearned)
            self._tell(row.raw.time)
        if outside or self._bias.any():
            self._unseen = bound = outside * _UNSEEN_SHARES.dot(np.abs((row.raw.load, row.friction)))
            self._bias = (self._bias + min(self._unlearned / _BIAS_SECONDS, 1.0) * left.error).clip(-bound, bound)
        self._unlearned = 0.0

    def _follow(self, disturbance: Disturbance, row: Smoothed, supports: Floats | None) -> None:
        left = self._unexplained(row)
        stands_out = strength(left, self._noise.force)
        self.nearness = stands_out / BLOW
        if disturbance.is_overtaken(row.raw.time, stands_out):
            disturbance = self._open(row.raw.time - CORRELATION_SECONDS, disturbance.rows)
        disturbance.add(left, stands_out, supports, self._forces)
        self.contact = disturbance.contact.force
        if disturbance.is_collision:
            self._echo = max(self._echo, _ECHO_SHARE * stands_out)
        if disturbance.over:
            self._close(disturbance)
        pending = disturbance.explanation if disturbance.lasting is None else None
        self.explanations = list((self._with(pending) if pending else self._standing).values())

    def _close(self, disturbance: Disturbance) -> None:
        self._disturbance = None
        self._recent.clear()
        if disturbance.lasting is None:
            return
        self._known.jump(disturbance.lasting)
        rows = [left for left in disturbance.rows if left.row.raw.time > disturbance.onset + 2 * CORRELATION_SECONDS]
        for left in rows[::4]:
            self._known.learn(left, 4 * left.row.raw.span)
        if disturbance.explanation:
            self._standing = self._with(disturbance.explanation)
        self._tell(disturbance.onset)

    def _with(self, news: Explanation) -> dict[tuple[Kind, int | None], Explanation]:
        """The standing changes, of which one that has grown or shrunk keeps its onset."""
        key = news.kind, news.place
        earlier = self._standing.get(key)
        found = self._standing | {key: replace(news, onset=earlier.onset) if earlier else news}
        if news.kind != "collision" and abs(news.size) < _CLEARS * self._least[_span_of(news)].mean():
            del found[key]
        return found

    def _tell(self, time: float) -> None:
        """Brings the standing changes up to date with the filter."""
        sizes = self._known.sizes
        sure = np.abs(sizes) / np.hypot(self._least, self._known.doubts)
        if self._unloaded is None or abs(sizes[0]) < _CLEARS * self._least[0]:
            self._unloaded = time
        if sure[0] > self._payload_margin:
            self._standing.setdefault(("payload", None), Explanation("payload", None, 0.0, self._unloaded))
        worn = int(sure[1:].argmax())
        if sure[1 + worn] > _WORN and all(kind != "friction" for kind, _ in self._standing):
            self._standing["friction", worn] = Explanation("friction", worn, 0.0, time, gradual=True)
        drift = sizes[1:].copy()
        for change in list(self._standing.values()):
            span = _span_of(change)
            self._standing = self._with(replace(change, size=float(sizes[span].mean())))
            if change.kind == "friction" and not change.gradual:
                joints = slice(None) if change.place is None else change.place
                drift[joints] = self.drift[joints]
        self.drift = drift


def _span_of(change: Explanation) -> slice:
    """Where a payload or friction change is among the payload and each joint's friction."""
    if change.kind == "payload":
        return slice(1)
    return slice(1, None) if change.place is None else slice(change.place + 1, change.place + 2)
