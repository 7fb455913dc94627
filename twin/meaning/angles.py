"""The unit of a log's positions, from the joints' ranges and whatever else bears witness."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from twindeck.twin.arrays import Floats, Mask
from twindeck.twin.errors import InputError, MapQuestion, NeedsMap
from twindeck.twin.meaning import so_arms
from twindeck.twin.meaning.clock import peak_speed
from twindeck.twin.meaning.garbage import largest, sampled
from twindeck.twin.meaning.map_file import Map, choosing
from twindeck.twin.meaning.names import Joints, so_arm_roles
from twindeck.twin.meaning.units import (
    ANGLES,
    CUSTOMARY,
    DEGREE,
    FRACTION,
    LENGTHS,
    LEROBOT,
    UNSAID,
    Conversion,
    factors,
    wrapped,
)

SLACK = 0.35
"""Radians by which a real joint may pass its model's range."""
_SPINNING = re.compile(r"wheel|rotor|spin|roller|conveyor|caster", re.IGNORECASE)
_OFF_ZERO = 0.5
_FASTEST = 3.5  # rad/s, a little more than most arms allow
_RIGHT_ANGLE_WITHIN = 1e-3
_NOTES = {
    "deg": "the angles are degrees, as {}, and were converted",
    "ticks": "the values are encoder ticks, 4096 to a turn; without the arm's calibration, zero is taken at 2048",
    "normalised": "the values are normalised to each joint's range, so radians from its nominal range are approximate",
    "old_deg": "the zeros and signs are converted from LeRobot's older ones, which is approximate",
}
Witness = Callable[[], tuple[str, str]]
"""Gives rad or deg with the reason, UNSAID if it only casts doubt on radians, or nothing."""


@dataclass(frozen=True)
class PositionUnits:
    conversion: Conversion
    notes: tuple[str, ...] = ()
    doubt: NeedsMap | None = None
    proven: bool = True
    """False where the format's custom holds only because the robot has not yet left its zero pose."""


@dataclass(frozen=True)
class Extent:
    """Of each joint's values, without the odd stray one."""

    least: Floats
    most: Floats

    @classmethod
    def of(cls, values: Floats) -> "Extent":
        ordered = np.sort(sampled(values, 4000), axis=0)
        counts = np.isfinite(ordered).sum(axis=0)
        strays = np.where(counts > 30, 2, 0)
        joints = np.arange(values.shape[1])
        return cls(ordered[strays, joints], ordered[np.maximum(counts - 1 - strays, 0), joints])

    @property
    def size(self) -> Floats:
        return np.nan_to_num(np.fmax(-self.least, self.most))

    def excess(self, joints: Joints, scale: Floats | float = 1.0, offset: Floats | float = 0.0) -> Floats:
        """How far each goes beyond its range."""
        ends = np.sort([self.least * scale + offset, self.most * scale + offset], axis=0)
        return np.asarray(np.fmax(np.fmax(joints.low - ends[0], ends[1] - joints.high), 0))


def not_radians(extent: Extent, joints: Joints) -> Mask:
    """The turning joints that are both out of their range and past half a turn."""
    return ~joints.slides & ~joints.grippers & (extent.excess(joints) > SLACK) & (extent.size > math.pi + SLACK)


def are_degrees(extent: Extent, joints: Joints, turning: Mask) -> bool:
    """One joint alone that is far out may have a broken encoder, so it takes two."""
    wound = turning & (extent.size > math.tau + SLACK)
    impossible = (not_radians(extent, joints) & turning).any() and wound.sum() >= min(2, turning.sum())
    return bool(impossible and (extent.excess(joints, DEGREE)[turning] <= SLACK).all())


def position_units(
    position: Floats, step: float, said: tuple[str, ...], joints: Joints, plan: Map, witness: Witness
) -> PositionUnits:
    """``step`` is the seconds between rows."""
    joints = so_arms.with_so_ranges(joints)
    wraps = _counting_to_360(position, said, joints) if plan.angles in ("", "deg") else None
    position = position if wraps is None else wrapped(position, wraps)
    extent = Extent.of(position)
    scale = factors(said)
    scale[joints.slides & np.isin(said, list(ANGLES))] = np.nan  # a map's one unit, beside a sliding finger
    fractions = np.equal(said, FRACTION) & (joints.grippers | (joints.places < 0))
    loose = np.isnan(scale) & ~fractions
    turning = loose & ~joints.slides & ~joints.grippers & np.isfinite(extent.most)
    given = set(said).intersection(ANGLES)
    if plan.angles and not (loose & ~joints.slides).any() and given != {plan.angles}:
        raise InputError(f"the log states the unit of each position, so the map cannot say angles = {plan.angles!r}")
    servos = LEROBOT in said or so_arm_roles(joints.own) is not None
    unit = plan.angles or (given.pop() if len(given) == 1 and CUSTOMARY not in said else "")
    notes = []
    posture = _holds_a_posture(position[:, turning], step)
    if plan.angles == "deg" and _are_si_already(extent, said, turning, witness, posture):
        raise InputError("the map says that the angles are degrees, but they are radians already, as in an export")
    if not unit:
        unit, reason = _found(position, extent, said, joints, turning, servos, witness, posture)
        if reason:
            notes.append(_NOTES.get(unit, "the angles have no unit, and are radians, as {}").format(reason))
    elif unit in _NOTES and unit != "deg":
        notes.append(_NOTES[unit])
    if unit == "deg" and so_arms.has_old_zeros(joints, extent.most) and not (plan.angles and _fits(extent, joints)):
        return PositionUnits(Conversion.scaling(scale, said), doubt=_old_zeros())
    offset = np.zeros(len(said))
    scale[loose], offset[loose] = (each[loose] for each in _conversion(unit, extent, joints, LEROBOT in said))
    scale[fractions], offset[fractions] = (each[fractions] for each in _of_travel(joints, 1))
    if unit != "rad" and not plan.angles and (joints.places >= 0).any():
        scale[loose & (joints.places < 0)] = np.nan  # it may slide, for all that is known
    slack = np.where(joints.slides, 2 * (joints.high - joints.low), math.pi)
    scale[joints.grippers & loose & (extent.excess(joints, scale, offset) > slack)] = np.nan
    conversion = Conversion.scaling(scale, said, offset)
    if (in_millimetres := loose & joints.slides & (scale == LENGTHS["mm"])).any():
        notes.append(f"{joints.listed(in_millimetres)} fit their range as millimetres, and were converted")
    if wraps is not None and unit == "deg":
        conversion = replace(conversion, wraps=wraps)
        notes.append(f"{joints.listed(wraps)} count from 0 to 360 degrees, and were brought into their ranges")
    doubt = None
    if not unit:
        doubt = _asked(extent, joints, turning, servos)
    elif (unsettled := conversion.open & joints.needed & (joints.places >= 0)).any():
        advice = "end their headers with (m) or (mm), or give a --map of the columns"
        doubt = NeedsMap(f"the positions of {joints.listed(unsettled)} fit their range in no known unit: {advice}")
    elif (wrong := np.equal(said, "rad") & not_radians(extent, joints)).any() and plan.time is None:
        advice = "correct the headers, or give a --map of the columns"
        doubt = NeedsMap(f"{joints.listed(wrong)} would be far out of range in the radians that are stated: {advice}")
    elif (unsettled := conversion.open & (joints.places >= 0)).any():
        notes.append(f"the unit of {joints.listed(unsettled)} is not known, so the twin does without it")
    return PositionUnits(conversion, tuple(notes), doubt, bool(not turning.any() or extent.size[turning].max() > 0.1))


def _found(
    position: Floats,
    extent: Extent,
    said: tuple[str, ...],
    joints: Joints,
    turning: Mask,
    servos: bool,
    witness: Witness,
    posture: bool,
) -> tuple[str, str]:
    """The unit of the turning joints, if the data settles it, with the reason if that is worth saying."""
    if not turning.any():
        return "rad", ""
    wound = turning & (extent.size > math.tau + SLACK)
    customary = all(unit in (CUSTOMARY, FRACTION) for unit, turns in zip(said, turning, strict=True) if turns)
    if servos and wound.any():
        is_arm = bool((joints.places >= 0).any() or so_arm_roles(joints.own))
        unit = so_arms.servo_unit(position[:, turning], is_arm=is_arm)
        if unit == "normalised" and not np.isfinite(joints.high - joints.low)[turning].all():
            return "", ""
        return unit, "their steps or their extent show"
    if are_degrees(extent, joints, turning):
        return "deg", "only those fit the joints' ranges"
    unit, reason = witness()
    if unit == "deg" and _fits(extent, joints):
        return unit, reason
    if unit == UNSAID or (not_radians(extent, joints) & turning).any():
        return "", ""
    if customary:
        bounded = turning & [not _SPINNING.search(name) for name in joints.own]
        far = bounded & (extent.size > 2 * math.tau) & np.isinf(joints.high)
        return "rad" if unit or 2 * far.sum() <= max(bounded.sum(), 2) else "", ""
    if unit == "rad":
        return unit, reason
    if posture and extent.excess(joints)[turning].max() <= SLACK:
        return "rad", "the posture shows: in degrees the arm would hover just beside zero"
    return "", ""


def _are_si_already(extent: Extent, said: tuple[str, ...], turning: Mask, witness: Witness, posture: bool) -> bool:
    if set(said) != {CUSTOMARY} or not turning.any() or extent.size[turning].max() > math.tau + SLACK:
        return False
    unit, _ = witness()
    return unit == "rad" or (not unit and posture)


def _holds_a_posture(position: Floats, step: float) -> bool:
    """Whether several joints stay, or begin at rest, well clear of zero, and all within half a turn, as at work.

    An arm that is within three degrees of zero in every joint was sent there, and moves about it or away from it.
    If it moves about it, it would mostly be too fast in radians. Nor would it begin at multiples of π/2.
    """
    sizes = np.abs(sampled(position))
    if not sizes.size or largest(sizes) > math.pi + SLACK:
        return False
    several = max(3, sizes.shape[1] / 3)
    right_angles = np.abs(sizes[0][:, None] - [math.pi / 2, math.pi]) < _RIGHT_ANGLE_WITHIN
    if right_angles.sum() >= 2 or (np.fmin.reduce(sizes) > _OFF_ZERO).sum() >= several:
        return True
    steps = np.diff(position[:5000], axis=0)
    rests = len(steps) > 10 and step > 0 and largest(steps[0]) < 0.05 * largest(steps)
    return bool(rests and (sizes[0] > _OFF_ZERO).sum() >= several and peak_speed(position, step) < _FASTEST)


def _counting_to_360(position: Floats, said: tuple[str, ...], joints: Joints) -> Mask | None:
    """The joints that fit their range, and move smoothly, only if 350° is -10°, as Kinova's arms report it."""
    turning = joints.needed & ~joints.slides & ~joints.grippers & ~np.equal(said, "rad")
    rows = sampled(position)
    if so_arm_roles(joints.own) or (rows[:, turning] < 0).any() or not 180 < largest(rows[:, turning]) <= 360:
        return None
    wraps = turning & (joints.high < math.pi + SLACK) & (np.fmax.reduce(position) > 180)
    mended = wrapped(rows, wraps)
    is_out = (Extent.of(rows).excess(joints, DEGREE)[wraps] > SLACK).any()
    is_smooth = largest(np.diff(mended[:, wraps], axis=0)) < 180
    return wraps if is_out and is_smooth and _fits(Extent.of(mended), joints) else None


def _fits(extent: Extent, joints: Joints) -> bool:
    return bool((extent.excess(joints, DEGREE)[~joints.slides & ~joints.grippers] <= SLACK).all())


def _conversion(unit: str, extent: Extent, joints: Joints, of_lerobot: bool) -> tuple[Floats, Floats]:
    """The scale and offset of every joint, if the turning ones are in this unit. NaN where it does not follow."""
    scale = np.full(len(joints.own), ANGLES.get(unit, np.nan))
    offset = np.zeros(len(joints.own))
    limited = np.isfinite(joints.high - joints.low)
    if unit == "ticks":
        scale[:] = math.tau / so_arms.TICKS
        offset[:] = -math.pi
    elif unit == "old_deg":
        roles = so_arm_roles(joints.own)
        if roles is None:
            raise InputError("the map's old_deg is for the joints of an SO-100 or SO-101, which this log does not have")
        signs, offset = so_arms.from_old_zeros(roles)
        scale = signs * DEGREE
    if unit == "normalised":
        if (unlimited := ~limited & joints.needed).any():
            raise InputError(f"normalised values need each joint's range, and {joints.listed(unlimited)} have none")
        scale[limited] = (joints.high[limited] - joints.low[limited]) / 200
        offset[limited] = (joints.high[limited] + joints.low[limited]) / 2
    else:
        scale[joints.slides] = _length_scale(extent, joints)[joints.slides]
        offset[joints.slides] = 0
    if unit in ("normalised", "old_deg") or (unit == "deg" and of_lerobot):  # where a gripper is always 0 to 100
        scale[joints.grippers], offset[joints.grippers] = (each[joints.grippers] for each in _of_travel(joints, 100))
    return scale, offset


def _length_scale(extent: Extent, joints: Joints) -> Floats:
    """A gripper's numbers are as often a share of its travel as millimetres, so those are never assumed for it."""
    metres = (extent.excess(joints) <= 1) & (extent.size < 100)
    millimetres = (extent.excess(joints, LENGTHS["mm"]) <= 0.05) & np.isfinite(joints.high) & ~joints.grippers
    return np.select([metres, millimetres], list(LENGTHS.values()), np.nan)


def _of_travel(joints: Joints, full: float) -> tuple[Floats, Floats]:
    """For grippers that count from 0, shut, to ``full``. One is shut at the end that is nearer to zero."""
    low, high = (np.where(np.isfinite(each), each, np.nan) for each in (joints.low, joints.high))
    mirrored = np.abs(low) > np.abs(high)
    return np.where(mirrored, low - high, high - low) / full, np.where(mirrored, high, low)


def _asked(extent: Extent, joints: Joints, turning: Mask, servos: bool) -> NeedsMap:
    size = extent.size[turning].max()
    if servos and size > math.tau + SLACK:
        choices: tuple[str, ...] = ("deg", "normalised", "ticks")
        doubt = f"the angles, of up to {size:.4g}, could be degrees or normalised"
    else:
        choices = ("deg", "rad") if size > math.pi else ("rad", "deg")
        doubt = f"the angles, of up to {size:.4g}, could be degrees or radians"
    if (out := not_radians(extent, joints) & turning).any() and not servos:
        doubt += f", and in radians {joints.listed(out)} would be out of range"
    return NeedsMap(f"{doubt}: {choosing('angles', choices)}", MapQuestion("angles", choices))


def _old_zeros() -> NeedsMap:
    doubt = "the angles have the zeros and signs of LeRobot before mid-2025, which depend on how the arm was held then"
    advice = choosing("angles", ("old_deg",))
    return NeedsMap(f"{doubt}: for LeRobot's approximate correction, {advice}", MapQuestion("angles", ("old_deg",)))
