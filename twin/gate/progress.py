"""How long work reports the share of it that is done."""

from collections.abc import Callable

Progress = Callable[[float], object]


def ignore_progress(share: float) -> None:
    """For work that nobody watches."""


def part_of(progress: Progress, start: float, share: float) -> Progress:
    """For a step that begins at ``start`` of the whole, and takes ``share`` of it."""
    return lambda done: progress(start + share * done)
