"""Any cell's task as a Gymnasium environment. Actions go through the robot's own supervisor and safety filter."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gymnasium
import msgspec
import numpy as np
from gymnasium.spaces import Box, Dict
from msgspec.structs import replace
from numpy.typing import NDArray

from twindeck.comms.events import text_of
from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError
from twindeck.twin.gate.packed_twin import PackedTwin, open_cell
from twindeck.twin.gate.rollout import RolloutRunner
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.model import Model
from twindeck.twin.policy.action_layout import ActionPart, action_layout, action_size
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.policy.fit import stated_formats
from twindeck.twin.policy.manifest import Inputs, Manifest, PolicyAnswer
from twindeck.twin.policy.manifest_files import manifest_from
from twindeck.twin.policy.observer import Observer
from twindeck.twin.policy.picture_inputs import picture_arrays, videos_in
from twindeck.twin.policy.registry import find_version
from twindeck.twin.spec.loading import read_toml
from twindeck.twin.spec.validation import naming_lines
from twindeck.twin.task.starts import home_pose
from twindeck.twin.training.randomisation import Randomisation
from twindeck.twin.world.policy_views import PolicyViews
from twindeck.twin.world.scenario import Scenario

_Array = NDArray[Any]
_Observation = _Array | dict[str, _Array]
_NOMINAL = Scenario("training", "nominal")
_REACH = 5.0  # m, within which a tool pose lies


class CellEnv(gymnasium.Env[_Observation, _Array]):
    """A step is one action. ``manifest`` says what is observed and driven: a version's name, a file, or its keys.

    The observation is what the graph would get, without the batch: an array, or a dictionary if there are several
    inputs. It is clipped to ±``bound``. The reward is the sum of the task's ``rewards``, and 1 more for a success.

    With a ``curriculum``, the world goes from nominal to calibrated and randomised over that many episodes. ``reset``
    also takes ``options={"progress": 0.5}``, and begins the curriculum anew when it is given a seed.
    """

    def __init__(
        self,
        robot: str | Path = "demo",
        randomisation: str | Path | None = None,
        curriculum: int = 0,
        manifest: str | Path | Mapping[str, Any] | None = None,
        bound: float = 1e6,
    ) -> None:
        model, own = open_cell(str(robot))
        self._runner = runner = RolloutRunner(PackedTwin.of(model), "mujoco")
        self._ranges = Randomisation.read(Path(randomisation) if randomisation else None)
        self._curriculum = curriculum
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
        self._agent = _ExternalPolicy(replace(given, horizon=1), action_size(parts))
        self._views = PolicyViews(model, given, self._formats, {})
        self._rewards = [runner.world.quantities.compile(text) for text in runner.task.rewards.values()]
        spaces: dict[str, gymnasium.Space[Any]] = {}
        for name, sizes in Observer(model.arm.mjcf, runner.task, given.inputs, action_size(parts)).sizes.items():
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
        super().reset(seed=seed)
        self._episodes = self._episodes + 1 if seed is None else 0
        progress = min(self._episodes / self._curriculum, 1.0) if self._curriculum else 1.0
        progress = (options or {}).get("progress", progress)
        conditions = self._ranges.drawn(self._runner.model, self.np_random, progress)
        if self._formats:
            look = self._ranges.look(self._runner.model, self.np_random, progress)
            conditions = dataclasses.replace(conditions, look=look)
        self._agent.inputs = {}
        simulated = conditions
        if self._runner.model.arm.walks:  # it would act in the tick in which it asks, and here has to wait for the next
            sooner = max(conditions.command_delay - self._runner.world.period, 0.0)
            simulated = dataclasses.replace(conditions, command_delay=sooner)
        trial_seed = int(self.np_random.integers(2**62))
        self._trial = self._runner.begin(self._agent, _NOMINAL, trial_seed, simulated, views=self._views)
        self._trial.controller.runner.patience = 0.0
        self._trial.controller.sampled = False
        return self._until_asked(), {"progress": progress, "conditions": conditions}

    def step(self, action: _Array) -> tuple[_Observation, float, bool, bool, dict[str, Any]]:
        self._agent.action[:] = action
        self._runner.world.quantities.last_action = self._agent.action[0]
        observation = self._until_asked()
        reward = float(sum(term().sum() for term in self._rewards))
        outcome = self._trial.outcome
        if outcome is None:
            return observation, reward, False, False, {}
        supervisor = self._trial.controller.supervisor
        timed_out = supervisor.mode == "policy" and outcome.duration >= self._runner.task.time_budget - 1e-6
        info = {"is_success": outcome.success, "criteria": outcome.criteria, "held": text_of(supervisor.reason)}
        return observation, reward + outcome.success, not timed_out, timed_out, info

    def _until_asked(self) -> _Observation:
        asked = self._agent.inputs
        while self._trial.outcome is None and self._agent.inputs is asked:
            self._trial.advance(1)
        if not self._agent.inputs:
            why = text_of(self._trial.controller.supervisor.reason) or "it was over at once"
            raise InputError(f"the episode ended before the policy was asked: {why}")
        given = {}
        for name, each in self._agent.manifest.inputs.items():
            values = (self._agent.inputs[name].reshape(self._shapes[name]) - each.centre) / each.scale
            given[name] = np.clip(values, -self._bound, self._bound).astype(np.float32)
        manifest = self._agent.manifest
        arrays = picture_arrays(videos_in(self._agent.inputs, manifest), manifest, self._formats)
        given |= {name: _unbatched(each) for name, each in arrays.items()}
        return given if len(given) > 1 else next(iter(given.values()))


class _ExternalPolicy:
    """The controller reads an answer one tick after it asks, which leaves time to fill it in."""

    hash = ""
    steps = 1

    def __init__(self, manifest: Manifest, size: int) -> None:
        self.manifest = manifest
        self.inputs: Inputs = {}
        self.action = np.zeros((1, size))

    def act(self, inputs: Inputs, memory: Floats) -> PolicyAnswer:
        self.inputs = inputs
        self.action = np.zeros_like(self.action)
        return PolicyAnswer(self.action)

    def interrupt(self) -> None:
        """It runs in line, so there is never anything to cut short."""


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


gymnasium.register("twindeck/Cell-v0", entry_point=f"{__name__}:CellEnv")
# Its manifest is of format 1, which observes all that a pick has to observe.
gymnasium.register(
    "twindeck/Pick-v0",
    entry_point=f"{__name__}:CellEnv",
    kwargs={"manifest": {"action_scale": (0.45, 0.45, 0.45, 1.8, 1.0)}, "bound": 100.0},
)
