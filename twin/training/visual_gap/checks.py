"""The three checks: real pictures' figures against those of pictures that are rendered under the randomisation."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from statistics import median
from typing import Literal

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from twindeck.twin.arrays import Floats
from twindeck.twin.physics.look import Look
from twindeck.twin.physics.textures import Pixels
from twindeck.twin.task.perturbations import TARGETS, Perturbation
from twindeck.twin.training.visual_gap.twin_states import TwinState, TwinStates
from twindeck.twin.world.visual_changes import changed_look

CheckName = Literal["texture", "lighting", "policy"]
CHECKS: tuple[CheckName, ...] = ("texture", "lighting", "policy")
Ranges = Mapping[str, Perturbation]
"""The visual ones, by target."""
_LOOKS = 60
_RENDERED = 0.01, 0.99
_REAL = 0.2, 0.8


@dataclass(frozen=True)
class GapMeasure:
    check: CheckName
    title: str
    unit: str
    slack: float  # by which the real pictures may lie outside: a share for ×, and otherwise in the unit
    below: str = ""  # the target that gives lower figures, if any does
    above: str = ""
    two_sided: bool = True


MEASURES = {
    "fine": GapMeasure("texture", "finest detail", "×", 0.1, "picture_blur", "picture_noise"),
    "medium": GapMeasure("texture", "fine texture", "×", 0.1, "picture_blur", "texture"),
    "coarse": GapMeasure("texture", "coarse texture", "×", 0.1, "picture_blur", "texture"),
    "broad": GapMeasure("texture", "broad patches", "×", 0.1, "picture_blur", "texture"),
    "hues": GapMeasure("texture", "surfaces' own colours", "%", 2.0, above="texture", two_sided=False),
    "level": GapMeasure("lighting", "light level", "×", 0.02, "light_level", "light_level"),
    "warmth": GapMeasure("lighting", "light's warmth", "%", 1.0, "light_colour", "light_colour"),
    "tint": GapMeasure("lighting", "light's tint", "%", 1.0, "light_tint", "light_tint"),
    "spread": GapMeasure("policy", "action spread", "×", 0.05, two_sided=False),
    "distance": GapMeasure("policy", "action's distance from the twin's", "", 0.0, two_sided=False),
}


class GapFigure(Struct, frozen=True):
    """Each range is of most pictures: 60% of the real ones, and 98% of the rendered ones."""

    name: str
    camera: str
    unit: str
    real: tuple[float, float]
    rendered: tuple[float, float]
    outside: Literal["", "below", "above"] = ""

    @property
    def measure(self) -> GapMeasure:
        return MEASURES[self.name]


class Gauge:
    """The same ranges always give the same figures, and a wider range draws from the same places within it."""

    def __init__(self, twin: TwinStates) -> None:
        self.twin = twin
        states = twin.states
        self._answers: list[tuple[Floats, Floats]] = []
        if twin.policy is not None:
            self._answers = [self._answer(each, twin.policy_pictures(each, Look(), 0)) for each in states]
        self.policy_measure = ""
        """It is empty if the policy cannot be judged."""
        if self._answers and len(self._answers[0][1]):
            self.policy_measure = "spread"
        elif self._answers and all(each.exact for each in states):
            self.policy_measure = "distance"
        self._real = [
            {(name, camera): value for camera in twin.cameras for name, value in self._seen(each, camera, None).items()}
            | self._of_policy(index, each.real)
            for index, each in enumerate(states)
        ]

    def figures(self, ranges: Ranges, checks: Iterable[CheckName] = CHECKS) -> list[GapFigure]:
        checks = set(checks)
        twin = self.twin
        rendered = []
        for number, look in enumerate(self._looks(ranges)):
            index = number * len(twin.states) // _LOOKS
            state = twin.states[index]
            row: dict[tuple[str, str], float] = {}
            for camera in twin.cameras if checks - {"policy"} else ():
                picture = twin.picture(state.exposures[camera], look, number)
                row |= {(name, camera): value for name, value in self._seen(state, camera, picture).items()}
            if "policy" in checks and self.policy_measure:
                row |= self._of_policy(index, twin.policy_pictures(state, look, number))
            rendered.append(row)
        found = []
        for name, camera in (key for key in rendered[0] if key[0] in MEASURES and MEASURES[key[0]].check in checks):
            real, own = (np.array([row[name, camera] for row in rows]) for rows in (self._real, rendered))
            if np.isfinite(real).mean() > 0.5 and np.isfinite(own).any():
                figure = GapFigure(name, camera, MEASURES[name].unit, _ends(real, _REAL), _ends(own, _RENDERED))
                found.append(_judged(figure, median(row.get((f"{name} doubt", camera), 0.0) for row in self._real)))
        return found

    def _seen(self, state: TwinState, camera: str, picture: Pixels | None) -> dict[str, float]:
        return state.modelled[camera].figures(state.real[camera] if picture is None else picture)

    def _answer(self, state: TwinState, pictures: Mapping[str, Pixels]) -> tuple[Floats, Floats]:
        assert self.twin.policy is not None and state.moment is not None
        return self.twin.answer(self.twin.policy, state.moment, pictures)

    def _of_policy(self, index: int, pictures: Mapping[str, Pixels]) -> dict[tuple[str, str], float]:
        """The spread is a geometric mean, so its logarithm is the entropy that is added to each action."""
        if not self.policy_measure:
            return {}
        action, spread = self._answer(self.twin.states[index], pictures)
        usual_action, usual_spread = self._answers[index]
        if self.policy_measure == "distance":
            return {("distance", ""): math.sqrt(np.square(action - usual_action).mean())}
        return {("spread", ""): math.exp(np.log(np.maximum(spread, 1e-9) / np.maximum(usual_spread, 1e-9)).mean())}

    def _looks(self, ranges: Ranges) -> list[Look]:
        """A Latin hypercube, in which each target has draws of its own."""
        model = self.twin.model
        looks = [Look()] * _LOOKS
        for target in (each for each in TARGETS if each in ranges):
            random = np.random.default_rng(list(target.encode()))
            values = random.permutation(np.linspace(*ranges[target].ends, _LOOKS)).tolist()
            changes = (replace(ranges[target], value=value) for value in values)
            pairs = zip(looks, changes, strict=True)
            looks = [changed_look(look, change, model.arm, model.cameras, random) for look, change in pairs]
        return looks


def _ends(values: Floats, quantiles: tuple[float, float]) -> tuple[float, float]:
    low, high = (float(f"{each:.3g}") for each in np.nanquantile(values, quantiles))
    return low, high


def _judged(figure: GapFigure, doubt: float) -> GapFigure:
    measure = figure.measure
    low, high = figure.rendered
    slack_below, slack_above = (doubt + measure.slack * (end if measure.unit == "×" else 1) for end in figure.rendered)
    if figure.real[1] > high + slack_above:
        return replace(figure, outside="above")
    if measure.two_sided and figure.real[0] < low - slack_below:
        return replace(figure, outside="below")
    return figure
