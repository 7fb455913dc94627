"""The pipeline's last stage: the early warning, whose risk completes each frame."""

from array import array
from collections.abc import Iterable

import numpy as np

from twindeck.comms.messages import RiskReference
from twindeck.twin.history.forecasts import EarlyWarning, Forecast
from twindeck.twin.history.updates import Frames, Update
from twindeck.twin.pipeline.risk_watch import RiskWatch
from twindeck.twin.pipeline.robot_policies import update_policies
from twindeck.twin.pipeline.stage_results import Judged, JudgedBlock, NewLayout, PlacedMessage
from twindeck.twin.policy.manifest import Policy


class ForecastingStage:
    def __init__(self, policies: dict[str, Policy]) -> None:
        self._policies = policies
        self._watch: RiskWatch | None = None
        self._references: dict[str, RiskReference] = {}
        self._learned: dict[str, RiskReference] = {}
        """Those that have changed, and have not been taken."""
        self._columns = 0
        self._rows = array("d")
        self._updates: list[Update] = []

    def feed(self, judged: Iterable[Judged]) -> None:
        for each in judged:
            if isinstance(each, JudgedBlock):
                self._rows.fromlist(each.values)
                if self._watch is not None and each.robot is not None:
                    self._rows.fromlist(self._watch.advance(each.robot))
            elif isinstance(each, PlacedMessage):
                if self._watch is not None:
                    self._watch.note(*each)
            elif isinstance(each, RiskReference):
                self._references[each.policy] = each
            elif isinstance(each, NewLayout):
                self._describe(each)
            else:
                self._updates.append(each)

    def take_references(self) -> list[RiskReference]:
        learned = self._learned
        self._learned = {}
        return list(learned.values())

    def drain(self) -> list[Update]:
        self._close_frames()
        updates = self._updates
        self._updates = []
        return updates

    def _describe(self, new: NewLayout) -> None:
        self._close_frames()
        update_policies(self._policies, new.robot)
        if not new.keeps_twin:
            model = new.robot.model
            self._watch = RiskWatch(model, self._policies, self._references, self._take_news) if model else None
        self._columns = len(new.layout.columns)
        self._updates.append(new.layout)

    def _take_news(self, news: Forecast | EarlyWarning | RiskReference) -> None:
        if isinstance(news, RiskReference):
            self._learned[news.policy] = news
        else:
            self._updates.append(news)

    def _close_frames(self) -> None:
        if self._rows:
            table = np.frombuffer(self._rows).reshape(-1, self._columns).T
            self._updates.append(Frames.of(table[0], table[1:]))
            self._rows = array("d")
