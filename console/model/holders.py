"""Which store has which time. A live cell's past is in stores of its own, which are loaded as the cursor needs them."""

import math
from typing import NamedTuple

from twindeck.twin.history.cell_store import CellStore
from twindeck.twin.history.store import Store

_NEAR = 0.5


class Share(NamedTuple):
    store: Store
    start: float
    end: float


def loaded_past(store: Store) -> list[Store]:
    return [each for each in store.past if len(each)] if isinstance(store, CellStore) else []


def loading_state(store: Store) -> object:
    """Changes whenever more of a log, or of a cell's past, has been read."""
    return [(id(each), each.health.progress) for each in (store, *loaded_past(store))]


def holder(store: Store, time: float) -> Store:
    found = store.holder(time) if isinstance(store, CellStore) else None
    return store if found is None else found


def shares(store: Store, start: float, end: float) -> list[Share]:
    """In order of time, and without overlap. Where the store's own frames reach, they come before the past."""
    if not isinstance(store, CellStore) or not len(store.frames):
        return [Share(store, start, end)]
    own_start = _own_start(store)
    holes = [(-math.inf, own_start), *(gap for gap in store.frames.gaps if gap[0] >= own_start)]
    resumed = [high for _, high in holes]
    paused = [*(low for low, _ in holes[1:]), math.inf]
    found = [Share(store, low, high) for low, high in zip(resumed, paused, strict=True)]
    for low, high in holes:
        reached = low
        for each in sorted(loaded_past(store), key=lambda each: each.start):
            found.append(Share(each, max(reached, each.start), min(high, each.end)))
            reached = max(reached, each.end)
    clipped = (Share(each.store, max(each.start, start), min(each.end, end)) for each in found)
    return sorted((each for each in clipped if each.start <= each.end), key=lambda each: each.start)


def _own_start(store: CellStore) -> float:
    """A console's frames reach further back than its samples. For that time, a loaded past has both."""
    frames = store.frames.start
    samples = min((each.start for each in store.signals.values() if len(each)), default=frames)
    loaded = any(each.start <= frames + _NEAR and each.end >= samples for each in loaded_past(store))
    return max(samples, frames) if loaded else frames


def is_loaded(store: Store, start: float, end: float) -> bool:
    """Whether nothing that was recorded in that time, before this console connected, is missing from its shares."""
    if not isinstance(store, CellStore) or not len(store.frames):
        return True
    reached = start
    for low, high in sorted([*(each[1:] for each in shares(store, start, end)), *store.gaps]):
        if low <= reached + _NEAR:
            reached = max(reached, high)
    return reached >= min(end, store.frames.start) - _NEAR
