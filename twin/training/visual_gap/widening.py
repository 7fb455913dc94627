"""Widens the ranges step by step until each check passes, so that the advice has been tried before it is given."""

import math
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from twindeck.twin.task.perturbations import TARGETS, Perturbation
from twindeck.twin.training.visual_gap.checks import CHECKS, CheckName, GapFigure, Gauge, Ranges

_MOST_STEPS = 12
_GROWTH = 1.25
_MARGIN = 0.15  # of the way from no change to the real figure
_LEAST_STEPS = {"picture_blur": 0.5, "picture_noise": 2.0, "texture": 10.0, "light_colour": 3.0, "light_tint": 3.0}
_MOST = {"picture_blur": 12.0, "picture_noise": 50.0}
"""Beyond these, pictures would teach a policy nothing."""


class GapCheck(Struct, frozen=True):
    """``widen`` has the ranges with which it passes. It is empty if it passes as it is, or if no ranges make it."""

    verdict: Literal["covered", "not covered", "not measurable"]
    figures: list[GapFigure]
    widen: dict[str, tuple[float, float]] = {}


def checked(gauge: Gauge, ranges: Ranges) -> tuple[dict[CheckName, GapCheck], Ranges]:
    """With the ranges that follow all of the advice.

    Paint that is beyond its range can pass for light, so the lighting is judged with the texture's advice followed.
    What a policy finds strange is most likely whatever the other two checks have found, so its search begins there.
    """
    figures = gauge.figures(ranges)
    own = {check: [each for each in figures if each.measure.check == check] for check in CHECKS}
    advice: dict[CheckName, list[str]] = {}
    together = dict(ranges)
    for check in CHECKS:
        if check == "lighting" and advice:
            own[check] = gauge.figures(together, [check])
        if not any(each.outside for each in own[check]):
            continue
        if (wide := _passing(gauge, together, [check], own["texture"] + own["lighting"])) is not None:
            before = ranges if check == "policy" else together
            advice[check] = [name for name, each in wide.items() if each != before.get(name)]
            together = dict(wide)
    if len(advice) > 1:
        together = dict(_passing(gauge, together, list(advice), own["texture"] + own["lighting"]) or together)
    checks = {}
    for check in CHECKS:
        widen = {name: together[name].ends for name in advice.get(check, ())}
        covered = not any(each.outside for each in own[check])
        checks[check] = GapCheck("covered" if covered else "not covered", own[check], widen)
        if not own[check]:
            checks[check] = GapCheck("not measurable", [])
    return checks, together


def _passing(gauge: Gauge, ranges: Ranges, checks: list[CheckName], first: list[GapFigure]) -> Ranges | None:
    for _ in range(_MOST_STEPS):
        outside = [each for each in gauge.figures(ranges, checks) if each.outside]
        if not outside:
            return ranges
        wider = dict(ranges)
        for figure in outside:
            for cause in _suspects(first) if figure.measure.check == "policy" else [figure]:
                wider |= _widened(cause, ranges, direct=cause is figure)
        if wider == ranges:
            break
        ranges = wider
    return None


def _suspects(figures: Iterable[GapFigure]) -> list[GapFigure]:
    """Those that are outside, or else the one in which the real pictures come nearest to that."""
    sided = []
    for each in figures:
        low, high = each.rendered
        modelled = 1.0 if each.unit == "×" else 0.0
        above = (each.real[1] - modelled) / max(high - modelled, 1e-3)
        below = (modelled - each.real[0]) / max(modelled - low, 1e-3) if each.measure.two_sided else -math.inf
        sided.append((max(above, below), replace(each, outside="above" if above > below else "below"), each.outside))
    nearest = sorted(sided, key=lambda each: each[0])[-1:]
    return [each for _, each, _ in [one for one in sided if one[2]] or nearest]


def _widened(figure: GapFigure, ranges: Ranges, *, direct: bool) -> dict[str, Perturbation]:
    """A figure of lighting is in its target's own unit, and so says ``direct``ly how far to go."""
    measure = figure.measure
    target = measure.above if figure.outside == "above" else measure.below
    kind = TARGETS[target]
    known = ranges.get(target, Perturbation(target, kind.neutral))
    low, high = known.ends
    if target == "texture" and high == kind.high:  # all that is left is to draw the strong ones more often
        return {target: replace(known, value=(min(low + 2 * _LEAST_STEPS[target], high), high))}
    side = 0 if measure.check == "lighting" and figure.outside == "below" else 1
    end = known.ends[side]
    real = figure.real[side]
    if target == "light_level":
        real = max(real, 0.01)
        factor = real**_MARGIN * real / max(figure.rendered[side], 0.01) if direct else _GROWTH ** (side - 0.5)
        end = max(end, 0.01) * (max(factor, 1.05) if side else min(factor, 0.95))
    else:
        step = (_GROWTH - 1) * abs(end)
        if measure.check == "lighting" and direct:
            step = abs(real - figure.rendered[side]) + _MARGIN * abs(real)
        end += max(step, _LEAST_STEPS[target]) * (1 if side else -1)
    end = kind.clipped(min(float(f"{end:.2g}"), _MOST.get(target, math.inf)))
    return {target: replace(known, value=(min(low, end), max(high, end)))}
