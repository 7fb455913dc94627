"""What a calibration learns of a robot that is diagnosed by how its joints follow their commands."""

from typing import Annotated

from msgspec import Meta

from twindeck.comms.messages import Finite, Name, Vector
from twindeck.twin.spec.cell import Positive, Section

MOST_GRASPS = 20


class JointBounds(Section, frozen=True):
    """Where a healthy joint was seen, and how far it strayed there. In its own unit: rad, or m for a slide."""

    joint: Name
    margin: Positive
    speed: Positive  # the highest that it kept up
    travel: tuple[Finite, Finite]
    load: tuple[Finite, Finite]  # the least and the most effort that gravity took


class Grasp(Section, frozen=True):
    """A gripper closed on something."""

    joint: Name
    place: Vector  # of the tool
    opening: Finite  # as a share of the gripper's travel


class Following(Section, frozen=True):
    joints: tuple[JointBounds, ...]
    lowest: Finite  # m above its base: the lowest that a tool went
    grasps: Annotated[tuple[Grasp, ...], Meta(max_length=MOST_GRASPS)] = ()
