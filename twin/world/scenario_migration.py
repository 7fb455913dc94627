"""Scenarios of format 1, which knew one object and one gripper, in today's terms."""

from typing import Any

from twindeck.comms.messages import Finite, Vector
from twindeck.twin.physics.rotations import about_z
from twindeck.twin.spec.cell import Section
from twindeck.twin.spec.validation import converted
from twindeck.twin.task.perturbations import TARGETS
from twindeck.twin.world.scenario import FIRST_OBJECT

_RENAMED = {"part_size": "object_size", "part_mass": "object_mass", "part_offset": "camera_offset"}
_JOINTS = {"friction_joint": "friction", "encoder_joint": "encoder_offset"}


class _PickStart(Section, frozen=True):
    position: tuple[Finite, ...]
    grip: Finite  # the last joint's command
    part: Vector
    yaw: Finite
    elapsed: Finite = 0.0


def upgraded_file(content: dict[str, Any]) -> dict[str, Any]:
    """Anything but a scenario file of format 1 comes back as it is."""
    if content.get("format") != 1:
        return content
    scenarios = content.get("scenario")
    if not isinstance(scenarios, list):
        return content | {"format": 2}
    upgraded = [upgraded_scenario(each, f"scenario.{index}") for index, each in enumerate(scenarios)]
    return content | {"format": 2, "scenario": upgraded}


def upgraded_scenario(content: Any, key: str = "scenario") -> Any:
    """What is malformed is left for the reader to name."""
    if not isinstance(content, dict):
        return content
    scenario = dict(content)
    if isinstance(changes := content.get("changes"), dict):
        scenario["changes"] = changes = {_RENAMED.get(name, name): value for name, value in changes.items()}
        for old_key, target in _JOINTS.items():
            if joint := changes.pop(old_key, ""):
                changes[target] = {"value": changes.get(target, TARGETS[target].neutral), "on": joint}
    if content.get("start") is not None:
        old = converted(content["start"], _PickStart, f"{key}.start")
        scenario["start"] = {
            "position": old.position,
            "command": (*old.position[:-1], old.grip),
            "objects": {FIRST_OBJECT: (*old.part, *about_z(old.yaw).tolist())},
            "elapsed": old.elapsed,
        }
    return scenario
