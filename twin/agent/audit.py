"""The hash chain of the record of who did what. Changing, removing or reordering an entry breaks every later link."""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec
from msgspec.structs import replace

from twindeck.comms.messages import AuditEntry
from twindeck.twin.errors import InputError

_LONGEST_LINE = 64 * 1024
_decoder = msgspec.json.Decoder(AuditEntry)


def digest(entry: AuditEntry) -> str:
    return hashlib.sha256(msgspec.json.encode(replace(entry, hash=""))).hexdigest()


def chained(entry: AuditEntry, last: AuditEntry | None) -> AuditEntry:
    """The entry, numbered and sealed to follow ``last``."""
    entry = replace(entry, number=last.number + 1 if last else 0, previous=last.hash if last else "")
    return replace(entry, hash=digest(entry))


def first_break(entries: Iterable[AuditEntry], *, whole: bool) -> str:
    """What is wrong with the chain, or nothing. A ``whole`` one must begin at the beginning."""
    last: AuditEntry | None = None
    for entry in entries:
        expected = last.number + 1 if last else 0 if whole else entry.number
        if entry.number != expected:
            return f"entry {expected} is missing"
        if entry.hash != digest(entry):
            return f"entry {entry.number} has been changed"
        if last is not None and entry.previous != last.hash:
            return f"entry {entry.number} does not follow from entry {last.number}"
        last = entry
    return ""


def to_line(entry: AuditEntry) -> bytes:
    return msgspec.json.encode(entry) + b"\n"


def read_entries(path: Path) -> Iterator[AuditEntry]:
    """A last line without its line end was cut off by a power failure, and was never reported to anyone."""
    with path.open("rb") as file:
        for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE), b""), 1):
            try:
                yield _decoder.decode(line)
            except (ValueError, RecursionError) as error:
                if line.endswith(b"\n") or file.read(1):
                    raise InputError(f"{path}, line {number}, is not an audit entry: {error}") from error
