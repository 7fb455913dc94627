"""Named arrangements of the plots, each in a file of its own on this computer."""

import hashlib
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from twindeck.comms.phrases import Phrase, phrase
from twindeck.twin.errors import InputError, explained
from twindeck.twin.history.derived import Derivation
from twindeck.twin.storage import file_name, home, replacing

MOST_PLOTS = 9
MOST_CURVES = 12
MOST_DERIVED = 64
LONGEST_NAME = 60
_LARGEST_FILE = 1_000_000


class Plot(Struct, eq=False, omit_defaults=True):
    """Its columns against time. An ``xy`` plot has two, and shows the second against the first."""

    columns: Annotated[list[str], Meta(max_length=MOST_CURVES)]
    xy: bool = False

    def __post_init__(self) -> None:
        if self.xy and len(self.columns) != 2:
            raise ValueError("an XY plot has two signals")


class PlotLayout(Struct, frozen=True):
    """A derived signal comes after those that it is derived from."""

    name: Annotated[str, Meta(min_length=1, max_length=LONGEST_NAME)]
    plots: Annotated[tuple[Plot, ...], Meta(max_length=MOST_PLOTS)]
    derived: Annotated[tuple[Derivation, ...], Meta(max_length=MOST_DERIVED)] = ()
    format: Literal[1] = 1


class _Versioned(Struct):
    format: int = 1


def saved_layouts() -> tuple[dict[Path, PlotLayout], list[Phrase]]:
    """In the order of their names, and what is wrong with each file that is not among them."""
    found = {}
    problems = []
    for path in _folder().glob("[!.]*.json"):
        try:
            found[path] = _read(path)
        except (InputError, OSError) as error:
            problems.append(explained(error))
    return dict(sorted(found.items(), key=lambda each: each[1].name.casefold())), problems


def layout_file(name: str) -> Path:
    """The one that has a layout of this name, or else a new one."""
    taken = (path for path, layout in saved_layouts()[0].items() if layout.name == name)
    digest = hashlib.sha256(name.encode()).hexdigest()[:8]
    return next(taken, _folder() / f"{file_name(name)[:40]}-{digest}.json")


def save_layout(layout: PlotLayout) -> None:
    _folder().mkdir(parents=True, exist_ok=True)
    with replacing(layout_file(layout.name)) as draft:
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(layout)))


def _read(path: Path) -> PlotLayout:
    if path.stat().st_size > _LARGEST_FILE:
        raise InputError(phrase("%1 is too large to be a plot layout", path))
    try:
        text = path.read_text(encoding="utf-8-sig")
        if msgspec.json.decode(text, type=_Versioned).format > 1:
            raise InputError(phrase("%1 is from a newer twindeck", path))
        return msgspec.json.decode(text, type=PlotLayout)
    except (ValueError, RecursionError) as error:
        raise InputError(phrase("%1 is damaged (%2)", path, str(error)[:200])) from error


def _folder() -> Path:
    return home() / "plots"
