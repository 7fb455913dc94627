"""A calibration fitted in a child process, and the versions that have been fitted on this computer."""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from twindeck.console.model.jobs import Job
from twindeck.twin.calibration.camera.streamed_twin import TWIN_SUFFIX, write_twin
from twindeck.twin.errors import InputError
from twindeck.twin.history.updates import Layout
from twindeck.twin.sources.options import SourceOptions
from twindeck.twin.spec.calibration import Calibration
from twindeck.twin.storage import file_name, home, replacing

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
    """Writes ``path`` once the calibration is whole."""

    def __init__(self, command: str, path: Path, options: Sequence[str], inputs: Sequence[Path]) -> None:
        self.path = path
        super().__init__([command, "--tied", "--json", f"--out={path}", *options, "--", *map(os.fspath, inputs)])

    @classmethod
    def of_logs(
        cls, logs: Sequence[Path], source_options: SourceOptions, layout: Layout | None, *, learn_residual: bool = False
    ) -> "CalibrationJob":
        """With the calibrated model beside it. The cameras and joint zeros that are in use are kept."""
        path = _new_path(layout.description.name if layout else "")
        in_use = layout.calibration if layout else None
        kept = None
        if in_use is not None and (in_use.cameras or in_use.zeros):
            kept = path.with_name(f".{in_use.hash[:12]}.json")
            with replacing(kept) as draft:
                draft.write_bytes(in_use.to_bytes())
        options = [f"--mjcf={path.with_suffix('.xml')}", *replace(source_options, calibration=kept).arguments()]
        if learn_residual:
            options.append("--learn-residual")
        return cls("calibrate", path, options, logs)

    @classmethod
    def of_views(
        cls, save: Callable[[Path], Path], layout: Layout, camera: str, options: Sequence[str]
    ) -> "CalibrationJob":
        """``save`` puts the views into a folder, which stays beside the calibration, and gives their table."""
        path = _new_path(camera)
        folder = path.with_suffix("")
        folder.mkdir(exist_ok=True)
        twin = folder / f"robot{TWIN_SUFFIX}"
        write_twin(layout, twin)
        return cls("calibrate-camera", path, [*options, f"--robot={twin}"], [save(folder)])

    @classmethod
    def of_pictured_log(
        cls, log: Path, source_options: SourceOptions, camera: str, options: Sequence[str]
    ) -> "CalibrationJob":
        return cls("calibrate-camera", _new_path(camera), [*options, *source_options.arguments()], [log])


def _new_path(name: str) -> Path:
    folder = home() / "calibrations"
    folder.mkdir(parents=True, exist_ok=True)
    return folder / f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{file_name(name)}.json"
