"""The scenarios that every gate runs, made to measure from a cell's model, start ranges and calibration."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from twindeck.comms.requests import MOST_SCENARIOS
from twindeck.twin.errors import InputError
from twindeck.twin.physics.calibrated import moving_mass
from twindeck.twin.physics.model import Model
from twindeck.twin.physics.object_shapes import ObjectShape, object_shapes
from twindeck.twin.spec.cell import ObjectStart
from twindeck.twin.world.base_scenarios import base_scenarios
from twindeck.twin.world.conditions import calibrated_conditions
from twindeck.twin.world.scenario import Scenario, rounded_size
from twindeck.twin.world.scenario_files import scenarios_folder

_MOST_VARIED = 4  # objects, since each adds up to eight scenarios
_PAYLOAD_SHARE = 0.06  # of the mass of the limb that carries it
_EDGES = {"low": (0.0, 0.1), "high": (0.9, 1.0)}
_LEAST_LATENCY = 50.0  # ms
_BLUR_SHARE = 0.006  # of a picture's width


def gate_scenarios(
    model: Model, added: Sequence[Scenario], steered: bool = True, *, visual: bool = False
) -> list[Scenario]:
    """What a gate must run: the defaults, the ``visual`` ones, then those that were ``added`` for this cell."""
    found = [*default_scenarios(model, steered=steered), *(visual_scenarios(model) if visual else ()), *added]
    if len(found) > MOST_SCENARIOS:
        raise InputError(f"there are more than {MOST_SCENARIOS} scenarios in {scenarios_folder()}")
    if twice := [name for name, count in Counter(each.name for each in found).items() if count > 1]:
        raise InputError(f"two scenarios are named {twice[0]!r}: see {scenarios_folder()}")
    return found


def default_scenarios(model: Model, *, steered: bool = True) -> list[Scenario]:
    """Only those that change something in this cell. A walker is ``steered`` if a policy reads its command."""
    arm = model.arm
    task = model.cell.task
    starts = task.objects if task else {}
    shapes = object_shapes(model.stock)
    payload = rounded_size(_PAYLOAD_SHARE * moving_mass(model.stock), 100)
    dofs = arm.dofs[arm.moving]
    has_friction = (arm.model.dof_frictionloss[dofs].any() or arm.model.dof_damping[dofs].any()) and not arm.walks
    found = [Scenario("nominal", "nominal")]
    if has_friction:
        found.append(Scenario("warm gears", "nominal", {"friction": 0.85}))
    varied = [name for name, start in starts.items() if name in shapes or _drawn_axes(start)]
    for name in varied[:_MOST_VARIED]:
        found += _boundaries(name, starts[name], shapes.get(name), payload)
    if not arm.walks:
        found.append(Scenario("extra payload", "incident", {"payload": payload}))
    if has_friction:
        found.append(Scenario("stiff joints", "incident", {"friction": 2.0}))
    if task is not None and task.camera_period and starts:
        narrowest = min((shapes[name].width for name in starts if name in shapes), default=0.04)
        found += _of_camera(model, task.camera_period, 1000 * narrowest)
    if arm.floating:
        found += base_scenarios(model, steered=steered)
    if arm.walks:
        return found
    latency = rounded_size(max(_LEAST_LATENCY, 1000 * model.drive.delay / 2), 2000)
    found.append(Scenario("late commands", "degraded", {"latency": latency}))
    found.append(Scenario("slow policy", "degraded", {"policy_rate": 0.625}))
    return found


def visual_scenarios(model: Model) -> list[Scenario]:
    """For a candidate that takes pictures. They are what a day brings without anybody noticing."""
    cameras = model.cell.cameras
    if not cameras:
        return []
    blur = rounded_size(_BLUR_SHARE * min(each.size[0] for each in cameras), 50)
    found = [
        Scenario("dim warm light", "boundary", {"light_level": 0.7, "light_colour": 10}),
        Scenario("bright cool light", "boundary", {"light_level": 1.3, "light_colour": -10}),
        Scenario("moved light", "boundary", {"light_direction": 30}),
        Scenario("worn surfaces", "boundary", {"texture": 20}),
        Scenario("nudged camera", "incident", {"camera_moved": 3, "camera_turned": 0.3}),
        Scenario("noisy pictures", "degraded", {"picture_noise": 8}),
        Scenario("blurred pictures", "degraded", {"picture_blur": blur}),
    ]
    task = model.cell.task
    if not (task and task.camera_period and task.objects):  # or it has a slow camera already
        delay = rounded_size(2000 / max(each.rate for each in cameras), 2000)
        found.append(Scenario("late pictures", "degraded", {"camera_delay": delay}))
    return found


def _drawn_axes(start: ObjectStart) -> dict[int, str]:
    """Their names, by their places in a scenario's area."""
    if start.joint is not None:
        return {0: "travel"} if start.joint[0] != start.joint[1] else {}
    ranges = zip(start.low or (), start.high or (), strict=True)
    return {place: "xyz"[place] for place, (low, high) in enumerate(ranges) if low < high}


def _boundaries(name: str, start: ObjectStart, shape: ObjectShape | None, payload: float) -> Iterator[Scenario]:
    """``shape`` is None for an object that is not loose."""
    label = re.sub(r"[^\w .,+-]", ".", name)[-60:]
    for place, axis in _drawn_axes(start).items():
        for end, edge in _EDGES.items():
            area = (*[(0.0, 1.0)] * place, edge)
            yield Scenario(f"{label} at {end} {axis}", "boundary", area=area, area_of=name)
    if shape is None:
        return
    if shape.resizable:
        yield Scenario(f"large {label}", "boundary", {"object_size": {"value": 1.06, "on": name}})
    factor = max(rounded_size(1 + payload / 2 / shape.mass, 8), 1.5)
    yield Scenario(f"heavy {label}", "boundary", {"object_mass": {"value": factor, "on": name}})


def _of_camera(model: Model, period: float, width: float) -> Iterator[Scenario]:
    """``width`` is the narrowest object's, in mm."""
    usual = calibrated_conditions(model)
    noise = 1000 * usual.perception_noise or width / 20
    delay = 1000 * max(2 * period, usual.perception_delay / 2)
    yield Scenario("knocked camera", "incident", {"camera_offset": rounded_size(width / 10, 1000)})
    yield Scenario("noisy camera", "degraded", {"camera_noise": rounded_size(noise, 100)})
    yield Scenario("slow camera", "degraded", {"camera_delay": rounded_size(delay, 2000)})
    yield Scenario("camera dropout", "degraded", {"camera_dropout": 0.25})
