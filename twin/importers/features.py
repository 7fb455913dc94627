"""Named arrays, as datasets hold them, put together as a log: which hold the joints, and where each episode lies."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from twindeck.comms.messages import Break, EpisodeEnded
from twindeck.twin.arrays import Floats, Indices
from twindeck.twin.importers.column_names import COMMANDED, MEASURED, QUANTITY
from twindeck.twin.logs.joint_log import JointLog, Signals
from twindeck.twin.meaning.names import is_unnamed_pose, pose_columns
from twindeck.twin.meaning.units import ACTION, ANGLES

MAX_FRAMES = 5_000_000
_ACTIONS = {"action", "actions", "ctrl", *COMMANDED}
_NEUTRAL = {
    "obs",
    "observations",
    "proprio",
    "robot",
    "arm",
    "puppet",
    "follower",
    "present",
    "agent",
    "motor",
    *MEASURED,
}
_SERIES = {"log", "traj", "trajectory", "hist", "history"}
_EXPLICIT = {"joint", "joints", "q", "qpos", "qd", "qvel", "dof"}
_LIMB = re.compile(r"(?:robot|arm)\d|left|right|gripper")
_MUJOCOS_EFFORTS = re.compile("qfrc_actuator|actuator_force")
_OUTCOMES = ("next.success", "success", "is_success")


@dataclass(frozen=True)
class Feature:
    """``values`` are (rows, columns). It has ``names`` only if the file gives one for each column."""

    values: Floats
    names: tuple[str, ...] = ()


class _Role(NamedTuple):
    quantity: str
    limb: str  # robot0, left, gripper, or nothing
    explicit: bool  # whether its name speaks of joints
    unit: str


def from_features(features: Mapping[str, Feature], time: Floats, unit: str) -> JointLog:
    """``unit`` is what the format says of the joints' values. Every other array becomes a signal, and so do actions."""
    features = _by_quantity(features)
    roles = {key: role for key in features if (role := _role(key))}
    states = _states(features, roles)
    arms = [limb for limb in states if not limb.endswith("gripper")]
    names = {limb: _joint_names(features[key], roles[key], len(arms) > 1) for limb, key in states.items()}
    joints = tuple(name for each in names.values() for name in each)
    if len(set(joints)) < len(joints):
        names = {limb: tuple(f"{limb}_{name}" if limb else name for name in each) for limb, each in names.items()}
        joints = tuple(name for each in names.values() for name in each)
    values: dict[str, Floats] = {}
    used = set(states.values())
    for key, role in sorted(roles.items(), key=lambda each: not each[1].explicit):
        if role.quantity == "position" and key not in used:
            continue
        own = names[role.limb] if role.quantity == "position" else _paired(features[key], names, role.limb, joints)
        columns = {joints.index(name): column for column, name in enumerate(own) if name in joints}
        table = values.get(role.quantity, np.full((len(time), len(joints)), np.nan))
        if columns and np.isnan(table[:, list(columns)]).all():
            table[:, list(columns)] = features[key].values[:, list(columns.values())]
            values[role.quantity] = table
            used |= set() if role.quantity == "command" else {key}
    others = {
        key if feature.values.shape[1] == 1 else f"{key}_{index}": column
        for key, feature in features.items()
        for index, column in enumerate(feature.values.T)
        if key not in used
    }
    units = {name: (ACTION if name == "command" else unit,) * len(joints) for name in values}
    if states:
        units["position"] = tuple(roles[key].unit or unit for limb, key in states.items() for _ in names[limb])
    return JointLog(joints, time, values, units=units, others=(Signals(time, others),))


def holds(key: str) -> str:
    """The joints' quantity in an array of that name, if any."""
    role = _role(key)
    return role.quantity if role else ""


def episode_starts(episode: Floats) -> Indices:
    return np.flatnonzero(np.diff(episode, prepend=np.nan))


def one_after_another(stamps: Floats, starts: Indices, period: float) -> Floats:
    """Each episode's own times, moved to begin one ``period`` after the last one's end."""
    counts = np.diff(starts, append=len(stamps))
    own = stamps - np.repeat(stamps[starts], counts)
    regular = (np.arange(len(own)) - np.repeat(starts, counts)) * period
    if np.allclose(own, regular, rtol=1e-6, atol=1e-5):  # stamps have only seven digits
        own[:] = regular
    lengths = own[starts + counts - 1]
    began = (np.cumsum(lengths + period) - lengths - period).round(9)
    return np.array((own + np.repeat(began, counts)).round(9))


def with_episodes(log: JointLog, starts: Indices, numbers: Sequence[int], tasks: Mapping[int, str]) -> JointLog:
    signals = log.others[0].values
    success = next((signals[name] for name in _OUTCOMES if name in signals), None)
    events: list[Break | EpisodeEnded] = [Break(start) for start in log.time[starts[1:]].tolist()]
    for number, first, end in zip(numbers, starts, (*starts[1:], len(log.time)), strict=True):
        outcome = {} if success is None else {"success": bool((success[first:end] > 0).any())}
        last = log.time.item(end - 1)
        events.append(EpisodeEnded(last, number, "", last - log.time.item(first), outcome, task=tasks.get(number, "")))
    return replace(log, events=tuple(events))


def _by_quantity(features: Mapping[str, Feature]) -> dict[str, Feature]:
    """One with columns such as ``elbow.pos`` and ``elbow.vel`` is split, and each part has just the joints' names."""
    parts: dict[str, Feature] = {}
    for key, feature in features.items():
        columns: dict[str, dict[int, str]] = {}
        for column, name in enumerate(feature.names):
            joint, _, word = name.rpartition(".")
            quantity = QUANTITY.get(word, "") if joint else ""
            part = key if quantity in ("", "position") else f"{key}.{word}"
            columns.setdefault(part, {})[column] = joint if quantity else name
        split = {part: Feature(feature.values[:, list(own)], tuple(own.values())) for part, own in columns.items()}
        parts |= split or {key: feature}
    return parts


def _role(key: str) -> _Role | None:
    words = re.findall(r"[a-z]+\d*", _MUJOCOS_EFFORTS.sub("tau", key.lower()))
    limb = "_".join(filter(_LIMB.fullmatch, words))
    rest = {word for word in words if not _LIMB.fullmatch(word)}
    quantities = {QUANTITY[word] for word in rest if word in QUANTITY}
    if rest - _ACTIONS - _NEUTRAL - _SERIES - _EXPLICIT - QUANTITY.keys() - ANGLES.keys() or len(quantities) > 1:
        return None
    if not quantities and not rest & {"state", "states", "proprio", *_EXPLICIT, *_ACTIONS}:
        return None
    quantity = next(iter(quantities), "position")
    if rest & _ACTIONS and quantity != "position":
        return None
    return _Role(
        "command" if rest & _ACTIONS else quantity, limb, bool(rest & _EXPLICIT), min(rest & ANGLES.keys(), default="")
    )


def _states(features: Mapping[str, Feature], roles: Mapping[str, _Role]) -> dict[str, str]:
    """The array that holds each limb's positions. One that names its joints is best, and then one that says it has."""

    def rank(key: str) -> int:
        feature = features[key]
        named = any(not re.fullmatch(r"\w*?_?\d+", name) or "joint" in name for name in feature.names)
        is_pose = named and pose_columns(feature.names, feature.values, ()).any()
        return 3 if is_pose else 0 if named else 1 if roles[key].explicit else 2

    keys = sorted((key for key, role in roles.items() if role.quantity == "position"), key=rank)
    arms = [key for key in keys if not roles[key].limb.endswith("gripper")]
    if not arms:
        return {}
    if not roles[arms[0]].limb and (rank(arms[0]) == 0 or not roles[arms[0]].explicit):
        return {"": arms[0]}  # the whole robot's
    chosen: dict[str, str] = {}
    for key in keys:
        if key not in arms or rank(key) == rank(arms[0]):
            chosen.setdefault(roles[key].limb, key)
    return dict(sorted(chosen.items(), key=lambda each: (each[0].endswith("gripper"), each[0])))


def _joint_names(feature: Feature, role: _Role, several_arms: bool) -> tuple[str, ...]:
    limb = role.limb
    if not role.explicit and not limb and is_unnamed_pose(feature.names, feature.values):
        return tuple(f"pose_{index}" for index in range(feature.values.shape[1]))
    if limb.endswith("gripper"):
        stem = limb if several_arms else "gripper"
    else:
        stem = f"{limb}_joint" if several_arms and limb else "joint"
    return feature.names or tuple(f"{stem}_{index}" for index in range(feature.values.shape[1]))


def _paired(
    feature: Feature, names: Mapping[str, tuple[str, ...]], limb: str, joints: tuple[str, ...]
) -> Sequence[str]:
    """The joint of each column: by name, or else in order if there are as many and no name says otherwise."""
    if set(feature.names) & set(joints):
        return feature.names
    fitting = [each for each in (names.get(limb, ()), () if limb else joints) if len(each) == feature.values.shape[1]]
    is_pose = feature.names and pose_columns(feature.names, feature.values, ()).any()
    in_order = not feature.names or all(re.search(r"\d", name) for name in feature.names) or not fitting
    return fitting[0] if fitting and not is_pose and (in_order or fitting[0][0].endswith("_0")) else ()
