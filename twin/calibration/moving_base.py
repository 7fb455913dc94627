"""The calibration of a base that walks or rolls, on top of whatever was fitted for an arm on it."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from twindeck.comms.messages import BaseMessage, Sample
from twindeck.comms.phrases import phrase
from twindeck.twin.arrays import rounded
from twindeck.twin.calibration.base_fit import BaseFit, as_given
from twindeck.twin.calibration.base_prediction import floor_friction, scores
from twindeck.twin.diagnosis.balance_watch import SIGNIFICANT
from twindeck.twin.diagnosis.base_diagnosis import BaseDiagnosis
from twindeck.twin.diagnosis.base_hypotheses import Estimate, Suspect
from twindeck.twin.errors import InputError
from twindeck.twin.fidelity.blocks import BlockRun, Blocks, filled
from twindeck.twin.fidelity.physical import Agreement
from twindeck.twin.gate.progress import Progress
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.base_dynamics import Stature, bearing_joints
from twindeck.twin.physics.model import Model
from twindeck.twin.spec.calibration import Calibration, HealthyBase
from twindeck.twin.spec.calibration_text import noted
from twindeck.twin.task.starts import home_pose

_PIECE_SECONDS = 2.0
_FEWEST_PIECES = 3
_MOST_PIECES = 32
_FRICTION_PIECES = 7
_HELD_OUT = 4  # one piece in this many judges the fit
_ROUNDS = 3
_MOVING = 0.2  # rad/s, as the RMS over the bearing joints
_SURE_GRIP = 0.7  # of the fitted floor friction
_TELLING = 20  # per cent of the time
_MARGIN = 1.5
_MOST_WEAKNESS = 0.9


def _pieces(arm: Arm, logs: Sequence[JointLog]) -> Iterator[BlockRun]:
    for log in logs:
        blocks = Blocks.of(arm)
        cut = -math.inf
        for message in log.messages():
            if isinstance(message, BaseMessage):
                blocks.hear(message)
            elif isinstance(message, Sample) and blocks.add(message.time, message) and message.time >= cut:
                cut = message.time + _PIECE_SECONDS - 1e-3
                yield from blocks.take()
        yield from blocks.take()


def _spread_out(pieces: Sequence[BlockRun], most: int) -> list[BlockRun]:
    return [pieces[index] for index in np.unique(np.linspace(0, len(pieces) - 1, most).round().astype(int))]


def usable_pieces(arm: Arm, logs: Sequence[JointLog]) -> list[BlockRun]:
    """Those in which it walks or rolls. There may be none only if it has an arm, which is then fitted alone."""
    joints = bearing_joints(arm)
    usable = []
    has_base = has_torques = False
    for run in _pieces(arm, logs):
        measured = run.base is not None and np.isfinite(run.base.state).all(axis=1).mean() > 0.9
        driven = np.isfinite(filled(run.command, run.effort)[:, joints]).all(axis=1).mean() > 0.9
        has_base |= measured
        has_torques |= driven
        moves = np.sqrt(np.mean(filled(run.velocity[:, joints], 0.0) ** 2)) > _MOVING
        if measured and driven and moves and np.ptp(run.time) > _PIECE_SECONDS / 2:
            usable.append(run)
    if not has_base:
        raise InputError("this robot's base moves, and the log has neither its pose nor an IMU: record one of them")
    if not has_torques:
        raise InputError("the log has neither joint efforts nor commanded positions, so there is nothing to fit")
    if len(usable) >= _FEWEST_PIECES:
        return _spread_out(usable, _MOST_PIECES)
    if arm.walks or arm.groups[0].rolls:
        seconds = _FEWEST_PIECES * _PIECE_SECONDS
        raise InputError(f"the robot must {'walk' if arm.walks else 'drive'} for at least {seconds:g} s in the log")
    return []


def with_base(found: Calibration, model: Model, pieces: Sequence[BlockRun], progress: Progress) -> Calibration:
    if not pieces:
        return noted(found, phrase("The wheels and the base are not fitted: that needs a log in which it drives."))
    model = model.using(None)
    given = as_given(model, found)
    fit = BaseFit(model, given, pieces, shared_delay=found.servos is None)
    unseen = range(1, len(pieces), _HELD_OUT)
    for done in range(_ROUNDS):
        fit.measure()
        fit.improve([index for index in range(len(pieces)) if index not in unseen])
        progress(0.15 * (done + 1))
    judged = scores(model, model.using(fit.calibration), [pieces[index] for index in unseen])
    if not judged:
        raise InputError("the robot is limp or down for most of the log, so there is nothing to fit")
    if not judged[0].accepted:
        found = replace(found, scores=(*found.scores, *judged))
        return noted(found, phrase("The fit of the base is not used, so only changes during a run are diagnosed."))
    fit.measure()
    fit.improve(range(len(pieces)))
    progress(0.7)
    found = replace(fit.calibration, scores=(*found.scores, *judged), parameters=(*found.parameters, *fit.parameters))
    if not fit.has_efforts:
        found = noted(found, phrase("Without both efforts and commands, trunk mass rests on the servos as given."))
    return _with_floor(found, model, _spread_out(pieces, _FRICTION_PIECES))


def _with_floor(found: Calibration, model: Model, pieces: Sequence[BlockRun]) -> Calibration:
    assert found.base
    if any(run.base is not None and run.base.estimated.any() for run in pieces):
        return noted(found, phrase("Floor friction is not fitted: that needs a measured pose of the base."))
    if (friction := floor_friction(model.using(found), found.base.floor_friction, pieces)) is None:
        return noted(found, phrase("Delay, servo gains and floor friction are not fitted: that needs commands."))
    base = replace(found.base, floor_friction=friction.value)
    found = replace(found, base=base, parameters=(*found.parameters, friction))
    if friction.supported:
        return found
    return noted(found, phrase("Nothing slipped, so floor friction has only a lower bound."))


def least_limits(model: Model) -> dict[str, float]:
    """A gait is never quite the same twice, so no log earns it tighter limits than these."""
    arm = model.arm
    stature = Stature.of(arm, home_pose(model.cell.task, arm))
    least = {"base_error": 0.06 * stature.height, "tilt_error": 0.08, "external_force": 0.15 * stature.weight}
    least["path_distance"] = 2 * stature.height
    if arm.walks:
        least |= {"tool_error": 0.1 * stature.height, "joint_error": 0.2}
    return least | {"torque_residual": 0.02 * stature.weight * stature.height}


class ObservedBase:
    """What the diagnosis makes of healthy logs."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._estimates: defaultdict[Suspect, list[Estimate]] = defaultdict(list)
        self._grips: list[float] = []

    def begin_log(self) -> None:
        self._diagnosis = BaseDiagnosis(self._model)
        self._newest: list[Estimate] = []
        self._grips.append(0.0)

    def add(self, seen: Agreement) -> None:
        if seen.base is None:
            return
        diagnosis = self._diagnosis
        diagnosis.update(seen.time, filled(seen.position, self._model.arm.rest), seen.base)
        if diagnosis.falls.finding is not None:
            raise InputError(
                f"the robot falls {seen.time:.0f} s into a log, and only a healthy one can be learned from"
            )
        if diagnosis.balance.estimates is not self._newest:
            self._newest = diagnosis.balance.estimates
            self._grips[-1] = diagnosis.slips.shown_grip or 0.0
            for each in self._newest:
                self._estimates[each.suspect].append(each)

    def least(self) -> HealthyBase:
        """Clear of the most that stood out, and large enough to stand out in the motion that tells most."""
        arm = self._model.arm
        stature = Stature.of(arm, home_pose(self._model.cell.task, arm))

        def least(suspect: Suspect, most: float) -> float | None:
            own = self._estimates[suspect]
            healthy = max((abs(each.size) for each in own if abs(each.size) > SIGNIFICANT * each.doubt), default=0.0)
            doubt = np.percentile([each.doubt for each in own] or [most], _TELLING)
            size = max(self._diagnosis.balance.least(suspect), _MARGIN * healthy, SIGNIFICANT * doubt)
            return rounded(np.array([size]))[0] if size < most else None

        names = [arm.joints[joint] for joint in bearing_joints(arm)]
        weakness = {name: size for name in names if (size := least(("weak_motor", name), _MOST_WEAKNESS))}
        push, payload = least(("push", None), 2 * stature.weight), least(("payload", None), stature.mass / 4)
        fitted = self._model.calibration.parameters if self._model.calibration else ()
        slid_at = [_SURE_GRIP * each.value for each in fitted if each.name == "floor friction" and each.supported]
        grip = round(max(self._grips + slid_at), 3) if any(self._grips) else None
        return HealthyBase(push, payload, least(("latency", None), 0.1), weakness, grip)
