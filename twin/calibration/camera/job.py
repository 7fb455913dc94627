"""From the files that a user gives to a located camera, and to the calibration that holds it."""

from dataclasses import dataclass, replace
from pathlib import Path

from twindeck.comms.phrases import phrase
from twindeck.twin.calibration.camera import tables
from twindeck.twin.calibration.camera.board_views import GivenLens
from twindeck.twin.calibration.camera.boards import Board
from twindeck.twin.calibration.camera.locating import CameraLocation, locate_camera, locate_tracker
from twindeck.twin.calibration.camera.recordings import RecordedViews
from twindeck.twin.calibration.camera.storing import with_camera, with_zeros, zeros_of
from twindeck.twin.calibration.camera.streamed_twin import TWIN_SUFFIX, read_twin
from twindeck.twin.errors import InputError, listed
from twindeck.twin.gate.progress import Progress, part_of
from twindeck.twin.importers.bag import is_bag_file
from twindeck.twin.logs.parts import parts_of
from twindeck.twin.physics.model import Model
from twindeck.twin.physics.optics import travels
from twindeck.twin.physics.scene_state import SceneState
from twindeck.twin.sources.opening import LogSource
from twindeck.twin.sources.options import SourceOptions
from twindeck.twin.spec.calibration import Calibration, JointZero


@dataclass(frozen=True)
class CameraResult:
    located: CameraLocation
    zeros: list[JointZero]
    calibration: Calibration | None  # if one is to be written


@dataclass(frozen=True)
class CameraTask:
    """``views`` is a table of pictures, a log, the tool's track beside a ``camera_track``, or a tracker's positions."""

    views: Path
    camera_track: Path | None
    board: Board | None
    on_tool: bool | None
    lens: GivenLens
    camera: str
    group: str
    options: SourceOptions
    out: Path | None

    def run(self, progress: Progress) -> CameraResult:
        for path in filter(None, (self.views, self.camera_track)):
            if not path.exists():
                raise InputError(f"{path} does not exist")
        log = LogSource(self.views, self.options) if self.board and _is_log(self.views) else None
        model = self._model(log)
        arm = model.arm if model else None
        group = arm.group_named(self.group) if arm else 0
        if self.board is None and self.camera_track is None:
            located = locate_tracker(tables.tracked_positions(self.views, arm, group))
            assert model is not None
            located = _with_stale_cameras(located, model, "")
            return CameraResult(located, zeros_of(model, located), with_zeros(model, located) if self.out else None)
        if self.on_tool is None:
            raise InputError("say what the camera is fixed to: --on tool or --on base")
        recorded = RecordedViews(log, model, group, self.camera) if log and model else None
        name = self._name(model, recorded) if model and self.out else ""
        if model and not self.on_tool:
            _require_on_base(model, name or self.camera or (recorded.camera if recorded else ""))
        searching = part_of(progress, 0.05, 0.75)
        if self.camera_track is not None:
            readings = tables.paired_tracks(self.views, self.camera_track)
        elif self.board and recorded:
            readings = [recorded.observed(self.board, self.lens, searching, on_tool=self.on_tool)]
        elif self.board:
            readings = tables.pictured_views(self.views, self.board, self.lens, arm, group, searching)
        located = locate_camera(readings, on_tool=self.on_tool)
        if model is None:
            return CameraResult(located, [], None)
        located = _with_stale_cameras(located, model, name or self.camera)
        tool = model.arm.groups[group].name if group else "tool"
        base = "base" if model.arm.floating else ""
        on = tool if self.on_tool else base
        calibration = with_camera(model, located, name, on, self.views.resolve().name) if self.out else None
        return CameraResult(located, zeros_of(model, located), calibration)

    def _model(self, log: LogSource | None) -> Model | None:
        """With the calibration that is added to: the one given, the one at ``out``, or the robot's own."""
        robot = self.options.robot
        if log is None and robot is None:
            if self.out or self.options.calibration or self.group:
                raise InputError("a calibration or a joint group is a robot's, so name its model or cell with --robot")
            return None
        model = log.model() if log else _load(str(robot))
        earlier = self.options.calibration or (self.out if self.out and self.out.exists() else None)
        if earlier and str(robot).endswith(TWIN_SUFFIX):
            raise InputError(f"{robot} brings its own calibration, so none can be added to: give a new --out")
        return model.using(Calibration.read(earlier)) if earlier else model

    def _name(self, model: Model, recorded: RecordedViews | None) -> str:
        """Under which the camera is kept. If the cell has cameras, it is one of those."""
        names = [each.name for each in model.cell.cameras]
        name = self.camera.strip("/") or (recorded.camera if recorded else "")
        if not name and len(names) <= 1:
            return next(iter(names), "camera")
        if names and name not in names:
            raise InputError(f"say which of the cell's cameras this is with --camera: {listed(names)}")
        return name[:200]


def _require_on_base(model: Model, name: str) -> None:
    """The views give a camera's pose in the base, which says nothing lasting of one that a moving base leaves."""
    if model.arm.floating and name in model.cameras and not travels(model.cameras[name], SceneState.of(model.arm.mjcf)):
        raise InputError(f"the camera {name!r} stands in the cell, and a base that moves can locate only its own")


def _with_stale_cameras(located: CameraLocation, model: Model, name: str) -> CameraLocation:
    others = [each.name for each in (model.calibration and model.calibration.cameras) or () if each.name != name]
    if not (others and located.zeros.changes):
        return located
    note = phrase("These cameras were located with other zeros, so calibrate them again: %1.", listed(others))
    return replace(located, notes=(*located.notes, note))


def _load(robot: str) -> Model:
    return read_twin(Path(robot)) if robot.endswith(TWIN_SUFFIX) else Model.load(robot)


def _is_log(path: Path) -> bool:
    return path.is_dir() or path.name.lower() == "metadata.yaml" or is_bag_file(path) or bool(parts_of(path))
