"""Where twindeck keeps things, and how it writes a file whole."""

import os
import re
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from twindeck.comms.keys import KeyRing
from twindeck.twin.errors import InputError


def home() -> Path:
    return Path(os.environ.get("TWINDECK_HOME") or platformdirs.user_data_path("twindeck", appauthor=False))


def recordings_folder() -> Path:
    return home() / "recordings"


def scratch_folder() -> Path:
    """For large temporary files. The system's own folder may be memory."""
    try:
        (folder := home() / "scratch").mkdir(parents=True, exist_ok=True)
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
    if path.exists() and not overwrite:
        raise InputError(f"{path} already exists: choose another name, or add --overwrite")
    if not path.parent.is_dir():
        raise InputError(f"{path}: the folder {path.parent} does not exist")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft that becomes ``path`` once it is complete and on disk. A failure leaves ``path`` as it was."""
    draft = path.with_name(f".{secrets.token_hex(4)}-{path.name}")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
