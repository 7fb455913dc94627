"""Notes and outcomes that are given while replaying. They are kept on this computer, and the log is never changed."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal, TypeVar

import msgspec
from msgspec import Struct

from twindeck.comms.messages import Note
from twindeck.twin.errors import described
from twindeck.twin.storage import file_name, home, keep_damaged, replacing, salvaged

_Kept = TypeVar("_Kept")


def notes_on(identity: str) -> tuple[list[Note], str]:
    """With a warning if their file is damaged. Each note that is still whole is among them."""
    return _read(_path(identity, "json"), "notes", Note, lambda data: msgspec.json.decode(data, type=_Notes).notes)


def add_note(identity: str, note: Note) -> None:
    notes, damage = notes_on(identity)
    _write(_path(identity, "json"), _Notes((*notes, note)), damaged=bool(damage))


def marks_on(identity: str) -> tuple[dict[str, bool], str]:
    """Whether each marked episode succeeded, by its key. With a warning if their file is damaged."""
    path = _path(identity, "outcomes.json")
    marks, damage = _read(path, "outcomes", _OutcomeMark, lambda data: msgspec.json.decode(data, type=_Marks).marks)
    return {each.episode: each.success for each in marks}, damage


def set_mark(identity: str, episode: str, success: bool | None) -> dict[str, bool]:
    """None takes the mark away. Returns all of them, with those that another window has made meanwhile."""
    marks, damage = marks_on(identity)
    if success is None:
        marks.pop(episode, None)
    else:
        marks[episode] = success
    content = _Marks(tuple(_OutcomeMark(*each) for each in marks.items()))
    _write(_path(identity, "outcomes.json"), content, damaged=bool(damage))
    return marks


class _Notes(Struct):
    notes: tuple[Note, ...]
    format: Literal[1] = 1


class _OutcomeMark(Struct, tag="outcome"):
    episode: str
    success: bool


class _Marks(Struct):
    marks: tuple[_OutcomeMark, ...]
    format: Literal[1] = 1


def _read(
    path: Path, what: str, kind: type[_Kept], decode: Callable[[bytes], Iterable[_Kept]]
) -> tuple[list[_Kept], str]:
    try:
        data = path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return [], ""
    except OSError as error:
        return [], f"the {what} on this log cannot be read: {described(error)}"
    try:
        return list(decode(data)), ""
    except (ValueError, RecursionError):
        whole = []
        for value in salvaged(data, r'(?=\{\s*"type")'):
            with suppress(ValueError):
                whole.append(msgspec.convert(value, kind))
        return whole, f"{path} is damaged, and only {len(whole)} of the {what} in it can be read"


def _write(path: Path, content: Struct, *, damaged: bool) -> None:
    """A damaged file is kept beside the new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if damaged:
        keep_damaged(path)
    with replacing(path) as draft:
        draft.write_bytes(msgspec.json.encode(content))


def _path(identity: str, suffix: str) -> Path:
    return home() / "notes" / f"{file_name(identity)}.{suffix}"
