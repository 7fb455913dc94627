"""Learns what differs from the calibration today: a Kalman filter over the payload and each joint's friction.

The state is the payload's mass and first moment about the tool point, the share by which each joint's friction is
higher at its usual speed, how much more that share is at twice the speed, and each drive's error in gain. The residual
is H x. Its doubt is √(H P Hᵀ), which is large in any motion that the day's work has not shown yet.
"""

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.fidelity.smoothing import CORRELATION_SECONDS, Smoothed, Unexplained
from twindeck.twin.spec.calibration import Noise

_DOUBT_SIGMAS = 2.5
_ERRORS_LAST_SECONDS = 0.5
"""A model's errors stay alike for about this long, so it takes that much motion to count as one measurement."""
_USUAL_PAYLOAD = 12.0  # times the least, which makes it about a tenth of the arm's own mass
_USUAL_OVERHANG = 0.1  # m
_DAILY_SHARE = 0.15
_DAILY_SPEED_SHARE = 0.08
_DAILY_GAIN = 0.012  # a motor's magnets weaken as it warms
_ALIKE = 0.4
"""The joints of one arm are cold or warm together, so their shares are correlated by this much."""
_WANDER = 0.002  # of friction, and of the usual payload, in a second's random walk
_USUAL_SPEED = 0.5  # rad/s, where a calibration does not say


class LoadAndFriction:
    def __init__(self, noise: Noise) -> None:
        joints = len(noise.floor)
        self._speeds = np.array(noise.speeds or [_USUAL_SPEED] * joints)
        mass = _USUAL_PAYLOAD * noise.payload
        spreads = [mass, *[_USUAL_OVERHANG * mass] * 3, *[_DAILY_SHARE] * joints, *[_DAILY_SPEED_SHARE] * joints]
        spreads += [_DAILY_GAIN] * joints
        self._prior = np.square(spreads)
        self._wander = np.square(_WANDER * np.array([*spreads[:4], *[1.0] * joints, *[0.5] * joints, *[0.1] * joints]))
        self._frictions = slice(4, 4 + joints)
        self._state = np.zeros(len(spreads))
        self._covariance = np.diag(self._prior)
        self._covariance[self._frictions, self._frictions] += _ALIKE * _DAILY_SHARE**2 * (1 - np.eye(joints))
        self._alone = np.eye(joints)
        self._told = np.r_[0, self._frictions]
        self._weights = np.zeros((7, joints))  # of a row's shapes
        self._rested = np.zeros(joints)
        self._publish()

    def expected(self, row: Smoothed) -> Floats:
        """H x."""
        return np.asarray((self._weights * row.shapes).sum(axis=0))

    def doubt(self, row: Smoothed) -> Floats:
        shapes = self._shapes(row)
        return np.asarray(_DOUBT_SIGMAS * np.sqrt((self._covariance.dot(shapes) * shapes).sum(axis=0)))

    def learn(self, left: Unexplained, seconds: float) -> None:
        """From a row that stands for this long."""
        row = left.row
        shapes = self._shapes(row)
        # A joint at rest holds one error for as long as it rests, so a whole rest says little more than its start.
        self._rested = (self._rested + seconds) * (row.raw.hidden > left.spread)
        stiction = row.hidden * (1 + self._rested / CORRELATION_SECONDS) / 2
        noise = (left.spread**2 + left.flexing**2) * max(_ERRORS_LAST_SECONDS / seconds, 1.0) + stiction**2
        covariance = self._covariance
        covariance += np.diag(seconds * self._wander * (covariance.diagonal() < self._prior))
        shared = covariance.dot(shapes)
        gain = np.linalg.solve(shapes.T.dot(shared) + np.diag(noise), shared.T)
        self._state = self._state + (row.error - self._state.dot(shapes)).dot(gain)
        covariance -= shared.dot(gain)
        self._covariance = (covariance + covariance.T) / 2
        self._publish()

    def jump(self, change: Floats) -> None:
        """The ``sizes`` have changed by about this much, so what was known of those is forgotten."""
        mass, shares = change[0], change[1:]
        self._state[0] += mass
        self._state[self._frictions] += shares
        spreads = np.concatenate(
            [[mass], [_USUAL_OVERHANG * mass] * 3, shares, _DAILY_SPEED_SHARE * shares, 0 * shares]
        )
        self._covariance += np.diag(spreads**2)
        self._publish()

    def _shapes(self, row: Smoothed) -> Floats:
        """Hᵀ: the residual of one unit of each state."""
        own = row.shapes[:3].copy()
        own[1] = own[1] / self._speeds - own[0]
        return np.concatenate([row.per_load, *(own[:, None] * self._alone)])

    def _publish(self) -> None:
        share, with_speed, gain = self._state[4:].reshape(3, -1)
        self._weights[:3] = share - with_speed, with_speed / self._speeds, gain
        self._weights[3:] = self._state[:4, None]
        self.sizes: Floats = self._state[self._told]
        """The payload in kg, then each joint's extra friction as a share."""
        self.doubts: Floats = _DOUBT_SIGMAS * np.sqrt(self._covariance.diagonal()[self._told])
        self.friction_factors: Floats = np.maximum(1 + share, 1)
        """How many times the calibrated friction each joint may have."""
