"""The units of time and speed, from how far the joints move at the speeds that the log gives."""

import math
from dataclasses import dataclass

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError, MapQuestion, NeedsMap
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.meaning.garbage import largest, sampled
from twindeck.twin.meaning.map_file import Map, advice, choosing
from twindeck.twin.meaning.units import CUSTOMARY, DEGREE, FRAMES, RPM, TIMES, UNSAID, factors

AGREES = 1.3
"""The ratio within which two measures of one speed count as the same."""
MIXES = {1.0: "", 1 / DEGREE: "deg", RPM / DEGREE: "deg", DEGREE: "rad", RPM: "rad"}
"""A unit of speed over a unit of angle, with the unit of angle that it gives away."""
_WINDOWS = 300
_WINDOW_ROWS = 6
_RATES = np.array([5, 10, 15, 20, 25, 30, 40, 50, 60, 100, 120, 125, 200, 250, 500, 1000])
_SLOWEST_STEP = 0.5
_SHORTEST_STEP = 4e-5
_PEAK_SPEEDS = 0.05, 6.0  # rad/s, of a robot that is seen to move
_SHORTEST_LOG = 0.5
_TRAVELS = 0.05  # rad


@dataclass(frozen=True)
class TimeUnit:
    """``scale`` gives seconds. With a ``doubt`` it is only what the times are shown by, and they stay in ``unit``."""

    scale: float = 1.0
    note: str = ""
    doubt: NeedsMap | None = None
    unit: str = CUSTOMARY


def travel_ratios(log: JointLog) -> Floats:
    """For each joint, Δq / ∫ q̇ dt in the file's numbers. NaN where it moves too little, or too unevenly, to tell."""
    ratios = np.full(len(log.joints), np.nan)
    if "velocity" not in log.values or len(log.time) < 3 * _WINDOW_ROWS:
        return ratios
    length = int(np.clip(len(log.time) // _WINDOWS, _WINDOW_ROWS, 40))
    rows = np.linspace(0, len(log.time) - length, _WINDOWS).astype(int)[:, None] + np.arange(length)
    rows = np.unique(rows, axis=0) if len(log.time) < 2 * _WINDOWS else rows
    spans = np.abs(log.time[rows[:, -1]] - log.time[rows[:, 0]])
    rows = rows[~(spans > 2 * np.median(np.nan_to_num(spans)))]  # not across a gap
    by_speed = np.trapezoid(log.values["velocity"][rows], log.time[rows][..., None], axis=1)
    travel = log.quantity("position")[rows[:, -1]] - log.quantity("position")[rows[:, 0]]
    for joint, (moved, expected) in enumerate(zip(travel.T, by_speed.T, strict=True)):
        usable = np.isfinite(moved) & (np.abs(expected) > 0)
        if usable.sum() >= 10:
            usable &= np.abs(expected) >= 0.3 * np.sort(np.abs(expected[usable]))[-5]
            low, middle, high = np.percentile(moved[usable] / expected[usable], (25, 50, 75))
            if high - low < 0.4 * abs(middle):
                ratios[joint] = middle
    return ratios


def usual_ratio(log: JointLog, ratios: Floats) -> float:
    """Of most joints, with the units that are stated taken out. What is left is the unit of time, times a mix."""
    position, velocity = (np.nan_to_num(factors(log.units_of(name)), nan=1) for name in ("position", "velocity"))
    known = np.sort(np.abs(ratios * position / velocity)[np.isfinite(ratios)])
    return float(known[len(known) // 2]) if len(known) else math.nan


def agrees(first: float, second: float) -> bool:
    return 1 / AGREES < first / second < AGREES


def unix_unit(stamp: float | None) -> str:
    """The unit in which a first stamp is a date of this century, if any."""
    return next((unit for unit, scale in TIMES.items() if stamp and 1e9 < stamp * scale < 4e9), "")


def usual_step(time: Floats) -> float:
    """Zero if it never advances."""
    steps = np.abs(sampled(np.diff(time)))
    return float(np.median(steps[steps > 0])) if (steps > 0).any() else 0.0


def time_unit(log: JointLog, ratio: float, plan: Map) -> TimeUnit:
    """``ratio`` is the ``usual_ratio``."""
    (said,) = log.units.get("time", ("s",))
    step = usual_step(log.time)
    if said in TIMES:
        if plan.rate or plan.times not in ("", said):
            raise InputError(f"the log says that its times are in {said}, so the map cannot give times or rate")
        return TimeUnit(TIMES[said])
    if plan.rate:
        return TimeUnit(1 / (plan.rate * step) if step else 1.0)
    if said == FRAMES:
        if plan.times:
            raise InputError("the log has no times, so the map must give its rate, and not times")
        return _from_frames(log, step, ratio)
    if plan.times:
        if said == CUSTOMARY and plan.times != "s" and 0 < step * TIMES[plan.times] < 2.5 * _SHORTEST_STEP:
            raise InputError(f"the map says that the times are in {plan.times}, but steps of {step:g} are seconds")
        return TimeUnit(TIMES[plan.times])
    unit, proof = _proven(log, step, ratio)
    if not unit and step > _SLOWEST_STEP:
        position = _about_radians(log)
        peak = peak_speed(position, step)
        unit = _by_motion(len(log.time), step, peak)
        proof = "which alone gives the joints the speeds of a robot"
        rests = largest(sampled(position) - position[0]) < _TRAVELS
        crawls = peak / TIMES["ms"] <= _PEAK_SPEEDS[1]
        if said == CUSTOMARY and (not crawls or (step <= 1 and rests)):
            return TimeUnit()
        if not unit or (said == CUSTOMARY and unit == "ms"):
            likeliest = "ms" if crawls and not rests else "s"
            return _asked(f"the times, in steps of {step:g}, could be seconds or milliseconds", likeliest)
    elif not unit and said == UNSAID and not math.isnan(ratio) and not any(agrees(ratio, mix) for mix in MIXES):
        return _asked(f"the joints move {ratio:.3g} times as far as their speeds and the times in seconds would give")
    if unit in ("", "s"):
        return TimeUnit()
    return TimeUnit(TIMES[unit], f"the times are in {unit}, {proof}, and were converted")


def _proven(log: JointLog, step: float, ratio: float) -> tuple[str, str]:
    """A column that counts frames must not pass for seconds at a speed in degrees, so a mix needs a usual rate."""
    for mix in MIXES:
        for unit, scale in TIMES.items():
            usual = step * scale > _SHORTEST_STEP and (mix == 1 or (step != 1 and step * scale <= _SLOWEST_STEP))
            if usual and agrees(ratio, mix * scale):
                return unit, "as the speeds show"
    unit = unix_unit(log.epoch)
    if unit and _SHORTEST_STEP < step * TIMES[unit] < 100:
        return unit, "counted from 1970"
    return "", ""


def peak_speed(position: Floats, step: float) -> float:
    """Of the fastest joint, without the odd leap."""
    moves = np.sort(np.fmax.reduce(np.abs(sampled(np.diff(position, axis=0))), axis=1, initial=0))
    return float(moves[int(0.95 * (len(moves) - 1))] / step)


def _about_radians(log: JointLog) -> Floats:
    """The positions, taking large angles without a unit for degrees."""
    position = log.quantity("position")
    sizes = np.nan_to_num(factors(log.units_of("position")), nan=1 if largest(position) < 2 * math.tau else DEGREE)
    return np.asarray(position * sizes)


def _by_motion(rows: int, step: float, peak: float) -> str:
    """Steps of one may be a count of frames, at any rate."""
    for unit, scale in TIMES.items() if step != 1 else ():
        long_enough = rows * step * scale >= _SHORTEST_LOG and step * scale > _SHORTEST_STEP
        if long_enough and _PEAK_SPEEDS[0] < peak / scale < _PEAK_SPEEDS[1] and (scale == 1 or step * scale <= 1):
            return unit
    return ""


def _from_frames(log: JointLog, step: float, ratio: float) -> TimeUnit:
    """Speeds in an unknown unit could make one usual rate look like another, but not like a camera's in radians."""
    if step and not math.isnan(ratio):
        errors = np.abs(_RATES * ratio * step - 1)
        rate = _RATES.item(errors.argmin())
        unmistakable = errors.min() < 0.03 and rate <= 60 and largest(log.quantity("position")) < math.tau
        if unmistakable or (errors.min() < 0.08 and UNSAID not in log.units_of("velocity")):
            return TimeUnit(1 / (rate * step), f"the log has no times, and its speeds show {rate} rows a second")
    shown = f"{1 / step:g}" if 0 < step < 1 else "30"
    text = f"the log has no times, and does not say how many rows there are a second: {advice('rate', shown)}"
    return TimeUnit(doubt=NeedsMap(text, MapQuestion("rate", (shown,))), unit=FRAMES)


def _asked(doubt: str, likeliest: str = "s") -> TimeUnit:
    choices = tuple(dict.fromkeys([likeliest, *TIMES]))
    text = f"{doubt}: {choosing('times', choices)}, or rate = 30 if they count frames"
    return TimeUnit(doubt=NeedsMap(text, MapQuestion("times", choices)), unit=UNSAID)
