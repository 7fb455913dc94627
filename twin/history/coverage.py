"""Which faults the diagnosis could have found, given the signals and the calibration, and which it could not."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from twindeck.comms.phrases import SEMICOLONS, Phrase, joined, phrase
from twindeck.twin.errors import InputError
from twindeck.twin.fidelity.metrics import BASE_STATE, COMMANDS_OR_TORQUES, FOOT_SLIP, MASSES, WHEEL_SLIP
from twindeck.twin.history.base_columns import BASE_TILT
from twindeck.twin.history.poses import PICTURES_PLACED, shift_column
from twindeck.twin.history.store import Store
from twindeck.twin.history.updates import Layout
from twindeck.twin.physics.optics import stated_geometries, travels
from twindeck.twin.physics.scene_state import SceneState
from twindeck.twin.spec.calibration import Calibration, LimbCalibration
from twindeck.twin.spec.cell import Camera
from twindeck.twin.spec.loading import from_json

_COMMANDS = phrase("commanded positions")
_CALIBRATION = phrase("a calibration")
_IN_MOTION = phrase("a calibration in motion")
_BASE_POSE = phrase("a measured pose of the base")
_BARE_PICTURES = phrase("moves, light, blur, freezing and large covers in the pictures")
_cell_of = lru_cache(8)(from_json)


@dataclass
class Coverage:
    calibrated: bool
    watched: list[Phrase] = field(default_factory=list)
    unwatched: list[Phrase] = field(default_factory=list)
    """Each says what it needs."""

    @property
    def all_quiet(self) -> Phrase:
        """What to say where there is no alarm."""
        if not self.watched:
            return phrase("Nothing is watched, so there can be no alarm")
        if not self.calibrated:
            return phrase("Not calibrated: only gross faults can show, and none does")
        return phrase("No alarms in what was watched") if self.unwatched else phrase("No alarms")

    @property
    def lines(self) -> list[Phrase]:
        lines = [phrase("Watched: %1", joined(self.watched, SEMICOLONS) or phrase("nothing"))]
        if self.unwatched:
            lines.append(phrase("Not watched: %1", joined(self.unwatched, SEMICOLONS)))
        return lines

    def miss(self, faults: Phrase, needs: Phrase) -> None:
        self.unwatched.append(phrase("%1 (needs %2)", faults, needs))


def has_values(store: Store, column: str) -> bool:
    return not np.isnan(store.series(column)).all()


def lacks_masses(layout: Layout | None, measured: Callable[[str], bool]) -> bool:
    """The torques are there, and yet the twin has no residual."""
    if layout is None or measured("torque_residual"):
        return False
    return all(measured(f"{joint}.effort") for joint in layout.joints if measured(f"{joint}.position"))


def coverage(layout: Layout | None, measured: Callable[[str], bool]) -> Coverage:
    """``measured`` tells whether a column of the frames ever has a value."""
    calibration = layout.calibration if layout else None
    if calibration is not None and calibration.is_geometry_only:
        calibration = None
    whole = Coverage(calibration is not None)
    if layout is None or not layout.mjcf:
        pictured = layout is not None and measured(shift_column(""))
        if pictured:
            whole.watched.append(_BARE_PICTURES)
        whole.miss(phrase("every other fault") if pictured else phrase("every fault"), phrase("a model of the robot"))
        return whole
    for_torques = MASSES if lacks_masses(layout, measured) else phrase("joint torques")
    if layout.floating:
        _add_base(whole, layout, measured)
    elif calibration is None:
        _add_uncalibrated(whole, for_torques, efforts=measured("torque_residual"), commands=measured("tool_error"))
    else:
        limbs = {limb.joints: _of_limb(calibration, limb, for_torques, measured) for limb in calibration.limbs}
        whole.watched = _merged({joints: each.watched for joints, each in limbs.items()})
        whole.unwatched = _merged({joints: each.unwatched for joints, each in limbs.items()})
    _add_cameras(whole, layout, measured)
    whole.watched.append(phrase("gaps in the data"))
    return whole


def _add_cameras(found: Coverage, layout: Layout, measured: Callable[[str], bool]) -> None:
    cell = _cell_of(layout.description.cell)
    calibrated = [each.name for each in (layout.calibration.cameras or () if layout.calibration else ())]
    for camera in cell.cameras:
        name = camera.name
        if not measured(shift_column(name)):
            found.miss(phrase("camera %1", name), phrase("its pictures, with some detail in them"))
            continue
        found.watched.append(phrase("camera %1", name))
        finer = phrase("camera %1: a move in mm, small covers and new things", name)
        if not (camera.position or camera.model_camera or name in calibrated):
            found.miss(finer, phrase("its pose"))
        elif not measured(PICTURES_PLACED):
            found.miss(finer, _BASE_POSE if layout.floating else phrase("a model whose base moves"))
        elif layout.floating and _travels(layout, camera):
            found.miss(phrase("camera %1: a move, and new things", name), phrase("a base that is fixed"))
        elif cell.task is None:
            found.miss(phrase("camera %1: new things", name), phrase("a task that names its objects"))
    if not cell.cameras and measured(shift_column("")):
        found.watched.append(_BARE_PICTURES)


def _travels(layout: Layout, camera: Camera) -> bool:
    calibrated = {each.name: each for each in (layout.calibration and layout.calibration.cameras) or ()}
    try:
        geometry = (stated_geometries([camera], layout.mjcf) | calibrated)[camera.name]
        return travels(geometry, SceneState.of(layout.mjcf))
    except InputError:  # the cell names a frame that this model lacks
        return True


def _add_base(found: Coverage, layout: Layout, measured: Callable[[str], bool]) -> None:
    if not measured(BASE_TILT):
        found.miss(phrase("falls, and every other physical fault"), BASE_STATE)
        return
    found.watched.append(phrase("falls"))
    if not measured("torque_residual"):
        found.miss(phrase("pushes, payload, latency, weak motors and slipping"), COMMANDS_OR_TORQUES)
        return
    walks = FOOT_SLIP in layout.columns
    lasting = [phrase("payload")] if walks else []
    if measured("base_error"):
        lasting += [phrase("latency"), phrase("weak motors") if walks else phrase("weak wheel motors")]
    else:
        found.miss(phrase("latency and weak motors"), _COMMANDS)
    found.watched.append(phrase("pushes"))
    if layout.calibration and layout.calibration.base:
        found.watched += lasting
    elif lasting:
        found.watched.append(phrase("changes during the run in %1", joined(lasting)))
        found.miss(phrase("faults that were there from the start"), _CALIBRATION)
    if measured(FOOT_SLIP) or measured(WHEEL_SLIP):
        found.watched.append(phrase("slipping"))
    else:
        found.miss(phrase("slipping"), _BASE_POSE)
    on_the_arm = phrase("an arm's collisions, payload and friction, while the wheels stand")
    if layout.calibration and any(limb.noise for limb in layout.calibration.limbs):
        found.watched.append(on_the_arm)
    elif not walks:
        found.miss(on_the_arm, _CALIBRATION)


def _add_uncalibrated(found: Coverage, for_torques: Phrase, *, efforts: bool, commands: bool) -> None:
    if efforts:
        found.watched.append(phrase("hard pushes"))
        found.miss(phrase("lighter collisions, payload and friction"), _CALIBRATION)
    else:
        found.miss(phrase("collisions and friction"), for_torques)
    _add_following(found, commands=commands, learned=False)


def _add_following(found: Coverage, *, commands: bool, learned: bool) -> None:
    if not commands:
        found.miss(phrase("blocked or slack joints, and latency"), _COMMANDS)
    elif learned:
        found.watched.append(phrase("blocked or slack joints, a load, latency and missed grasps"))
    else:
        found.watched.append(phrase("joints far from their commands, long delays and missed grasps"))
        needs = phrase("a new calibration") if found.calibrated else _CALIBRATION
        found.miss(phrase("errors under 10°, and shorter delays"), needs)


def _of_limb(
    calibration: Calibration, limb: LimbCalibration, for_torques: Phrase, measured: Callable[[str], bool]
) -> Coverage:
    found = Coverage(calibrated=True)
    healthy = calibration.healthy
    commands = measured("tool_error") and measured(f"{limb.joints[0]}.command")
    has_limits = limb.noise is not None and measured(f"{limb.joints[0]}.residual")
    if has_limits and limb.noise and not limb.noise.resting:
        found.watched.append(phrase("collisions, payload and friction"))
        if commands and healthy.lag:
            found.watched.append(phrase("latency"))
        else:
            found.miss(phrase("latency"), _IN_MOTION if commands else _COMMANDS)
    else:
        if measured(f"{limb.joints[0]}.residual"):
            found.watched.append(phrase("touches at rest, and hard pushes") if has_limits else phrase("hard pushes"))
            found.miss(phrase("lighter collisions in motion, payload and friction"), _IN_MOTION)
        else:
            found.miss(phrase("collisions and friction"), for_torques)
        learned = bool(healthy.following and any(each.joint in limb.joints for each in healthy.following.joints))
        _add_following(found, commands=commands, learned=learned)
    return found


def _merged(limbs: dict[tuple[str, ...], list[Phrase]]) -> list[Phrase]:
    """What does not hold for every limb names the first joint of each that it holds for."""
    merged = []
    for text in dict.fromkeys(text for texts in limbs.values() for text in texts):
        firsts = [joints[0] for joints, texts in limbs.items() if text in texts]
        merged.append(text if len(firsts) == len(limbs) else phrase("from %1 on: %2", joined(firsts), text))
    return merged
