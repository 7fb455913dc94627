"""How each of the demo's three policies is made."""

from dataclasses import dataclass

import numpy as np

from twindeck.twin.experts.pick import ExpertStyle
from twindeck.twin.world.conditions import Conditions


@dataclass(frozen=True)
class Recipe:
    note: str
    style: ExpertStyle
    rounds: int
    episodes: int  # a round
    randomisation: float  # 0 trains on the nominal model, 1 over the whole ranges below


RECIPES = {
    "v1": Recipe("First release: little data, narrow randomisation", ExpertStyle(0.4, 4.5, 2.5, 0.006), 2, 13, 0.5),
    "v2": Recipe("More data, wide randomisation", ExpertStyle(0.45, 5.0, 3.0, 0.006), 7, 60, 1.0),
    "v3": Recipe("Quicker, trained on the nominal model only", ExpertStyle(0.68, 6.6, 2.0, 0.006), 6, 50, 0.0),
}


def randomised(random: np.random.Generator, joints: int, breadth: float) -> Conditions:
    def factors(spread: float) -> tuple[float, ...]:
        return tuple((1 + breadth * random.uniform(-spread, spread, joints)).tolist())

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
