"""The objects whose poses are exact and fresh enough for a twin to touch them. A camera's are not."""

import math
from collections import deque
from collections.abc import Mapping, Sequence

from twindeck.comms.messages import Percept
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.model import Model
from twindeck.twin.physics.scene_state import SceneState

ObjectStates = Mapping[str, Sequence[float]]
_FRESH_SECONDS = 0.05
_MOST_WAITING = 65_000  # the longest trial's
_FAR = 100.0  # m


class TrackedObjects:
    """Percepts may be added ahead of the samples. ``at`` only goes forward."""

    def __init__(self, model: Model) -> None:
        task = model.cell.task
        self._arm = model.arm
        exact = task is not None and not task.camera_period and not model.arm.floating
        self.names = tuple(task.objects) if task and exact else ()
        self.moved = tuple(name for name in self.names if name in model.arm.loose)
        """Those that move by the twin's own physics."""
        self._waiting: deque[tuple[float, float, ObjectStates]] = deque(maxlen=_MOST_WAITING)
        self._newest: tuple[float, ObjectStates] = -math.inf, {}

    def scene_arm(self) -> Arm:
        """A model of the caller's own, in which they are free."""
        return Arm(self._arm.mjcf, free=bool(self.names))

    def add(self, time: float, percept: Percept) -> None:
        """``time`` is the percept's place on the timeline."""
        if self.names:
            self._waiting.append((time, time - (percept.time - percept.captured), percept.objects))

    def at(self, time: float, since: float = -math.inf) -> ObjectStates:
        """Nothing, unless they were seen just now, and after ``since``."""
        while self._waiting and self._waiting[0][0] <= time + 1e-6:
            self._newest = self._waiting.popleft()[1:]
        captured, states = self._newest
        return states if captured > max(time - _FRESH_SECONDS, since + 1e-6) else {}

    def place(self, scene: SceneState, states: ObjectStates) -> None:
        """One that was not seen is put where it touches nothing, unless it is a fixture."""
        for index, name in enumerate(self.names):
            if name in states or name not in scene.fixtures:
                scene.place_object(name, states.get(name) or (0, 0, _FAR * (index + 1), 1, 0, 0, 0))
