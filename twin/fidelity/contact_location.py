"""Which link is touched, and how hard.

A force on a link turns the joints before it, and none after it. Each link is weighed by how likely a force from any
direction, at its middle or its end, is to give the torques that were seen. So a wrist is named only if it felt some.
"""

import math

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.fidelity.smoothing import Unexplained

_MEMORY_SECONDS = 0.3
_USUAL_FORCE = 200.0
_THICKNESS = 0.025  # of the limb's length: how far a touch may be from the line between two joints
_CROSSTALK = 0.1
"""A blow shakes the whole limb. Each joint shows up to this share of it, in units of its own healthy spread."""
_TOOL_ODDS = 1.0
"""The tool is taken to be touched as often as all of the other links together."""
_SURE = 0.85
_EYE = np.eye(3)


def contact_force(left: Unexplained, link: int) -> Floats:
    """The force on the end of this link that comes nearest to explaining one row. What no joint feels is left out."""
    spread = left.loose_spread(_MEMORY_SECONDS)
    levers = left.row.raw.levers[link] / spread
    normal = levers @ levers.T
    return np.array(-np.linalg.solve(normal + damping(normal), levers @ (left.error / spread)))


def damping(normal: Floats) -> Floats:
    """A stretched arm feels nothing along its length, and no force there should be invented."""
    scale = 2e-3 * np.trace(normal, axis1=-2, axis2=-1) + _USUAL_FORCE**-2
    return np.array(np.multiply.outer(scale, _EYE))


class ContactLocation:
    def __init__(self, joints: int) -> None:
        self._upstream = np.tile(np.tri(joints), (2, 1))
        self._weight = 0.0
        self._error = np.zeros(joints)
        self._spread = np.zeros(joints)
        self.likeliest = joints - 1
        self.link: int | None = None
        """None unless the touch is very likely on this link or one beside it."""

    def add(self, left: Unexplained, strength: float) -> None:
        """Rows count by the square of their ``strength``, so the end of a touch changes little."""
        self._weight = self._weight * math.exp(-left.row.raw.span / _MEMORY_SECONDS) + strength**2
        blend = strength**2 / self._weight
        self._error += blend * (left.error - self._error)
        self._spread += blend * (left.loose_spread() - self._spread)
        chances = self._chances(left.row.raw.levers, left.spread)
        nearby = np.convolve(chances, np.ones(3))[1:-1]
        self.likeliest = int(chances.argmax())
        sure = np.flatnonzero(nearby > _SURE)
        self.link = sure.item(chances[sure].argmax()) if len(sure) else None

    def _chances(self, ends: Floats, healthy: Floats) -> Floats:
        """By the density of τ ~ N(0, D + F² JᵀJ) at each place, where D is the noise and F the likely force."""
        error = self._error
        starts = np.concatenate([0 * ends[:1], ends[:-1]])
        lengths = np.linalg.norm(ends - starts, axis=1).max(axis=1)
        force = math.hypot(*error.tolist()) / (np.linalg.norm(ends[-1], axis=0).max() + 1e-9)
        shaken = _CROSSTALK * np.abs(error / healthy).max() * healthy
        noise = self._spread**2 + shaken**2 + self._upstream * (_THICKNESS * lengths.sum() * force) ** 2
        levers = force * np.concatenate([(starts + ends) / 2, ends])
        weighted = levers / noise[:, None]
        normals = weighted @ levers.mT + _EYE
        pulls = weighted @ error
        explained = np.vecdot(pulls, np.linalg.solve(normals, pulls[..., None])[..., 0])
        costs = (error**2 / noise + np.log(noise)).sum(axis=1) + np.linalg.slogdet(normals)[1] - explained
        odds = lengths / (lengths.sum() + 1e-9) + 0.01
        odds[-1] += _TOOL_ODDS
        chances = odds * np.exp((costs.min() - costs) / 2).reshape(2, -1).sum(axis=0)
        return np.array(chances / chances.sum())
