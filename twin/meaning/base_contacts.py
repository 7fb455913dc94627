"""Which foot each of a log's columns of contacts or forces is of, and when it is down."""

from collections.abc import Callable, Mapping

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.errors import listed
from twindeck.twin.logs.base_signals import CONTACT
from twindeck.twin.meaning.base_names import foot_of
from twindeck.twin.meaning.base_witnesses import Legs

_BEARS = 0.03  # of the robot's weight
_ABOVE_IDLE = 0.1  # of a force sensor's range
_CORRELATED = 0.3


def contact_flags(
    signals: Mapping[str, Floats],
    legs: Legs,
    turns: Floats | None,
    weight: float,
    numbered: dict[str, int],
    note: Callable[[str], None],
) -> dict[str, Floats]:
    """The table format's columns. ``numbered`` keeps the foot of each column that has only a number, once known."""
    feet = legs.feet
    called = {name: name.removeprefix(CONTACT) if name.startswith(CONTACT) else foot_of(name) for name in signals}
    flags = {name: _is_down(signals[name], weight) for name, foot in called.items() if foot}
    places = {name: feet.called(called[name] or "") for name in flags}
    unnamed = [name for name in flags if (called[name] or "").isdecimal()][: len(feet.names) + 1]
    if len(unnamed) == len(feet.names) and unnamed and not any(place is not None for place in places.values()):
        if not numbered:
            level = np.tile([1.0, 0, 0, 0], (len(legs.time), 1))
            rows, heights = legs.sole_heights(level if turns is None else turns)
            numbered |= _by_heights({name: flags[name][rows] for name in unnamed}, heights)
            order = listed(feet.names[place] for place in numbered.values())
            unknown = "nothing shows which foot each of the numbered contacts is, so they are only plotted"
            note(f"the numbered contacts are {order}, as the legs show" if numbered else unknown)
        places |= numbered
    known = {name: place for name, place in places.items() if place is not None}
    if 0 < len(set(known.values())) < len(feet.names) and not any(name.startswith(CONTACT) for name in known):
        note(f"not every foot has a column of contacts, so these are only plotted: {listed(known)}")
        return {}
    found: dict[str, Floats] = {}
    for name in sorted(known, key=lambda each: not each.startswith(CONTACT)):
        found.setdefault(CONTACT + feet.names[known[name]], flags[name])
    return found


def _is_down(values: Floats, weight: float) -> Floats:
    """Of flags, or of forces from a sensor that need not read zero in the air."""
    size = np.abs(values)
    if not np.isfinite(size).any() or np.nanmax(size) <= 1:
        return size.round()
    idle, loaded = np.nanpercentile(size, (2, 90))
    least = _BEARS * weight if idle > loaded / 2 else max(_BEARS * weight, idle + _ABOVE_IDLE * (loaded - idle))
    return np.where(np.isnan(size), np.nan, size > least)


def _by_heights(flags: Mapping[str, Floats], heights: Floats) -> dict[str, int]:
    """A foot is low while it is down. Feet that step together cannot be told apart, and keep the model's order."""
    down = np.nan_to_num(np.column_stack(list(flags.values())))
    low = -heights
    if len(down) < 10 or not (down.std(axis=0).all() and low.std(axis=0).all()):
        return {}
    agreement = np.corrcoef(down.T, low.T)[: len(flags), len(flags) :]
    if (np.diag(agreement) > np.maximum(agreement.max(axis=1) - 0.1, _CORRELATED)).all():
        return {name: place for place, name in enumerate(flags)}
    from scipy.optimize import linear_sum_assignment  # slow to load

    columns, places = linear_sum_assignment(agreement, maximize=True)
    return dict(zip(flags, places.tolist(), strict=True)) if (agreement[columns, places] > _CORRELATED).all() else {}
