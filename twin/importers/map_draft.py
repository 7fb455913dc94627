"""What a map is drawn up from: the first rows of a table that was not recognised, and a first guess at its columns."""

import hashlib
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from twindeck.twin.errors import InputError
from twindeck.twin.importers.column_names import Naming, recognise
from twindeck.twin.importers.mapping import NUMBER, read_mapped
from twindeck.twin.importers.sheet import open_sheet
from twindeck.twin.importers.stage import SettledLog
from twindeck.twin.logs.joint_log import JointLog, LoadedLog
from twindeck.twin.meaning.map_file import Column, Map
from twindeck.twin.storage import file_name, home, numbered, replacing

PREVIEW_ROWS = 200
_MOST_SAVED = 200
_SHAPE = "# For tables of the shape "
_DATUM = re.compile(rf"{NUMBER.pattern}|.*\d:\d\d.*")


@dataclass(frozen=True)
class Preview:
    path: Path
    header: list[str]
    headed: bool
    rows: list[list[str]]
    naming: Naming

    @classmethod
    def of(cls, path: Path) -> "Preview":
        """The header is the line just above the first row of numbers, if it is as wide."""
        seen: list[list[str]] = []

        def is_data(cells: list[str]) -> bool:
            seen.append(cells)
            return len(cells) > 1 and 2 * sum(bool(_DATUM.fullmatch(cell)) for cell in cells) > len(cells)

        sheet = open_sheet(path, is_data, "columns of numbers", headed=False, rows=PREVIEW_ROWS)
        header = next((cells for cells in seen[-2::-1] if any(cells) and len(cells) == len(sheet.names)), None)
        if header is not None:
            sheet = open_sheet(path, lambda cells: cells == header, "a header", rows=PREVIEW_ROWS)
        return cls(path, sheet.header, header is not None or not seen, sheet.first_rows(8), recognise(sheet.names))

    def column(self, place: int) -> Column:
        """As a map names it."""
        name = self.header[place]
        return name if self.headed and name and self.header.count(name) == 1 else place

    def place(self, name: str) -> int:
        return [each.lower() for each in self.header].index(name)

    def tried(self, plan: Map) -> JointLog:
        """The first rows, read through a map."""
        if plan.time is None:
            raise InputError("choose the time column")
        log = SettledLog(LoadedLog(read_mapped(self.path, plan, plan.time, PREVIEW_ROWS)), Path(self.path.name), plan)
        if doubt := log.meaning.doubt:
            raise doubt
        return next(log.pieces())

    @property
    def shape(self) -> str:
        """The same for tables with the same header or, if they have none, as many columns."""
        return hashlib.sha256("\n".join(self.header).lower().encode()).hexdigest()[:16]

    def saved_map(self) -> Path | None:
        """The newest of those that were made for a table of this shape."""
        paths = sorted((home() / "maps").glob("*.toml"), key=lambda each: -each.stat().st_mtime)
        for path in paths[:_MOST_SAVED]:
            with suppress(OSError), path.open("rb") as file:
                if file.readline(100).strip() == f"{_SHAPE}{self.shape}".encode():
                    return path
        return None


def preview_of(log: Path) -> Preview | None:
    """If it is a table."""
    with suppress(InputError):
        return Preview.of(log) if log.is_file() else None
    return None


def save_map(plan: Map, log: Path) -> Path:
    """Under a new name among the user's maps."""
    folder = home() / "maps"
    folder.mkdir(parents=True, exist_ok=True)
    path = next(each for each in numbered(folder / file_name(log.stem), ".toml") if not each.exists())
    preview = preview_of(log)
    with replacing(path) as draft:
        draft.write_bytes((f"{_SHAPE}{preview.shape}\n".encode() if preview else b"") + msgspec.toml.encode(plan))
    return path
