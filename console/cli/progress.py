"""How a long command shows its progress."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import typer

from twindeck.console.child_processes import end_with_parent


@contextmanager
def progress(label: str, *, tied: bool = False) -> Iterator[Callable[[float], None]]:
    """A bar on a terminal. For a window, a line for each percent, and an end as soon as the window lets go."""
    if tied:
        end_with_parent()
        if hasattr(os, "nice"):
            os.nice(10)  # the robot's loop and the window come first
    with typer.progressbar(length=100, label=label, file=sys.stderr, hidden=not sys.stderr.isatty()) as bar:
        shown = 0

        def advance(share: float) -> None:
            nonlocal shown
            if (percent := int(100 * share)) > shown:
                bar.update(percent - shown)
                shown = percent
                if tied:
                    print(f"{percent}%", flush=True)

        yield advance
