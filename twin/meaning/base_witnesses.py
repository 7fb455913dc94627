"""How well each way of reading a base's columns agrees with the physics."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from twindeck.twin.arrays import Floats, Indices
from twindeck.twin.physics import quaternions, rotations
from twindeck.twin.physics.feet import Feet
from twindeck.twin.physics.imu_mounts import ImuMounts

_SPAN_SECONDS = 0.08
_MOST_SPANS = 2000
_MOST_POSES = 80
_CLEARLY = 2.0  # times the best misfit

Witness = tuple[Callable[[Floats], float], float]
"""The misfit of a reading, and the least that counts against one."""


def clearly_best(readings: Mapping[str, Floats], witnesses: Sequence[Witness]) -> str:
    """By the first witness that tells them apart. Empty if none does."""
    for misfit, least in witnesses:
        misfits = {name: misfit(values) for name, values in readings.items()}
        best, second, *_ = sorted(misfits, key=misfits.__getitem__)
        if misfits[second] > max(_CLEARLY * misfits[best], least):
            return best
    return ""


def spans(time: Floats, values: Floats, seconds: float, most: int) -> tuple[Indices, Indices]:
    """Pairs of rows about that far apart, spread over the log, at which the values were measured anew."""
    changed = np.diff(values, axis=0, prepend=np.nan).any(axis=1)
    rows = np.flatnonzero(np.isfinite(values).all(axis=1) & (changed | (changed.sum() < 10)))
    first = rows[:: len(rows) // most + 1]
    last = rows[np.minimum(np.searchsorted(time[rows], time[first] + seconds - 1e-6), len(rows) - 1)]
    usable = (time[last] > time[first]) & (time[last] - time[first] < 0.6)
    return first[usable], last[usable]


def speed_misfit(time: Floats, pose: Floats, speeds: Floats) -> float:
    """Of velocities in the world against positions, or angular ones against quaternions, as a share of the motion."""
    first, last = spans(time, np.column_stack([pose, 0 * speeds]), _SPAN_SECONDS, _MOST_SPANS)
    known = np.flatnonzero(np.isfinite(speeds).all(axis=1))
    if not len(first):
        return 0.0
    areas = np.diff(time[known])[:, None] * (speeds[known[1:]] + speeds[known[:-1]]) / 2
    sums = np.concatenate([np.zeros((1, 3)), areas.cumsum(axis=0)])
    expected = sums[np.searchsorted(known, last)] - sums[np.searchsorted(known, first)]
    if pose.shape[1] == 4:
        moved = quaternions.rotation_vectors(quaternions.product(pose[last], rotations.inverse(pose[first])))
    else:
        moved = pose[last] - pose[first]
    errors, sizes = (np.percentile(np.linalg.norm(each, axis=1), 75) for each in (moved - expected, moved))
    return float(errors / (sizes + 0.05 * _SPAN_SECONDS))


def least_tilt(turns: Floats) -> float:
    """That which it keeps for a twentieth of the time."""
    tilts = quaternions.tilts(turns)
    return float(np.nanpercentile(tilts, 5)) if np.isfinite(tilts).any() else 0.0


def gravity_misfit(force: Floats, turns: Floats) -> float:
    """The angle between the vertical and what an accelerometer feels on average."""
    east, north, up = np.nansum(quaternions.rotated(turns, force), axis=0)
    return float(np.arctan2(np.hypot(east, north), up))


@dataclass(frozen=True)
class Legs:
    """A log's joints, in the model's order."""

    feet: Feet
    mounts: ImuMounts
    time: Floats
    position: Floats

    def of_base(self, turns: Floats, frame: str) -> Floats:
        """From those of the IMU at ``frame``. They are NaN but at a few rows, if joints lie between the two."""
        if not self.mounts.is_jointed(frame):
            return quaternions.product(turns, rotations.inverse(self.mounts.pose(frame, self.position[0])[1]))
        found = np.nan * turns
        for row in self._rows(turns):
            mount = self.mounts.pose(frame, self.position[row])[1]
            found[row] = quaternions.product(turns[row], rotations.inverse(mount))
        return found

    def unevenness(self, turns: Floats) -> float:
        """How far the robot's second lowest point usually is above its lowest (m), early in the log or throughout."""
        gaps = []
        for row in self._rows(turns):
            self.feet.place(self.position[row], turns[row])
            gaps.append(np.ptp(np.sort(self.feet.footprint(np.zeros(3)).bottoms[:, 2])[:2]))
        return float(min(np.median(gaps), np.median(gaps[: len(gaps) // 3 + 1]))) if gaps else 0.0

    def slip(self, place: Floats, turns: Floats) -> float:
        """The speed at which the feet on the ground would usually slide (m/s)."""
        speeds = []
        for first, last in zip(*spans(self.time, np.column_stack([place, turns]), 0.02, _MOST_POSES), strict=True):
            prints = []
            for row in (first, last):
                self.feet.place(self.position[row], turns[row])
                prints.append(self.feet.footprint(np.zeros(3)))
            if len(carried := self.feet.carried(prints[0], prints[1], None)):
                slid = np.linalg.norm((place[last] - place[first] - carried)[:, :2], axis=1).min()
                speeds.append(slid / (self.time[last] - self.time[first]))
        return float(np.mean(np.sort(speeds)[: 3 * len(speeds) // 4 + 1])) if speeds else 0.0

    def sole_heights(self, turns: Floats) -> tuple[Indices, Floats]:
        """Some rows, and in each how far every foot is above the lowest."""
        rows = self._rows(turns, 5 * _MOST_POSES)
        heights = np.zeros((len(rows), len(self.feet.names)))
        for own, row in zip(heights, rows, strict=True):
            self.feet.place(self.position[row], turns[row])
            own[:] = self.feet.soles()[:, 2] + self.feet.height
        return rows, heights

    def _rows(self, turns: Floats, most: int = _MOST_POSES) -> Indices:
        """Spread by the golden ratio, so that they do not keep step with a gait."""
        rows = np.flatnonzero(np.isfinite(turns).all(axis=1))
        return rows if len(rows) <= most else rows[np.unique((np.arange(most) * 0.618034 % 1 * len(rows)).astype(int))]
