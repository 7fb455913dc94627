"""Learns how far the joints of a healthy limb stray from their commands, and over which speeds and loads."""

import math

import numpy as np
from msgspec.structs import replace
from scipy.ndimage import minimum_filter1d

from twindeck.twin.arrays import Floats, rounded
from twindeck.twin.diagnosis.grasps import GraspWatch
from twindeck.twin.diagnosis.stalls import CONFIRMING_SECONDS
from twindeck.twin.fidelity.blocks import BlockRun
from twindeck.twin.fidelity.physical import Agreement
from twindeck.twin.fidelity.tracking import Postures, Tracking, units_of
from twindeck.twin.physics.limbs import Limb
from twindeck.twin.physics.model import Model
from twindeck.twin.spec.calibration import Calibration
from twindeck.twin.spec.following import MOST_GRASPS, Following, JointBounds

_CLEAR_OF_THE_WORST = 1.5
_LEAST_MARGIN = math.radians(2.4)
_LEAST_UNEXCITED = math.radians(6)
_SAG_DOUBT = 0.4
"""The share by which a joint's sag and stiction may differ from the model's in motion that the fit has not seen."""
_TWIN_MARGINS = 3.0
"""The twin knows no stop and no surface, so its limits are at least this many margins."""
_KEPT_UP_SECONDS = 0.1
_FEWEST_BLOCKS = 50


class ObservedFollowing:
    """Of one limb. ``model`` has its fitted servos, and nothing learned yet."""

    def __init__(self, model: Model, limb: Limb) -> None:
        self._model = model
        self._limb = limb
        self._postures = Postures(model, limb)
        self.length = self._postures.length
        self._tracking = Tracking(model, limb, self.length, trusted=True)
        self.grippers = [GraspWatch(model, joint, self.length) for joint in model.arm.groups[limb.group].grippers]
        self._rows: list[Floats] = []
        self._spans: list[float] = []
        self.lowest = math.inf

    def add(self, run: BlockRun, agreements: list[Agreement], index: int) -> None:
        """``index`` is the limb's among the ``agreements``' tools."""
        rows = []
        for posture, block in zip(self._postures.of(run), agreements, strict=True):
            if posture is None:
                self._tracking.restart()
                for each in self.grippers:
                    each.restart()
                continue
            seen = self._tracking.follow(posture)
            rows.append((seen.steady, posture.position, posture.velocity, posture.load))
            self._spans.append(posture.span)
            self.lowest = min(self.lowest, posture.height)
            for gripper in self.grippers:
                joint = gripper.joint
                gripper.update(block.time, block.position[joint], block.command[joint], block.tools[index][0], 0.0)
        if rows:
            self._rows.append(np.array(rows))

    def bounds(self, poorly_excited: tuple[str, ...]) -> list[JointBounds]:
        if len(self._spans) < _FEWEST_BLOCKS:
            return []
        arm = self._model.arm
        errors, positions, velocities, loads = np.concatenate(self._rows).swapaxes(0, 1)
        names = self._limb.names(arm)
        excited = np.array([name not in poorly_excited for name in names])
        units = units_of(self._model, self._limb)
        modelled = _SAG_DOUBT * self._tracking.give(np.abs(loads).max(axis=0))
        least = np.where(excited, np.hypot(_LEAST_MARGIN * units, modelled), _LEAST_UNEXCITED * units)
        worst = _CLEAR_OF_THE_WORST * self._kept_up(errors, CONFIRMING_SECONDS)
        margins = rounded(np.maximum(worst, least))
        speeds = rounded(self._kept_up(velocities, _KEPT_UP_SECONDS) + 1e-6)
        return [
            JointBounds(*each) for each in zip(names, margins, speeds, _ranges(positions), _ranges(loads), strict=True)
        ]

    def _kept_up(self, values: Floats, seconds: float) -> Floats:
        """The most that each column stayed at for this long, to one side."""
        blocks = max(round(seconds / float(np.median(self._spans))), 1)
        sides = [minimum_filter1d(sign * values, blocks, axis=0, mode="constant").max(axis=0) for sign in (1, -1)]
        return np.asarray(np.max(sides, axis=0, initial=0.0))


def _ranges(values: Floats) -> list[tuple[float, float]]:
    return list(zip(rounded(values.min(axis=0)), rounded(values.max(axis=0)), strict=True))


def with_following(found: Calibration, limbs: list[ObservedFollowing]) -> Calibration:
    learned = [(limb, bounds) for limb in limbs if (bounds := limb.bounds(found.poorly_excited))]
    if not learned:
        return found
    grasps = [grasp for limb in limbs for gripper in limb.grippers for grasp in gripper.grasps]
    following = Following(
        tuple(each for _, bounds in learned for each in bounds),
        round(min(limb.lowest for limb, _ in learned), 4),
        tuple(grasps[:: len(grasps) // (MOST_GRASPS + 1) + 1][:MOST_GRASPS]),
    )
    widest = [(_TWIN_MARGINS * max(each.margin for each in bounds), limb.length) for limb, bounds in learned]
    joint_error, tool_error = rounded(np.max([(angle, angle * length) for angle, length in widest], axis=0))
    limits = replace(
        found.limits,
        joint_error=max(found.limits.joint_error or 0.0, joint_error),
        tool_error=max(found.limits.tool_error or 0.0, tool_error),
        acceleration_error=found.limits.acceleration_error if any(each.encoder_jump for each in found.limbs) else None,
    )
    return replace(found, healthy=replace(found.healthy, following=following), limits=limits)
