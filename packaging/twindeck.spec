# PyInstaller's recipe for line PCs without Python. It has no extras, so it does not train.
import importlib.util
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_dynamic_libs, collect_submodules, copy_metadata

root = Path(importlib.util.find_spec("twindeck.resources").origin).parent.parent
ours = [
    ".".join(("twindeck", *path.relative_to(root).with_suffix("").parts)).removesuffix(".__init__")
    for path in root.rglob("*.py")
]
with_data = ("twindeck.resources", "vispy", "trimesh", "collada")
exporter = (root / "twin/training/lerobot_export.py", "twindeck/twin/training")  # which LeRobot's own Python runs
analysis = Analysis(
    ["frozen.py"],
    hiddenimports=[*ours, *collect_submodules("vispy.gloo"), *collect_submodules("rosbags.typesys"), "PySide6.QtSvg"],
    datas=[*(file for package in with_data for file in collect_data_files(package)), *copy_metadata("twindeck"), exporter],
    binaries=collect_dynamic_libs("mujoco", search_patterns=["*.so*", "*.dll", "*.dylib"]),
    excludes=["tkinter", "vispy.app.backends._pyqt5"],
)
# The graphics driver needs the computer's own C++ and X libraries, and not those of the one that built this.
own = ("libstdc++", "libgcc_s", "libGL", "libEGL", "libgbm", "libdrm", "libX11", "libxcb.so", "libxcb-glx", "libxcb-dri")
binaries = [each for each in analysis.binaries if "/" in each[0] or not each[0].startswith(own)]
COLLECT(EXE(PYZ(analysis.pure), analysis.scripts, exclude_binaries=True, name="twindeck"), binaries, analysis.datas, name="twindeck")
