"""Arguments that several commands take, and how commands print."""

import math
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

import msgspec
import typer


def positive(value: float | None) -> float | None:
    if value is not None and not (math.isfinite(value) and value > 0):
        raise typer.BadParameter("it must be a number above zero")
    return value


AddressText = Annotated[str, typer.Argument(metavar="ADDRESS", help="The robot: tcp://HOST:PORT.")]
Log = Annotated[Path, typer.Argument(metavar="LOG", help="A recording, bag, dataset or table: its file or its folder.")]
Output = Annotated[Path, typer.Argument(metavar="OUT")]
Robot = Annotated[str | None, typer.Option(help="ur5e, ur10e, so101, an MJCF, URDF or xacro file, or a cell file.")]
CalibrationFile = Annotated[Path | None, typer.Option(metavar="FILE", help="What twindeck calibrate wrote.")]
MapFile = Annotated[
    Path | None,
    typer.Option("--map", metavar="FILE", help="Names a table's columns, or answers what a log leaves open."),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the output file if it exists.")]
Port = Annotated[int, typer.Option(help="The port to listen on.")]
Bind = Annotated[str, typer.Option(help="The local IP address to listen on; 0.0.0.0 for all.")]
Seed = Annotated[int, typer.Option(min=0, max=2**62, help="Decides the starts and all noise.")]
CellOption = Annotated[
    str, typer.Option("--robot", help="A cell file, or a recording of the cell. By default, the demo.")
]
Ray = Annotated[str, typer.Option(metavar="ADDRESS", help="Run the trials on this Ray cluster: its head's HOST:PORT.")]
Person = Annotated[str, typer.Option("--as", metavar="NAME", help="For the record. By default, your login name.")]
Tied = Annotated[bool, typer.Option("--tied", hidden=True)]


class Refused(Exception):
    """The robot, or a check, said no."""


def printable(text: str) -> str:
    """One line, in which a name from a file or a robot cannot steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in rows]


def warning_lines(warnings: Iterable[str]) -> list[str]:
    return [f"Warning: {warning}" for warning in warnings]


def say(*lines: str) -> None:
    """For a command that has no ``--json``."""
    show(None, list(lines), as_json=False)


def warn(text: str) -> None:
    """Of something that does not end the command."""
    print(f"twindeck: {printable(text)}", file=sys.stderr, flush=True)


def show(content: object, lines: list[str], *, as_json: bool) -> None:
    print(msgspec.json.encode(content).decode() if as_json else "\n".join(map(printable, lines)), flush=True)
