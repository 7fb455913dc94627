"""A policy server's actions. Each one reaches the robot, or else all are refused."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from twindeck.comms.events import Code
from twindeck.comms.groot import PolicyError
from twindeck.twin.agent.exceptions import DrivingFault
from twindeck.twin.agent.motion import Motion
from twindeck.twin.agent.remote.modalities import Modality, step_gaps, usable_key
from twindeck.twin.agent.safety.intent import Intent
from twindeck.twin.arrays import Floats
from twindeck.twin.errors import listed
from twindeck.twin.physics.arm import Arm
from twindeck.twin.policy.units import JointKey
from twindeck.twin.spec.cell import Safety

ACTIONS = 5
_LAST_ACTION_STEPS = 3
_LEAST_OVERSHOOT = 1.0  # rad or m; a policy may well say -1 and 1 for a gripper that is shut and open


@dataclass(frozen=True)
class Chunk:
    actions: Floats  # (time, size): the keys side by side, in the policy's units
    steps: Sequence[int]  # when each row is due, in steps since the observation

    def at(self, step: float) -> Floats | None:
        """The last action stands for its own step and two more. After that the arm brakes until the next chunk."""
        if step >= self.steps[-1] + _LAST_ACTION_STEPS:
            return None
        action: Floats = self.actions[max(bisect_right(self.steps, step) - 1, 0)]
        return action


class Actions:
    """What the server's action keys mean: the one key ``tool``, or targets for joints of the tool's arm."""

    def __init__(self, modality: Modality, keys: Mapping[str, JointKey], arm: Arm) -> None:
        names = modality.modality_keys
        if not names:
            raise PolicyError("it has no action keys")
        step_gaps(modality)
        self._steps = modality.delta_indices
        self._moves_tool = "tool" in names and "tool" not in keys
        if self._moves_tool and len(names) > 1:
            others = listed(name for name in names if name != "tool")
            raise PolicyError(f"it gives the action 'tool' and also {others}, and only one can drive the arm")
        self._keys = [] if self._moves_tool else [usable_key(keys, "action", name) for name in names]
        self._sizes = {name: ACTIONS if self._moves_tool else len(keys[name].joints) for name in names}
        self._joints = [joint for key in self._keys for joint in key.joints]
        if twice := [arm.joints[joint] for joint, count in Counter(self._joints).items() if count > 1]:
            raise PolicyError(f"its actions give more than one target for {listed(twice, 6)}")

    def chunk(self, answer: object) -> Chunk:
        """From the answer to ``get_action``."""
        if not (isinstance(answer, list) and answer and isinstance(given := answer[0], dict)):
            raise PolicyError("its answer holds no actions")
        if given.keys() != self._sizes.keys():
            raise PolicyError(f"it gives the actions {listed(map(str, given))}, but announced {listed(self._sizes)}")
        blocks = [_numbers(name, given[name], size) for name, size in self._sizes.items()]
        lengths = {len(block) for block in blocks}
        if len(lengths) > 1:
            raise PolicyError("its actions differ in their number of steps")
        actions = np.hstack(blocks)
        if self._steps == tuple(range(len(self._steps))):
            return Chunk(actions, range(len(actions)))
        if len(actions) != len(self._steps):
            raise PolicyError(f"it gives {len(actions)} steps, but announced {len(self._steps)}")
        return Chunk(actions, self._steps)

    def follow(self, action: Floats, motion: Motion, measured: Floats, safety: Safety) -> Intent:
        """Sets the gripper and the other carried joints going, and gives the intent for the chain."""
        if self._moves_tool:
            motion.grip(closed=bool(action[-1] > 0))
            tilt = np.clip(4 * motion.pose()[1][:2, 2], -0.6, 0.6)
            return Intent(np.array([*action[:3], -tilt[1], tilt[0], action[3]]), False, safety.tool_speed)
        arm, target = motion.arm, motion.command.copy()
        ends = np.cumsum([len(key.joints) for key in self._keys])
        for key, values in zip(self._keys, np.split(action, ends[:-1]), strict=True):
            target[key.joints] = key.targets(values)
        if np.abs(target - measured)[arm.moving].max() > safety.following_error:
            raise DrivingFault(Code.POLICY_TARGET_FAR())
        _move_carried(motion, {joint: target.item(joint) for joint in self._joints if joint in arm.grippers})
        return motion.towards(target[arm.moving], safety.tool_speed)


def _numbers(name: str, content: object, size: int) -> Floats:
    """The only batch of an action, as (time, size)."""
    mistake = f"its action {name!r} has the wrong size, or is not a number"
    try:
        batches = np.asarray(content, float)
    except (TypeError, ValueError) as error:
        raise PolicyError(mistake) from error
    if batches.ndim != 3 or batches.shape[::2] != (1, size) or not batches.size or not (np.abs(batches) < 1e6).all():
        raise PolicyError(mistake)
    steps: Floats = batches[0]
    return steps


def _move_carried(motion: Motion, targets: Mapping[int, float]) -> None:
    """Motion cuts a target to the joint's limits, which would hide one that is in another unit."""
    arm = motion.arm
    for joint, target in targets.items():
        low, high = arm.low.item(joint), arm.high.item(joint)
        if max(low - target, target - high) > max(high - low, _LEAST_OVERSHOOT):
            raise DrivingFault(Code.POLICY_TARGET_OUT_OF_RANGE(arm.joints[joint]))
        motion.grip_to(joint, target)
