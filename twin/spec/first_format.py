"""Cell files of format 1, whose only task was to pick a part, as the same task in today's terms."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from twindeck.comms.messages import Finite, Name
from twindeck.twin.spec.cell import Box, Positive, Section
from twindeck.twin.spec.validation import converted

FEATURES = {
    "part_offset": 3,
    "part_offset_near": 3,
    "part_yaw_error": 1,
    "goal_offset": 2,
    "tool_height": 1,
    "tool_velocity": 3,
    "command_lead": 4,
    "gripper": 2,
}
"""What a policy of format 1 could observe, with the sizes. A task of format 1 has a quantity for each."""
_ANYWHERE = 1000.0


class _PickTask(Section, frozen=True):
    part: Name
    goal: Box
    time_budget: Annotated[float, Meta(gt=0, le=600)]
    strike_force: Positive
    parts_from: Box
    home: tuple[Finite, ...]
    clear_height: Finite
    reward: Literal["sparse", "dense"] = "sparse"


def upgraded(content: Any) -> Any:
    """Anything but a cell of format 1 comes back as it is."""
    if not isinstance(content, dict) or content.get("format") != 1:
        return content
    if content.get("task") is None:
        return content | {"format": 2}
    return content | {"format": 2, "task": _task(converted(content["task"], _PickTask, "task"))}


def _task(old: _PickTask) -> dict[str, Any]:
    part = repr(old.part)
    return {
        "time_budget": old.time_budget,
        "description": "Put the part in the goal",
        "home": old.home,
        "reset": "home",
        "clear_height": old.clear_height,
        "strike_force": old.strike_force,
        "contact_zone": msgspec.to_builtins(Box((-_ANYWHERE,) * 3, (_ANYWHERE, _ANYWHERE, old.clear_height))),
        "judge": "outside",
        "camera_period": 0.032,
        "physics_step": 0.005,
        "reward": "dense" if old.reward == "dense" else None,
        "objects": {old.part: {"low": old.parts_from.low, "high": old.parts_from.high, "rotation": "yaw"}},
        "criteria": {
            "in_goal": f"within(position({part}), {list(old.goal.low)}, {list(old.goal.high)})",
            "released": f"not touching(robot, {part})",
        },
        "give_up": f"position({part})[2] < {old.parts_from.low[2] - 0.1}",
        "quantities": {
            "part_offset": f"position({part}) - position(tool)",
            "part_offset_near": "tanh(part_offset / 0.02)",
            "part_yaw_error": f"wrap(yaw({part}) - yaw(tool), pi / 2)",
            "goal_offset": f"{old.goal.centre[:2]} - position(tool)[:2]",
            "tool_height": "position(tool)[2]",
            "tool_velocity": "velocity(tool)",
            "command_lead": (
                "[commanded(position(tool)) - position(tool), wrap(commanded(yaw(tool)) - yaw(tool), 2 * pi)]"
            ),
            "gripper": "[joint_position(gripper)[0], joint_command(gripper)[0]]",
        },
    }
