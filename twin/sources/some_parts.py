"""A few parts of a long recording, to be read without the others."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from twindeck.twin.scratch import TemporaryFolder


@contextmanager
def apart(parts: Sequence[Path]) -> Iterator[Path]:
    """Gives the first of them, in a folder that has only these."""
    with TemporaryFolder() as folder:
        for part in parts:
            (folder / part.name).symlink_to(part.absolute())
        yield folder / parts[0].name
