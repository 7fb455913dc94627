"""Where twindeck keeps things, and how it writes a file whole."""

import errno
import json
import os
import re
import secrets
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import IO

import platformdirs

from twindeck.comms.keys import KeyRing
from twindeck.twin.errors import InputError

if sys.platform != "win32":  # which itself refuses to replace a file that is open
    import fcntl


def home() -> Path:
    return Path(os.environ.get("TWINDECK_HOME") or platformdirs.user_data_path("twindeck", appauthor=False))


def recordings_folder() -> Path:
    return home() / "recordings"


def scratch_folder() -> Path:
    """For large temporary files. The system's own folder may be memory."""
    folder = home() / "scratch"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return Path(tempfile.gettempdir())
    return folder


def key_ring() -> KeyRing:
    return KeyRing(home() / "keys")


def file_name(text: str) -> str:
    """A user's text as one harmless file name."""
    return re.sub(r"[\W_]+", "-", text).strip("-").lower()[:60] or "robot"


def check_output(path: Path, *, overwrite: bool, suffixes: tuple[str, ...] = ()) -> None:
    """Refuse before the work is done, not after."""
    if suffixes and path.suffix.lower() not in suffixes:
        raise InputError(f"{path}: the name must end in {' or '.join(suffixes)}")
    if path.is_dir():
        raise InputError(f"{path} is a folder: give a file name")
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is a device or a pipe: give a file name")
    require_not_recorded(path)
    if path.exists() and not overwrite:
        raise InputError(f"{path} already exists: choose another name, or add --overwrite")
    if not path.parent.is_dir():
        raise InputError(f"{path}: the folder {path.parent} does not exist")


def mark_recorded(file: IO[bytes]) -> None:
    """Until it is closed. The mark is on the file itself, so it holds under any name, and ends with the process."""
    if sys.platform != "win32":
        fcntl.flock(file, fcntl.LOCK_EX)


def is_recorded(path: Path) -> bool:
    if sys.platform != "win32" and path.is_file():
        with suppress(FileNotFoundError, PermissionError), path.open("rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
    return False


def require_not_recorded(path: Path) -> None:
    if is_recorded(path):
        raise OSError(errno.EBUSY, "A recorder is writing this file", str(path))


def draft_for(path: Path) -> Path:
    """Hidden, beside it, and with its suffix."""
    return path.with_name(f".{secrets.token_hex(4)}-{path.name[-50:]}")


@contextmanager
def blaming(path: Path, draft: Path) -> Iterator[None]:
    """A failure to write the draft, or what is in it, names the file that the user knows."""
    try:
        yield
    except OSError as error:
        named = draft if error.filename is None else Path(str(error.filename))
        if error.errno and named.absolute().is_relative_to(draft.absolute()):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft that becomes ``path`` once it is complete and on disk. A failure leaves ``path`` as it was."""
    draft = draft_for(path)
    try:
        with blaming(path, draft):
            yield draft
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            require_not_recorded(path)
            draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def numbered(stem: Path, suffix: str = "") -> Iterator[Path]:
    """The name itself, and then without end those with -2, -3 and so on before the suffix."""
    yield stem.with_name(f"{stem.name}{suffix}")
    for number in count(2):
        yield stem.with_name(f"{stem.name}-{number}{suffix}")


def keep_damaged(path: Path) -> Path:
    """Copies a file that is about to be mended, and returns where to."""
    data = path.read_bytes()
    names = numbered(path.with_name(f"{path.name}.damaged"))
    copy = next(each for each in names if not each.exists() or each.read_bytes() == data)
    with replacing(copy) as draft:
        draft.write_bytes(data)
    return copy


def salvaged(data: bytes, before: str) -> Iterator[object]:
    """From damaged JSON, each value that follows the pattern ``before`` and is whole."""
    text = data.decode(errors="replace")
    for match in re.finditer(before, text):
        with suppress(ValueError, RecursionError):
            value, end = json.JSONDecoder().raw_decode(text, match.end())
            # A number that was cut short is still a number.
            if not isinstance(value, int | float) or re.match(r"\s*[,}]", text[end : end + 100]):
                yield value
