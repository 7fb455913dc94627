"""What the user has chosen to plot: the plots, the derived signals, and the unit of angles."""

import copy
import math
import sys
import time
from collections.abc import Iterable, Sequence
from weakref import WeakKeyDictionary

from twindeck.comms.phrases import phrase
from twindeck.console.model.derived_names import derived_name
from twindeck.console.model.holders import loaded_past, shares
from twindeck.console.model.plot_layouts import MOST_CURVES, MOST_DERIVED, MOST_PLOTS, Plot, PlotLayout
from twindeck.console.model.signal_names import SignalName, signals_in
from twindeck.twin.errors import InputError
from twindeck.twin.history.derived import Derivation, DerivedSeries, Operand, known_breaks
from twindeck.twin.history.store import LIVE_ROWS, Store
from twindeck.twin.physics.arm import Arm
from twindeck.twin.settings import Settings

_WORK_SECONDS = 0.008
_LONGEST_COLUMN = 4000


class PlotBoard:
    """It keeps a column that the log lacks, so that a layout is whole again once its signals are there."""

    def __init__(self) -> None:
        self.plots: list[Plot] = []
        self.derivations: dict[str, Derivation] = {}
        """By column, each after its inputs."""
        self.degrees = Settings.read().degrees
        self.begun = False
        self.layout_name = ""
        self.signals: dict[str, SignalName] = {}
        """All that can be plotted, in the units that are shown."""
        self.revision = 0
        """Goes up when a derived signal changes anywhere but at the live end."""
        self._listed = object()
        self._derived = WeakKeyDictionary[Store, dict[str, DerivedSeries]]()
        self._loaded = WeakKeyDictionary[Store, bool]()

    @property
    def plotted(self) -> list[SignalName]:
        return [self.signals[column] for column in self._columns() if column in self.signals]

    @property
    def missing(self) -> list[str]:
        """The log's own columns that the plots need, and that it lacks."""
        return [column for column in self._needed() if column not in self.signals and column not in self.derivations]

    def follow(self, store: Store, arm: Arm | None) -> None:
        state = store, len(store.signals), store.frames, arm, self.degrees, tuple(self.derivations)
        if state == self._listed:
            return
        self._listed = state
        derived = self._derived.get(store, {})
        signals = {column: each for column, each in signals_in(store, arm).items() if column not in derived}
        for column, derivation in self.derivations.items():
            if all(name in signals for name in derivation.inputs):
                signals[column] = derived_name(derivation, [signals[name] for name in derivation.inputs])
        self.signals = {column: each.in_degrees() if self.degrees else each for column, each in signals.items()}

    def plot(self, columns: Sequence[str], plot: Plot | None = None) -> None:
        """In a new plot, unless one is given or there is no room for more."""
        if not columns:
            return
        self.begun = True
        if plot is None and len(self.plots) == MOST_PLOTS:
            plot = next((each for each in reversed(self.plots) if not each.xy), None)
        if plot is None or plot.xy:
            plot = self._add(Plot([]))
        plot.columns = list(dict.fromkeys([*plot.columns, *columns]))[:MOST_CURVES]

    def plot_xy(self, x: str, y: str) -> None:
        self._add(Plot([x, y], xy=True))

    def unplot(self, plot: Plot, column: str) -> None:
        if plot.xy or plot.columns == [column]:
            self.plots = [each for each in self.plots if each is not plot]
        else:
            plot.columns = [each for each in plot.columns if each != column]

    def clear(self) -> None:
        self.plots = []
        self.layout_name = ""

    def derive(self, derivations: Iterable[Derivation]) -> None:
        new = {each.column: each for each in derivations}
        if len(self.derivations | new) > MOST_DERIVED:
            raise InputError(phrase("there can be %1 derived signals: remove one", MOST_DERIVED))
        if any(len(column) > _LONGEST_COLUMN for column in new):
            raise InputError(phrase("it is made of too many signals"))
        self.derivations |= new

    def underive(self, column: str) -> None:
        """With whatever is derived from it."""
        self.derivations.pop(column, None)
        for plot in [each for each in self.plots if column in each.columns]:
            self.unplot(plot, column)
        for user in [name for name, each in self.derivations.items() if column in each.inputs]:
            self.underive(user)

    def layout(self, name: str) -> PlotLayout:
        return PlotLayout(name, tuple(copy.deepcopy(self.plots)), tuple(self.derivations.values()))

    def can_show(self, layout: PlotLayout) -> bool:
        """Whether the log has what at least one of its curves needs."""
        known = {column for column, each in self.signals.items() if not each.derived}
        for derivation in layout.derived:
            if known.issuperset(derivation.inputs):
                known.add(derivation.column)
        return any((all if plot.xy else any)(each in known for each in plot.columns) for plot in layout.plots)

    def arrange(self, layout: PlotLayout) -> None:
        self.plots = list(copy.deepcopy(layout.plots))
        self.derivations = {each.column: each for each in layout.derived}
        self.layout_name = layout.name
        self.begun = True

    def operands(self, store: Store, columns: Sequence[str]) -> list[Operand]:
        """None, until all of them have samples."""
        found = []
        for column in columns:
            series = store.timeseries_of(column, math.inf)
            if column not in self.signals or series is None or len(series) < 2:
                return []
            found.append(Operand(series, column, self.signals[column].wraps))
        return found

    def advance(self, store: Store) -> None:
        """Brings the derived signals on, for a few milliseconds at most. They are kept among the store's signals."""
        for past in loaded_past(store):
            self.advance(past)
        if not self.derivations and store not in self._derived:
            return
        derived = self._derived.setdefault(store, {})
        loaded = store.live or store.health.progress >= 1
        has_new_breaks = loaded != self._loaded.get(store, loaded) and len(known_breaks(store)) > 0
        self._loaded[store] = loaded
        for column in [each for each in derived if has_new_breaks or each not in self.derivations]:
            del derived[column], store.signals[column]
        deadline = time.monotonic() + _WORK_SECONDS
        for derivation in self.derivations.values():
            if own := self._series_for(store, derivation):
                self._catch_up(store, own, deadline)

    def is_complete(self, store: Store, column: str, start: float, end: float) -> bool:
        """Whether no more samples are to come in that time, from any store that has a share of it."""
        return all(self.reaches(each.store, column, each.end) for each in shares(store, start, end))

    def reaches(self, store: Store, column: str, end: float) -> bool:
        """Whether the column has all the samples up to ``end`` that it will ever have."""
        series = store.timeseries_of(column, math.inf)
        loading = not store.live and store.health.progress < 1 and not store.failure
        if column not in self.derivations:
            return not loading or (series is not None and series.end >= end)
        inputs = self.derivations[column].inputs
        own = self._derived.get(store, {}).get(column)
        if loading or not all(self.reaches(store, name, end) for name in inputs):
            return False
        if own is None:
            return not self.operands(store, inputs)
        return (store.live or self._loaded[store] or bool(store.failure)) and (own.series.end >= end or not own.behind)

    def _series_for(self, store: Store, derivation: Derivation) -> DerivedSeries | None:
        derived = self._derived[store]
        column = derivation.column
        operands = self.operands(store, derivation.inputs)
        if operands and (column not in derived or derived[column].operands != operands):
            most_rows = LIVE_ROWS if store.live else sys.maxsize
            derived[column] = DerivedSeries(derivation, operands, known_breaks(store), most_rows)
            store.signals[column] = derived[column].series
        return derived.get(column)

    def _catch_up(self, store: Store, derived: DerivedSeries, deadline: float) -> None:
        while time.monotonic() < deadline and derived.behind:
            before = derived.series.end
            derived.advance()
            if not (store.live and derived.series.end - before < derived.series.longest_step):
                self.revision += 1

    def _add(self, plot: Plot) -> Plot:
        if len(self.plots) == MOST_PLOTS:
            raise InputError(phrase("there can be %1 plots: remove one", MOST_PLOTS))
        self.begun = True
        self.plots.append(plot)
        return plot

    def _columns(self) -> list[str]:
        return list(dict.fromkeys(column for plot in self.plots for column in plot.columns))

    def _needed(self) -> list[str]:
        needed = dict.fromkeys(self._columns())
        for column, derivation in reversed(self.derivations.items()):
            if column in needed:
                needed |= dict.fromkeys(derivation.inputs)
        return list(needed)
