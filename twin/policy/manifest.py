"""What a policy expects and means. It is part of the bundle, and so under its hash."""

from typing import Annotated, Literal, Protocol

from msgspec import Meta, Struct

from twindeck.comms.messages import Finite, Name, Text
from twindeck.twin.arrays import Floats
from twindeck.twin.policy.conventions import ACTIONS, FEATURES
from twindeck.twin.spec.cell import Positive


class Manifest(Struct, frozen=True, forbid_unknown_fields=True):
    """The graph maps ``(observation - centre) / scale`` to the mean and spread of a Gaussian over actions.

    An action times ``action_scale`` is the tool's velocity (m/s, base frame), its yaw rate (rad/s), and the grip,
    which closes above zero.
    """

    format: Literal[1]
    name: Annotated[str, Meta(pattern=r"^\w[\w.-]{0,39}$")]
    note: Text
    rate: Annotated[float, Meta(ge=2, le=100)]
    observation: tuple[Name, ...]
    centre: tuple[Finite, ...]
    scale: tuple[Positive, ...]
    action: Literal["tool_velocity_yaw_grip"]
    action_scale: tuple[Positive, ...]
    spread_floor: Positive

    def __post_init__(self) -> None:
        if unknown := set(self.observation) - set(FEATURES):
            raise ValueError(f"unknown observation {min(unknown)!r}; the known ones are {', '.join(FEATURES)}")
        if not len(self.centre) == len(self.scale) == sum(FEATURES[name] for name in self.observation):
            raise ValueError("centre and scale need one value for each observed number")
        if len(self.action_scale) != ACTIONS:
            raise ValueError(f"action_scale needs {ACTIONS} values")


class Policy(Protocol):
    manifest: Manifest
    hash: str

    def act(self, observation: Floats) -> tuple[Floats, Floats]:
        """The mean and the standard deviation of the action."""

    def interrupt(self) -> None:
        """Cut short, from another thread, an ``act`` that hangs."""
