"""Notes that are made while replaying. They are kept on this computer, so that the log itself is never changed."""

from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from twindeck.comms.messages import Note
from twindeck.twin.errors import InputError
from twindeck.twin.storage import file_name, home, replacing


def notes_on(identity: str) -> list[Note]:
    path = _path(identity)
    try:
        return list(msgspec.json.decode(path.read_bytes(), type=_Notes).notes) if path.exists() else []
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} cannot be read: {error}") from error


def add_note(identity: str, note: Note) -> None:
    notes = _Notes((*notes_on(identity), note))
    _path(identity).parent.mkdir(parents=True, exist_ok=True)
    with replacing(_path(identity)) as draft:
        draft.write_bytes(msgspec.json.encode(notes))


class _Notes(Struct):
    notes: tuple[Note, ...]
    format: Literal[1] = 1


def _path(identity: str) -> Path:
    return home() / "notes" / f"{file_name(identity)}.json"
