"""Our own robot models, the built-in cells with their policies, and the shaders."""

from pathlib import Path

ROOT = Path(__file__).parent
CELLS = {path.parent.name: path for path in sorted((ROOT / "cells").glob("*/cell.toml"))}
SHADERS = ROOT / "shaders"
DEMO_CELL = CELLS["pick"]
BUILT_IN = {path.stem: path for path in sorted((ROOT / "robots").glob("*.toml"))}
