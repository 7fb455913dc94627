"""``twindeck bench``: every figure in the docs, beside its target."""

import importlib
import os
import tempfile
from typing import Annotated

import typer

from twindeck.console.cli.options import Json, show
from twindeck.console.cli.windows import require_display
from twindeck.twin.errors import InputError, listed

SUITES = ("window", "link", "policies")


def bench(
    suites: Annotated[list[str] | None, typer.Argument(help=f"Any of {', '.join(SUITES)}. All by default.")] = None,
    repeats: Annotated[int | None, typer.Option(min=1, help="Trials, presses or episodes, for a quicker look.")] = None,
    as_json: Json = False,
) -> None:
    """Measure twindeck on this machine. Run nothing else meanwhile."""
    chosen = suites or list(SUITES)
    if unknown := [name for name in chosen if name not in SUITES]:
        raise InputError(f"there is no benchmark {unknown[0]!r}; the benchmarks are {listed(SUITES)}")
    if "window" in chosen:
        require_display("twindeck bench")
    results: dict[str, list[object]] = {}
    for name in chosen:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["TWINDECK_HOME"] = folder  # so that no benchmark touches the user's cells or recordings
            results[name] = figures = []
            for figure in importlib.import_module(f"twindeck.console.bench.{name}").run(*filter(None, [repeats])):
                figures.append(figure)
                if not as_json:
                    print(figure, flush=True)
    if as_json:
        show(results, [], as_json=True)
