"""How often the gate's verdict is wrong, on outcomes that are drawn. Each gate stops wherever a real one would."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping

import numpy as np
from numpy.typing import ArrayLike

from twindeck.console.bench.figure import Figure
from twindeck.twin.arrays import Mask
from twindeck.twin.gate.verdict import DROP, FIRST_TRIALS, MARGIN, MOST_TRIALS, Paired, judge, trials_wanted

SCENARIOS = 16
_NOMINAL = 2
_RATES = (1.0, 0.95, 0.9, 0.8, 0.6)
_CLEAR_OF_THE_FLOOR = 0.1


def run(repeats: int = 1000) -> Iterator[Figure]:
    def worst(verdict: str, of: Callable[[float], tuple[ArrayLike, float]]) -> float:
        """``of`` gives the candidate's success and the floor, from the incumbent's success."""
        cases = ((*of(rate), rate, paired) for rate in _RATES for paired in (True, False))
        return 100 * max(
            drawn_gates(ours, theirs, floor, repeats, paired=paired)[verdict] for ours, floor, theirs, paired in cases
        )

    def equal(rate: float) -> tuple[float, float]:
        return rate, rate - _CLEAR_OF_THE_FLOOR

    note = f"of {repeats} drawn gates, at the worst rate of success"
    yield Figure("Fails of a candidate as good as its incumbent", worst("fail", equal), "%", at_most=5, note=note)
    passes = worst("pass", lambda rate: (dropped_in_one(rate), rate - _CLEAR_OF_THE_FLOOR))
    yield Figure("Passes of one that is 30 points worse in one scenario", passes, "%", at_most=4, note=note)
    passes = worst("pass", lambda rate: equal(rate - MARGIN))
    yield Figure("Passes of one that is 5 points worse overall", passes, "%", at_most=5, note=note)
    fails = worst("fail", lambda rate: (rate, rate))
    yield Figure("Fails of one exactly at the cell's success limit", fails, "%", at_most=5, note=note)


def dropped_in_one(rate: float) -> ArrayLike:
    return np.where(np.arange(SCENARIOS) == SCENARIOS // 2, rate - DROP, rate)


def drawn_gates(
    candidate: ArrayLike, incumbent: ArrayLike, floor: float, repeats: int, *, paired: bool
) -> dict[str, float]:
    """The share of each verdict. ``paired`` outcomes share their draw, as if the seed alone decided them."""
    random = np.random.default_rng(0)
    rates = np.stack(np.broadcast_arrays(candidate, incumbent), axis=-1).reshape(-1, 1, 2)
    names = [str(index) for index in range(SCENARIOS)]
    verdicts = Counter[str]()
    for _ in range(repeats):
        draws = random.random((SCENARIOS, MOST_TRIALS, 1 if paired else 2)) < rates
        verdicts[verdict_of(dict(zip(names, draws, strict=True)), names[:_NOMINAL], floor)] += 1
    return {verdict: verdicts[verdict] / repeats for verdict in ("pass", "fail", "inconclusive")}


def verdict_of(draws: Mapping[str, Mask], nominal: Collection[str], floor: float) -> str:
    """Of a gate whose scenarios would come out so, each as (``MOST_TRIALS``, 2) with the candidate first."""
    ran: dict[str, Paired] = {}
    wanted = dict.fromkeys(draws, FIRST_TRIALS)
    while wanted:
        ran |= {name: Paired(name, draws[name][:count].tolist(), name in nominal) for name, count in wanted.items()}
        wanted, _ = trials_wanted(list(ran.values()), floor)
    return judge(list(ran.values()), floor).verdict
