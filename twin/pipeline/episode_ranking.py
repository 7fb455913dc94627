"""Which episodes stray furthest from the twin.

Each measure's RMS over an episode is divided by that of the log's median episode, and the ratios are averaged. That
needs no calibration, since what the twin always gets wrong counts for every episode alike.
"""

import bisect
import math
from dataclasses import dataclass
from itertools import islice
from operator import attrgetter
from statistics import fmean, median_low
from typing import Literal, NamedTuple

import numpy as np

from twindeck.comms.phrases import NOTHING, Phrase, phrase
from twindeck.twin.arrays import Floats
from twindeck.twin.fidelity.metrics import BASE_STATE, METRICS, Metric
from twindeck.twin.history.base_columns import BASE_TILT
from twindeck.twin.history.store import Store
from twindeck.twin.history.updates import EpisodeAt
from twindeck.twin.physics.arm import Arm

_GRIPPER = Metric("gripper_error", "physical", phrase("Gripper error"), "%", 100, 0, NOTHING, NOTHING)
MEASURES = METRICS | {_GRIPPER.key: _GRIPPER}
_NOISE = {"tool_error": 2e-4, "joint_error": 1e-3, "torque_residual": 0.02, "base_error": 1e-3, _GRIPPER.key: 0.02}
"""Added to each RMS in quadrature, in SI units, so that a measure which is all but zero does not decide."""
_SETTLING = 0.5
"""Seconds that are left out where the twin starts anew, with no knowledge of the commands before."""


class ErrorSummary(NamedTuple):
    """From the twin, by one measure, in SI units."""

    rms: float
    peak: float
    time: float  # of the peak


@dataclass(frozen=True)
class Straying:
    rank: int
    ratio: float  # to the median episode
    deviations: dict[str, ErrorSummary]
    measure: str  # the one that is most unusual

    @property
    def worst(self) -> ErrorSummary:
        return self.deviations[self.measure]


class EpisodeRanking:
    def __init__(self, store: Store, arm: Arm | None) -> None:
        self.store = store
        self.arm = arm
        self.strayings: dict[str, Straying] = {}
        """By the episode's key, from the furthest. One that cannot be measured is not among them."""
        self.frames = store.frames
        self._measured: dict[str, dict[str, ErrorSummary]] = {}
        self._newest: EpisodeAt | None = None

    def advance(self, most: int | None = None) -> bool:
        """Takes in so many more of the episodes that the twin has got through. Returns whether there were any."""
        store = self.store
        if not store.episodes or store.episodes[-1] is self._newest:
            return False
        reached = store.frames.end if store.live or store.health.progress < 1 else math.inf
        first = bisect.bisect_left(store.episodes, self._newest.time, key=attrgetter("time")) if self._newest else 0
        waiting = (each for each in store.episodes[first:] if each.time <= reached and each.key not in self._measured)
        episodes = list(islice(waiting, most))
        if not episodes:
            return False
        self._newest = episodes[-1]
        self._measured |= {each.key: self._deviations(each) for each in episodes}
        if next(iter(self._measured)) != store.episodes[0].key:  # the store has forgotten the oldest
            self._measured = {
                key: self._measured[key] for each in store.episodes if (key := each.key) in self._measured
            }
        self._rank()
        return True

    def needs(self, episode: EpisodeAt) -> Phrase:
        """Why an episode has no rank. Nothing, if its turn is still to come."""
        if episode.key not in self._measured:
            return NOTHING
        if self.arm is None:
            return phrase("a model of the robot")
        if self.arm.floating and np.isnan(self.frames.between([BASE_TILT], episode.start, episode.time)[1]).all():
            return BASE_STATE
        if episode.episode.duration <= _SETTLING:
            return phrase("a longer episode")
        return phrase("commanded positions or joint torques")

    def _deviations(self, episode: EpisodeAt) -> dict[str, ErrorSummary]:
        arm = self.arm
        if arm is None or "tool_error" not in self.frames.index:
            return {}
        start = episode.start + _SETTLING if episode.stands_alone else episode.start
        keys = ["tool_error", "torque_residual"]
        if arm.floating:
            keys.append("base_error")
        if not arm.slides[arm.moving].any():  # or metres would pass for angles
            keys.append("joint_error")
        fingers = [f"{arm.joints[joint]}.{name}" for name in ("position", "twin") for joint in arm.grippers]
        times, values = self.frames.between([*keys, *fingers], start, episode.time)
        errors = dict(zip(keys, values, strict=False))
        if fingers:
            position, twin = np.split(values[len(keys) :], 2)
            travel = (arm.high - arm.low)[arm.grippers, None]
            errors[_GRIPPER.key] = np.fmax.reduce(np.abs(position - twin) / travel)
        return {metric: _deviation(times, own) for metric, own in errors.items() if np.isfinite(own).any()}

    def _rank(self) -> None:
        measured = {key: own for key, own in self._measured.items() if own}
        ratios: dict[str, dict[str, float]] = {key: {} for key in measured}
        for measure, noise in _NOISE.items():
            sizes = {key: math.hypot(own[measure].rms, noise) for key, own in measured.items() if measure in own}
            usual = median_low(sizes.values()) if sizes else math.nan
            for key, size in sizes.items():
                ratios[key][measure] = size / usual
        means = {key: fmean(own.values()) for key, own in ratios.items()}
        self.strayings = {
            key: Straying(rank, means[key], measured[key], max(ratios[key], key=ratios[key].__getitem__))
            for rank, key in enumerate(sorted(means, key=means.__getitem__, reverse=True), 1)
        }


def outcome_of(store: Store, episode: EpisodeAt) -> Literal["failure", "success", "unknown"]:
    """The user's mark counts before the log's own word."""
    if store.failed(episode):
        return "failure"
    return "success" if episode.key in store.marks or episode.episode.success else "unknown"


def _deviation(times: Floats, errors: Floats) -> ErrorSummary:
    known = np.isfinite(errors)
    errors = errors[known]
    return ErrorSummary(math.sqrt(np.mean(errors**2)), float(errors.max()), float(times[known][errors.argmax()]))
