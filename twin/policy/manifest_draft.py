"""A manifest for a graph, as far as its shapes tell. What they do not tell is left so that it is refused."""

import json
import math
from typing import get_args

import numpy as np

from twindeck.twin.policy.graph import Graph, GraphInput
from twindeck.twin.policy.manifest import ActionType, PictureInput
from twindeck.twin.policy.picture_format import PictureFormat, fitting_layouts, sides

_MOST_FRAMES = 64
_TRIAL_SIDE = 224  # of a picture whose size the graph leaves open
_FEWEST_WALKING_JOINTS = 4


def draft_manifest(graph: Graph) -> str:
    """Raises whatever onnxruntime does."""
    pictures = {name: found for name, each in graph.inputs.items() if (found := _as_pictures(each))}
    for name, taken in pictures.items():
        graph.reshape(name, taken.shape)
    outputs = graph.run({name: np.zeros(each.size or 1) for name, each in graph.inputs.items()})
    action, *others = graph.outputs
    memory: dict[str, str] = {}
    for name, each in list(graph.inputs.items())[1:]:
        alike = [other for other in others if outputs[other].shape == each.shape and other not in memory.values()]
        if alike:
            memory[name] = alike[0]
    size = outputs[action].shape[-1] if outputs[action].shape else 1
    steps = outputs[action].size // size
    shapes = ", ".join(f"{_quoted(name)} {list(outputs[name].shape)}" for name in graph.outputs)
    lines = [
        "# A draft from the graph's shapes. Fill in the rate, the quantities and the type of action.",
        "rate = 0  # steps a second, as it was trained",
        f"output = {_quoted(action)}  # the action; its outputs are {shapes}",
    ]
    if steps > 1:
        lines.append(f"horizon = {steps}  # how many of the chunk's {steps} steps run before it is asked again")
    for name, each in graph.inputs.items():
        if name in memory:
            continue
        if name in pictures:
            lines += ["", f"[pictures.{_quoted(name)}]  # {list(each.shape)}", *_picture_lines(pictures[name])]
        else:
            lines += ["", f"[inputs.{_quoted(name)}]  # {list(each.shape)}", *_input_lines(each, size)]
    if memory:
        lines += ["", "[memory]  # paired by shape: each input, and the output of the step before that it is fed"]
        lines += [f"{_quoted(given)} = {_quoted(fed)}" for given, fed in memory.items()]
    lines += [
        "",
        f"[[actions]]  # {size} numbers a step, which several such tables can share in order",
        f'type = ""  # one of {", ".join(get_args(ActionType))}',
        "joints = []  # joints or joint groups; none stands for all",
    ]
    return "\n".join(lines)


def _input_lines(given: GraphInput, actions: int) -> list[str]:
    """Of three dimensions, the first two are taken for a batch and a history."""
    history = math.prod(given.shape[:2]) if len(given.shape) == 3 else 1
    count = "any number of values" if given.size is None else f"{given.size // history} numbers"
    quantities = f'quantities = []  # {count}, such as ["joint_position", "joint_velocity"]'
    lines = [quantities, *_walker_lines((given.size or 0) // history, actions)]
    return [*lines, f"history = {history}  # steps, with the oldest first"] if history > 1 else lines


def _walker_lines(size: int, joints: int) -> list[str]:
    """If there is room for three numbers of each joint, and for the base."""
    if joints < _FEWEST_WALKING_JOINTS or size < 3 * joints + 6:
        return []
    return [
        "# A walker's are mostly among these, in some order and each perhaps times a scale:",
        '#   3 each: "velocity(base, base)", "angular_velocity(base, base)", "down(base)", "velocity_command"',
        f'#   {joints} each: "joint_position - joint_home", "joint_velocity", "last_action"',
        '#   its gait\'s clock, as "sin(phase(1.5))" and "cos(phase(1.5))", and any sensor, as "sensor(NAME)"',
        '# Its action is mostly a "position_offset" with a scale.',
    ]


def _as_pictures(given: GraphInput) -> PictureFormat | None:
    """With the fewest frames that fill it. Three dimensions are more often a batch, a history and numbers."""
    dimensions = given.dimensions
    if len(dimensions) < 3 or (len(dimensions) == 3 and dimensions[0] in (None, 1) and given.dtype != np.uint8):
        return None
    for history in range(1, _MOST_FRAMES + 1):
        for layout, _ in fitting_layouts(PictureInput("", history), dimensions):
            height, width = (dimensions[side] for side in sides(layout))
            size = None if height and width else (width or _TRIAL_SIDE, height or _TRIAL_SIDE)
            return PictureFormat(PictureInput("", history, size=size, layout=layout), dimensions, integer=given.integer)
    return None


def _picture_lines(found: PictureFormat) -> list[str]:
    given = found.given
    colours = "grey" if found.channels == 1 else "RGB"
    lines = [f'camera = ""  # the name of one of the cell\'s, whose pictures it gets in {colours}']
    if given.size:
        lines.append("size = [0, 0]  # the width and height that it was trained on")
    if given.history > 1:
        lines.append(f"history = {given.history}  # pictures, with the oldest first; or list as many cameras")
        lines.append(f'layout = "{given.layout}"  # the order of frames (t), channels, height and width')
    lines.append("# Black to white is 0 to 1, or to 255 in integers, unless range, centre or scale say otherwise.")
    return lines


def _quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)
