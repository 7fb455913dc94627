"""A few parts of a long recording, to be read without the others."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from twindeck.twin.storage import scratch_folder


@contextmanager
def apart(parts: Sequence[Path]) -> Iterator[Path]:
    """Gives the first of them, in a folder that has only these."""
    with tempfile.TemporaryDirectory(dir=scratch_folder()) as folder:
        for part in parts:
            Path(folder, part.name).symlink_to(part.absolute())
        yield Path(folder, parts[0].name)
