"""Any cell's task as a Gymnasium environment. Actions go through the robot's own supervisor and safety filter."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium
import msgspec
import numpy as np
from gymnasium.spaces import Box, Dict
from gymnasium.vector import AutoresetMode
from msgspec.structs import replace
from numpy.typing import NDArray

from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError
from twindeck.twin.gate.packed_twin import PackedTwin, open_cell
from twindeck.twin.gate.rollout import RolloutRunner
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.model import Model
from twindeck.twin.policy.action_layout import ActionPart, action_layout, action_size
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.policy.fit import stated_formats
from twindeck.twin.policy.manifest import Manifest, PolicyAnswer
from twindeck.twin.policy.manifest_files import manifest_from
from twindeck.twin.policy.observer import Observer
from twindeck.twin.policy.picture_inputs import picture_arrays, videos_in
from twindeck.twin.policy.registry import find_version
from twindeck.twin.spec.loading import read_toml
from twindeck.twin.spec.validation import naming_lines
from twindeck.twin.task.starts import home_pose
from twindeck.twin.training.batched import BatchedEnv
from twindeck.twin.training.curriculum import Curriculum, library_cases
from twindeck.twin.training.randomisation import Randomisation
from twindeck.twin.training.stepped_trials import SteppedTrials
from twindeck.twin.world.policy_views import PolicyViews

_Array = NDArray[Any]
_Observation = _Array | dict[str, _Array]
_REACH = 5.0  # m, within which a tool pose lies


class TrialEnv(gymnasium.Env[_Observation, _Array], ABC):
    """Each episode is a trial of the gate, in a world from the ``curriculum``. A step is one answer of the policy."""

    def __init__(self, runner: RolloutRunner, trials: SteppedTrials, curriculum: Curriculum, *, dense: bool) -> None:
        self._runner = runner
        self._trials = trials
        self._curriculum = curriculum
        self._dense = dense
        self.progress = 1.0
        """Through the curriculum, from 0 to 1, for the episodes that begin from now on."""
        self.hardest = False
        """Whether each of those has a case, at about the most that it comes to."""

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[_Observation, dict[str, Any]]:
        super().reset(seed=seed)
        progress = (options or {}).get("progress", self.progress)
        random = self.np_random
        curriculum = self._curriculum.hardest() if self.hardest else self._curriculum
        scenario, conditions = curriculum.drawn(self._runner.model, random, progress, visual=self._trials.visual)
        self._scenario = scenario
        self._trials.begin(scenario, int(random.integers(2**62)), conditions)
        return self._observation(), {"progress": progress, "conditions": self._runner.world.conditions}

    def step(self, action: _Array) -> tuple[_Observation, float, bool, bool, dict[str, Any]]:
        trials = self._trials
        trials.answer(self._answer(action))
        reward = trials.reward() if self._dense else 0.0
        if (outcome := trials.outcome) is None:
            return self._observation(), reward, False, False, {}
        timed_out = not outcome.held and outcome.seconds >= trials.task.time_budget - 1e-3
        names = (*self._runner.world.criteria(), "in_time", *outcome.missed)
        criteria = {name: name not in outcome.missed for name in names}
        info = {"is_success": outcome.success, "criteria": criteria, "held": outcome.held}
        return self._observation(), reward + outcome.success, not timed_out, timed_out, info

    def close(self) -> None:
        self._trials.abandon()

    @abstractmethod
    def _observation(self) -> _Observation:
        """Of the latest question."""

    @abstractmethod
    def _answer(self, action: _Array) -> PolicyAnswer: ...


class CellEnv(TrialEnv):
    """A step is one action. ``manifest`` says what is observed and driven: a version's name, a file, or its keys.

    The observation is what the graph would get, without the batch: an array, or a dictionary if there are several
    inputs. It is clipped to ±``bound``. The reward is 1 for a success and, if it is dense, the sum of the task's terms.

    With a ``curriculum``, the world goes from nominal to calibrated and randomised over that many episodes. ``reset``
    also takes ``options={"progress": 0.5}``, and begins the curriculum anew when it is given a seed. With
    ``incidents``, most episodes have the fault of one of the library's.
    """

    def __init__(
        self,
        robot: str | Path = "demo",
        randomisation: str | Path | None = None,
        curriculum: int = 0,
        manifest: str | Path | Mapping[str, Any] | None = None,
        bound: float = 1e6,
        incidents: bool = False,
    ) -> None:
        model, own = open_cell(str(robot))
        twin = PackedTwin.of(model)
        runner = RolloutRunner(twin, "mujoco")
        task = runner.task
        self._curriculum_episodes = curriculum
        self._episodes = 0
        self._bound = bound
        source = _source(manifest or _joint_space(model), {each.hash for each in own})
        given = source.manifest if isinstance(source, Bundle) else source
        if not (given.inputs or given.pictures) or not given.actions:
            raise InputError("an environment needs a manifest with inputs and actions")
        self._formats = source.formats if isinstance(source, Bundle) else stated_formats(given, model.cell.cameras)
        self.manifest: dict[str, Any] = msgspec.to_builtins(
            {"rate": given.rate, "inputs": given.inputs, "actions": given.actions}
        )
        """The keys with which ``add_policy`` takes a module that was trained here."""
        if self._formats:
            self.manifest["pictures"] = msgspec.to_builtins({name: each.spelt for name, each in self._formats.items()})
        parts = action_layout(given.actions, model.arm)
        self._given = given
        size = action_size(parts)
        views = PolicyViews(model, given, self._formats, {})
        trials = SteppedTrials(runner, replace(given, horizon=1), (1, size), views)
        ranges = Randomisation.read(Path(randomisation) if randomisation else None)
        cases = library_cases(model, twin) if incidents else ()
        is_dense = task.reward == "dense" or (task.reward is None and bool(task.rewards))
        super().__init__(runner, trials, Curriculum(ranges, cases), dense=is_dense)
        spaces: dict[str, gymnasium.Space[Any]] = {}
        for name, sizes in Observer(model.arm.mjcf, task, given.inputs, size).sizes.items():
            each = given.inputs[name]
            if any(isinstance(values, tuple) and len(values) != sum(sizes) for values in (each.centre, each.scale)):
                raise InputError(f"the input {name!r} has {sum(sizes)} numbers, and is normalised by another count")
            spaces[name] = Box(
                -bound, bound, (each.history, sum(sizes)) if each.history > 1 else (sum(sizes),), np.float32
            )
        for name, taken in self._formats.items():
            black, white = map(_unbatched, taken.bounds)
            spaces[name] = Box(black, white, dtype=black.dtype.type)
        self._shapes = {name: space.shape or () for name, space in spaces.items()}
        self.observation_space = Dict(spaces) if len(spaces) > 1 else next(iter(spaces.values()))  # type: ignore[assignment]
        low, high = np.hstack([_action_range(part, model.arm, runner.world.home) for part in parts]).astype(np.float32)
        self.action_space = Box(low, high, dtype=np.float32)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[_Observation, dict[str, Any]]:
        self._episodes = self._episodes + 1 if seed is None else 0
        if self._curriculum_episodes:
            self.progress = min(self._episodes / self._curriculum_episodes, 1.0)
        return super().reset(seed=seed, options=options)

    def _answer(self, action: _Array) -> PolicyAnswer:
        return PolicyAnswer(np.array(action, float).reshape(1, -1))

    def _observation(self) -> _Observation:
        inputs = self._trials.question.inputs
        given = {}
        for name, each in self._given.inputs.items():
            values = (inputs[name].reshape(self._shapes[name]) - each.centre) / each.scale
            given[name] = np.clip(values, -self._bound, self._bound).astype(np.float32)
        arrays = picture_arrays(videos_in(inputs, self._given), self._given, self._formats)
        given |= {name: _unbatched(each) for name, each in arrays.items()}
        return given if len(given) > 1 else next(iter(given.values()))


def batched(num_envs: int = 1, autoreset_mode: AutoresetMode | str = "NextStep", **settings: Any) -> BatchedEnv:
    """What ``gymnasium.make_vec`` makes."""
    return BatchedEnv(partial(CellEnv, **settings), num_envs, autoreset_mode)


def _unbatched(pictures: NDArray[Any]) -> NDArray[Any]:
    return pictures[0] if len(pictures) == 1 else pictures


def _source(source: str | Path | Mapping[str, Any], own: set[str]) -> Manifest | Bundle:
    """A version that takes pictures is needed whole, since its graph tells their sizes."""
    if isinstance(source, Mapping):
        return manifest_from({"name": "learner", **source})
    if Path(source).suffix.lower() != ".toml":
        version = find_version(str(source), own)
        return Bundle(version.data()) if version.manifest.pictures else version.manifest
    with naming_lines(Path(source)):
        return manifest_from({"name": "learner", **read_toml(Path(source), dict)[1]})


def _joint_space(model: Model) -> dict[str, Any]:
    """From the joints' state and the objects' poses to joint targets, of which -1 to 1 spans each joint's range."""
    objects = model.cell.task.objects if model.cell.task else {}
    frame = ", base" if model.arm.floating else ""
    poses = [f"{quantity}({name!r}{frame})" for name in objects for quantity in ("position", "orientation")]
    if model.arm.walks:
        return _about_home(poses)
    low, high = _joint_range(model.arm, home_pose(model.cell.task, model.arm))[:, model.arm.model_order]
    targets = {
        "type": "position",
        "clip": 1,
        "scale": ((high - low) / 2).tolist(),
        "offset": ((high + low) / 2).tolist(),
    }
    state = ["joint_position", "joint_velocity", "joint_command", *poses]
    return {"rate": 20, "inputs": {"state": state}, "actions": [targets]}


def _about_home(poses: list[str]) -> dict[str, Any]:
    """As walkers are usually trained: in the base's frame, with targets of which -1 to 1 is half a radian."""
    of_base = ["velocity(base, base)", "angular_velocity(base, base)", "down(base)", "velocity_command"]
    state = [*of_base, "joint_position - joint_home", "joint_velocity", "last_action", *poses]
    return {"rate": 50, "inputs": {"state": state}, "actions": [{"type": "position_offset", "clip": 1, "scale": 0.5}]}


def _joint_range(arm: Arm, home: Floats) -> Floats:
    """(2, joints). One that has no limits gets half a turn to either side of its home."""
    return np.where(np.isfinite(arm.low), [arm.low, arm.high], [home - np.pi, home + np.pi])


def _action_range(part: ActionPart, arm: Arm, home: Floats) -> Floats:
    """(2, numbers): ±``clip``, or else all that a target can be, or else ±1."""
    ends: Floats = np.outer([-1, 1], np.ones(part.columns.stop - part.columns.start))
    if part.action.clip is not None:
        ends *= part.action.clip
        return ends
    match part.action.type:
        case "position":
            ends = part.numbers(_joint_range(arm, home)[:, part.joints])
        case "position_offset":
            ends = part.numbers((_joint_range(arm, home) - home)[:, part.joints])
        case "tool_pose":
            ends = part.numbers(ends * (_REACH, _REACH, _REACH, 1, 1, 1, 1))
    return np.sort(ends, axis=0)


gymnasium.register("twindeck/Cell-v0", entry_point=f"{__name__}:CellEnv", vector_entry_point=f"{__name__}:batched")
# Its manifest is of format 1, which observes all that a pick has to observe.
gymnasium.register(
    "twindeck/Pick-v0",
    entry_point=f"{__name__}:CellEnv",
    vector_entry_point=f"{__name__}:batched",
    kwargs={"manifest": {"action_scale": (0.45, 0.45, 0.45, 1.8, 1.0)}, "bound": 100.0},
)
