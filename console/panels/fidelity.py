"""The three layers, each with its verdict, its numbers, and a plot of the one that is chosen."""

import math
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QGridLayout, QPushButton, QSizePolicy, QWidget

from twindeck.comms.phrases import DOTS, NOTHING, SPACES, Phrase, capitalised, joined, phrase
from twindeck.console import theme
from twindeck.console.language import tr
from twindeck.console.model.notices import monitor_is_down
from twindeck.console.model.plain_words import PLAIN_LAYER_NAMES, plain_metric
from twindeck.console.model.session import Session
from twindeck.console.panels.reward_terms import RewardTable
from twindeck.console.plots.canvas import Trace
from twindeck.console.plots.strip import Limit, Strip
from twindeck.console.widgets import Text, button, hbox, relabel, vbox
from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.fidelity.metrics import (
    LAYER_NAMES,
    MASSES,
    METRICS,
    ONLY_ON_A_FIXED_BASE,
    ONLY_ON_A_MOVING_BASE,
    WEIGHTS,
    Layer,
    Metric,
    Verdict,
    metrics_of,
    what_is_needed,
)
from twindeck.twin.fidelity.physical import FROM_TORQUES
from twindeck.twin.fidelity.task import ENOUGH_EPISODES, stage_rates

_SECONDS: dict[Layer, float] = {"physical": 30, "behavioural": 30, "task": 180}
_VERDICTS = {
    Verdict.NOT_MEASURABLE: phrase("not measurable"),
    Verdict.UNCALIBRATED: phrase("uncalibrated"),
    Verdict.COLLECTING: phrase("collecting"),
    Verdict.OK: phrase("OK"),
    Verdict.ALARM: phrase("ALARM"),
}
_SEVERAL_LINES = {
    "success_rate": {
        Trace("success_low", "faint"): phrase("likely range"),
        Trace("success_high", "faint"): NOTHING,
        Trace("twin_success_rate", "twin"): phrase("twin"),
        Trace("success_rate"): phrase("robot"),
    }
}
_PLACES = dict(zip(ONLY_ON_A_MOVING_BASE, ONLY_ON_A_FIXED_BASE, strict=True))
"""Whose tile each of a base's metrics takes."""
_TILE_PADDING = 12
_LEAST_HEIGHT = 170
_ROOMY_HEIGHT = 440


class LayerCard(QWidget):
    def __init__(self, session: Session, layer: Layer) -> None:
        super().__init__()
        self._session = session
        self._layer = layer
        self._metrics = [metric for metric in metrics_of(layer, floating=False) if not metric.in_place_of]
        """Those that have a tile now."""
        self._chosen = self._metrics[0]
        self._last_alarm = 0
        self.plain = False
        self.title = Text(size=15, bold=True, width=108)
        self.verdict = Text(size=14, bold=True, width=150)
        self.summary = Text(size=12, colour=theme.now.dim)
        self.missing = Text(size=12, colour=theme.now.dim, lines=2)
        self.stages = Text(size=12, lines=2)
        self.stages.hide()
        self.rewards = RewardTable(session)
        self.rewards.hide()
        self.rewards.itemSelectionChanged.connect(self._mark_chosen)
        self.strip = Strip()
        grid = QGridLayout()
        grid.setSpacing(0)
        self.tiles = {
            metric.key: button("", phrase("%1: %2", metric.title, metric.meaning), partial(self.choose, metric))
            for metric in metrics_of(layer)
        }
        for key, tile in self.tiles.items():
            index = self._metrics.index(METRICS[METRICS[key].in_place_of or _PLACES.get(key, key)])
            tile.setObjectName("metric")
            tile.setCheckable(True)
            tile.setChecked(key == self._chosen.key)
            tile.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            grid.addWidget(tile, *divmod(index, 3))
            if METRICS[key] not in self._metrics:
                tile.hide()
        heading = hbox(self.title, self.verdict, self.summary)
        column = vbox(heading, grid, self.stages, self.missing, self.rewards, self.strip, spacing=2)
        column.setStretchFactor(self.strip, 1)
        self.setLayout(column)

    def choose(self, metric: Metric) -> None:
        self._chosen = metric
        self.rewards.clearSelection()
        self._mark_chosen()

    def choose_plot_of(self, alarm: Alarm) -> None:
        if alarm.term:
            self.rewards.choose(alarm.term)
        else:
            self.choose(METRICS[alarm.metric])

    def _mark_chosen(self) -> None:
        """No tile is, while the plot is a reward term's."""
        for key, tile in self.tiles.items():
            tile.setChecked(key == self._chosen.key and self.rewards.chosen is None)

    def refresh_plot(self) -> None:
        if of_term := self.rewards.traces:
            self.strip.refresh(self._session, of_term, "", 1.0, _SECONDS[self._layer])
            return
        metric = self._worded(self._chosen) or self._chosen
        traces = _SEVERAL_LINES.get(metric.key) or {Trace(metric.key): metric.title}
        self.strip.refresh(self._session, traces, metric.unit, metric.scale, _SECONDS[self._layer], self._limit(metric))

    def refresh(self) -> None:
        session = self._session
        code = session.value(f"{self._layer}.verdict")
        verdict = Verdict.NOT_MEASURABLE if math.isnan(code) else Verdict(int(code))
        mark, colour = theme.now.verdicts[verdict]
        stale = session.playback.following and (session.stale or monitor_is_down(session))
        self.title.show_text(capitalised((PLAIN_LAYER_NAMES if self.plain else LAYER_NAMES)[self._layer]))
        if stale or not len(session.store):
            self.verdict.show_text(phrase("– no data"), theme.now.dim)
        else:
            self.verdict.show_text(joined((mark, _VERDICTS[verdict]), SPACES), colour)
        self.summary.show_text(self._summary(verdict))
        for alarm in session.store.alarms.values():
            if (
                alarm.layer == self._layer
                and alarm.number > self._last_alarm
                and alarm.active_at(session.playback.time)
            ):
                self._last_alarm = alarm.number
                self.choose_plot_of(alarm)
        self._follow_policy_kind()
        self._follow_base_kind()
        self._show_stages()
        self._show_rewards()
        worded = [each for each in map(self._worded, self._metrics) if each is not None]
        for key, tile in self.tiles.items():
            tile.setVisible(any(metric.key == key for metric in worded))
        unknown = [metric for metric in worded if math.isnan(session.value(metric.key))]
        for metric in worded:
            value = session.value(metric.key)
            limit = self._limit(metric)
            past = limit is not None and (value < limit.value if limit.is_floor else value > limit.value)
            shown = "–" if metric in unknown else metric.text(value)
            mark = "▲" if past and verdict == Verdict.ALARM else ""
            _label(self.tiles[metric.key], f"{mark}{tr(metric.title)}", shown, enabled=not stale)
        needs = self._needs(unknown, len(worded)), self.rewards.missing if self.rewards.isVisible() else NOTHING
        self.missing.show_text(joined(needs, DOTS) if len(session.store) else "")

    def _worded(self, metric: Metric) -> Metric | None:
        """As this layout has it. The chosen one stays in view, since an alarm may have chosen it."""
        if not self.plain:
            return metric
        limit = self._limit(metric)
        return plain_metric(metric, limit.value if limit else None, always=metric is self._chosen)

    def _measured(self, key: str) -> bool:
        return not math.isnan(self._session.value(key))

    def _follow_policy_kind(self) -> None:
        """A metric that only some policies have takes the tile of the one that it replaces. At rest, tiles stay."""
        for metric in metrics_of(self._layer):
            if not metric.in_place_of or not self._measured("policy_rate"):
                continue
            usual = METRICS[metric.in_place_of]
            if self._measured(metric.key):
                self._swap(metric, usual)
            elif self._measured(usual.key) or not self._floating:  # a twin that is down compares neither
                self._swap(usual, metric)

    def _follow_base_kind(self) -> None:
        for pair in _PLACES.items():
            self._swap(*(METRICS[key] for key in (pair if self._floating else reversed(pair))))

    def _swap(self, shown: Metric, hidden: Metric) -> None:
        if hidden in self._metrics:
            self._metrics[self._metrics.index(hidden)] = shown
            if self._chosen is hidden:
                self.choose(shown)

    @property
    def _floating(self) -> bool:
        return self._session.arm is not None and self._session.arm.floating

    def _show_stages(self) -> None:
        """Those of the policy that is in use, and so none just after a rollback."""
        store = self._session.store
        time = self._session.playback.time
        newest = store.episode_before(time) if self._layer == "task" else None
        status = store.status_at(time)
        is_current = newest is not None and (status is None or status.policy == newest.episode.policy)
        rates = stage_rates(store.cell.task, newest.criteria) if newest and is_current and store.cell else []
        self.stages.setVisible(bool(rates))
        self.stages.show_text(joined(rates, DOTS))

    def _show_rewards(self) -> None:
        """They are for an engineer, unless one has drifted."""
        if self._layer == "task":
            self.rewards.refresh()
            wanted = not self.plain or self.rewards.has_drift
            self.rewards.setVisible(wanted and bool(self.rewards.rows and self.rewards.most_rows))

    def _needs(self, unknown: list[Metric], count: int) -> Phrase:
        if self._session.store.cell is None:
            return phrase("Not measurable: needs a model of the robot")
        if len(unknown) == count:
            return phrase("Not measurable: needs %1", self._needed_by(unknown[0]))
        if not unknown:
            return NOTHING
        needed = [(metric.title, self._needed_by(metric)) for metric in unknown]
        needs = min((own for _, own in needed), key=lambda each: len(each.template))
        titles = joined(title for title, own in needed if own == needs)
        return phrase("%1: not measurable, needs %2", titles, needs)

    def _needed_by(self, metric: Metric) -> Phrase:
        arm = self._session.arm
        if metric.key in FROM_TORQUES and arm is not None and not arm.has_masses:
            return MASSES
        return what_is_needed(metric, self._measured, floating=self._floating)

    def _summary(self, verdict: Verdict) -> Phrase:
        session = self._session
        cell = self._session.store.cell
        if self._layer == "physical" and cell and verdict != Verdict.NOT_MEASURABLE and not self.plain:
            return phrase("re-anchored every %1 s", f"{cell.fidelity.horizon:g}")
        count = session.value("episodes")
        if self._layer != "task" or math.isnan(count):
            return NOTHING
        good = f"{session.value('success_rate') * count:.0f}"
        if self.plain:
            return phrase("%1 of the last %2 good", good, f"{count:.0f}")
        successes = f"{good}/{count:.0f}"
        interval = phrase("%1 to %2", f"{session.value('success_low'):.0%}", f"{session.value('success_high'):.0%}")
        wait = phrase("verdict at %1", ENOUGH_EPISODES) if verdict == Verdict.COLLECTING else NOTHING
        return joined((successes, interval, wait), DOTS)

    def _limit(self, metric: Metric) -> Limit | None:
        value = self._session.value("kl.limit") if metric.key == "kl" else self._session.store.limits.get(metric.key)
        return None if value is None or math.isnan(value) else Limit(value, metric.key == "success_rate")


def _label(tile: QPushButton, title: str, value: str, *, enabled: bool) -> None:
    """Where there is too little room, the title gives way, and never the number or its unit."""
    widths = tile.fontMetrics()
    room = tile.width() - _TILE_PADDING - widths.horizontalAdvance(f" {value}")
    relabel(tile, f"{widths.elidedText(title, Qt.TextElideMode.ElideRight, room)} {value}", enabled)


class FidelityPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.plain = False
        """Whether it is in an operator's words."""
        self.past = Text(size=14, bold=True, colour=theme.now.overlay)
        self.past.hide()
        self.cards = {layer: LayerCard(session, layer) for layer in WEIGHTS}
        column = vbox(self.past, *self.cards.values(), margin=8, spacing=8)
        for card in self.cards.values():
            column.setStretchFactor(card, 1)
        self.setLayout(column)
        self.setMinimumSize(440, _LEAST_HEIGHT)

    def resizeEvent(self, event: QResizeEvent) -> None:
        """On a small screen the verdicts and numbers stay, and the plots give way."""
        roomy = self.height() > _ROOMY_HEIGHT
        self.cards["task"].rewards.fit(self.height() - (_ROOMY_HEIGHT if roomy else _LEAST_HEIGHT))
        for card in self.cards.values():
            card.strip.setVisible(roomy)
            card.missing.setVisible(roomy)
        if column := self.layout():
            gap = 8 if roomy else 0
            column.setSpacing(gap)
            column.setContentsMargins(8, gap, 8, gap)

    def refresh(self) -> None:
        session = self._session
        self.past.setVisible(session.live and not session.playback.following)
        when = phrase("LOOKING BACK at %1", session.clock_text(session.playback.time))
        self.past.show_text(joined((when, session.loading_past), DOTS))
        for card in self.cards.values():
            card.plain = self.plain
            card.refresh()

    def show_plots_of(self, alarm: Alarm) -> None:
        metric = METRICS[alarm.metric]
        if metric.layer != "timing":
            self.cards[metric.layer].choose_plot_of(alarm)

    def refresh_plots(self) -> None:
        for card in self.cards.values():
            card.refresh_plot()
