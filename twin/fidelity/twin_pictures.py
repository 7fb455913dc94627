"""The pictures that a policy would have been given in the twin, in place of those that a decision names."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress

from twindeck.comms.messages import Decision, Percept
from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError
from twindeck.twin.physics.look import Look
from twindeck.twin.physics.model import Model
from twindeck.twin.physics.renderer import ScenePose
from twindeck.twin.physics.scene_state import SceneState
from twindeck.twin.physics.textures import Pixels
from twindeck.twin.policy.manifest import Policy
from twindeck.twin.policy.picture_inputs import video_input
from twindeck.twin.task.quantities import object_states
from twindeck.twin.world.policy_views import PolicyViews
from twindeck.twin.world.rendered_cameras import Exposure

_KEPT_PERCEPTS = 500
_FURTHEST_PERCEPT = 0.15  # s from a picture
RobotState = tuple[Floats, Floats, Floats | None]
"""The joints' positions and speeds, and the state of a base that moves."""


class TwinPictures:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._scene = SceneState.of(model.stock.mjcf)
        self._percepts: deque[Percept] = deque(maxlen=_KEPT_PERCEPTS)
        self._views: dict[str, PolicyViews | None] = {}
        self.base_estimated = False
        """If so, the twin does not know where in the cell the robot is."""

    def perceived(self, percept: Percept) -> None:
        self._percepts.append(percept)

    def inputs(
        self, policy: Policy, decision: Decision, robot_at: Callable[[float], RobotState | None]
    ) -> dict[str, list[Pixels]] | None:
        """None without a picture, a camera's pose, OpenGL, or the robot and the objects at a picture's time.

        ``robot_at`` takes a time on the robot's clock.
        """
        views = self._views_of(policy)
        if views is None:
            return None
        found: dict[str, list[Pixels]] = {}
        for camera, steps in policy.manifest.picture_steps.items():
            stamps = decision.pictures.get(camera, ())
            if len(stamps) != len(steps):
                return None
            geometry = views.cameras[camera]
            pictures = found[video_input(camera)] = []
            for shown in (stamp + geometry.time_offset for stamp in stamps):
                if not self._place(shown, robot_at(shown)):
                    return None
                pose = ScenePose.of(self._scene, geometry)
                try:
                    pictures.append(views.picture(Exposure(self._model.stock.mjcf, pose, geometry, Look(), (0,))))
                except InputError:
                    self._views[policy.hash] = None
                    return None
        return found

    def _views_of(self, policy: Policy) -> PolicyViews | None:
        if policy.hash not in self._views:
            self._views[policy.hash] = None
            with suppress(InputError):
                self._views[policy.hash] = PolicyViews.of(self._model, policy)
        return self._views[policy.hash]

    def _place(self, time: float, robot: RobotState | None) -> bool:
        if robot is None:
            return False
        position, velocity, base = robot
        if self._model.arm.floating and (base is None or self.base_estimated):
            return False
        task = self._model.cell.task
        near = [each for each in self._percepts if abs(each.captured - time) <= _FURTHEST_PERCEPT]
        objects = object_states(min(near, key=lambda each: abs(each.captured - time), default=None), task)
        if task is not None and len(objects) < len(task.objects):
            return False
        self._scene.place(position, velocity, objects, {}, base)
        return True
