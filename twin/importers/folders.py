"""Which files belong to a LeRobot dataset or an SO-101 log. It needs no table library, which is slow to load."""

from pathlib import Path

SO101_STATES = "state_motor.csv"
SO101_COMMANDS = "control.csv"
SO101_NAMES = "joint_list.txt"
SO101_FILES = (SO101_STATES, SO101_COMMANDS, SO101_NAMES)


def so101_files(folder: Path) -> dict[str, Path]:
    return {path.name.lower(): path for path in folder.iterdir() if path.name.lower() in SO101_FILES}


def dataset_around(path: Path) -> Path | None:
    """The dataset that a folder is, or that a file or folder of its ``data`` or ``meta`` is in."""
    path = path.absolute()
    for depth, folder in enumerate((path, *path.parents[:4])):
        is_inside = not depth or path.parts[-depth] in ("data", "meta", "videos")
        if is_inside and (folder / "meta" / "info.json").is_file():
            return folder
    return None
