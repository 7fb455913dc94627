"""How far training's worlds stray from the calibrated twin, and the curriculum that leads there."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from twindeck.resources import ROOT
from twindeck.twin.arrays import Floats
from twindeck.twin.errors import WrongValue, listed
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.look import Look
from twindeck.twin.physics.model import Model
from twindeck.twin.spec.loading import read_toml
from twindeck.twin.task.perturbations import TARGETS, Perturbation, parsed
from twindeck.twin.world.conditions import Conditions, calibrated_conditions, perturbed

_FORMAT_1 = ("noise", "friction", "damping", "mass", "part_mass", "size", "gravity", "delay", "camera_delay")
"""Its keys, in the order in which they are drawn."""
_RENAMED = {"friction": "dry_friction", "mass": "link_mass", "delay": "latency"}
_RENAMED |= {"part_mass": "object_mass", "size": "object_size"}
_AT_ONCE = ("group", "feed_forward", "perception_down", "breakaway_speed", "effort_noise", "look", "residual")
"""The conditions that the curriculum does not lead up to."""
_BEYOND = 1.15


@dataclass(frozen=True)
class Randomisation:
    perturbations: list[Perturbation]

    @classmethod
    def read(cls, path: Path | None) -> "Randomisation":
        return cls(read_toml(path or ROOT / "randomisation.toml", list[Perturbation], _ranges)[0])

    def drawn(self, model: Model, random: np.random.Generator, progress: float = 1.0) -> Conditions:
        """At ``progress`` 0 it is the nominal world, and at 1 the calibrated one with the whole of each range."""
        task = model.cell.task
        has_camera = task is not None and task.camera_period > 0
        ranges = [each for each in self.perturbations if has_camera or each.target != "camera_delay"]
        ranges = [each for each in ranges if not each.kind.visual]
        full = perturbed(calibrated_conditions(model), ranges, model.arm, list(task.objects if task else ()), random)

        def back(read: Callable[[Arm], Floats]) -> tuple[float, ...]:
            nominal, fitted = (read(arm)[model.arm.moving] for arm in (model.stock, model.arm))
            return tuple(np.where(fitted > 0, nominal / np.maximum(fitted, 1e-12), 1.0).tolist())

        nominal = Conditions(
            dry_friction=back(lambda arm: arm.model.dof_frictionloss[arm.dofs]),
            viscous_friction=back(lambda arm: arm.model.dof_damping[arm.dofs]),
            mass=back(lambda arm: arm.model.body_mass[arm.model.jnt_bodyid[arm.ids]]),
        )
        between: dict[str, Any] = {}
        for name in vars(full).keys() - _AT_ONCE:
            value = (1 - progress) * np.array(getattr(nominal, name)) + progress * np.array(getattr(full, name))
            between[name] = tuple(value.tolist()) if value.ndim else float(value)
        if not has_camera:
            between["perception_delay"] = 0.0
        return replace(full, **between)

    @property
    def visual(self) -> list[Perturbation]:
        return [each for each in self.perturbations if each.kind.visual]

    def covering(self, faults: Iterable[Perturbation]) -> "Randomisation":
        """With each visual range widened to a little beyond these ``faults``."""
        ranges = {each.target: each for each in self.perturbations}
        for fault in faults:
            if fault.kind.visual and not fault.kind.lasts:
                known = ranges.get(fault.target, Perturbation(fault.target, fault.kind.neutral))
                ends = *known.ends, *fault.scaled(_BEYOND).ends
                ranges[fault.target] = Perturbation(fault.target, (min(ends), max(ends)))
        return Randomisation(list(ranges.values()))

    def look(self, model: Model, random: np.random.Generator, progress: float = 1.0) -> Look:
        """Apart from the other conditions, since only pictures need one, and each may have its own."""
        ranges = (each.scaled(progress) for each in self.visual)
        return perturbed(Conditions(), ranges, model.arm, (), random, [each.name for each in model.cell.cameras]).look


@dataclass(frozen=True)
class AboutNominal:
    """For a first policy, before there is a robot to calibrate. At a ``breadth`` of 0 it is the nominal model."""

    breadth: float

    def drawn(self, model: Model, random: np.random.Generator, progress: float = 1.0) -> Conditions:
        breadth = progress * self.breadth

        def factors(spread: float) -> tuple[float, ...]:
            return tuple((1 + breadth * random.uniform(-spread, spread, len(model.arm.moving))).tolist())

        def up_to(most: float) -> float:
            return breadth * random.uniform(0, most)

        return Conditions(
            dry_friction=factors(0.4),
            viscous_friction=factors(0.4),
            breakaway=up_to(0.4),
            backlash=up_to(5e-4),
            mass=factors(0.1),
            encoder_noise=up_to(5e-5),
            velocity_noise=up_to(3e-3),
            command_delay=up_to(0.06),
            command_jitter=up_to(0.003),
            perception_noise=up_to(0.004),
            perception_delay=up_to(0.15),
        )


def _ranges(content: dict[str, Any]) -> list[Perturbation]:
    """Format 1 is what a file has that does not say."""
    version = content.pop("format", 1)
    if version not in (1, 2):
        raise WrongValue("it must be 1 or 2", "format")
    if version == 1:
        if strangers := [key for key in content if key not in _FORMAT_1]:
            raise WrongValue(f"without format = 2, the keys are {listed(_FORMAT_1)}", strangers[0])
        targets = {key: _RENAMED.get(key, key) for key in _FORMAT_1}
        content = {target: content.get(key, TARGETS[target].neutral) for key, target in targets.items()}
    found = parsed(content)
    if timed := [each.target for each in found if each.kind.lasts or not each.kind.fields]:
        raise WrongValue("only a scenario can have this target", timed[0])
    return found
