import shutil
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"


@pytest.fixture
def example(shared, tmp_path, monkeypatch):
    """Goes to a copy of somebody else's scene, with our example's files beside it."""

    def enter(name):
        for folder in (shared / "policies", EXAMPLES):
            shutil.copytree(folder / name, tmp_path / name, dirs_exist_ok=True, copy_function=shutil.copyfile)
            (tmp_path / name).chmod(0o700)
        monkeypatch.chdir(tmp_path / name)

    return enter
