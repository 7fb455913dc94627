"""The manifest of a served policy: from the keys that its server has, and what the user says they mean."""

from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from twindeck.comms.policy_frames import PolicyError
from twindeck.twin.agent.remote.modalities import Modalities, check_steps
from twindeck.twin.errors import InputError, WrongValue, listed
from twindeck.twin.physics.arm import Arm
from twindeck.twin.policy.action_layout import action_layout, action_size
from twindeck.twin.policy.manifest import Action, Input, Manifest
from twindeck.twin.policy.manifest_files import decoded_manifest, manifest_from
from twindeck.twin.policy.observer import Observer
from twindeck.twin.policy.units import JointKey
from twindeck.twin.spec.cell import Server, Task
from twindeck.twin.spec.loading import read_toml
from twindeck.twin.spec.validation import naming_lines

TOOL_KEY = "tool"
"""An action key that no joints are listed for: the tool's velocity, its yaw rate and the grip."""
TOOL_SIZE = 5


def declared_manifest(server: Server, arm: Arm, task: Task | None) -> Manifest | None:
    """The file that the server's entry names, checked against the cell."""
    if not server.manifest:
        return None
    path = Path(server.manifest)
    fields, _ = read_toml(path, dict)
    with naming_lines(path):
        manifest = manifest_from({**fields, "name": "served"})
        if manifest.memory:
            raise WrongValue("a server keeps its own memory", "memory")
        if manifest.pictures:
            raise WrongValue("a server gets the cameras that it asks for, at their own size", "pictures")
        input_sizes(manifest, arm, task)
    return manifest


def input_sizes(manifest: Manifest, arm: Arm, task: Task | None) -> dict[str, int]:
    """Of one step of each. Raises ``WrongValue`` if the manifest does not fit the cell."""
    if manifest.joints not in ((), arm.joints):
        raise WrongValue(f"it is for a robot with the joints {listed(manifest.joints, 8)}", "joints")
    actions = action_size(action_layout(manifest.actions, arm))
    sizes = {name: sum(each) for name, each in Observer(arm.mjcf, task, manifest.inputs, actions).sizes.items()}
    for name, each in manifest.inputs.items():
        for values in (each.centre, each.scale):
            if isinstance(values, tuple) and len(values) != sizes[name]:
                raise WrongValue(f"it has {sizes[name]} numbers, and is normalised by {len(values)}", f"inputs.{name}")
    return sizes


def server_manifest(
    server: Server, declared: Manifest | None, keys: Mapping[str, JointKey], modalities: Modalities, arm: Arm
) -> tuple[Manifest, dict[str, int]]:
    """With the size of each action key, where the cell file says it. Raises ``PolicyError``."""
    if not modalities.action.modality_keys:
        raise PolicyError("it has no action keys")
    if declared is None and modalities.manifest and not keys:
        declared = _announced(modalities.manifest)
    manifest, sizes = (declared, {}) if declared else _from_joints(server, keys, modalities, arm)
    check_steps(modalities, manifest.rate)
    states, steps = modalities.state.modality_keys, modalities.state.delta_indices
    if set(states) != manifest.inputs.keys():
        raise PolicyError(f"it takes the states {listed(states)}, and the manifest has {listed(manifest.inputs)}")
    inputs = manifest.inputs
    if steps != (0,):
        history = 1 - steps[0]
        if differing := [name for name, each in inputs.items() if each.history not in (1, history)]:
            raise PolicyError(f"it looks back over {history} steps, which is not the history of {differing[0]!r}")
        inputs = {name: replace(each, history=history) for name, each in inputs.items()}
    planned = modalities.action.delta_indices
    if planned != tuple(range(len(planned))) and any(each.type == "position_increment" for each in manifest.actions):
        raise PolicyError("its actions are increments, so their delta_indices must be 0, 1, 2 and so on")
    return replace(manifest, name=server.name, inputs=inputs), sizes


def _announced(text: str) -> Manifest:
    try:
        return decoded_manifest(text.encode())
    except (ValueError, RecursionError, InputError) as error:
        raise PolicyError(f"its manifest cannot be read: {error}") from error


def _from_joints(
    server: Server, keys: Mapping[str, JointKey], modalities: Modalities, arm: Arm
) -> tuple[Manifest, dict[str, int]]:
    """It is asked at every step, or as often as it can answer."""
    inputs = {name: _positions(_usable(keys, "state", name), arm) for name in modalities.state.modality_keys}
    names = modalities.action.modality_keys
    if TOOL_KEY in names and TOOL_KEY not in keys:
        if others := [name for name in names if name != TOOL_KEY]:
            raise PolicyError(f"it gives the action 'tool' and also {listed(others)}, and only one can drive the arm")
        actions = [Action("tool_velocity", axes=("x", "y", "z", "yaw"), point_down=True)]
        if arm.groups[0].grippers:
            actions.append(Action("grip"))
        sizes = {TOOL_KEY: TOOL_SIZE}
    else:
        actions = [_targets(_usable(keys, "action", name), arm) for name in names]
        sizes = {name: len(keys[name].joints) for name in names}
    return Manifest(2, server.name, server.rate, inputs=inputs, actions=tuple(actions), horizon=1), sizes


def _usable(keys: Mapping[str, JointKey], kind: str, name: str) -> JointKey:
    if name not in keys or not keys[name].joints:
        raise PolicyError(f"it has the {kind} {name!r}, whose joints the cell file does not list")
    if keys[name].question:
        raise PolicyError(keys[name].question)
    return keys[name]


def _positions(key: JointKey, arm: Arm) -> Input:
    """An input's scale is positive, so a unit that runs against its joint negates the position."""
    quantities = []
    centres = []
    for joint, scale, offset in zip(key.joints, key.scale.tolist(), key.offset.tolist(), strict=True):
        position = f"joint_position({arm.joints[joint]!r})"
        quantities.append(position if scale > 0 else f"-{position}")
        centres.append(offset if scale > 0 else -offset)
    return Input(tuple(quantities), 1, tuple(centres), tuple(abs(key.scale).tolist()))


def _targets(key: JointKey, arm: Arm) -> Action:
    joints = tuple(arm.joints[joint] for joint in key.joints)
    return Action("position", joints, scale=tuple(key.scale.tolist()), offset=tuple(key.offset.tolist()))
