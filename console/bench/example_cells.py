"""Other people's scenes and policies, with the files that docs/examples has for them."""

import shutil
from pathlib import Path

from twindeck.twin.errors import InputError
from twindeck.twin.policy.adding import bundled
from twindeck.twin.storage import home

WALKERS = ("go1", "g1")
_EXAMPLES = Path(__file__).resolve().parents[2] / "docs" / "examples"


def example_cell(data: Path, name: str) -> Path:
    """A cell file in a copy of that scene. It has the versions ``NAME-1`` and ``NAME-2``, which are the same graph."""
    if not _EXAMPLES.is_dir():
        raise InputError("this benchmark needs docs/examples, and so a checkout")
    folder = home() / "examples" / name
    for source in (data / "policies", _EXAMPLES):
        shutil.copytree(source / name, folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
        folder.chmod(0o700)
    versions = [f"{name}-1", f"{name}-2"]
    for version in versions:
        bundle = bundled(folder / "policy.onnx", version, folder / "policy.toml", None, None)
        (folder / f"{version}.bundle").write_bytes(bundle.data)
    cell = folder / "cell.toml"
    files = [f"{version}.bundle" for version in versions]
    cell.write_text(f"{cell.read_text()}\n[policies]\nbundles = {files}\nhistory = {versions}\n")
    return cell
