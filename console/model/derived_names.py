"""The title and the unit of a derived signal, from those of its inputs."""

from collections.abc import Sequence

from twindeck.comms.phrases import Words, joined, phrase
from twindeck.console.model.signal_names import SignalName
from twindeck.twin.fidelity.metrics import METRICS
from twindeck.twin.history.derived import DERIVED, Derivation


def derived_name(derivation: Derivation, inputs: Sequence[SignalName]) -> SignalName:
    """It joins the group that its inputs share. It has a unit only if they all have the same."""
    first = inputs[0]
    grouped = all(each.group == first.group and each.column not in METRICS for each in inputs)
    titles = [each.title if grouped else each.name for each in inputs]
    alike = all((each.unit, each.scale) == (first.unit, first.scale) for each in inputs)
    unit = first.unit if alike else ""
    title: Words
    match derivation.operation:
        case "difference":
            compound = inputs[1].column.startswith(f"{DERIVED}difference")
            title = phrase("%1 − (%2)", *titles) if compound else phrase("%1 − %2", *titles)
        case "derivative":
            title = phrase("d/dt (%1)", *titles)
            unit = _per_second(unit)
        case "low_pass":
            title = phrase("%2 Hz low-pass (%1)", *titles, f"{derivation.cutoff:g}")
        case "norm":
            title = phrase("norm (%1)", joined(titles))
    wraps = derivation.operation in ("difference", "low_pass") and all(each.wraps for each in inputs)
    scale = first.scale if alike else 1.0
    return SignalName(derivation.column, first.group if grouped else "", title, unit, scale, wraps=wraps, derived=True)


def _per_second(unit: str) -> str:
    for ending, next_ending in (("/s", "/s²"), ("/s²", "/s³"), ("/s³", "/s⁴")):
        if unit.endswith(ending):
            return unit.removesuffix(ending) + next_ending
    return f"{unit}/s" if unit else ""
