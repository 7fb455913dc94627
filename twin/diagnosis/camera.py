"""Holds the camera against what the robot knows: objects lie still until touched, and sit between its fingers."""

import bisect
import math
from collections import deque
from collections.abc import Sequence
from operator import itemgetter

import numpy as np

from twindeck.comms.messages import Percept
from twindeck.twin.arrays import Floats, direction_of
from twindeck.twin.diagnosis.finding import Cause, Finding
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.kinematics import Kinematics
from twindeck.twin.physics.limbs import Limb, limbs_of
from twindeck.twin.physics.model import Model
from twindeck.twin.task.quantities import object_states

SILENCE_SECONDS = 0.5
_IMAGES = 5
_RECENT = 3
_FINGERS = 0.04  # m, by which they reach beyond the tool point
_SMALLEST_RADIUS = 0.035
_CARRIED = 0.015  # m, from where the fingers closed
_GOOD_GRASPS = 3
_LATER_LESS_EARLIER = np.repeat([-1.0, 1.0], _IMAGES) / _IMAGES


class _Tool:
    """One limb's, with the fingers that it may have. Its axes are in its own frame."""

    def __init__(self, arm: Arm, limb: Limb) -> None:
        kinematics = Kinematics(arm, limb)
        rotation = kinematics.tool_rotation
        self.gripper = next(iter(arm.groups[limb.group].grippers), None)
        self.closing_axis: Floats = np.zeros(3)
        if self.gripper is not None and arm.slides[self.gripper]:
            self.closing_axis = kinematics.data.xaxis[arm.ids[self.gripper]] @ rotation
        from_wrist = (kinematics.tool_position - kinematics.data.xanchor[arm.ids[limb.joints[-1]]]) @ rotation
        self.approach_axis: Floats = from_wrist / max(math.hypot(*from_wrist), 1e-9)
        self.path: deque[tuple[float, Floats]] = deque(maxlen=100)
        self.rotation: Floats = np.eye(3)
        self.blocked: tuple[float, Floats] | None = None
        """When and where something kept the fingers from closing."""
        self.in_hand: deque[float] = deque(maxlen=200)

    def at(self, time: float) -> Floats:
        after = min(max(bisect.bisect_left(self.path, time, key=itemgetter(0)), 1), len(self.path) - 1)
        early, first = self.path[after - 1]
        late, second = self.path[after]
        return first + (time - early) / (late - early) * (second - first)

    def carries(self, time: float, point: Floats) -> bool:
        return self.blocked is not None and time > self.blocked[0] and math.dist(point, self.blocked[1]) > _CARRIED

    def along_and_beside(self, offset: Floats) -> tuple[float, float]:
        along = float(offset.dot(self.rotation).dot(self.approach_axis))
        return abs(along), math.sqrt(max(offset.dot(offset) - along**2, 0.0))


class _SeenObject:
    def __init__(self, arm: Arm, name: str) -> None:
        model = arm.model
        geoms = np.flatnonzero(model.body_rootid[model.geom_bodyid] == model.body(name).id)
        extents = np.linalg.norm(model.geom_pos[geoms], axis=1) + model.geom_rbound[geoms]
        self.reach = _FINGERS + float(extents.max(initial=_SMALLEST_RADIUS))
        """From a tool point, beyond which the fingers cannot have touched it."""
        self.is_symmetric = not (model.geom_pos[geoms].any() or (model.geom_dataid[geoms] >= 0).any())
        self.untouched: deque[Floats] = deque(maxlen=2 * _IMAGES)
        self.recent: deque[Floats] = deque(maxlen=_RECENT)
        self.offsets: list[Floats] = []
        """From each tool, in the newest image."""
        self.shift: Floats = np.zeros(3)
        self.step: Floats = np.zeros(3)


class CameraWatch:
    """Only a symmetric object that a camera sees is held against the fingers, since any other may be held anywhere."""

    def __init__(self, model: Model) -> None:
        self._arm = arm = model.arm
        self._task = task = model.cell.task
        self._least = model.healthy.part_shift or math.inf
        """The smallest error in an object's place that stands out from the camera's noise."""
        self._tools = [_Tool(arm, limb) for limb in limbs_of(arm)]
        self._objects = {name: _SeenObject(arm, name) for name in (task.objects if task else ()) if name in arm.loose}
        self._centred = [each for each in self._objects.values() if each.is_symmetric and task and task.camera_period]
        self._began = math.inf
        self._heard = math.inf
        self._good = 0
        self._touched = self._missed = self._judged = False
        self._misses: deque[bool] = deque(maxlen=4)
        self._missed_along: Floats = np.zeros(3)
        """The sum of the fingers' directions of travel at the misses. An offset lies along it, to either side."""
        self.moved: Finding | None = None

    def silent(self, now: float) -> Finding | None:
        quiet = now - self._heard
        if quiet > SILENCE_SECONDS:
            return Finding("camera", self._heard, "sensor_fault", estimate=quiet, variant="camera")
        return None

    def resume(self, now: float) -> None:
        """After a gap or a break in the whole stream, which is not the camera's fault."""
        self._heard = max(self._heard, now)
        self._began = math.inf
        for tool in self._tools:
            tool.path.clear()
            tool.in_hand.clear()
            tool.blocked = None

    def begin_episode(self, now: float) -> None:
        self._began = now
        self._touched = self._missed = self._judged = False
        for each in self._objects.values():
            each.untouched.clear()

    def end_episode(self, now: float, *, struck: bool) -> None:
        if struck and now >= self._began:
            self._blame_camera_if_aligned(now, 0)  # a strike is felt at the first tool
        self._began = math.inf
        self._misses.append(self._missed)
        for tool in self._tools:
            self._release(tool)

    def move(
        self,
        now: float,
        poses: Sequence[tuple[Floats, Floats]],
        position: Floats,
        command: Floats,
        pressing: Sequence[bool],
    ) -> None:
        """``poses`` and ``pressing`` are of each limb's tool."""
        for index, (tool, (point, rotation)) in enumerate(zip(self._tools, poses, strict=True)):
            tool.path.append((now, point))
            tool.rotation = rotation
            joint = tool.gripper
            if joint is None or now < self._began:
                continue
            shut = self._arm.shut.item(joint)
            travel = self._arm.opened.item(joint) - shut
            opening = (position.item(joint) - shut) / travel
            wanted = (command.item(joint) - shut) / travel
            if not (opening - wanted > 0.3 and wanted < 0.02):
                tool.blocked = None
                self._release(tool)
            elif tool.blocked is None:
                tool.blocked = now, point
            if (pressing[index] and opening > 0.9) or opening < 0.1:
                self._blame_camera_if_aligned(now, index)

    def see(self, now: float, captured: float, percept: Percept) -> None:
        self._heard = now
        if captured < self._began or len(self._tools[0].path) < 2 or math.isinf(self._least):
            return
        points = [tool.at(captured) for tool in self._tools]
        states = object_states(percept, self._task)
        seen = [(each, np.array(states[name][:3])) for name, each in self._objects.items() if name in states]
        for each, place in seen:
            each.recent.append(place)
            each.offsets = [place - point for point in points]
            self._touched |= any(math.hypot(*offset) <= each.reach for offset in each.offsets)
        for index, (tool, point) in enumerate(zip(self._tools, points, strict=True)):
            held = self._nearest(index) if tool.carries(captured, point) else None
            if held is not None and math.hypot(*held.offsets[index]) < held.reach:
                tool.in_hand.append(float(held.offsets[index].dot(tool.rotation).dot(tool.closing_axis)))
        for each, place in () if self._touched else seen:  # one that is touched may knock any other
            each.untouched.append(place)
            if len(each.untouched) == 2 * _IMAGES:
                self._look_for_a_step(each, captured)

    def _nearest(self, tool: int) -> _SeenObject | None:
        """If it is one that the fingers centre."""
        seen = [each for each in self._objects.values() if each.offsets]
        nearest = min(seen, key=lambda each: math.hypot(*each.offsets[tool]), default=None)
        return nearest if nearest in self._centred else None

    def _look_for_a_step(self, seen: _SeenObject, captured: float) -> None:
        """Taken where it is largest, which is when half of the images are from before it."""
        places = np.array(seen.untouched)
        step = _LATER_LESS_EARLIER.dot(places)
        if math.hypot(*step) > max(math.hypot(*seen.step), self._least):
            if math.hypot(*places[:_IMAGES].std(axis=0)) > self._least / 2:
                return  # it was not lying still: it falls or rolls
            seen.shift = seen.shift + step - seen.step
            seen.step = step
            size = math.hypot(*seen.shift)
            self.moved = self._finding(captured - 0.1, size, "jump", seen.shift) if size > 0.6 * self._least else None
        elif math.hypot(*step) < 0.5 * self._least:
            seen.step = np.zeros(3)

    def _release(self, tool: _Tool) -> None:
        """The fingers centre an object, so along their travel the camera should have seen it at the tool point."""
        if len(tool.in_hand) >= _IMAGES:
            along = float(np.median(tool.in_hand))
            error = abs(along)
            self._good = self._good + 1 if error < 0.35 * self._least else 0
            if error > 0.7 * self._least:
                known = (self.moved.estimate or 0.0) if self.moved else 0.0
                offset = along * tool.rotation.dot(tool.closing_axis)
                self.moved = self._finding(tool.path[-1][0], max(error, known / 1000), "in hand", offset)
            elif self._good >= _GOOD_GRASPS:
                self.moved = None
                for each in self._objects.values():
                    each.shift = np.zeros(3)
        tool.in_hand.clear()

    def _blame_camera_if_aligned(self, now: float, index: int) -> None:
        """The fingers struck something or closed on nothing, with an object seen squarely between them.

        Only an episode's first miss counts. The tool must be there now, and have been there in the last image too:
        a policy that swings about is at the object only by chance.
        """
        tool = self._tools[index]
        seen = None if self._judged else self._nearest(index)
        if seen is None or len(seen.recent) < _RECENT or not tool.path:
            return
        self._judged = True
        along, beside = tool.along_and_beside(np.mean(seen.recent, axis=0) - tool.path[-1][1])
        beside = max(beside, 0.7 * tool.along_and_beside(seen.offsets[index])[1])
        if beside < 0.8 * self._least and along < seen.reach:
            self._missed = True
            self._good = 0
            travel = tool.rotation.dot(tool.closing_axis)
            earlier = self._missed_along if any(self._misses) else np.zeros(3)
            self._missed_along = earlier + math.copysign(1, earlier.dot(travel)) * travel
            if any(self._misses) and (self.moved is None or self.moved.variant == "missed"):
                self.moved = self._finding(now, None, "missed", self._missed_along)

    def _finding(self, onset: float, size: float | None, variant: str, offset: Floats) -> Finding:
        direction = direction_of(offset)
        self._good = 0
        if self.moved is not None:
            onset = self.moved.onset
            if self.moved.variant == "jump" and variant != "jump":
                variant = "jump"
                direction = self.moved.direction
        rival: Cause | None = None if variant == "jump" else "encoder_offset"
        millimetres = None if size is None else 1000 * size
        return Finding("object", onset, "part_moved", None, millimetres, rival, variant, direction=direction)
