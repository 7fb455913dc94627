"""How far healthy pictures from a camera on the robot stray, given how fast it moves and how far off its view is."""

import daqp
import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.diagnosis.pictures.healthy_view import HealthyView
from twindeck.twin.diagnosis.pictures.mount import Sighting
from twindeck.twin.physics.wheels import Wheels

MOST_SAMPLES = 100
_FEWEST_SAMPLES = 12
_TIMES_USUAL = np.array([3.0, 2.0, 2.5])
_AT_REST = 0.01
_BEYOND_SEEN = 2.0
_RIDGE = 1e-9
_STEEPEST = 1e12
_JOINT_PROOF = 0.02  # rad or m
_BASE_PROOF = 0.2  # more, since a camera on a base may look at what is far away


def strain(view: HealthyView, sighting: Sighting) -> Floats:
    """What brings out a late stamp, motion blur, and errors in the model: 1, two speeds, and the distance."""
    scale = np.repeat([1 / view.depth, 1.0], 3)
    relative = np.linalg.norm(scale * (sighting.twist - view.twist))
    return np.array([1.0, relative, np.linalg.norm(scale * sighting.twist), view.distance(sighting.pose)])


def proofs_for(joints: int, wheels: Wheels | None) -> Floats:
    """For each joint, and then for the base's pose."""
    proofs = np.repeat([_JOINT_PROOF, _BASE_PROOF], [joints, 7])
    if wheels is not None:
        proofs[wheels.joints] = _BASE_PROOF / wheels.radii
    return proofs


class Scatter:
    """A sample is a strain, then the shares of a fixed camera's limits for a move, for blur and for light.

    It learns from the first hundred in motion and then no more, so that it never gets used to a fault.
    """

    def __init__(self, samples: list[list[float]]) -> None:
        self.samples = samples
        self._fit: tuple[Floats, Floats] | None = None
        """The greatest of each strain, and each share's slopes by them."""

    def add(self, strained: Floats, shares: list[float]) -> None:
        if len(self.samples) < MOST_SAMPLES and strained[1:].max() > _AT_REST:
            self.samples.append(np.append(strained, shares).tolist())
            self._fit = None

    def limits(self, strained: Floats) -> Floats:
        """As multiples of a fixed camera's. They are infinite in motion until enough like it has been seen."""
        if len(self.samples) < _FEWEST_SAMPLES:
            return np.full(3, np.inf if strained[1:].max() > _AT_REST else 1.0)
        if self._fit is None:
            strains, shares = np.split(np.array(self.samples), [len(strained)], axis=1)
            self._fit = strains.max(axis=0), np.array([_non_negative_fit(strains, each) for each in shares.T])
        most, slopes = self._fit
        if (strained > _BEYOND_SEEN * most + _AT_REST).any():
            return np.full(3, np.inf)
        return np.asarray(np.maximum(_TIMES_USUAL * (slopes @ strained), 1.0))


def _non_negative_fit(inputs: Floats, targets: Floats) -> Floats:
    """By least squares. SciPy's would hold the monitor up for a quarter of a second while it loads."""
    count = inputs.shape[1]
    squares = inputs.T @ inputs + _RIDGE * np.eye(count)
    slopes, *_ = daqp.solve(squares, -targets @ inputs, np.eye(count), np.full(count, _STEEPEST), np.zeros(count))
    return np.asarray(np.maximum(slopes, 0))


class JointDoubt:
    """A camera whose pose is unknown may ride on the robot. It is not judged after a move that may have carried it.

    A joint does not carry it if the picture has stayed put while that joint moved as far as its place in ``proofs``.
    """

    _STIRS = 0.002  # rad or m

    def __init__(self, proofs: Floats) -> None:
        self.proofs = proofs
        self.low = np.full(len(proofs), np.inf)
        self.high = np.full(len(proofs), -np.inf)
        """Over these ranges the picture has stayed put."""
        self._doubtful = False

    def doubts(self, joints: Floats, *, stayed: bool) -> bool:
        if stayed or np.isinf(self.low).any():
            self.low = np.minimum(self.low, joints)
            self.high = np.maximum(self.high, joints)
        outside = (joints < self.low - self._STIRS) | (joints > self.high + self._STIRS)
        self._doubtful = not stayed and (self._doubtful or bool((outside & (self.high - self.low < self.proofs)).any()))
        return self._doubtful
