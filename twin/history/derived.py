"""Signals that are worked out from others: a difference, a derivative, a low-pass filter or a norm.

Blank samples are skipped. Nothing is worked out across a gap, or from one episode of a dataset into the next.
"""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct

from twindeck.twin.arrays import Floats
from twindeck.twin.history.store import Store
from twindeck.twin.history.timeseries import TimeSeries

DERIVED = "="
"""What the column of a derived signal begins with."""
MOST_INPUTS = 64
CUTOFFS = 0.001, 10_000.0
_CHUNKS_AT_ONCE = 4
_SAME_TIME = 1e-6
Operation = Literal["difference", "derivative", "low_pass", "norm"]
_INPUTS: dict[Operation, range] = {
    "difference": range(2, 3),
    "derivative": range(1, 2),
    "low_pass": range(1, 2),
    "norm": range(1, MOST_INPUTS + 1),
}


class Derivation(Struct, frozen=True, omit_defaults=True):
    """Its ``inputs`` are columns, which may be derived too. ``cutoff`` is the filter's, in Hz."""

    operation: Operation
    inputs: tuple[str, ...]
    cutoff: Annotated[float, Meta(ge=CUTOFFS[0], le=CUTOFFS[1])] = 1.0

    def __post_init__(self) -> None:
        if len(self.inputs) not in _INPUTS[self.operation]:
            raise ValueError(f"a {self.operation} cannot have {len(self.inputs)} inputs")

    @property
    def column(self) -> str:
        arguments = [name.removeprefix(DERIVED) for name in self.inputs]
        if self.operation == "low_pass":
            arguments.append(f"{self.cutoff:.7g} Hz")
        return f"{DERIVED}{self.operation}[{'; '.join(arguments)}]"


@dataclass(frozen=True)
class SampledLine:
    """Samples, and the slope from each to the next. That is NaN where the line is broken."""

    times: Floats
    values: Floats
    slopes: Floats

    def at(self, times: Floats) -> Floats:
        if not len(self.times):
            return np.full(len(times), np.nan)
        rows = self.times.searchsorted(times + _SAME_TIME) - 1  # -1 is the last, which has no slope
        since = times - self.times[rows]
        return self.values[rows] + np.where(np.abs(since) <= _SAME_TIME, 0.0, since * self.slopes[rows])


@dataclass(frozen=True)
class Operand:
    """One that ``wraps`` is an angle that goes the short way round from each sample to the next."""

    series: TimeSeries
    column: str
    wraps: bool = False

    def line(self, start: float, end: float, breaks: Floats) -> SampledLine:
        """With the samples just beyond each end. A new stretch begins at each of the ``breaks``."""
        longest = self.series.longest_step
        times, (values,) = self.series.between([self.column], start - longest, end + longest)
        measured = np.flatnonzero(np.isfinite(values))
        rows = measured[np.diff(times[measured], prepend=-math.inf) > 0]
        times = times[rows]
        values = values[rows]
        steps = np.diff(times, append=math.inf)
        changes = np.diff(values, append=math.nan)
        slopes = (_short_way(changes) if self.wraps else changes) / steps
        slopes[steps > longest] = math.nan
        before_breaks = times.searchsorted(breaks - _SAME_TIME) - 1
        slopes[before_breaks[before_breaks >= 0]] = math.nan
        return SampledLine(times, values, slopes)


def fastest(operands: Sequence[Operand]) -> int:
    """The first of those that are sampled most often, give or take jitter."""
    shortest = min(each.series.period for each in operands)
    return next(index for index, each in enumerate(operands) if each.series.period <= 1.25 * shortest)


def known_breaks(store: Store) -> Floats:
    """Where a dataset's episodes begin. Until all of it is read, none."""
    episodes = () if store.live or store.health.progress < 1 else store.episodes
    return np.array([each.start for each in episodes if each.stands_alone])


class DerivedSeries:
    """At the times of its fastest operand, with the others on straight lines between their samples.

    It comes out the same whether the operands are whole, or arrive a sample at a time.
    """

    def __init__(
        self, derivation: Derivation, operands: Sequence[Operand], breaks: Floats, most_rows: int = sys.maxsize
    ) -> None:
        self.series = TimeSeries([derivation.column], most_rows)
        self.operands = operands
        self._derivation = derivation
        self._breaks = breaks
        self._base = fastest(operands)
        self._done = -math.inf
        self._lag = 0.0

    @property
    def behind(self) -> bool:
        return self._done < self._reach()

    def advance(self) -> None:
        """By about a millisecond's work for each operand."""
        base = self.operands[self._base].series
        start = self._done
        end = min(self._reach(), base.ahead(max(start, base.start), _CHUNKS_AT_ONCE))
        if not end > start:
            return
        self._done = end
        times = np.unique(base.between((), start, end)[0])
        times = times[(times > start) & (times <= end)]
        if len(times):
            lines = [each.line(times[0], times[-1], self._breaks) for each in self.operands]
            with np.errstate(over="ignore"):
                self.series.append(times, self._values(times, lines).astype(np.float32)[None])

    def _reach(self) -> float:
        """A derivative waits for the next sample."""
        if self._derivation.operation == "derivative":
            series = self.operands[0].series
            return series.neighbour(series.end - 2 * _SAME_TIME, 0)
        return min(each.series.end for each in self.operands)

    def _values(self, times: Floats, lines: list[SampledLine]) -> Floats:
        line = lines[self._base]
        new = slice(*line.times.searchsorted((times[0], np.nextafter(times[-1], math.inf))))
        own = line.times[new]
        match self._derivation.operation:
            case "difference":
                found = lines[0].at(own) - lines[1].at(own)
                if all(each.wraps for each in self.operands):
                    found = _short_way(found)
            case "norm":
                found = np.sqrt(sum(each.at(own) ** 2 for each in lines))
            case "derivative":
                found = _derivative(line)[new]
            case "low_pass":
                found = line.values[new] + self._filter_lags(line, new)
        values = np.full(len(times), np.nan)
        values[times.searchsorted(own)] = found
        return values

    def _filter_lags(self, line: SampledLine, new: slice) -> Floats:
        """e = y - x, for τ dy/dt = x - y. Over a step h of slope s, exactly: e' = a e - (1 - a) s τ, a = exp(-h / τ).

        After a break it starts again from the input.
        """
        constant = 1 / (math.tau * self._derivation.cutoff)
        slopes = np.roll(line.slopes, 1)[new]
        steps = np.diff(line.times, prepend=-math.inf)[new]
        lost = -np.expm1(-steps / constant)
        kept = np.where(np.isnan(slopes), 0.0, 1 - lost)
        lags = _recurrence(np.append(0.0, kept), np.append(self._lag, -lost * np.nan_to_num(slopes) * constant))
        self._lag = float(lags[-1])
        return lags[1:]


def _derivative(line: SampledLine) -> Floats:
    """Of the parabola through each sample and its two neighbours, however they are spaced."""
    before = np.diff(line.times, prepend=math.nan)
    after = np.diff(line.times, append=math.nan)
    return (after * np.roll(line.slopes, 1) + before * line.slopes) / (before + after)


def _recurrence(factors: Floats, terms: Floats) -> Floats:
    """y[i] = factors[i] y[i - 1] + terms[i], in place, by a prefix scan."""
    shift = 1
    while shift < len(terms):
        terms[shift:] += factors[shift:] * terms[:-shift]
        factors[shift:] = factors[shift:] * factors[:-shift]
        shift *= 2
    return terms


def _short_way(angles: Floats) -> Floats:
    return angles - math.tau * np.round(angles / math.tau)
