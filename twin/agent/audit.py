"""The record of who did what is a signed hash chain. Changing, removing or reordering an entry breaks a link.

Mending the links takes the robot's key. Cutting the end off breaks none, and shows against a copy.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import msgspec
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from msgspec.structs import replace

from twindeck.comms.keys import Identity
from twindeck.comms.messages import AuditEntry
from twindeck.comms.phrases import Phrase, phrase
from twindeck.twin.errors import InputError

GAP = "gap"
"""The kind of the entry by which an agent says that it cannot tell how many before it were lost."""
_LONGEST_LINE = 64 * 1024
_decoder = msgspec.json.Decoder(AuditEntry)


class SigningKey:
    """An Ed25519 key that follows from the computer's CURVE secret, so that there is no second one to guard."""

    def __init__(self, identity: Identity) -> None:
        self._key = Ed25519PrivateKey.from_private_bytes(hashlib.sha256(f"audit {identity.secret}".encode()).digest())
        self.public = self._key.public_key().public_bytes_raw().hex()

    def signed(self, entry: AuditEntry) -> AuditEntry:
        return replace(entry, signer=self.public, signature=self._key.sign(_statement(entry)).hex())


def digest(entry: AuditEntry) -> str:
    names = AuditEntry.__struct_fields__
    fields = (
        {"type": "AuditEntry"} | {name: getattr(entry, name) for name in names[: names.index("hash")]} | {"hash": ""}
    )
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


def forgeries(entries: Iterable[AuditEntry], key: str) -> Iterator[Phrase]:
    """The last entry must be signed with ``key``, if one is given. Entries from before the first signed one pass."""
    signer, last = "", None
    for last in entries:
        signer = signer or (last.signer and (key or last.signer))
        if signer and not (last.signer == signer and _is_genuine(last)):
            yield phrase("entry %1 does not have the robot's signature", str(last.number))
    if key and last is not None and not signer:
        yield phrase("no entry has the robot's signature")


def departures(entries: Sequence[AuditEntry], copy: Iterable[AuditEntry]) -> Iterator[Phrase]:
    """Where a chain differs from a copy of it, or ends before the copy does."""
    hashes = {entry.number: entry.hash for entry in entries}
    end = entries[-1].number
    copied = sorted((entry.number, entry.hash) for entry in copy)
    if changed := [number for number, copied_hash in copied if hashes.get(number, copied_hash) != copied_hash]:
        yield phrase("entry %1 is not the one in the copy", str(changed[0]))
    if copied and copied[-1][0] > end:
        yield phrase("it ends at entry %1, and the copy goes on to entry %2", str(end), str(copied[-1][0]))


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


def _statement(entry: AuditEntry) -> bytes:
    return msgspec.json.encode([entry.hash, entry.event, entry.alarm])


def _is_genuine(entry: AuditEntry) -> bool:
    try:
        key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(entry.signer))
        key.verify(bytes.fromhex(entry.signature), _statement(entry))
    except (InvalidSignature, ValueError):
        return False
    return True


def _missing(first: int, last: int) -> Phrase:
    if first == last:
        return phrase("entry %1 is missing", str(first))
    return phrase("entries %1 to %2 are missing", str(first), str(last))
