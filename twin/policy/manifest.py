"""What a policy expects and means. It is part of the bundle, and so under its hash."""

from typing import Annotated, Any, Literal, Protocol

import msgspec
from msgspec import Meta, Struct

from twindeck.comms.messages import Finite, Name, Text
from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError, listed
from twindeck.twin.policy.conventions import ACTIONS, FEATURES
from twindeck.twin.spec.cell import Positive

NAME = r"\A\w[\w.-]{0,39}\Z"
MANIFEST = "manifest.json"


class Manifest(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The graph maps ``(observation - centre) / scale`` to the mean and spread of a Gaussian over actions.

    An action times ``action_scale`` is the tool's velocity (m/s, base frame), its yaw rate (rad/s), and the grip,
    which closes above zero.
    """

    format: Literal[1]
    name: Annotated[str, Meta(pattern=NAME)]
    note: Text
    rate: Annotated[float, Meta(ge=2, le=100)]
    observation: tuple[Name, ...]
    centre: tuple[Finite, ...]
    scale: tuple[Positive, ...]
    action: Literal["tool_velocity_yaw_grip"]
    action_scale: tuple[Positive, ...]
    spread_floor: Positive
    memory: Annotated[int, Meta(ge=0, le=4096)] = 0  # how many numbers a recurrent policy carries from step to step
    joints: tuple[Name, ...] = ()  # of the robot that it is for; any robot with the task's gripper if empty
    parent: Name = ""  # the hash of the version that it was trained from

    def __post_init__(self) -> None:
        if unknown := set(self.observation) - set(FEATURES):
            raise ValueError(f"unknown observation {min(unknown)!r}; the known ones are {', '.join(FEATURES)}")
        if not len(self.centre) == len(self.scale) == sum(FEATURES[name] for name in self.observation):
            raise ValueError("centre and scale need one value for each observed number")
        if len(self.action_scale) != ACTIONS:
            raise ValueError(f"action_scale needs {ACTIONS} values")


def plain_manifest(name: str, **fields: Any) -> Manifest:
    """Unless ``fields`` say otherwise: every feature as it is, at 20 Hz, and actions in m/s and rad/s."""
    observation = fields.get("observation", tuple(FEATURES))
    count = sum(FEATURES.get(str(each), 0) for each in observation) if isinstance(observation, list | tuple) else 0
    usual = {"format": 1, "name": name, "note": "", "rate": 20, "observation": observation, "spread_floor": 0.1}
    usual |= {
        "centre": [0] * count,
        "scale": [1] * count,
        "action": "tool_velocity_yaw_grip",
        "action_scale": [1] * ACTIONS,
    }
    try:
        return msgspec.convert(usual | fields, Manifest)
    except ValueError as error:
        raise InputError(f"the policy's manifest is wrong: {error}") from error


def check_fit(manifest: Manifest, joints: tuple[str, ...]) -> None:
    if manifest.joints not in ((), joints):
        raise InputError(f"{manifest.name} is for a robot with the joints {listed(manifest.joints, 8)}")


class Policy(Protocol):
    manifest: Manifest
    hash: str

    def act(self, observation: Floats) -> tuple[Floats, Floats]:
        """The mean of the action, and its standard deviation if the policy gives one.

        A recurrent policy's memory follows the observation, and its next memory follows the mean.
        """

    def interrupt(self) -> None:
        """Cut short, from another thread, an ``act`` that hangs."""
