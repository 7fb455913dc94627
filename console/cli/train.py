"""``twindeck train``: one of the demo's policies, from scratch."""

import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from twindeck.console.cli.options import Overwrite, Seed
from twindeck.twin.errors import InputError, listed
from twindeck.twin.storage import check_output, replacing


def train(
    recipe: Annotated[str, typer.Argument(help="v1, v2 or v3.")],
    out: Annotated[Path, typer.Option(help="The bundle to write.")],
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Train a demo policy by imitating a scripted expert."""
    from twindeck.twin.spec.loading import load_cell
    from twindeck.twin.training.recipes import RECIPES

    if recipe not in RECIPES:
        raise InputError(f"there is no recipe {recipe!r}; the recipes are {listed(RECIPES)}")
    if not all(map(find_spec, ("torch", "onnxscript", "safetensors"))):
        raise InputError("training needs torch: in the twindeck folder, run pip install '.[train]'")
    check_output(out, overwrite=overwrite)
    from twindeck.twin.training import imitation

    chosen = RECIPES[recipe]
    with typer.progressbar(length=chosen.rounds * chosen.episodes, label="Episodes", file=sys.stderr) as bar:
        bundle = imitation.train(load_cell("demo"), recipe, chosen, seed, lambda: bar.update(1))
    with replacing(out) as draft:
        draft.write_bytes(bundle)
    print(f"Wrote {out}")
