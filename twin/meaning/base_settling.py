"""Settles what a log's columns say of a moving base. What the physics proves is converted and said, or else asked."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError, MapKey, MapQuestion, NeedsMap, listed
from twindeck.twin.logs.base_signals import BASE_ESTIMATED, BASE_STATE, imu_columns
from twindeck.twin.meaning import base_witnesses as witnesses
from twindeck.twin.meaning.base_contacts import contact_flags
from twindeck.twin.meaning.base_names import BaseQuantity, BaseVector, base_vectors
from twindeck.twin.meaning.base_witnesses import Legs, Witness, clearly_best, speed_misfit
from twindeck.twin.meaning.map_file import Map, choosing
from twindeck.twin.meaning.mapped_base import mapped_contacts, mapped_vectors
from twindeck.twin.meaning.units import ANGLES, DEGREE, spelt
from twindeck.twin.physics import quaternions, rotations
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.attitude import GRAVITY
from twindeck.twin.physics.feet import Feet
from twindeck.twin.physics.imu_mounts import ON_THE_BASE, ImuMounts

_Q = BaseQuantity
_LENGTHS = {"m": 1.0, "cm": 0.01, "mm": 0.001}
_FORCES = {"m/s²": 1.0, "g": GRAVITY}
_FASTEST = 20.0  # m/s
_FASTEST_GYRO = 12.0  # rad/s, for more than a moment
_FAR = 1e5  # m, as on a map of the earth
_UPSIDE_DOWN = 2.5  # rad
_DISAGREES = 0.8


class BaseMeaning:
    """Each thing is decided once, on the first piece of the log that has it."""

    def __init__(self, arm: Arm, plan: Map) -> None:
        self.notes: list[str] = []
        self.doubt: NeedsMap | None = None
        self._arm = arm
        self._plan = plan
        self._feet = Feet(arm)
        self._mounts = ImuMounts(arm)
        self._decided: dict[str, str] = {}
        self._origin: Floats | None = None
        self._numbered_feet: dict[str, int] = {}
        if plan.imu_frame not in self._mounts:
            usual = listed(self._mounts.usual)
            raise InputError(f"the map's imu_frame {plan.imu_frame!r} is no site or body of the model; try {usual}")
        if strangers := [name for name in plan.contacts if self._feet.called(name) is None]:
            raise InputError(f"the map names the foot {strangers[0]!r}; the model's are {listed(self._feet.names)}")

    def columns(self, time: Floats, position: Floats, signals: Mapping[str, Floats]) -> dict[str, Floats]:
        """The table format's. ``position`` has the model's joints in SI units. There are none while a doubt is open."""
        vectors = [*mapped_vectors(self._plan, signals), *base_vectors(signals)]
        legs = Legs(self._feet, self._mounts, time, np.where(np.isfinite(position), position, self._arm.rest))
        try:
            found, turns = self._settled(legs, [each for each in vectors if self._may_be_its_own(each, vectors)])
        except NeedsMap as doubt:
            self.doubt = self.doubt or doubt
        if self.doubt:
            return {}
        if BASE_ESTIMATED in signals and BASE_STATE[0] in found:
            found[BASE_ESTIMATED] = signals[BASE_ESTIMATED]
        touches = {**mapped_contacts(self._plan, signals), **signals}
        weight = GRAVITY * float(self._arm.model.body_subtreemass[self._arm.base])
        found |= contact_flags(touches, legs, turns, weight, self._numbered_feet, self.notes.append)
        return found

    def _may_be_its_own(self, vector: BaseVector, vectors: Sequence[BaseVector]) -> bool:
        """On wheels, a bare x, y and z may well be a tool's."""
        is_bare = not vector.subject and not self._arm.walks
        heights = (each.values[:, 2] for each in vectors if not each.subject and each.quantity is _Q.POSITION)
        return not (is_bare and any(np.nanmax(each, initial=0) > 0 for each in heights))

    def _settled(self, legs: Legs, vectors: list[BaseVector]) -> tuple[dict[str, Floats], Floats | None]:
        """With the base's quaternions, if there are any."""

        def first(subjects: tuple[str, ...], *quantities: BaseQuantity) -> BaseVector | None:
            fitting = (each for each in vectors if each.subject in subjects and each.quantity in quantities)
            return next((each for each in fitting if _is_usable(each, may_rest=not self._arm.walks)), None)

        place = first(("base", ""), _Q.POSITION)
        of_base = ("base", "") if place else ("base",)
        of_imu = ("imu",) if place else ("imu", "")
        turn, spin = first(of_base, _Q.QUATERNION, _Q.EULER), first(of_base, _Q.SPIN)
        sensed, gyro = first(of_imu, _Q.QUATERNION, _Q.EULER), first(of_imu, _Q.SPIN)
        force = first(("imu",), _Q.ACCELERATION)
        found: dict[str, Floats] = {}
        turns = None
        if place:
            metres = self._metres(place, legs)
            found |= zip(BASE_STATE, metres.T, strict=False)
            if turn:
                turns = self._turns(turn, legs, ON_THE_BASE, spin or gyro, None, metres)
                found |= zip(BASE_STATE[3:], turns.T, strict=False)
                found |= zip(BASE_STATE[10:], self._spins(spin, legs.time, turns).T, strict=False)
            velocity = self._velocities(first(of_base, _Q.VELOCITY), legs.time, metres, turns)
            found |= zip(BASE_STATE[7:], velocity.T, strict=False)
        elif turn and not sensed:
            sensed = replace(turn, mount=ON_THE_BASE)
            is_aligned = self._mounts.pose("", self._arm.rest)[1][0] > 0.999
            gyro = spin or (gyro if is_aligned else None)
            force = force if is_aligned else None
        if sensed or force:
            columns, by_imu = self._imu(legs, sensed, gyro or (None if place else spin), force)
            found |= columns
            turns = by_imu if turns is None else turns
        elif self._arm.walks and turns is not None and not np.nan_to_num(turns[:, 1:3]).any():
            self.notes.append("the base's pose is always level, and there is no IMU, so a fall cannot be seen")
        return found, turns

    def _imu(
        self, legs: Legs, sensed: BaseVector | None, gyro: BaseVector | None, force: BaseVector | None
    ) -> tuple[dict[str, Floats], Floats | None]:
        mount = next(each.mount for each in (sensed, force) if each)
        frames = self._frames_called(mount)
        felt = self._forces(force)
        turns = self._turns(sensed, legs, frames[0], gyro, felt, None) if sensed else None
        frame = self._decide("frame", partial(self._frame_among, frames, mount, legs, turns))
        names = imu_columns("" if self._mounts.usual == [frame] else frame)
        found = dict(zip(names[4:], self._spins(gyro, legs.time, turns).T, strict=False))
        found |= zip(names[7:], () if felt is None else felt.T, strict=False)
        if turns is None:
            return ({} if felt is None else found), None
        return dict(zip(names, turns.T, strict=False)) | found, legs.of_base(turns, frame)

    def _frames_called(self, mount: str) -> list[str]:
        if named := self._plan.imu_frame or (mount in self._mounts and mount):
            return [named]
        words = set(re.findall(r"[a-z]+", mount.lower())) - {"imu", "link"}
        fitting = [name for name in self._mounts.usual if words <= set(re.findall(r"[a-z]+", name.lower()))]
        return fitting or self._mounts.usual

    def _frame_among(self, frames: list[str], mount: str, legs: Legs, turns: Floats | None) -> str:
        if len(frames) == 1:
            if mount and frames[0] != mount:
                self.notes.append(f"the IMU {mount!r} is taken to be the model's {frames[0]}")
            return frames[0]
        readings = {} if turns is None else {frame: legs.of_base(turns, frame) for frame in frames}
        if readings and (best := clearly_best(readings, [(legs.unevenness, 0.001)])):
            self.notes.append(f"the IMU is the model's {best}, as the legs show")
            return best
        self.notes.append(
            f"the IMU is taken to be the model's {frames[0]}: if not, {choosing('imu_frame', (*frames[1:],))}"
        )
        return frames[0]

    def _metres(self, place: BaseVector, legs: Legs) -> Floats:
        def unit() -> str:
            first, last = witnesses.spans(legs.time, place.values, 0.1, 500)
            moved = np.linalg.norm(place.values[last] - place.values[first], axis=1)
            speed = np.percentile(moved / (legs.time[last] - legs.time[first]), 90) if len(first) else 0.0
            row = int(np.isfinite(place.values[:, 2]).argmax())
            self._feet.place(legs.position[row], np.array([1.0, 0, 0, 0]))
            for name in ("cm", "mm"):
                if 0.6 < place.values[row, 2] * _LENGTHS[name] / (self._feet.height or math.inf) < 1.6:
                    self.notes.append(f"the base's position is in {name}, as its height shows")
                    return name
            if speed > _FASTEST:
                raise _asked(f"in metres, the base would move at {speed:.0f} m/s", "base_lengths", ("mm", "cm", "m"))
            return "m"

        stated = self._stated(place, _LENGTHS, self._plan.base_lengths)
        metres = place.values * _LENGTHS[stated or self._decide("length", unit)]
        if self._origin is None:
            start = metres[np.isfinite(metres[:, 0]).argmax()] * (1, 1, 0)
            self._origin = start.round() if np.abs(start).max() > _FAR else np.zeros(3)
            if self._origin.any():
                self.notes.append(f"the base's x and y are counted from {self._origin[0]:.0f}, {self._origin[1]:.0f}")
        return metres - self._origin

    def _turns(
        self, turn: BaseVector, legs: Legs, frame: str, spin: BaseVector | None, felt: Floats | None, at: Floats | None
    ) -> Floats:
        """Unit quaternions of ``frame``. ``at`` is the base's position."""
        key: MapKey
        if turn.quantity is _Q.QUATERNION:
            key = "quaternions"
            size = np.linalg.norm(turn.values, axis=1, keepdims=True)
            unit = turn.values / np.where(np.abs(size - 1) < 0.1, size, np.nan)
            readings = {"wxyz": unit, "xyzw": np.roll(unit, 1, axis=1)}
            stated = self._plan.quaternions or turn.unit
            if turn.unit and self._plan.quaternions and turn.columns[0].startswith(("base.", "imu.")):
                stated = turn.unit  # an export has been put in order already
        else:
            key = "base_angles"
            readings = {name: quaternions.of_rpy(turn.values * scale) for name, scale in ANGLES.items()}
            stated = self._stated(turn, ANGLES, self._plan.base_angles)

        def on_base(misfit: Callable[[Floats], float]) -> Callable[[Floats], float]:
            return lambda turns: misfit(legs.of_base(turns, frame))

        evidence: list[Witness] = [(partial(_spin_misfit, legs.time, spin), 0.4)] if spin else []
        evidence += [(partial(witnesses.gravity_misfit, felt), 0.15)] if felt is not None else []
        evidence += [(on_base(witnesses.least_tilt), 1.0)]
        evidence += [(partial(legs.slip, at), 0.05)] if at is not None else []
        evidence += [(on_base(legs.unevenness), 0.001)]

        def proven() -> str:
            what = f"the {'IMU' if turn.subject == 'imu' else 'base'}'s {turn.quantity.value}"
            best = stated or ("deg" if np.nanmax(np.abs(turn.values)) > math.tau + 0.1 else "")
            best = best or clearly_best(readings, evidence)
            if not best and key == "base_angles" and witnesses.least_tilt(readings["rad"]) < 0.1:
                best = "rad"  # no gait and no sensor keeps within a tenth of a degree
            if not best:
                raise _asked(f"nothing shows whether {what} is {' or '.join(readings)}", key, tuple(readings))
            answered = getattr(self._plan, key) or self._plan.imu_frame
            if not answered and on_base(witnesses.least_tilt)(readings[best]) > _UPSIDE_DOWN:
                advice = "an IMU that is mounted so needs a site in the model and a map's imu_frame; otherwise"
                raise _asked(f"by {what}, the robot is upside down throughout; {advice}", key, tuple(readings))
            if not stated and best != "rad":
                self.notes.append(
                    f"{what} is in {'the order ' if key == 'quaternions' else ''}{best}, as the motion shows"
                )
            return best

        return readings[self._decide(f"{key} {turn.columns}", proven)]

    def _velocities(self, velocity: BaseVector | None, time: Floats, metres: Floats, turns: Floats | None) -> Floats:
        """In the world."""
        if velocity is None:
            return np.zeros((0, 0))
        frames = {"world": velocity.values}
        if turns is not None:
            frames["own"] = quaternions.rotated(turns, velocity.values)
        readings = {(frame, f"{unit}/s"): frames[frame] * _LENGTHS[unit] for frame in frames for unit in _LENGTHS}
        return self._agreeing(velocity, readings, (velocity.frame or "world", "m/s"), time, metres)

    def _spins(self, spin: BaseVector | None, time: Floats, turns: Floats | None) -> Floats:
        """In its own frame."""
        if spin is None:
            return np.zeros((0, 0))
        if turns is None:
            stated = spelt(spin.unit) or self._decide("gyro", partial(self._gyro_unit, spin))
            return spin.values * (DEGREE if stated.startswith("deg") else 1.0)
        frames = {"own": quaternions.rotated(turns, spin.values), "world": spin.values}
        readings = {(frame, f"{unit}/s"): frames[frame] * ANGLES[unit] for frame in frames for unit in ANGLES}
        in_world = self._agreeing(spin, readings, (spin.frame or "own", "rad/s"), time, turns)
        return quaternions.rotated(rotations.inverse(turns), in_world) if len(in_world) else in_world

    def _agreeing(
        self,
        speeds: BaseVector,
        readings: dict[tuple[str, str], Floats],
        usual: tuple[str, str],
        time: Floats,
        pose: Floats,
    ) -> Floats:
        """The reading, by frame and unit, that agrees with the poses. None has no rows."""

        def best() -> str:
            misfits = {key: speed_misfit(time, pose, values) for key, values in readings.items()}
            key = min(
                misfits, key=lambda each: misfits[each] - 0.02 * (each[0] == usual[0]) - 0.1 * (each[1] == usual[1])
            )
            what = f"the {'IMU' if speeds.subject == 'imu' else 'base'}'s {speeds.quantity.value}"
            if misfits[key] > _DISAGREES:
                self.notes.append(f"{what} disagrees with its poses, so it is worked out from those")
                return ""
            if key != usual and (key[0] != usual[0] or not speeds.unit):
                frame = "the world's" if key[0] == "world" else "its own"
                self.notes.append(f"{what} is in {key[1]} and in {frame} frame, as its poses show")
            return " ".join(key)

        frame, _, unit = self._decide(f"{speeds.quantity} {speeds.columns}", best).partition(" ")
        return readings.get((frame, unit), np.zeros((0, 0)))

    def _gyro_unit(self, gyro: BaseVector) -> str:
        if self._plan.base_angles or np.nanpercentile(np.abs(gyro.values).max(axis=1), 90) < _FASTEST_GYRO:
            return self._plan.base_angles or "rad"
        self.notes.append("the gyro is in deg/s, as its size shows")
        return "deg"

    def _forces(self, force: BaseVector | None) -> Floats | None:
        unit = self._decide("force", partial(self._force_unit, force)) if force else ""
        return force.values * _FORCES[unit] if force and unit else None

    def _force_unit(self, force: BaseVector) -> str:
        """Over a few strides, all that is left is gravity."""
        known = force.values[np.isfinite(force.values).all(axis=1)]
        size = np.median([np.linalg.norm(each.mean(axis=0)) for each in np.array_split(known, min(len(known), 15))])
        unit = next((name for name, scale in _FORCES.items() if 0.6 < size * scale / GRAVITY < 1.6), "")
        if unit != "m/s²":
            doubt = "does not feel gravity, so it is only plotted"
            self.notes.append(f"the accelerometer {'is in g, as gravity shows' if unit else doubt}")
        return unit

    def _stated(self, vector: BaseVector, units: Mapping[str, float], answer: str) -> str:
        """The file's own word, and the table format's SI, come before a map's answer."""
        unit = spelt(vector.unit) or vector.unit
        if unit and unit not in units:
            raise InputError(f"the unit of the base's {vector.quantity.value} must be {listed(units)}, not {unit!r}")
        return unit or ("m" if answer and BASE_STATE[0] in vector.columns else answer)

    def _decide(self, what: str, decide: Callable[[], str]) -> str:
        if what not in self._decided:
            self._decided[what] = decide()
        return self._decided[what]


def _is_usable(vector: BaseVector, *, may_rest: bool) -> bool:
    """A logger fills what it lacks with zeros, though a base on wheels ``may_rest`` at the origin."""
    sizes = np.linalg.norm(vector.values, axis=1)
    if vector.quantity is _Q.QUATERNION:
        return bool((np.abs(sizes - 1) < 0.1).any())
    may_be_zero = vector.quantity is _Q.EULER or (may_rest and vector.quantity is _Q.POSITION)
    return bool((sizes >= 0 if may_be_zero else sizes > 0).any())


def _spin_misfit(time: Floats, spin: BaseVector, turns: Floats) -> float:
    """In whichever unit suits it best. A gyro's is in its own frame, and a base's may be in either."""
    frames = [quaternions.rotated(turns, spin.values)] + ([] if spin.subject == "imu" else [spin.values])
    misfit = min(speed_misfit(time, turns, each * scale) for each in frames for scale in ANGLES.values())
    return max(misfit, 0.2)


def _asked(text: str, key: MapKey, choices: tuple[str, ...]) -> NeedsMap:
    return NeedsMap(f"{text}: {choosing(key, choices)}", MapQuestion(key, choices))
