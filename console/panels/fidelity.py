"""The three layers, each with its verdict, its numbers, and a plot of the one that is chosen."""

import math
from functools import partial
from itertools import groupby

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QButtonGroup, QGridLayout, QSizePolicy, QWidget

from twindeck.console import theme
from twindeck.console.language import tr
from twindeck.console.model.session import Session
from twindeck.console.plots.canvas import Trace
from twindeck.console.plots.strip import Limit, Strip
from twindeck.console.widgets import Text, button, line, relabel
from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.fidelity.metrics import METRICS, WEIGHTS, Layer, Metric, Verdict, metrics_of
from twindeck.twin.fidelity.task import ENOUGH_EPISODES

_SECONDS: dict[Layer, float] = {"physical": 30, "behavioural": 30, "task": 180}
_BESIDE = {
    "success_rate": (
        Trace("success_low", "faint"),
        Trace("success_high", "faint"),
        Trace("twin_success_rate", "twin"),
    )
}


class LayerCard(QWidget):
    def __init__(self, session: Session, layer: Layer) -> None:
        super().__init__()
        self._session, self._layer, self._metrics = session, layer, metrics_of(layer)
        self._chosen, self._last_alarm = self._metrics[0], 0
        self.verdict = Text(size=14, bold=True, width=150)
        self.summary = Text(size=12, colour=theme.now.dim)
        self.missing = Text(size=12, colour=theme.now.dim)
        self.strip = Strip()
        grid, self._group = QGridLayout(), QButtonGroup(self)
        grid.setSpacing(0)
        self.tiles = {metric.key: button("", metric.meaning, partial(self.choose, metric)) for metric in self._metrics}
        for index, tile in enumerate(self.tiles.values()):
            tile.setObjectName("metric")
            tile.setCheckable(True)
            tile.setChecked(index == 0)
            tile.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            self._group.addButton(tile)
            grid.addWidget(tile, *divmod(index, 3))
        heading = line(Text(layer.capitalize(), size=15, bold=True, width=108), self.verdict, self.summary)
        column = line(heading, grid, self.missing, self.strip, vertical=True, spacing=2)
        column.setStretch(3, 1)
        self.setLayout(column)

    def choose(self, metric: Metric) -> None:
        self._chosen = metric
        self.tiles[metric.key].setChecked(True)

    def refresh_plot(self) -> None:
        metric = self._chosen
        traces = (*_BESIDE.get(metric.key, ()), Trace(metric.key))
        self.strip.refresh(self._session, traces, metric.unit, metric.scale, _SECONDS[self._layer], self._limit(metric))

    def refresh(self) -> None:
        session = self._session
        code = session.value(f"{self._layer}.verdict")
        verdict = Verdict.NOT_MEASURABLE if math.isnan(code) else Verdict(int(code))
        mark, colour = theme.now.verdicts[verdict]
        word = "OK" if verdict == Verdict.OK else "ALARM" if verdict == Verdict.ALARM else str(verdict)
        self.verdict.show_text(
            *(("– no data", theme.now.dim) if session.stale or not len(session.store) else (f"{mark} {word}", colour))
        )
        self.summary.show_text(self._summary(verdict))
        for alarm in session.store.alarms.values():
            if (
                alarm.layer == self._layer
                and alarm.number > self._last_alarm
                and alarm.active_at(session.playback.time)
            ):
                self._last_alarm = alarm.number
                self.choose(METRICS[alarm.metric])
        unknown = [metric for metric in self._metrics if math.isnan(session.value(metric.key))]
        for metric in self._metrics:
            value, limit = session.value(metric.key), self._limit(metric)
            past = limit is not None and (value < limit.value if limit.is_floor else value > limit.value)
            shown = "–" if metric in unknown else metric.text(value)
            relabel(
                self.tiles[metric.key],
                f"{'▲' if past and verdict == Verdict.ALARM else ''}{tr(metric.title)} {shown}",
                not session.stale,
            )
        self.missing.show_text(self._needs(unknown) if len(session.store) else "")

    def _needs(self, unknown: list[Metric]) -> str:
        if self._session.store.cell is None:
            return "Not measurable: needs a model of the robot"
        if self._layer == "physical" and self._session.arm is not None and self._session.arm.floating:
            return "Not measurable: needs the base's contacts with the ground"
        if len(unknown) == len(self._metrics):
            return f"Not measurable: needs {unknown[0].needs}"
        for needs, group in groupby(sorted(unknown, key=lambda each: len(each.needs)), key=lambda each: each.needs):
            return f"{', '.join(tr(metric.title) for metric in group)}: not measurable, needs {needs}"
        return ""

    def _summary(self, verdict: Verdict) -> str:
        session, cell = self._session, self._session.store.cell
        if self._layer == "physical" and cell and verdict != Verdict.NOT_MEASURABLE:
            return f"twin re-anchored every {cell.fidelity.horizon:g} s"
        if self._layer == "task" and not math.isnan(count := session.value("episodes")):
            interval = f"{session.value('success_low'):.0%} to {session.value('success_high'):.0%}"
            wait = f" · verdict at {ENOUGH_EPISODES}" if verdict == Verdict.COLLECTING else ""
            return f"{session.value('success_rate') * count:.0f}/{count:.0f} · {interval}{wait}"
        return ""

    def _limit(self, metric: Metric) -> Limit | None:
        value = self._session.value("kl.limit") if metric.key == "kl" else self._session.store.limits.get(metric.key)
        return None if value is None or math.isnan(value) else Limit(value, metric.key == "success_rate")


class FidelityPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.cards = {layer: LayerCard(session, layer) for layer in WEIGHTS}
        column = line(*self.cards.values(), vertical=True, margin=8, spacing=8)
        for index in range(len(self.cards)):
            column.setStretch(index, 1)
        self.setLayout(column)
        self.setMinimumSize(440, 170)

    def resizeEvent(self, event: QResizeEvent) -> None:
        """On a small screen the verdicts and numbers stay, and the plots give way."""
        roomy = self.height() > 440
        for card in self.cards.values():
            card.strip.setVisible(roomy)
            card.missing.setVisible(roomy)
        if column := self.layout():
            column.setSpacing(8 * roomy)
            column.setContentsMargins(8, 8 * roomy, 8, 8 * roomy)

    def refresh(self) -> None:
        for card in self.cards.values():
            card.refresh()

    def show_plots_of(self, alarm: Alarm) -> None:
        metric = METRICS[alarm.metric]
        if metric.layer != "timing":
            self.cards[metric.layer].choose(metric)

    def refresh_plots(self) -> None:
        for card in self.cards.values():
            card.refresh_plot()
