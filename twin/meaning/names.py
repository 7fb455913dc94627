"""Which of a model's joints each of a log's is, and which of a log's are no joints at all."""

import itertools
import re
from collections import defaultdict
from collections.abc import Container, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from twindeck.twin.arrays import Floats, Indices, Mask
from twindeck.twin.errors import InputError, MapQuestion, NeedsMap, listed
from twindeck.twin.meaning.garbage import sampled
from twindeck.twin.meaning.map_file import NO_MAP, Map, advice, choosing, inline_table
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.model import Model
from twindeck.twin.physics.tool import GRIPPER_JOINT
from twindeck.twin.policy.units import SO_JOINTS

_Words = tuple[str, ...]
_NUMBERED = re.compile(r"(?:(.+_)?joint|axis|actuator|[ajq]|)_?\d{1,3}", re.IGNORECASE)
_PLACED = re.compile(r"(?:joint|motor|state)_\d+")
_ORIENTATION = {"roll", "pitch", "yaw", "rx", "ry", "rz", "w", "qx", "qy", "qz", "qw", "wx", "wy", "wz", "quat", "rot"}
_TOOL = {"ee", "eef", "tcp", "cartesian", "effector", "pose"}


@dataclass(frozen=True)
class Joints:
    """What a model knows of each of a log's joints. One that it does not have is taken to turn, without limits."""

    own: tuple[str, ...]
    names: tuple[str, ...]
    places: Indices  # in the model, or -1
    needed: Mask  # those without which there is no twin
    slides: Mask
    grippers: Mask
    low: Floats
    high: Floats

    @classmethod
    def of(cls, own: Sequence[str], arm: Arm | None, plan: Map = NO_MAP) -> "Joints":
        gripping = np.array([bool(GRIPPER_JOINT.search(name)) for name in own], bool)
        if arm is None:
            free = np.full(len(own), np.inf)
            none = np.zeros(len(own), bool)
            return cls(tuple(own), tuple(own), np.full(len(own), -1), ~gripping, none, gripping, -free, free)
        names = names_for(arm, own, plan)
        places = np.array([arm.joints.index(name) if name in arm.joints else -1 for name in names], np.intp)
        known = places >= 0
        return cls(
            tuple(own),
            names,
            places,
            np.isin(places, arm.moving) | (known & (places < arm.chain)),
            known & arm.slides[places],
            np.where(known, np.isin(places, arm.grippers), gripping),
            np.where(known, arm.low[places], -np.inf),
            np.where(known, arm.high[places], np.inf),
        )

    def listed(self, which: Mask) -> str:
        return listed((name for name, chosen in zip(self.own, which, strict=True) if chosen), 6)


def names_for(arm: Arm, joints: Sequence[str], plan: Map = NO_MAP) -> tuple[str, ...]:
    """The joints as the model spells them. Those that it does not have keep their names.

    Letter case, separators and a prefix that the joints share make no difference. Joints that are only numbered
    fit, in order, a model with as many.
    """
    if strangers := [name for name in plan.names if name not in joints]:
        raise InputError(f"the map names the joint {strangers[0]!r}; the log's are {listed(joints)}")
    if strangers := [name for name in plan.names.values() if name not in arm.joints]:
        raise InputError(f"the map names the joint {strangers[0]!r}; the model's are {listed(arm.joints)}")
    rest = [name for name in joints if name not in plan.names]
    wanted = [name for name in arm.joints if name not in plan.names.values()]
    chain = set(wanted).intersection(arm.joints[: arm.chain])
    found = _by_name(rest, wanted, chain, plan.prefix)
    if not chain <= set(found.values()) and (roles := so_arm_roles(rest)) and (own := so_arm_roles(wanted)):
        found = (
            {name: wanted[own.index(role)] for name, role in zip(rest, roles, strict=True)} if len(rest) == 6 else {}
        )
    if not plan.names and not chain <= set(found.values()):
        found = _by_number(joints, arm) or found
    found |= plan.names
    taken = set(found.values())
    names = tuple(found.get(name) or (f"{name}_other" if name in taken else name) for name in joints)
    require_chain(arm, names)
    return names


def pairing_advice(arm: Arm, joints: Sequence[str]) -> str:
    """The end of a line that refuses these joints, if there are enough of them to stand for the model's."""
    if len(joints) < arm.chain:
        return ""
    wanted = next(order for order in _orders(arm) if len(order) <= len(joints))
    pairs = {}
    for own in wanted:
        alike = [name for name in joints if set(_words(own)) <= set(_words(name))]
        if len(alike) == 1:
            pairs[alike[0]] = own
    rest = [name for name in joints if name not in pairs]
    rest = sorted(rest, key=_place) if all(map(_place, rest)) else rest
    pairs |= dict(zip(rest, [own for own in wanted if own not in pairs.values()], strict=False))
    return f": if they are the same joints, {advice('names', inline_table(pairs))}, paired as they belong"


def built_in_for(joints: Sequence[str], plan: Map = NO_MAP) -> Model | None:
    """The built-in arm that these names give away. That can only be the SO-101, since UR arms all have the same."""
    if any(set(_roles(joints, names)) >= set(range(len(names) - 1)) for names in SO_JOINTS):
        with suppress(InputError):
            model = Model.load("so101")
            names_for(model.arm, joints, plan)
            return model
    return None


def require_chain(arm: Arm, joints: Sequence[str]) -> None:
    if missing := [name for name in arm.joints[: arm.chain] if name not in joints]:
        raise InputError(f"the model's joints {listed(missing, 8)} are not in the data, which has {listed(joints, 8)}")


def so_arm_roles(joints: Sequence[str]) -> list[int] | None:
    """The place of each in an SO-100 or SO-101, if they all have one under either of its sets of names."""
    roles = (_roles(joints, names) for names in SO_JOINTS)
    return next((each for each in roles if set(each) == set(range(len(SO_JOINTS[0])))), None)


def pose_columns(joints: Sequence[str], position: Floats, modelled: Container[str]) -> Mask:
    """Those that hold a tool's pose: by their names, or by four that are a unit quaternion in every row."""
    if not joints:
        return np.zeros(0, bool)
    words = [set(_words(name)) for name in joints]
    free = np.array([name not in modelled and "joint" not in name.lower() for name in joints], bool)
    along = free & [bool(each & {"x", "y", "z"}) for each in words]
    turned = free & [bool(each & _ORIENTATION) or {"axis", "angle"} <= each for each in words]
    found = free & [bool(each & _TOOL) for each in words]
    if all(any(axis in each for each in words) for axis in "xyz") and along.sum() >= 3 and (turned | found).any():
        stems = {_stem(name) for name, axis in zip(joints, along, strict=True) if axis}
        found |= along | (turned & [_stem(name) in stems or not _words(name)[1:] for name in joints])
    elif len(joints) in (7, 8, 9) and all(_NUMBERED.fullmatch(name) or _PLACED.fullmatch(name) for name in joints):
        norms = np.linalg.norm(sampled(position[:, 3:7], 200), axis=1)
        found[:] = np.abs(norms - 1).max() < 1e-4 and np.ptp(position[:, 3:7], axis=0).max() > 1e-3
    gripping = np.array([bool(GRIPPER_JOINT.search(name)) for name in joints], bool)
    return np.asarray(found | gripping if found.any() and (found | gripping).all() else found)


def is_unnamed_pose(names: Sequence[str], state: Floats) -> bool:
    """Whether it is a point within an arm's reach, and then the half turn of a tool that points down.

    That is so in Euler angles and in rotation vectors, and is seldom so in an arm's first five joints.
    """
    if state.shape[1] not in (6, 7, 8) or not all(map(_PLACED.fullmatch, names)):
        return False
    rows = sampled(state, 200)
    reach = np.linalg.norm(rows[:, :3], axis=1)
    turn = np.median(np.linalg.norm(rows[:, 3:5], axis=1))
    return bool(((reach > 0.1) & (reach < 1.5)).all() and abs(turn - np.pi) < 0.3)


def _roles(joints: Sequence[str], names: Sequence[str]) -> list[int]:
    """The place of the longest of ``names`` that each ends with, or -1."""
    endings = sorted(enumerate(map(_words, names)), key=lambda each: -len(each[1]))
    return [next((role for role, own in endings if words[-len(own) :] == own), -1) for words in map(_words, joints)]


def _by_name(joints: list[str], wanted: list[str], chain: set[str], prefix: str) -> dict[str, str]:
    exact = {name.lower(): name for name in wanted} | {name: name for name in wanted}
    found = {name: own for name in joints if (own := exact.get(name) or exact.get(name.lower()))}
    if chain <= set(found.values()) and not prefix:
        loose = _by_ending([name for name in joints if name not in found], {_words(name): name for name in wanted})
        return {name: own for name, own in loose[()].items() if own not in found.values()} | found
    shared = _shared_length([_words(name)[:-1] for name in chain]) if len(chain) > 1 else 0
    for skipped in range(shared + 1):
        endings = {_words(name)[skipped if name in chain else 0 :]: name for name in wanted}
        fitting = {
            start: each
            for start, each in _by_ending(joints, endings).items()
            if chain <= set(each.values()) and not _counts_otherwise(start, joints, endings, skipped)
        }
        if prefix:
            fitting = {start: each for start, each in fitting.items() if start == _words(prefix)}
        if len(fitting) > 1 and () not in fitting:
            prefixes = tuple(min(each)[: _shared_length(list(each))] for each in fitting.values())
            text = f"the model could stand for the joints that begin with {' or with '.join(prefixes)}"
            raise NeedsMap(f"{text}: {choosing('prefix', prefixes)}", MapQuestion("prefix", prefixes))
        if fitting:
            return fitting[min(fitting, key=len)]
    if prefix:
        raise InputError(f"the map's prefix {prefix!r} does not give the model's joints; the log has {listed(joints)}")
    return found


def _by_ending(joints: list[str], endings: dict[_Words, str]) -> defaultdict[_Words, dict[str, str]]:
    """For each prefix, the joints that it turns into the model's."""
    found: defaultdict[_Words, dict[str, str]] = defaultdict(dict)
    for name in joints:
        words = _words(name)
        for length in range(len(words)):
            own = endings.get(words[length:])
            if own is not None and own not in found[words[:length]].values():
                found[words[:length]][name] = own
    return found


def _counts_otherwise(start: _Words, joints: list[str], endings: Container[_Words], skipped: int) -> bool:
    """Numbers say nothing across two makers' prefixes, or where only the log counts from zero."""
    if ("joint", "1") not in endings and ("1",) not in endings:
        return False
    from_zero = any(_words(name) in ((*start, "joint", "0"), (*start, "0")) for name in joints)
    return bool(start and skipped) or (from_zero and ("joint", "0") not in endings and ("0",) not in endings)


def _by_number(joints: Sequence[str], arm: Arm) -> dict[str, str]:
    """A maker's prefix does not matter, unless the model's joints are numbered under another."""
    families: defaultdict[str, list[str]] = defaultdict(list)
    is_numbered = all(map(_NUMBERED.fullmatch, arm.joints[: arm.chain]))
    for name in sorted(joints, key=_place):
        if (match := _NUMBERED.fullmatch(name)) and not (match[1] and is_numbered):
            families[match[1]].append(name)
    for order in _orders(arm):
        fitting = [names for names in families.values() if len(names) == len(order)]
        if len(fitting) == 1:
            return dict(zip(fitting[0], order, strict=True))
    return {}


def _orders(arm: Arm) -> list[list[str]]:
    """What a row of values may stand for: all joints, all with one for each gripper, those of the limbs, or the arm."""
    fingers = np.isin(arm.model_order, arm.grippers)
    one_finger = arm.model_order[~(fingers & np.append(False, fingers[:-1]))]
    limbs = arm.model_order[np.isin(arm.model_order, arm.moving)]
    return [[arm.joints[place] for place in each] for each in (arm.model_order, one_finger, limbs, range(arm.chain))]


def _place(name: str) -> list[int]:
    """The number that it ends with, if any."""
    return [int(digits) for digits in re.findall(r"\d{1,9}$", name)]


def _words(name: str) -> _Words:
    words = tuple(re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()))
    return words[:-1] if words[-1:] == ("joint",) and words[1:] else words


def _shared_length(sequences: Sequence[Sequence[str]]) -> int:
    """Of the beginning that they all have."""
    return sum(1 for _ in itertools.takewhile(lambda each: len(set(each)) == 1, zip(*sequences, strict=False)))


def _stem(name: str) -> _Words:
    return _words(name)[:1] if _words(name)[1:] else ()
