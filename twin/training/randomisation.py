"""How far training's worlds stray from the calibrated twin, and the curriculum that leads there."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta

from twindeck.resources import ROOT
from twindeck.twin.arrays import Floats
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.model import Model
from twindeck.twin.spec.cell import Section
from twindeck.twin.spec.loading import read_toml
from twindeck.twin.world.conditions import Conditions, calibrated_conditions
from twindeck.twin.world.scenario import Factor

_Factors = tuple[Factor, Factor]
_Added = tuple[Annotated[float, Meta(ge=-2000, le=2000)], Annotated[float, Meta(ge=-2000, le=2000)]]


class Randomisation(Section, frozen=True):
    """Each is a range. Factors multiply what was calibrated, and delays are ms that are added to it."""

    format: Literal[2] = 2
    friction: _Factors = (1.0, 1.0)
    damping: _Factors = (1.0, 1.0)
    mass: _Factors = (1.0, 1.0)
    object_mass: _Factors = (1.0, 1.0)
    size: _Factors = (1.0, 1.0)
    gravity: _Factors = (1.0, 1.0)
    noise: _Factors = (1.0, 1.0)
    delay: _Added = (0.0, 0.0)
    camera_delay: _Added = (0.0, 0.0)

    def __post_init__(self) -> None:
        for name, value in msgspec.structs.asdict(self).items():
            if isinstance(value, tuple) and value[0] > value[1]:
                raise ValueError(f"{name} must begin with its lower end")

    @classmethod
    def read(cls, path: Path | None) -> "Randomisation":
        return read_toml(path or ROOT / "randomisation.toml", cls, _upgraded)[0]

    def drawn(self, model: Model, random: np.random.Generator, progress: float = 1.0) -> Conditions:
        """At ``progress`` 0 it is the nominal world, and at 1 the calibrated one with the whole of each range."""
        moving = model.arm.moving
        base = calibrated_conditions(model)
        has_camera = model.cell.task is not None and model.cell.task.camera_period > 0

        def factor(ends: _Factors) -> float:
            return 1 + progress * (random.uniform(*ends) - 1)

        def per_joint(ends: _Factors, read: Callable[[Arm], Floats]) -> tuple[float, ...]:
            nominal, fitted = (read(arm)[moving] for arm in (model.stock, model.arm))
            back = np.where(fitted > 0, nominal / np.maximum(fitted, 1e-12), 1.0)
            return tuple(((1 - progress) * back + progress * random.uniform(*ends, len(moving))).tolist())

        def delay(calibrated: float, ends: _Added) -> float:
            return progress * max(calibrated + random.uniform(*ends) / 1000, 0.0)

        noise = progress * random.uniform(*self.noise)
        return replace(
            base,
            dry_friction=per_joint(self.friction, lambda arm: arm.model.dof_frictionloss[arm.dofs]),
            viscous_friction=per_joint(self.damping, lambda arm: arm.model.dof_damping[arm.dofs]),
            mass=per_joint(self.mass, lambda arm: arm.model.body_mass[arm.model.jnt_bodyid[arm.ids]]),
            object_mass=factor(self.object_mass),
            object_size=factor(self.size),
            gravity=factor(self.gravity),
            backlash=tuple((progress * np.full(len(moving), base.backlash)).tolist()),
            encoder_noise=noise * base.encoder_noise,
            velocity_noise=noise * base.velocity_noise,
            perception_noise=noise * base.perception_noise,
            command_delay=delay(base.command_delay, self.delay),
            command_jitter=progress * base.command_jitter,
            perception_delay=delay(base.perception_delay, self.camera_delay) if has_camera else 0.0,
        )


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


def _upgraded(content: dict[str, Any]) -> dict[str, Any]:
    """Format 1, which a file need not say, had ``part_mass``."""
    if content.get("format", 1) != 1:
        return content
    return {"object_mass" if key == "part_mass" else key: value for key, value in content.items()} | {"format": 2}
