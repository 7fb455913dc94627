"""``twindeck`` without a command."""

from importlib.metadata import version
from typing import Annotated

import typer

from twindeck.console.cli import windows


def twindeck(
    context: typer.Context,
    screenshot: windows.Screenshot = None,
    seconds: windows.Seconds = None,
    show_version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """A digital-twin console for robots that run learned policies. With no command, opens the demo."""
    if show_version:
        print(f"twindeck {version('twindeck')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        windows.demo(screenshot=screenshot, seconds=seconds)
