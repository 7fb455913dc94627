"""The twin as it was when each real picture was taken, or as it may have been."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.gate.packed_twin import PackedTwin
from twindeck.twin.gate.rollout import runner_for
from twindeck.twin.physics.look import Look
from twindeck.twin.physics.model import Model
from twindeck.twin.physics.renderer import ScenePose
from twindeck.twin.physics.scene_state import SceneState
from twindeck.twin.physics.sight_lines import SightLines, pixel_grid, rays_through
from twindeck.twin.physics.textures import Pixels
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.policy.observer import observer_for
from twindeck.twin.policy.picture_inputs import still
from twindeck.twin.task.starts import drawn_pose, home_pose
from twindeck.twin.training.camera_examples import TwinMoment, moments_of, nearest_moment
from twindeck.twin.training.visual_gap.appearance import STEP, AsModelled, measured_size
from twindeck.twin.training.visual_gap.real_pictures import RealShot
from twindeck.twin.world.policy_views import PolicyViews
from twindeck.twin.world.rendered_cameras import Exposure

_EPISODES = 2
_Objects = Mapping[str, Sequence[float]]


@dataclass(frozen=True)
class TwinState:
    """Everything is by camera. It is ``exact`` if the joints and every object are as they were."""

    real: dict[str, Pixels]
    exposures: dict[str, Exposure]
    modelled: dict[str, AsModelled]
    moment: TwinMoment | None  # the nearest of the policy's own, which gives its other inputs
    exact: bool


class TwinStates:
    """A ``policy`` that has been adapted has the twin look as it was adapted to."""

    def __init__(self, model: Model, real: Sequence[Mapping[str, RealShot]], policy: Bundle | None) -> None:
        self.model = model
        self.policy = policy
        self.cameras = list(real[0])
        self._views = PolicyViews.of(model, policy) if policy else None
        self._random = np.random.default_rng(0)
        self._scene = SceneState.of(model.arm.mjcf)
        self._lines = {name: SightLines(model.arm.mjcf, model.cameras[name]) for name in self.cameras}
        self._starts = model.cell.task.objects if model.cell.task else {}
        self._resting = {name: self._scene.object_state(name) for name in self._starts}
        self._moments: list[TwinMoment] = []
        if policy is not None:
            runner = runner_for(PackedTwin.of(model), "mujoco")
            self._moments = [each for seed in range(_EPISODES) for each in moments_of(runner, policy, seed)]
        self.states = [self._state(each) for each in real]

    def picture(self, exposure: Exposure, look: Look, seed: int) -> Pixels:
        """At the size at which it is measured."""
        own = replace(exposure, look=look, noise_seed=(seed,))
        size = measured_size(exposure.geometry.size)
        return self._views.picture(own, size) if self._views else own.picture(size)

    def policy_pictures(self, state: TwinState, look: Look, seed: int) -> dict[str, Pixels]:
        """At the sizes that the policy takes."""
        if self._views is None:
            return {}
        exposures = (replace(state.exposures[name], look=look, noise_seed=(seed,)) for name in self._views.cameras)
        return {each.geometry.name: self._views.picture(each) for each in exposures}

    def answer(self, policy: Bundle, moment: TwinMoment, pictures: Mapping[str, Pixels]) -> tuple[Floats, Floats]:
        """The first action, and its spread if it has one."""
        decision = moment.decision
        observer = observer_for(self.model.arm.mjcf, self.model.cell.task, policy.manifest.inputs, policy.size)
        inputs = observer.replayed(decision, np.array(decision.position), np.array(decision.velocity))
        answer = policy.act({**inputs, **still(policy.manifest, pictures)}, np.array(decision.memory))
        return answer.actions[0], answer.spread

    def _state(self, shots: Mapping[str, RealShot]) -> TwinState:
        moment = self._nearest(shots[self.cameras[0]])
        usual_joints, usual_objects = self._usual(moment)
        exposures = {}
        modelled = {}
        for name, shot in shots.items():
            joints = usual_joints if shot.joints is None else shot.joints
            base = moment.base if moment and shot.joints is None else shot.base
            objects = {**usual_objects, **shot.objects}
            geometry = self.model.cameras[name]
            self._scene.place(joints, 0 * joints, objects, {}, base)
            exposures[name] = Exposure(self.model.stock.mjcf, ScenePose.of(self._scene, geometry), geometry, Look(), ())
            lens = geometry.resized(measured_size(geometry.size))
            grid = pixel_grid(lens.size, STEP)
            poses = {each: np.array(state[:7]) for each, state in objects.items()}
            pose = self._lines[name].place(joints, poses, base)
            shapes = self._lines[name].shapes(pose, rays_through(lens, grid), only_scenery=shot.joints is None)
            plain = self.picture(exposures[name], Look(), 0)
            modelled[name] = AsModelled(plain, shapes.reshape(grid.shape[:2]), known=shot.joints is not None)
        exact = all(each.joints is not None and each.objects.keys() >= self._starts.keys() for each in shots.values())
        return TwinState({name: each.pixels for name, each in shots.items()}, exposures, modelled, moment, exact)

    def _nearest(self, shot: RealShot) -> TwinMoment | None:
        if not self._moments:
            return None
        if shot.joints is None:
            return self._moments[self._random.integers(len(self._moments))]
        return nearest_moment(self._moments, self.model.arm, shot.joints, shot.base)

    def _usual(self, moment: TwinMoment | None) -> tuple[Floats, _Objects]:
        if moment is not None:
            return np.array(moment.decision.position), dict(zip(self._starts, moment.objects.tolist(), strict=True))
        loose = {name: start for name, start in self._starts.items() if name not in self._scene.fixtures}
        objects = {name: drawn_pose(start, self._resting[name], self._random).tolist() for name, start in loose.items()}
        return home_pose(self.model.cell.task, self.model.arm), objects
