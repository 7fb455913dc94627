"""A cell from whatever ``--robot`` names, and to and from the JSON that describes it on the wire."""

import os
import re
import tomllib
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import UNSET
from msgspec.structs import replace

from twindeck.resources import BUILT_IN, CELLS, DEMO_CELL
from twindeck.twin.errors import InputError, listed
from twindeck.twin.spec.cell import Cell, Policies, Robot
from twindeck.twin.spec.first_format import upgraded
from twindeck.twin.spec.validation import converted, naming_lines

MAX_TOML_BYTES = 1024 * 1024
MODEL_SUFFIXES = (".urdf", ".xacro", ".xml", ".mjcf")
_ARGUMENT = re.compile(r"\s+([\w.-]+):=")
_Content = TypeVar("_Content")
_NAMED = {**BUILT_IN, **CELLS, "demo": DEMO_CELL}


def file_of(robot: str | Path) -> Path:
    return _NAMED.get(str(robot).lower().replace("-", ""), Path(robot))


def load_cell(robot: str | Path) -> Cell:
    """``robot`` is a built-in name, a model file or a cell file. Paths in the result are absolute.

    A xacro file may be followed by its arguments, as in ``arm.xacro size:=large``.
    """
    robot, *pairs = _ARGUMENT.split(str(robot))
    arguments = dict(zip(pairs[::2], pairs[1::2], strict=True))
    path = file_of(robot)
    if not path.exists():
        path = _from_menagerie(str(robot)) or path
    if not path.is_file():
        raise InputError(
            f"robot {str(robot)!r} is neither a file nor built in; the built-in ones are {listed(_NAMED)}, "
            "and the menagerie extra adds more"
        )
    if path.suffix.lower() in MODEL_SUFFIXES:
        name = path.stem.removesuffix(".urdf")
        return Cell(2, name, Robot(str(path.absolute()), arguments=_located(arguments, Path.cwd()) or UNSET))
    if path.suffix.lower() != ".toml":
        raise InputError(f"{path} is not a robot: give an MJCF (.xml), URDF (.urdf), xacro or cell file (.toml)")
    if arguments:
        raise InputError(f"arguments are for a xacro file: give them in {path.name}, as robot.arguments")
    return _read(path.absolute())


def to_json(cell: Cell) -> str:
    """Without paths and addresses, which mean nothing elsewhere and are nobody else's business."""
    robot = replace(cell.robot, model=Path(cell.robot.model).name, end_effector="", scene="", arguments=UNSET)
    cameras = tuple(replace(each, source="") for each in cell.cameras)
    return msgspec.json.encode(
        replace(cell, robot=robot, calibration="", policies=Policies(), driver=None, cameras=cameras, outside="")
    ).decode()


def from_json(text: str) -> Cell:
    try:
        # Only the user's own cell file may name a server to contact.
        return replace(msgspec.convert(upgraded(msgspec.json.decode(text)), Cell), policies=Policies())
    except (ValueError, RecursionError, InputError) as error:
        raise InputError(f"the robot's description cannot be read: {error}") from error


def read_toml(
    path: Path, kind: type[_Content], upgrade: Callable[[Any], Any] = lambda content: content
) -> tuple[_Content, dict[str, Any]]:
    """The checked content, and what the file itself says."""
    if path.stat().st_size > MAX_TOML_BYTES:
        raise InputError(f"{path} is larger than the 1 MiB that a cell or map file may be")
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        with naming_lines(path):
            return converted(upgrade(content), kind), content
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from error


def _located(arguments: dict[str, str], folder: Path) -> dict[str, str]:
    """One that names a file does so from this folder."""
    return {
        name: str(folder / value) if Path(value).suffix and os.path.isfile(folder / value) else value  # noqa: PTH113
        for name, value in arguments.items()
    }


def _from_menagerie(name: str) -> Path | None:
    """It is downloaded the first time."""
    if not re.fullmatch(r"\w+", name) or find_spec("mujoco_menagerie") is None:
        return None
    import mujoco_menagerie as menagerie

    try:
        return Path(menagerie.get(name).xml()) if name in menagerie.names() else None
    except (menagerie.MenagerieError, OSError) as error:
        raise InputError(f"{name} cannot be had from MuJoCo Menagerie: {error}") from error


def _read(path: Path) -> Cell:
    cell, content = read_toml(path, Cell, upgraded)

    def beside(name: str) -> str:
        return str(path.parent / name) if name else ""

    robot = replace(cell.robot, end_effector=beside(cell.robot.end_effector), scene=beside(cell.robot.scene))
    if robot.model.lower() in BUILT_IN:
        stock = _read(BUILT_IN[robot.model.lower()]).robot
        unsaid = {key: getattr(stock, key) for key in ("delay", "feed_forward") if key not in content["robot"]}
        robot = replace(robot, model=stock.model, **unsaid)
    else:
        model = beside(robot.model)
        if not Path(model).exists():
            model = str(_from_menagerie(robot.model) or model)
        robot = replace(robot, model=model, arguments=_located(robot.arguments or {}, path.parent) or UNSET)
    bundles = tuple(beside(name) for name in cell.policies.bundles)
    servers = tuple(replace(each, manifest=beside(each.manifest)) for each in cell.policies.servers)
    policies = replace(cell.policies, bundles=bundles, servers=servers)
    stream = str(cell.driver.options.get("address", "")) if cell.driver and cell.driver.kind == "zmq" else ""
    cameras = tuple(
        replace(each, source=each.source or stream) if each.kind == "plain" else each for each in cell.cameras
    )
    return replace(cell, robot=robot, calibration=beside(cell.calibration), policies=policies, cameras=cameras)
