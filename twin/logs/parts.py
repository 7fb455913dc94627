"""Which files make up a recording. Its parts lie in one folder, and their metadata says that they belong together."""

import io
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from mcap import records

from twindeck.twin.errors import InputError, listed
from twindeck.twin.logs.mcap_file import McapFile

_HEAD_BYTES = 4096


def labels_of(path: Path) -> dict[str, str]:
    """The metadata at the front of a recording. Any other file has none."""
    with path.open("rb") as file:
        first = next(iter(McapFile(io.BytesIO(file.read(_HEAD_BYTES)))), None)
    return dict(first.metadata) if isinstance(first, records.Metadata) and first.name == "twindeck" else {}


def part_number(labels: Mapping[str, str]) -> int:
    number = labels.get("part", "")
    return int(number) if number.isdecimal() and len(number) < 9 else 0


def parts_of(path: Path) -> list[Path]:
    """For any one part, or for a folder that holds one recording. Nothing, if this is not a recording."""
    if not path.is_dir() and not labels_of(path).get("recording"):
        return [path] if labels_of(path) else []
    found: defaultdict[str, dict[int, Path]] = defaultdict(dict)
    candidates = sorted(path.glob("*.mcap")) if path.is_dir() else [path, *sorted(path.parent.glob("*.mcap"))]
    for each in candidates:
        with suppress(OSError):
            if labels := labels_of(each):
                found[labels.get("recording") or each.name].setdefault(part_number(labels), each)
    if path.is_dir() and len(found) > 1:
        names = listed((parts[min(parts)].name for parts in found.values()), 4)
        raise InputError(f"{path} holds {len(found)} recordings, so open one of them: {names}")
    return [part for _, part in sorted(next(iter(found.values()), {}).items())]
