"""The process in which the xacro library runs, with limits on its time, its memory, and what it can read.

It takes the file, its seconds of CPU and its arguments as JSON, and prints the URDF, or else why there is none.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

import xacro
from xacro import substitution_args

from twindeck.twin.spec.ros_packages import Packages, declared_name
from twindeck.twin.spec.urdf import MAX_MODEL_FILE_BYTES, decoded, repaired
from twindeck.twin.spec.xacro_expressions import Forbidden, evaluate
from twindeck.twin.spec.xacro_files import REFUSED

_MOST_MEMORY = 1024**3
_ABSENT = "/package://"
"""Begins the path of a package that is not here. The slash keeps xacro from taking it for a relative one."""
_DESCRIPTIONS = (".xacro", ".urdf")
_PARTS = (".xml", ".gazebo", ".trans", ".transmission", ".ros2_control", ".macro", ".xac")
_TABLES = (".yaml", ".yml", ".json")


class Surroundings:
    """What a description sees of this computer: its packages, the files in them, and its arguments."""

    def __init__(self, path: Path, arguments: dict[str, str]) -> None:
        self._packages = Packages(path.parent)
        self._arguments = arguments
        self._given = [path, *(Path(each) for each in arguments.values() if Path(each).is_absolute())]
        self._folders = {self._packages.own}

    def package(self, name: str) -> str:
        """One that is not here gets an address, which matters only if a file in it is read."""
        folder = self._packages.find(name)
        if folder is None:
            return _ABSENT + name
        self._folders.add(folder)
        return str(folder)

    def variable(self, name: str, default: str | None = None) -> str:
        value = self._arguments.get(name, None if name in os.environ else default)
        if value is None:
            raise Forbidden(f"a model may not read the environment: give {name} as an argument")
        return value

    def readable(self, name: str, suffixes: tuple[str, ...]) -> Path:
        if name.startswith(_ABSENT):
            path = self._packages.file(name[1:])
            if path is None:
                package = name.split("/")[3]
                raise FileNotFoundError(f"the package {package} is not beside the model, nor on ROS_PACKAGE_PATH")
        else:
            path = Path(os.path.normpath(name))
        suffix = path.resolve().suffix.lower()
        if not (path in self._given or suffix in _DESCRIPTIONS or (suffix in suffixes and self._is_inside(path))):
            raise Forbidden(f"a model may read only descriptions and tables in its packages, and not {path}")
        if not path.is_file():
            raise FileNotFoundError(f"{path} does not exist")
        return path

    def _is_inside(self, path: Path) -> bool:
        """A link may lead to another package, as those of an installed workspace do."""
        target = path.resolve()
        folders = [each.resolve() for each in self._folders]
        if any(map(path.is_relative_to, self._folders)):
            folders += filter(declared_name, target.parents)
        within = (target.relative_to(each) for each in folders if target.is_relative_to(each))
        return any(not any(part.startswith(".") for part in each.parts) for each in within)


def expand(path: Path, arguments: dict[str, str]) -> str:
    """Older descriptions may use a property or macro above its definition, as xacro once allowed."""
    _confine(Surroundings(path, arguments))
    try:
        document = xacro.process_file(str(path), mappings=dict(arguments))
    except xacro.XacroException as error:
        if not isinstance(_first_cause(error), NameError | KeyError):
            raise
        parse = xacro.parse
        xacro.parse = lambda *source: _definitions_first(parse(*source))
        document = xacro.process_file(str(path), mappings=dict(arguments))
    return str(document.toxml()).replace(_ABSENT, _ABSENT[1:])


def _definitions_first(document: Any) -> Any:
    root = document.documentElement
    for node in reversed([each for each in root.childNodes if each.nodeName in ("xacro:property", "xacro:macro")]):
        if not any(map(node.hasAttribute, ("scope", "lazy_eval", "remove"))):
            root.insertBefore(node.cloneNode(True), root.firstChild)
    return document


def _confine(surroundings: Surroundings) -> None:
    """The library has no options for any of this, so its functions are replaced."""
    parse = xacro.parse

    def parse_file(_: None, name: str) -> Any:
        try:
            file = surroundings.readable(name, _PARTS)
        except FileNotFoundError as error:
            xacro.filestack.pop()
            raise xacro.XacroException(exc=error) from error  # as an optional include expects it
        return parse(repaired(decoded(file.read_bytes())))

    def load_yaml(name: str) -> Any:
        return xacro.load_yaml(str(surroundings.readable(xacro.abs_filename_spec(name), _TABLES)))

    def evaluate_substitution(expression: str, context: dict[str, Any]) -> str:
        values = {name: substitution_args.convert_value(text, "auto") for name, text in context["arg"].items()}
        functions = {"arg": values.__getitem__, "find": surroundings.package}
        functions |= dict.fromkeys(("env", "optenv"), surroundings.variable)
        return str(evaluate(expression, {**symbols, **values, **functions, "true": True, "false": False}))

    symbols = xacro._global_symbols
    symbols["load_yaml"] = symbols["xacro"]["load_yaml"] = load_yaml
    for name in ("type", "vars"):
        dict.pop(symbols["python"], name)
    xacro.parse = parse_file
    xacro.safe_eval = evaluate
    substitution_args._eval = evaluate_substitution
    substitution_args._eval_find = surroundings.package
    substitution_args._eval_env = substitution_args._eval_optenv = surroundings.variable


def main() -> int:
    name, seconds, arguments = json.load(sys.stdin)
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
        resource.setrlimit(resource.RLIMIT_AS, (_MOST_MEMORY, _MOST_MEMORY))
    try:
        text = expand(Path(name), arguments)
        if len(text) > MAX_MODEL_FILE_BYTES:
            raise MemoryError
    except Exception as error:
        inside = [each for each in xacro.filestack[1:] if each]
        place = f", in {Path(inside[-1]).name}" if inside else ""
        sys.stdout.buffer.write(f"{_worded(error)[:400]}{place}".encode(errors="replace"))
        return REFUSED
    sys.stdout.buffer.write(text.encode(errors="replace"))
    return 0


def _first_cause(error: BaseException) -> BaseException:
    while isinstance(error, xacro.XacroException) and (wrapped := error.exc or error.__context__):
        error = wrapped
    return error


def _worded(error: Exception) -> str:
    first = _first_cause(error)
    if isinstance(first, MemoryError):
        return "it grows too large"
    if isinstance(first, RecursionError):
        return "its macros or includes never end"
    if isinstance(first, substitution_args.ArgException):
        return f"it needs an argument: add {first}:=VALUE after the file's name"
    return str(first if isinstance(first, Forbidden) else error)


if __name__ == "__main__":
    sys.exit(main())
