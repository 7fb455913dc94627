"""A calibration fitted in a child process, and the versions that have been fitted on this computer."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from twindeck.console.model.jobs import Job
from twindeck.twin.errors import InputError
from twindeck.twin.sources.options import SourceOptions
from twindeck.twin.spec.calibration import Calibration
from twindeck.twin.storage import file_name, home

_LISTED = 30


def stored_versions(joints: tuple[str, ...]) -> list[tuple[Path, Calibration]]:
    """The newest that are for these joints, newest first."""
    found = []
    for path in sorted((home() / "calibrations").glob("[!.]*.json"), reverse=True):
        with suppress(InputError, OSError):
            calibration = Calibration.read(path)
            if calibration.joints == joints:
                found.append((path, calibration))
        if len(found) == _LISTED:
            break
    return found


class CalibrationJob(Job):
    """Writes ``path``, and the calibrated model beside it, once the fit is whole. Until then it writes nothing."""

    def __init__(self, logs: Sequence[Path], source_options: SourceOptions, name: str) -> None:
        folder = home() / "calibrations"
        folder.mkdir(parents=True, exist_ok=True)
        self.path = folder / f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{file_name(name)}.json"
        outputs = [f"--out={self.path}", f"--mjcf={self.path.with_suffix('.xml')}"]
        options = ["--tied", "--json", *outputs, *replace(source_options, calibration=None).arguments()]
        super().__init__(["calibrate", *options, "--", *map(os.fspath, logs)])
