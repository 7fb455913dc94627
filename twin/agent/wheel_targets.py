"""The angles that the wheels' servos aim at."""

import numpy as np

from twindeck.twin.arrays import Floats, Mask

SLACK = 0.25  # rad
LAG = 0.3  # s
_AT_ITS_END = 0.99  # of the lead that is allowed


class WheelTargets:
    """They add up the wheels' commanded steps, and stay near the wheels: within ``SLACK``, and what a wheel turns in
    ``LAG``. So a wheel that is blocked, or forced round, has nothing to make up for afterwards.

    Told to stand, a wheel's slack is only ``braking``: the lead at which its servo gives all that it has.
    They never wrap, though the measured angles may.
    """

    def __init__(self, angles: Floats, longest_step: float, braking: Floats) -> None:
        self.angles = angles.copy()
        self._longest_step = longest_step
        self._braking = np.minimum(braking, SLACK)
        self._forwards = self._backwards = np.zeros(len(angles))
        self._measured = angles.copy()
        self._behind = self._ahead = np.full(len(angles), SLACK)

    @property
    def lead(self) -> Floats:
        """How far each wheel has yet to turn."""
        return self.angles - self._measured

    def sense(self, angles: Floats, speeds: Floats) -> None:
        """What is not measured stays as it was."""
        turned = (angles - self._measured + np.pi) % (2 * np.pi) - np.pi
        lead = self.lead
        travel = LAG * np.where(np.isfinite(speeds), speeds, 0.0)
        self._forwards = np.maximum(travel, 0.0)
        self._backwards = np.maximum(-travel, 0.0)
        self._ahead = np.maximum(SLACK + self._forwards, np.minimum(lead, self._ahead))
        self._behind = np.maximum(SLACK + self._backwards, np.minimum(-lead, self._behind))
        self._measured = self._measured + np.where(np.isfinite(turned), turned, 0.0)

    def blocked(self, speeds: Floats) -> Mask:
        """The wheels whose targets can go no further in the direction of these speeds."""
        return np.asarray(np.sign(speeds) * self.lead >= _AT_ITS_END * np.where(speeds > 0, self._ahead, self._behind))

    def advance(self, steps: Floats) -> None:
        lead = np.minimum(np.maximum(self.lead + steps, -self._behind), self._ahead)
        if not any(steps.tolist()):
            lead = np.minimum(np.maximum(lead, -self._braking - self._backwards), self._braking + self._forwards)
        self.angles = self.angles + np.minimum(np.maximum(lead - self.lead, -self._longest_step), self._longest_step)
