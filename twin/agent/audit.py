"""The hash chain of the record of who did what. Changing, removing or reordering an entry breaks a link."""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import msgspec
from msgspec.structs import replace

from twindeck.comms.messages import AuditEntry
from twindeck.comms.phrases import Phrase, phrase
from twindeck.twin.errors import InputError

GAP = "gap"
"""The kind of the entry by which an agent says that it cannot tell how many before it were lost."""
_LONGEST_LINE = 64 * 1024
_decoder = msgspec.json.Decoder(AuditEntry)


def digest(entry: AuditEntry) -> str:
    fields = msgspec.to_builtins(replace(entry, hash="", phrases=None))
    del fields["phrases"]
    return hashlib.sha256(msgspec.json.encode(fields)).hexdigest()


def chained(entry: AuditEntry, number: int, previous: str) -> AuditEntry:
    """The entry, numbered and sealed to follow the one whose hash is ``previous``."""
    entry = replace(entry, number=number, previous=previous)
    return replace(entry, hash=digest(entry))


def breaks(entries: Iterable[AuditEntry], *, whole: bool, count: int = 0) -> Iterator[Phrase]:
    """All that is wrong with the chain. A ``whole`` one begins at the beginning, and has at least ``count`` entries."""
    last: AuditEntry | None = None
    for entry in entries:
        expected = last.number + 1 if last else 0 if whole else entry.number
        if entry.number > expected:
            yield _missing(expected, entry.number - 1)
        elif last is not None and entry.previous != last.hash:
            yield phrase("entry %1 does not follow from entry %2", str(entry.number), str(last.number))
        if entry.hash != digest(entry):
            yield phrase("entry %1 has been changed", str(entry.number))
        if entry.kind == GAP:
            yield phrase("entries may be missing before entry %1", str(entry.number))
        last = entry
    if last is not None and last.number + 1 < count:
        yield _missing(last.number + 1, count - 1)


def to_line(entry: AuditEntry) -> bytes:
    return msgspec.json.encode(entry) + b"\n"


def from_line(line: bytes) -> AuditEntry | None:
    try:
        return _decoder.decode(line)
    except (ValueError, RecursionError):
        return None


def lines_of(file: BinaryIO) -> Iterator[bytes]:
    return iter(lambda: file.readline(_LONGEST_LINE), b"")


def read_entries(path: Path) -> Iterator[AuditEntry]:
    """A last line without its line end was cut off by a power failure or a full disk."""
    with path.open("rb") as file:
        for number, line in enumerate(lines_of(file), 1):
            if (entry := from_line(line)) is not None:
                yield entry
            elif line.endswith(b"\n") or file.read(1):
                raise InputError(f"{path}, line {number}, is not an audit entry")


def _missing(first: int, last: int) -> Phrase:
    if first == last:
        return phrase("entry %1 is missing", str(first))
    return phrase("entries %1 to %2 are missing", str(first), str(last))
