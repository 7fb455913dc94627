"""The names that people usually give to the columns of a joint log: q1, Position1, joint_0, elbow_pos, target_q_2."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from twindeck.twin.logs.joint_log import COLUMNS
from twindeck.twin.policy.units import SO_JOINTS
from twindeck.twin.spec.universal_robots import JOINTS

_WORDS = {
    "position": "q qpos pos position positions angle angles theta",
    "velocity": "qd dq qdot qvel vel velocity velocities speed",
    "effort": "tau trq torque torques effort efforts",
    "temperature": "temp temperature temperatures",
}
QUANTITY = {word: quantity for quantity, words in _WORDS.items() for word in words.split()}
COMMANDED = {"target", "cmd", "command", "commanded", "des", "desired", "ref", "reference", "setpoint", "goal"}
MEASURED = {"actual", "measured", "meas", "field", "state", "states", "observation", "feedback"}
_JOINT = {"joint", "joints", "j", "jnt", "axis"}
_NOT_JOINTS = {"x", "y", "z", "w", "rx", "ry", "rz", "tcp", "tool", "ee", "eef", "linear", "angular", "pose", "twist"}
_KNOWN_ARMS = set(SO_JOINTS[0]), {name.removesuffix("_joint") for name in JOINTS}
_MAKERS_JOINT = re.compile(
    r"(?!cur|volt|acc|jerk|err|delta|load|force|power|pwm|action|mode)([a-z\d]+)_(?:finger_)?joint_?\d+"
)
_UNIT = re.compile(
    r"(.+?)(?:\s*[(\[]\s*([^\d\s].*?)\s*[)\]]|[_/.]((?:deg|rad)(?:[_/]s)?|mm|nm|s|secs?|[mu]sec|[mun]s))?", re.DOTALL
)
_OTHER_TIME = re.compile(
    r"(?:(?:ros|wall|unix|epoch|system|rel|relative|log|robot|host|header)[_./]?)*"
    r"(?:time_?stamp|time|stamp|t|ts|secs?)(?:_(?:from_start|log|hist|history))?"
)
_TIMES = (
    "field.header.stamp",
    "%time",
    "__time",
    "time",
    "times",
    "timestamp",
    "timestamps",
    "time_stamp",
    "t",
    "stamp",
    "elapsed",
    "elapsed_time",
    "sim_time",
    "seconds",
    "datetime",
    "date",
)


@dataclass(frozen=True)
class NamedColumn:
    column: str
    unit: str


@dataclass(frozen=True)
class Naming:
    """``columns`` has, for each quantity, each joint's column. ``doubtful`` ones have rivals for the same quantity."""

    time: NamedColumn | None
    columns: dict[str, dict[str, NamedColumn]]
    doubtful: dict[str, list[str]]


class _Style(NamedTuple):
    """What a column's name shares with those of its siblings. It is not ``plain`` if it has an unknown word."""

    words: str
    plain: bool = True


def recognise(names: list[str], units: Mapping[str, str] | None = None) -> Naming:
    """``names`` are in lower case."""
    families: defaultdict[tuple[str, _Style], dict[str, NamedColumn]] = defaultdict(dict)
    times: dict[str, NamedColumn] = {}
    matches = {name: match for name in names if len(name) <= 200 and (match := _UNIT.fullmatch(name))}
    stems = {match[1] for match in matches.values()}
    arm = next((joints for joints in _KNOWN_ARMS if joints <= stems), ())
    for name, match in matches.items():
        found = NamedColumn(name, (match[2] or match[3] or (units or {}).get(name, "")).replace("_", "/"))
        times.setdefault(match[1].replace(" ", "_"), found)
        if meaning := ("position", _Style("*", plain=False), match[1]) if match[1] in arm else _meaning(match[1]):
            quantity, style, joint = meaning
            families[quantity, style][joint] = found
    columns: dict[str, dict[str, NamedColumn]] = {}
    doubtful: dict[str, list[str]] = {}
    for quantity in COLUMNS:
        rivals = {style: joints for (kind, style), joints in families.items() if kind == quantity}
        known = columns.get("position")
        rivals = {style: joints for style, joints in rivals.items() if known is None or joints.keys() <= known.keys()}
        plain = [joints for style, joints in rivals.items() if style.plain]
        if quantity == "position" and not plain and len(rivals) == 1:
            plain = list(rivals.values())
        plain = [joints for joints in plain if len(joints) == max(map(len, plain))]
        # Beside Position1, PositionCmptd1 is plainly something else. But Torque1 may be a model's, and not measured.
        if len(plain) == 1 and (quantity != "effort" or len(rivals) == 1):
            columns[quantity] = dict(sorted(plain[0].items(), key=lambda each: _number(each[0])))
        elif plain:
            doubtful[quantity] = [next(iter(joints.values())).column for joints in rivals.values()]
    clocks = (*_TIMES, *filter(_OTHER_TIME.fullmatch, times))
    return Naming(next((times[name] for name in clocks if name in times), None), columns, doubtful)


def is_header(names: list[str]) -> bool:
    naming = recognise(names)
    return naming.time is not None and ("position" in naming.columns or "position" in naming.doubtful)


def _meaning(name: str) -> tuple[str, _Style, str] | None:
    """The quantity, the style that this column shares with its siblings, and the joint."""
    words = re.findall(r"[^\W\d_]+|\d+", name)
    numbers = [word for word in words if word.isdecimal()]
    rest = [word for word in words if not word.isdecimal()]
    rest = [part for word in rest for part in re.sub(r"^(joint|actual|target|cmd)(?=[a-z]{3})", r"\1 ", word).split()]
    said = [word for word in rest if word not in COMMANDED | MEASURED | _JOINT]
    if len(numbers) == 1 and rest and len(said) <= 1:
        joint = f"joint_{int(numbers[0])}"
        style = _Style(" ".join(rest))
        if not said and set(rest) - MEASURED:
            return "command" if COMMANDED & set(rest) else "position", style, joint
        if said and said[0] in QUANTITY:
            return _qualified(QUANTITY[said[0]], rest, style, joint)
        if said and said[0].startswith(("torque", "effort")):
            return "effort", _Style(style.words, plain=False), joint
    if _NOT_JOINTS & set(words):
        return None
    keyword = "|".join([*(word for word in QUANTITY if len(word) > 2), *COMMANDED, *MEASURED])
    name = re.sub(r"^/?joint_states[/.]", "", name)
    match = re.fullmatch(rf"((?:(?:{keyword})[_ ./])*)(.+?)((?:[_ ./](?:{keyword}))*)", name, re.DOTALL)
    around = re.findall(r"[a-z]+", f"{match[1]} {match[3]}") if match else []
    quantity = next((QUANTITY[word] for word in around if word in QUANTITY), "")
    if match and (quantity or COMMANDED & set(around) or match[2].endswith("_joint")):
        return _qualified(quantity or "position", around, _Style(f"{match[1]}*{match[3]}"), match[2])
    if maker := _MAKERS_JOINT.fullmatch(name):
        return "position", _Style(maker[1], plain=False), name
    return None


def _qualified(quantity: str, words: list[str], style: _Style, joint: str) -> tuple[str, _Style, str] | None:
    if not COMMANDED & set(words):
        return quantity, style, joint
    return ("command", style, joint) if quantity == "position" else None


def _number(joint: str) -> int:
    match = re.fullmatch(r"joint_(\d+)", joint)
    return int(match[1]) if match else 0
