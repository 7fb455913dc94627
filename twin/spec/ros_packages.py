"""Where the packages and files that a robot description names are, with or without ROS installed."""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

_LEVELS_UP = 5
_NAME = re.compile(r"\w[\w.-]{0,99}")
_DESCRIPTION_FOLDERS = ("urdf", "xacro", "robots", "meshes")


class Packages:
    """As seen from the ``folder`` of a description. A ``confined`` one sees only that folder and ROS's own."""

    def __init__(self, folder: Path, *, confined: bool = False) -> None:
        self.folder = folder = Path(os.path.normpath(folder.absolute()))
        self._confined = confined
        self._around = [folder] if confined else [folder, *folder.parents[:_LEVELS_UP]]
        self._found: dict[str, Path | None] = {}

    @cached_property
    def own(self) -> Path:
        """The description's own package."""
        declared = (each for each in self._around if declared_name(each))
        usual = (each.parent for each in self._around[:2] if each.name in _DESCRIPTION_FOLDERS)
        return next(declared, None) or next(usual, self.folder)

    def find(self, name: str) -> Path | None:
        """The nearest of that name."""
        if name not in self._found:
            fitting = (each for each in self._places(name) if _is_package(each, name))
            self._found[name] = next(fitting, None) if _NAME.fullmatch(name) else None
        return self._found[name]

    def file(self, address: str) -> Path | None:
        """What a ``package://``, ``file://`` or plain path names, even if it was written on another computer."""
        for path in self._readings(address):
            for spelling in (path.suffix, path.suffix.lower(), path.suffix.upper()):
                if path.name and self.may_open(spelt := path.with_name(path.stem + spelling)):
                    return spelt
        return None

    def may_open(self, path: Path) -> bool:
        if not os.path.isfile(path):  # noqa: PTH113, since it is also false for a name that is too long
            return False
        if not self._confined or path.resolve().is_relative_to(self.folder.resolve()):
            return True
        return any(Path(os.path.normpath(path)).is_relative_to(each) for each in self._installed)

    @cached_property
    def _installed(self) -> list[Path]:
        def listed_in(variable: str) -> list[Path]:
            return [Path(each) for each in os.environ.get(variable, "").split(os.pathsep) if each]

        prefixes = [*listed_in("AMENT_PREFIX_PATH"), *sorted(Path("/opt/ros").glob("*"), reverse=True)]
        return [*listed_in("ROS_PACKAGE_PATH"), *(prefix / "share" for prefix in prefixes)]

    def _places(self, name: str) -> Iterator[Path]:
        for base in (*self._around, *self._installed):
            yield from (base, base / name, base / "share" / name, base / name / "share" / name)
        for base in (*self._around[:4], *self._installed):  # a workspace has packages inside repositories
            yield from sorted(each for each in base.glob(f"*/{name}") if declared_name(each))

    def _readings(self, address: str) -> Iterator[Path]:
        scheme, _, rest = address.strip().replace("\\", "/").rpartition("://")
        path = PurePosixPath(unquote(rest) if scheme else rest)
        if scheme in ("package", "model") and (parts := [each for each in path.parts if each != "/"]):
            if package := self.find(parts[0]):
                yield package.joinpath(*parts[1:])
            yield from (base.joinpath(*parts) for base in self._around)
            if not declared_name(self.own):  # or else it is known to be another package
                yield from (base.joinpath(*parts[1:]) for base in self._around)
        elif scheme in ("", "file"):
            yield from (base / path for base in self._around)
            if path.is_absolute() or ":" in rest:
                yield from self._moved_here(path.parts[-12:])

    def _moved_here(self, parts: tuple[str, ...]) -> Iterator[Path]:
        for start in range(1, len(parts) - 1):
            if parts[start] == "share" and (package := self.find(parts[start + 1])):
                yield package.joinpath(*parts[start + 2 :])
            yield from (base.joinpath(*parts[start:]) for base in self._around[:3])


def declared_name(folder: Path) -> str:
    """In its manifest. It is empty if there is none."""
    try:
        manifest = (folder / "package.xml").read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""
    name = re.search(r"<name>\s*([\w.-]+)\s*</name>", manifest)
    return name[1] if name else ""


def _is_package(folder: Path, name: str) -> bool:
    """Packages on PyPI often come without their manifest."""
    if declared := declared_name(folder):
        return declared == name
    return folder.name == name and any(os.path.isdir(folder / each) for each in _DESCRIPTION_FOLDERS)  # noqa: PTH112
