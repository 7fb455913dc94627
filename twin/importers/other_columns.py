"""Puts a log's other signals on the rows of its joint states, for the table that ``export`` writes."""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twindeck.twin.arrays import Floats
from twindeck.twin.errors import listed
from twindeck.twin.importers.table import is_reserved
from twindeck.twin.logs.joint_log import JointLog

_SAME_MOMENT = 1e-7


def other_columns(log: JointLog) -> tuple[dict[str, NDArray[Any]], list[str]]:
    """With warnings. A signal that has its own times is held from each value to the next, and empty before them."""
    pieces: defaultdict[str, list[tuple[Floats, NDArray[Any]]]] = defaultdict(list)
    for signals in log.others:
        for name, column in {**signals.values, **signals.verbatim}.items():
            pieces[name].append((signals.time, column))
    for name, column in log.force_columns().items():
        pieces.setdefault(name, [(log.time, column)])
    columns: dict[str, NDArray[Any]] = {}
    thinned = []
    renamed = []
    taken: set[str] = set()
    for name, own in pieces.items():
        time, values = (np.concatenate(each) for each in zip(*own, strict=True))
        if not np.array_equal(time, log.time):
            order = np.argsort(time, kind="stable")
            time = time[order]
            values = values[order]
            rows = np.searchsorted(time, log.time + _SAME_MOMENT, side="right") - 1
            if _skips_values(time, rows):
                thinned.append(name)
            values = np.where(rows < 0, None if values.dtype == object else np.nan, values[rows])  # type: ignore[arg-type]
        free = name
        while is_reserved(free) or free.lower() in taken:
            free += "_other"
        if free != name:
            renamed.append(free)
        taken.add(free.lower())
        columns[free] = values
    warnings = []
    if thinned:
        advice = "so only the newest value is in each row, and an .mcap would keep them all"
        warnings.append(f"these signals are faster than the joints, {advice}: {listed(thinned)}")
    if renamed:
        warnings.append(f"these columns were renamed, since their own names are taken: {listed(renamed)}")
    return columns, warnings


def _skips_values(time: Floats, rows: NDArray[np.intp]) -> bool:
    """Whether two values from different moments fall between one row and the next."""
    moments = np.cumsum(np.diff(time, prepend=-np.inf) > _SAME_MOMENT)
    return bool((np.diff(np.append(0, moments)[rows + 1]) > 1).any())
