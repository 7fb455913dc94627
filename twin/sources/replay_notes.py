"""Notes that are made while replaying. They are kept on this computer, so that the log itself is never changed."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from twindeck.comms.messages import Note
from twindeck.twin.errors import described
from twindeck.twin.storage import file_name, home, keep_damaged, replacing, salvaged


def notes_on(identity: str) -> tuple[list[Note], str]:
    """With a warning if their file is damaged. Each note that is still whole is among them."""
    path = _path(identity)
    try:
        data = path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return [], ""
    except OSError as error:
        return [], f"the notes on this log cannot be read: {described(error)}"
    try:
        return list(msgspec.json.decode(data, type=_Notes).notes), ""
    except (ValueError, RecursionError):
        notes = []
        for value in salvaged(data, r'(?=\{\s*"type")'):
            with suppress(ValueError):
                notes.append(msgspec.convert(value, Note))
        return notes, f"{path} is damaged, and only {len(notes)} of the notes in it can be read"


def add_note(identity: str, note: Note) -> None:
    """A damaged file is kept beside the new one."""
    notes, damage = notes_on(identity)
    _path(identity).parent.mkdir(parents=True, exist_ok=True)
    if damage:
        keep_damaged(_path(identity))
    with replacing(_path(identity)) as draft:
        draft.write_bytes(msgspec.json.encode(_Notes((*notes, note))))


class _Notes(Struct):
    notes: tuple[Note, ...]
    format: Literal[1] = 1


def _path(identity: str) -> Path:
    return home() / "notes" / f"{file_name(identity)}.json"
