"""Our own robot models, the demo cell with its policies, and the shaders."""

from pathlib import Path

ROOT = Path(__file__).parent
DEMO_CELL = ROOT / "cells" / "pick" / "cell.toml"
BUILT_IN = {path.stem: path for path in sorted((ROOT / "robots").glob("*.toml"))}
