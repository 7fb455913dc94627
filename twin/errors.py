"""The error that users see as one line."""

from collections.abc import Iterable


class InputError(Exception):
    """A file, name or value from the user is wrong. The text names the cause."""

    def __init__(self, text: str) -> None:
        super().__init__(" ".join(text.split()))


def listed(names: Iterable[str], most: int = 12) -> str:
    """Names for an error message, cut short where there are many."""
    shown = [name[:40] for name in names]
    return (", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")) or "none"
