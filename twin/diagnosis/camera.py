"""Holds the camera against what the arm knows: a part lies still until it is touched, and sits between the fingers."""

import bisect
import math
from collections import deque
from operator import itemgetter

import numpy as np

from twindeck.comms.messages import Percept
from twindeck.twin.arrays import Floats, direction_of
from twindeck.twin.diagnosis.finding import Cause, Finding
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.kinematics import Kinematics

SILENCE_SECONDS = 0.5
_IMAGES = 5
_RECENT = 3
_OUT_OF_REACH = 0.075  # m from the tool point, beyond which the fingers cannot have touched the part
_LIFTED = 0.015
_GOOD_GRASPS = 3
_LATER_LESS_EARLIER = np.repeat([-1.0, 1.0], _IMAGES) / _IMAGES


class CameraWatch:
    """``least`` is the smallest error in the part's place that stands out from the camera's noise."""

    def __init__(self, arm: Arm, least: float | None) -> None:
        self._arm = arm
        self._least = least or math.inf
        self._tool: deque[tuple[float, Floats]] = deque(maxlen=100)
        self._seen: deque[Floats] = deque(maxlen=2 * _IMAGES)
        self._parts: deque[Floats] = deque(maxlen=_RECENT)
        self._offset = np.zeros(3)
        self._in_hand: deque[float] = deque(maxlen=200)
        self._state = ""
        self._began = math.inf
        self._heard = math.inf
        self._gripped_at = (math.inf, math.inf)
        self._shift = np.zeros(3)
        self._step = np.zeros(3)
        self._good = 0
        self._closing_axis = closing_axis(arm)
        self._rotation = np.eye(3)
        self._missed = self._judged = False
        self._misses: deque[bool] = deque(maxlen=4)
        self.moved: Finding | None = None

    def silent(self, now: float) -> Finding | None:
        quiet = now - self._heard
        if quiet > SILENCE_SECONDS:
            return Finding("camera", self._heard, "sensor_fault", estimate=quiet, variant="camera")
        return None

    def resume(self, now: float) -> None:
        """After a gap in the whole stream, which is not the camera's fault."""
        self._heard = max(self._heard, now)
        self._began = math.inf
        self._tool.clear()

    def begin_episode(self, now: float) -> None:
        self._began = now
        self._state = ""
        self._missed = False
        self._judged = False

    def end_episode(self, now: float, *, struck: bool) -> None:
        if struck and now >= self._began:
            self._blame_camera_if_aligned(now)
        self._began = math.inf
        self._misses.append(self._missed)
        self._release()

    def move(
        self, now: float, tool: Floats, rotation: Floats, position: Floats, command: Floats, pressing: bool
    ) -> None:
        self._tool.append((now, tool))
        self._rotation = rotation
        joint = self._arm.gripper
        if joint is None or now < self._began:
            return
        low = self._arm.low.item(joint)
        travel = self._arm.high.item(joint) - low
        opening = position.item(joint) - low
        wanted = command.item(joint) - low
        if not (opening - wanted > 0.3 * travel and wanted < 0.02 * travel):
            self._gripped_at = math.inf, math.inf
            self._release()
        elif now < self._gripped_at[0]:
            self._gripped_at = now, float(tool[2])
        if (pressing and opening > 0.9 * travel) or opening < 0.1 * travel:
            self._blame_camera_if_aligned(now)

    def see(self, now: float, captured: float, percept: Percept) -> None:
        self._heard = now
        if captured < self._began or len(self._tool) < 2:
            return
        after = min(max(bisect.bisect_left(self._tool, captured, key=itemgetter(0)), 1), len(self._tool) - 1)
        early, first = self._tool[after - 1]
        late, second = self._tool[after]
        part = np.array(percept.position)
        tool = first + (captured - early) / (late - early) * (second - first)
        self._offset = offset = part - tool
        self._parts.append(part)
        if (
            captured > self._gripped_at[0]
            and tool[2] > self._gripped_at[1] + _LIFTED
            and math.hypot(*offset) < _OUT_OF_REACH
        ):
            state = "in hand"
            self._in_hand.append(float(offset.dot(self._rotation).dot(self._closing_axis)))
        elif self._state in ("", "lying") and math.hypot(*offset) > _OUT_OF_REACH:
            state = "lying"
        else:
            state = "touched"
        if state != self._state:
            self._seen.clear()
        self._state = state
        self._seen.append(part)
        if len(self._seen) == 2 * _IMAGES and state == "lying":
            self._look_for_a_step(captured)

    def _look_for_a_step(self, captured: float) -> None:
        """Taken where it is largest, which is when half of the images are from before it."""
        step = _LATER_LESS_EARLIER.dot(np.array(self._seen))
        before = math.hypot(*self._step)
        if math.hypot(*step) > max(before, self._least):
            self._shift = self._shift + step - self._step
            self._step = step
            size = math.hypot(*self._shift)
            self.moved = self._finding(captured - 0.1, size, "jump", self._shift) if size > 0.6 * self._least else None
        elif math.hypot(*step) < 0.5 * self._least:
            self._step = np.zeros(3)

    def _release(self) -> None:
        """The fingers centre a part, so along their travel the camera should have seen it at the tool point."""
        if len(self._in_hand) >= _IMAGES:
            along = float(np.median(self._in_hand))
            error = abs(along)
            self._good = self._good + 1 if error < 0.35 * self._least else 0
            if error > 0.7 * self._least:
                known = (self.moved.estimate or 0.0) if self.moved else 0.0
                offset = along * self._rotation.dot(self._closing_axis)
                self.moved = self._finding(self._tool[-1][0], max(error, known / 1000), "in hand", offset)
            elif self._good >= _GOOD_GRASPS:
                self.moved = None
                self._shift = np.zeros(3)
        self._in_hand.clear()

    def _blame_camera_if_aligned(self, now: float) -> None:
        """The fingers struck something or closed on nothing, with the part seen squarely between them.

        Only an episode's first miss counts. The tool must be there now, and have been there in the last image too:
        a policy that swings about is over the part only by chance.
        """
        if self._judged or len(self._parts) < _RECENT or not self._tool:
            return
        self._judged = True
        offset = np.mean(self._parts, axis=0) - self._tool[-1][1]
        beside = max(math.hypot(*offset[:2]), 0.7 * math.hypot(*self._offset[:2]))
        if beside < 0.8 * self._least and abs(offset[2]) < _OUT_OF_REACH:
            self._missed = True
            self._good = 0
            if self.moved is None and any(self._misses):
                self.moved = self._finding(now, None, "missed", np.zeros(3))

    def _finding(self, onset: float, size: float | None, variant: str, offset: Floats) -> Finding:
        self._good = 0
        if self.moved is not None:
            onset = self.moved.onset
            if self.moved.variant == "jump":
                variant = "jump"
        rival: Cause | None = None if variant == "jump" else "encoder_offset"
        millimetres = None if size is None else 1000 * size
        direction = direction_of(self._shift if variant == "jump" else offset)
        return Finding("part", onset, "part_moved", None, millimetres, rival, variant, direction=direction)


def closing_axis(arm: Arm) -> Floats:
    """In the tool's frame. Zero unless the gripper's fingers slide."""
    if arm.gripper is None or not arm.slides[arm.gripper]:
        return np.zeros(3)
    kinematics = Kinematics(arm)
    return np.array(kinematics.data.xaxis[arm.ids[arm.gripper]] @ kinematics.tool_rotation)
