"""Keeps every command from writing over what it reads, whatever name either file is given."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Any

from twindeck.twin.errors import InputError
from twindeck.twin.importers.folders import dataset_around, so101_files
from twindeck.twin.storage import home, require_not_recorded

OUTPUTS = ("output", "out", "mjcf", "record", "screenshot")
"""The parameters by which commands take files to write. Any other file that a command is given is an input."""
_ADVICE = "inputs and outputs each need a file of their own"
_INCLUDE = re.compile(r"""<(?:include|model)\b[^>]*?\bfile\s*=\s*["']([^"']+)""")


def protecting_inputs(command: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(command)
    def checked(**arguments: object) -> object:
        for name in OUTPUTS:
            output = arguments.get(name)
            if isinstance(output, Path) and output.is_file():
                # A cell's calibration is what ``calibrate --out`` is there to renew.
                _check(output, arguments, renews_calibration=name == "out")
        return command(**arguments)

    return checked


def _check(output: Path, arguments: Mapping[str, object], *, renews_calibration: bool) -> None:
    require_not_recorded(output)
    for given in _inputs(arguments):
        if _is_among(output, given):
            raise InputError(f"{output} already exists, as the input {given}: {_ADVICE}")
        for part in (*_log_files(given), *_robot_files(given, calibration=not renews_calibration)):
            if _is_among(output, part):
                raise InputError(f"{output} already exists, as a part of the input {given}: {_ADVICE}")
    if _is_among(output, home() / "incidents"):
        raise InputError(f"{output} would replace an incident that is kept on this computer: choose another name")


def _inputs(arguments: Mapping[str, object]) -> Iterator[Path]:
    for name, value in arguments.items():
        values = value if isinstance(value, list | tuple) else [value]
        for each in values:
            if name not in OUTPUTS and isinstance(each, Path):
                yield each
            elif isinstance(each, str):
                with suppress(OSError):  # most text is not a file's name
                    if Path(each).is_file():
                        yield Path(each)


def _is_among(output: Path, given: Path) -> bool:
    files = given.rglob("*") if given.is_dir() else [given]
    return any(each.exists() and each.samefile(output) for each in files)


def _log_files(path: Path) -> list[Path]:
    """The other files and folders of a log that is opened by any one of them."""
    from twindeck.twin.importers.bag import bag_files
    from twindeck.twin.logs.parts import parts_of

    dataset = dataset_around(path)
    found = [dataset] if dataset else []
    if not path.is_file():
        return found
    found += parts_of(path)
    members = so101_files(path.parent)
    if path.name.lower() in members:
        found += members.values()
    listing = path.parent / "metadata.yaml"
    if listing.is_file():
        with suppress(InputError):
            found += [listing, *bag_files(path.parent)]
    return found


def _robot_files(path: Path, *, calibration: bool) -> list[Path]:
    """Those that a cell file names, and those that a model includes."""
    from twindeck.twin.spec.loading import MODEL_SUFFIXES, load_cell

    found = [path]
    if path.suffix.lower() == ".toml":
        with suppress(InputError):  # it may be a map
            cell = load_cell(path)
            names = [cell.robot.model, cell.robot.end_effector, cell.robot.scene, *cell.policies.bundles]
            if calibration:
                names.append(cell.calibration)
            found += [Path(name) for name in names if name]
    for model in found:
        if model.suffix.lower() in MODEL_SUFFIXES and model.is_file():
            names = _INCLUDE.findall(model.read_text(encoding="utf-8", errors="replace"))
            included = {(folder / name).resolve() for name in names for folder in (model.parent, path.parent)}
            found += included.difference(found)
    return found
