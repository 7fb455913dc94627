"""The error that users see as one line."""

from collections.abc import Iterable


class InputError(Exception):
    """A file, name or value from the user is wrong. The text names the cause."""

    def __init__(self, text: str) -> None:
        super().__init__(" ".join(text.split()))


class WrongValue(InputError):
    """In a cell or map file, at ``key``, such as ``driver.kind``. ``naming_lines`` adds where that is."""

    def __init__(self, text: str, key: str) -> None:
        super().__init__(text)
        self.key = key


class NeedsMap(InputError):
    """A log could be read if the user said more. ``question`` is ``columns`` or ``angles``."""

    def __init__(self, text: str, question: str = "columns") -> None:
        super().__init__(text)
        self.question = question


def listed(names: Iterable[str], most: int = 12, longest: int = 40) -> str:
    """Names for an error message, cut short where there are many."""
    shown = [name[:longest] for name in names]
    return (", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")) or "none"
