"""Settles what a stretch of a log means. What the data proves is converted and said, and the rest is asked."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from twindeck.twin.arrays import Floats, Mask
from twindeck.twin.errors import InputError, MapQuestion, NeedsMap, listed
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.meaning import clock
from twindeck.twin.meaning.angles import SLACK, Extent, position_units
from twindeck.twin.meaning.base_names import BaseQuantity, base_vectors
from twindeck.twin.meaning.clock import TimeUnit
from twindeck.twin.meaning.efforts import PROVEN, EffortKind, Loads, kind_of
from twindeck.twin.meaning.garbage import largest, sampled
from twindeck.twin.meaning.map_file import Map, choosing, inline_table
from twindeck.twin.meaning.names import Joints
from twindeck.twin.meaning.units import (
    ACTION,
    AMPERES,
    ANGLES,
    CUSTOMARY,
    DEGREE,
    OF_SLIDES,
    SLIDING_SPEEDS,
    TURNING_SPEEDS,
    UNSAID,
    Conversion,
    factors,
    foreign,
)
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.gravity import universal_robot
from twindeck.twin.spec.universal_robots import JOINTS, NM_PER_AMP

CURRENTS = "the efforts are motor currents, as gravity shows, and were converted to Nm"
REVERSED = "the efforts have the opposite sign, as gravity and friction show, and were converted"
_BASE_MOVES = 0.3  # m, rad, or of a quaternion


@dataclass
class Meaning:
    """A quantity that has no conversion is not measured. With a ``doubt`` there is no verdict."""

    joints: Joints
    time: TimeUnit
    conversions: dict[str, Conversion] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    doubt: NeedsMap | None = None
    proven: bool = True
    """False while more of the log could change it."""

    def ask(self, doubt: NeedsMap | None) -> None:
        self.doubt = self.doubt or doubt


def settle(log: JointLog, joints: Joints, arm: Arm | None, plan: Map) -> Meaning:
    """``log`` is as an importer gives it, without garbage. ``joints`` are its own, as ``arm`` knows them."""
    _refuse_lengths(log, joints)
    apart = _in_foreign_units(log, plan)
    meaning = _settle_known(
        replace(log, values={name: log.values[name] for name in log.values if name not in apart}), joints, arm, plan
    )
    for quantity, unit in apart.items():
        meaning.conversions[quantity] = Conversion.scaling(np.full(len(log.joints), np.nan), log.units_of(quantity))
        meaning.notes.append(f"the {quantity} is in {unit!r}, so the twin does without it until a --map converts it")
    return meaning


def _in_foreign_units(log: JointLog, plan: Map) -> dict[str, str]:
    """The quantities whose headers have a unit that is not known, and that the map does not answer for."""
    found = {name: units[0] for name in log.values if (units := foreign(name, log.units_of(name)))}
    if plan.effort_gains or plan.efforts == "none":
        found.pop("effort", None)
    elif plan.efforts and "effort" in found:
        raise InputError(f"the log says that its efforts are in {found['effort']!r}, so the map needs effort_gains")
    return found


def _settle_known(log: JointLog, joints: Joints, arm: Arm | None, plan: Map) -> Meaning:
    ratios = clock.travel_ratios(log)
    ratio = clock.usual_ratio(log, np.where(joints.slides | joints.grippers, np.nan, ratios))
    time = clock.time_unit(log, ratio, plan)
    meaning = Meaning(joints, time, notes=[time.note] if time.note else [])
    if not log.joints:
        if plan.angles or plan.efforts or plan.effort_gains:
            raise InputError("the map gives the units of joints, but the log has none")
        meaning.ask(time.doubt)
        return meaning

    def witness() -> tuple[str, str]:
        mix = math.nan if time.doubt else ratio / time.scale
        return _by_speeds(log, mix) or _by_gravity(log, meaning, arm) or _by_walking(log, arm) or ("", "")

    step = clock.usual_step(log.time) * time.scale
    position = position_units(log.quantity("position"), step, log.units_of("position"), joints, plan, witness)
    meaning.conversions["position"] = position.conversion
    meaning.notes += position.notes
    meaning.proven = position.proven
    meaning.ask(position.doubt)
    meaning.ask(time.doubt)
    if "velocity" in log.values:
        _settle_speeds(log, meaning, ratios, plan)
    if "command" in log.values:
        _settle_commands(log, meaning)
    if "effort" in log.values and plan.efforts != "none":
        _settle_efforts(log, meaning, arm, plan)
    elif plan.effort_gains or plan.efforts not in ("", "none"):
        raise InputError("the map says what the efforts are, but the log has none")
    if "temperature" in log.values:
        meaning.conversions["temperature"] = Conversion.scaling(np.ones(len(log.joints)), log.units_of("temperature"))
    return meaning


def nm_per_amp(joints: Joints, robot: str) -> Floats:
    """For each joint of a known Universal Robots arm, and otherwise NaN."""
    gains = dict(zip(JOINTS, NM_PER_AMP.get(robot, ()), strict=False))
    return np.array(
        [next((gain for own, gain in gains.items() if name.endswith(own)), np.nan) for name in joints.names]
    )


def may_be_currents(arm: Arm) -> bool:
    """Whether it is of a make whose ROS drivers are known to publish currents for efforts."""
    return all(any(name.endswith(own) for name in arm.joints) for own in JOINTS)


def _refuse_lengths(log: JointLog, joints: Joints) -> None:
    turns = ((joints.places >= 0) & ~joints.slides) | (np.isin(log.units_of("position"), list(ANGLES)) & joints.needed)
    for quantity in log.values:
        units = log.units_of(quantity)
        if (wrong := turns & ~joints.slides & np.isin(units, OF_SLIDES)).any():
            unit = units[int(wrong.argmax())]
            raise InputError(f'"{unit}" is for a joint that slides, but it is the {quantity} of {joints.listed(wrong)}')


def _by_speeds(log: JointLog, mix: float) -> tuple[str, str] | None:
    speeds_are_stated = np.isfinite(factors(log.units_of("velocity"))).all()
    for known, unit in clock.MIXES.items():
        if clock.agrees(mix, known) and (unit or speeds_are_stated):
            return unit or "rad", "the speeds show"
    return None


def _by_gravity(log: JointLog, meaning: Meaning, arm: Arm | None) -> tuple[str, str] | None:
    """Efforts in any unit follow the pose, if the arm leaves the one that it would have in degrees."""
    if arm is None or not _can_weigh(arm, measured := _measured_efforts(log, meaning.joints)):
        return None
    position = log.quantity("position")
    in_radians, in_degrees = (
        _loads(log, meaning, arm, position * np.where(meaning.joints.slides, 1, scale), measured).misfit
        for scale in (1.0, DEGREE)
    )
    if in_radians < 0.5 and in_radians < 0.7 * in_degrees:
        return "rad", "gravity shows"
    extent = Extent.of(position[:, measured])
    if in_degrees < 0.3 and in_radians > 0.8 and extent.size.max() > math.pi:
        return "deg", "gravity shows"
    if in_degrees < 0.3 and in_radians > 0.5 and (extent.most - extent.least > 1).sum() >= 2:
        return UNSAID, ""
    return None


def _by_walking(log: JointLog, arm: Arm | None) -> tuple[str, str] | None:
    """No walker gets anywhere with every joint within a few degrees of zero."""
    if arm is None or not arm.walks or largest(log.quantity("position")) > math.pi + SLACK:
        return None
    for vector in base_vectors(log.base):
        is_pose = vector.quantity in (BaseQuantity.POSITION, BaseQuantity.QUATERNION, BaseQuantity.EULER)
        if is_pose and (np.fmax.reduce(vector.values) - np.fmin.reduce(vector.values)).max() > _BASE_MOVES:
            return "rad", "the base's motion shows"
    return None


def _settle_speeds(log: JointLog, meaning: Meaning, ratios: Floats, plan: Map) -> None:
    """A speed without a unit has the one that agrees with the positions, or else follows theirs."""
    joints = meaning.joints
    position = meaning.conversions["position"]
    said = log.units_of("velocity")
    given = np.where(joints.slides & np.isin(said, list(TURNING_SPEEDS)), np.nan, factors(said))
    scale = np.where(np.isnan(given), _following(log, said, position), given)
    needed = ratios * position.scale / meaning.time.scale
    needed[position.open | bool(meaning.time.doubt)] = np.nan
    for kind, units in ((~joints.slides, TURNING_SPEEDS), (joints.slides, SLIDING_SPEEDS)):
        witnesses = needed[kind & np.isnan(given) & np.isfinite(needed) & ~joints.grippers]
        usual = float(np.median(witnesses)) if len(witnesses) else math.nan
        for unit, factor in units.items():
            changing = kind & np.isnan(given) & ~position.open & ~np.isclose(scale, factor)
            if clock.agrees(usual, factor) and changing.any():
                scale[changing] = factor
                meaning.notes.append(f"the speeds are in {unit}, as the positions show")
    error = needed / scale
    if plan.velocity is not None:
        if (wrong := ((error < 0.2) | (error > 5)) & joints.needed).any():
            text = f"by the map, {joints.listed(wrong)} move {error[wrong][0]:.3g} times as far as their speeds give"
            meaning.ask(NeedsMap(f"{text}: check the units and signs of its time, position and velocity"))
    elif (wrong := (error < 0.6) | (error > 1.6)).any():
        unproven = np.isnan(error) & (2 * wrong.sum() > np.isfinite(error).sum())
        scale[wrong | unproven] = np.nan
        text = f"{joints.listed(wrong)} move {error[wrong][0]:.3g} times as far as their speeds give"
        meaning.notes.append(f"{text}, so the twin does without those speeds")
    meaning.conversions["velocity"] = Conversion.scaling(scale, _unstated(said, scale, position))


def _settle_commands(log: JointLog, meaning: Meaning) -> None:
    """One without a unit has that of the positions, unless another brings it to them. An action must be near them."""
    position = meaning.conversions["position"]
    said = log.units_of("command")
    measured = sampled(log.quantity("position"))
    commanded = sampled(log.values["command"])
    known = np.isfinite(measured + commanded).any(axis=0)
    follows = np.isnan(factors(said)) | (meaning.joints.slides & np.isin(said, list(ANGLES)))
    scale = np.where(follows, _following(log, said, position), factors(said))
    offset = np.where(follows, position.offset, 0.0)
    if ACTION in said:
        gap = np.nanmedian(np.abs(commanded - measured)[:, known], axis=0)
        if not known.any() or np.median(gap - 0.25 * np.nanmax(np.abs(measured[:, known]), axis=0)) > 0:
            meaning.notes.append("the actions are not positions of these joints, so they can only be plotted")
            return
        repeats = (log.values["command"][:-1] == log.values["position"][1:])[:, known].all(axis=1)
        if repeats.sum() > 0.9 * len(repeats) and (commanded != measured)[:, known].any():
            meaning.notes.append("each action is just the next state, so it does not tell how well the arm followed")
    elif (turning := known & follows & ~position.open & ~meaning.joints.slides & ~meaning.joints.grippers).any():
        target = position(measured)[:, turning]
        apart = np.nanmean(np.abs((commanded * scale + offset)[:, turning] - target))
        for unit, factor in ANGLES.items():
            if np.nanmean(np.abs(commanded[:, turning] * factor - target)) < 0.1 * apart:
                scale[turning] = factor
                offset[turning] = 0.0
                meaning.notes.append(f"the commands are in {unit}, as the positions show")
    conversion = Conversion.scaling(scale, _unstated(said, scale, position), offset)
    meaning.conversions["command"] = replace(conversion, wraps=position.wraps)


def _settle_efforts(log: JointLog, meaning: Meaning, arm: Arm | None, plan: Map) -> None:
    joints = meaning.joints
    said = log.units_of("effort")
    robot = log.robot or (universal_robot(arm) if arm else "")
    gains = nm_per_amp(joints, robot)
    if log.nm_per_amp is not None:
        gains = np.where(np.isnan(log.nm_per_amp), gains, log.nm_per_amp)
    scale = np.where(np.equal(said, AMPERES), gains, 1.0)
    measured = _measured_efforts(log, joints)
    if plan.effort_gains:
        scale = _given_gains(joints, plan)
    elif plan.efforts == "A":
        if np.isnan(gains[joints.needed]).any():
            raise InputError("the torque for a motor current is not known for this arm, so the map needs effort_gains")
        scale = gains
    elif plan.efforts:
        if AMPERES in said:
            raise InputError(f"the log says that its efforts are amperes, so the map cannot say {plan.efforts!r}")
        scale = scale * (-1 if plan.efforts == "reversed" else 1)
    elif AMPERES in said:
        if np.isnan(scale).any():
            way = "name the arm with --robot, or give a --map with effort_gains"
            meaning.notes.append(f"the torque for a motor current is not known for every joint: {way}")
    elif plan.effort is None and arm is not None and not meaning.doubt and _can_weigh(arm, measured):
        scale = _weighed(log, meaning, arm, measured, gains)
    if plan.efforts in ("A", "reversed") and AMPERES not in said and arm is not None and _can_weigh(arm, measured):
        loads = _loads(log, meaning, arm, meaning.conversions["position"](log.values["position"]), measured).bearing()
        if 0.7 < loads.share < 2 and loads.misfit < 0.5:
            raise InputError(f"the map says efforts = {plan.efforts!r}, but gravity shows that they are Nm already")
    meaning.conversions["effort"] = Conversion.scaling(scale, tuple(each if each == AMPERES else "" for each in said))


def _weighed(log: JointLog, meaning: Meaning, arm: Arm, measured: Mask, gains: Floats) -> Floats:
    """The factor for each joint's effort, or NaN."""
    joints = meaning.joints
    loads = _loads(log, meaning, arm, meaning.conversions["position"](log.values["position"]), measured)
    in_order = gains[measured][np.argsort(joints.places[measured])]
    has_gains = bool(np.isfinite(in_order).all())
    kind = kind_of(loads, in_order if has_gains else None)
    meaning.proven &= kind in PROVEN
    if kind is EffortKind.CURRENT:
        meaning.notes.append(CURRENTS)
        return gains
    if kind is EffortKind.REVERSED:
        meaning.notes.append(REVERSED)
        return -np.ones(len(gains))
    if kind is EffortKind.TORQUE or (
        kind is EffortKind.UNLOADED and ("Nm" in log.units_of("effort") or not may_be_currents(arm))
    ):
        return np.ones(len(gains))
    units = ("Nm", "reversed", "A") if has_gains else ("Nm", "reversed")
    choices = ("none", *units) if kind is EffortKind.UNKNOWN else (*units, "none")
    doubt = {
        EffortKind.UNLOADED: "the efforts could be torques or, as UR's ROS drivers publish them, currents",
        EffortKind.OPPOSED: "the efforts oppose gravity, so their sign is reversed or the arm hangs from the ceiling",
    }.get(kind, f"the efforts are {loads.share:.2g} times what the model needs, so they may not be torques")
    names = tuple(name for name, known in zip(joints.names, measured, strict=True) if known)
    gain = f"the Nm for a unit of each, as in effort_gains = {inline_table(dict.fromkeys(names, 1.0))}"
    meaning.ask(NeedsMap(f"{doubt}: {choosing('efforts', choices)}, or {gain}", MapQuestion("efforts", choices, names)))
    return np.full(len(gains), np.nan)


def _given_gains(joints: Joints, plan: Map) -> Floats:
    if strangers := [name for name in plan.effort_gains if name not in (*joints.own, *joints.names)]:
        raise InputError(f"the map has a gain for {strangers[0]!r}; the joints are {listed(joints.own)}")
    pairs = zip(joints.own, joints.names, strict=True)
    return np.array([plan.effort_gains.get(own, plan.effort_gains.get(name, np.nan)) for own, name in pairs])


def _measured_efforts(log: JointLog, joints: Joints) -> Mask:
    return joints.needed & (np.abs(sampled(log.quantity("effort"))) > 0).any(axis=0)


def _can_weigh(arm: Arm, measured: Mask) -> bool:
    """A walker's legs bear what the ground gives them, and a model without masses bears nothing that is known."""
    return bool(measured.any() and not arm.floating and arm.has_masses)


def _loads(log: JointLog, meaning: Meaning, arm: Arm, position: Floats, measured: Mask) -> Loads:
    places = meaning.joints.places
    known = places >= 0
    known &= ~meaning.conversions["position"].open if "position" in meaning.conversions else meaning.joints.needed
    arranged = np.full((2, len(position), len(arm.joints)), np.nan)
    arranged[0][:, places[known]] = position[:, known]
    arranged[1][:, places[measured]] = log.values["effort"][:, measured]
    chosen = np.isin(np.arange(len(arm.joints)), places[measured])
    return Loads.along(arm, log.time * meaning.time.scale, arranged[0], arranged[1], chosen)


def _following(log: JointLog, said: tuple[str, ...], position: Conversion) -> Floats:
    """The positions' scale. But a unit in their header does not take the format's SI from the other columns."""
    keeps_si = np.equal(said, CUSTOMARY) & np.isfinite(factors(log.units_of("position")))
    return np.select([keeps_si, position.open], [1.0, np.nan], position.scale)


def _unstated(said: tuple[str, ...], scale: Floats, position: Conversion) -> tuple[str, ...]:
    """What a quantity stays in, where it is open: the same as the positions that it follows, or nothing known."""
    return tuple(
        own if np.isnan(factor) else unit for unit, factor, own in zip(said, scale, position.units, strict=True)
    )
