"""A run of reinforcement learning, over its steps: the success, and under it the reward."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import pyqtgraph as pg
from PySide6.QtWidgets import QWidget

from twindeck.comms.phrases import Phrase, phrase
from twindeck.console import theme
from twindeck.console.language import tr
from twindeck.console.model.value_axis import ValueAxis, axis_around, value_axis
from twindeck.console.plots.canvas import Canvas
from twindeck.console.plots.strip import LineNames
from twindeck.console.widgets import vbox
from twindeck.twin.training_runs import TrainingRun

_PERCENT = ValueAxis(-3.0, 105.0, 25.0, range(5))
_MARKS = {"": "—", "o": "●", "s": "■", "t1": "▲"}


class _StepSeries(NamedTuple):
    name: Phrase
    colour: str
    symbol: str
    points: Sequence[tuple[int, float]]


class LearningCurve(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.success = _StepPlot()
        self.reward = _StepPlot()
        layout = vbox(self.success, self.reward, spacing=0)
        layout.setStretch(0, 3)
        layout.setStretch(1, 2)
        self.setLayout(layout)

    def show_run(self, run: TrainingRun | None) -> None:
        colours = theme.now
        curve = run.curve if run else []
        steps = value_axis(0, max(run.steps if run else 0, 10_000), 6)

        def measured(name: str) -> list[tuple[int, float]]:
            rates = ((each.steps, getattr(each, name)) for each in (run.measurements if run else ()))
            return [(step, 100 * rate) for step, rate in rates if rate is not None]

        exploring = [(each.steps, 100 * each.success) for each in curve]
        success = [
            _StepSeries(phrase("success while it explores"), colours.faint, "", exploring),
            _StepSeries(phrase("measured: nominal"), colours.text, "o", measured("nominal")),
            _StepSeries(phrase("other scenarios"), colours.others[1], "t1", measured("others")),
            _StepSeries(phrase("the incidents"), colours.twin, "s", measured("cases")),
        ]
        self.success.draw(success, steps, _PERCENT, "%")
        rewards = [each.reward for each in curve]
        axis = axis_around(min(rewards, default=math.nan), max(rewards, default=math.nan), 5, tight=False)
        earned = [(each.steps, each.reward) for each in curve]
        title = phrase("reward of an episode, by steps. Its worlds get harder over the first ten updates")
        self.reward.draw([_StepSeries(title, colours.dim, "", earned)], steps, axis, "")


class _StepPlot(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.legend = LineNames()
        self._canvas = Canvas()
        self.legend.setFont(self._canvas.font())
        self.lines: list[pg.PlotDataItem] = []
        self.setMinimumHeight(100)
        self.setLayout(vbox(self.legend, self._canvas, spacing=0))

    def draw(self, series: Sequence[_StepSeries], steps: ValueAxis, values: ValueAxis, unit: str) -> None:
        canvas = self._canvas
        shown = [each for each in series if each.points]
        for line in self.lines:
            canvas.box.removeItem(line)
        self.lines = []
        for _, colour, symbol, points in shown:
            marks = {"symbol": symbol or None, "symbolSize": 8, "symbolBrush": colour, "symbolPen": None}
            self.lines.append(pg.PlotDataItem(*map(list, zip(*points, strict=True)), pen=colour, **marks))
            canvas.box.addItem(self.lines[-1], ignoreBounds=True)
        self.legend.show_entries([(_MARKS[each.symbol], each.colour, tr(each.name)) for each in shown])
        canvas.show_range((-steps.step / 20, steps.top + steps.step / 5), values, unit)
        canvas.times.setTicks([[(each * steps.step, f"{each * steps.step:,.0f}") for each in steps.multiples]])
