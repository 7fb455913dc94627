"""A log's episodes as the window lists them: ranked against the twin, sorted, and marked by the user."""

import bisect
import math
from collections.abc import Callable
from enum import IntEnum

from twindeck.comms.phrases import NOTHING, Phrase, verbatim
from twindeck.twin.history.store import Store
from twindeck.twin.history.updates import EpisodeAt
from twindeck.twin.physics.arm import Arm
from twindeck.twin.pipeline.episode_ranking import EpisodeRanking, outcome_of
from twindeck.twin.sources.replay_notes import marks_on, set_mark

SHOWN = 300
_RANKED_AT_ONCE = 100


class EpisodeColumn(IntEnum):
    NUMBER = 0
    BEGAN = 1
    TOOK = 2
    POLICY = 3
    STRAYS = 4
    WORST = 5
    OUTCOME = 6


class EpisodeReview:
    def __init__(self, store: Store) -> None:
        self.ranking = EpisodeRanking(store, None)
        self._chosen_order: tuple[EpisodeColumn, bool] | None = None
        self._marked: object = None

    def read_marks(self, store: Store) -> Phrase:
        """Once for each reading of a log. Returns what is wrong with their file."""
        identity = store.extras.identity
        if not identity or (store, identity) == self._marked:
            return NOTHING
        self._marked = store, identity
        store.marks, damage = marks_on(identity)
        store.events += 1
        return verbatim(damage)

    def mark(self, store: Store, episode: EpisodeAt, success: bool | None) -> None:
        store.marks = set_mark(store.extras.identity, episode.key, success)
        store.events += 1

    def rank(self, store: Store, arm: Arm | None) -> bool:
        """A few more. Returns whether the ranking has changed."""
        ranking = self.ranking
        if ranking.frames is not store.frames or ranking.arm is not arm:
            self.ranking = EpisodeRanking(store, arm)
        return self.ranking.advance(_RANKED_AT_ONCE)

    @property
    def order(self) -> tuple[EpisodeColumn, bool]:
        """The column, and whether it descends. By default a dataset's go by rank, and others by time."""
        store = self.ranking.store
        if self._chosen_order is not None:
            return self._chosen_order
        if not store.live and self.ranking.strayings and store.episodes[0].stands_alone:
            return EpisodeColumn.STRAYS, True
        return EpisodeColumn.BEGAN, store.live

    def sort_by(self, column: EpisodeColumn) -> None:
        """Again, the other way round."""
        present, descending = self.order
        largest_first = column in (EpisodeColumn.TOOK, EpisodeColumn.STRAYS)
        self._chosen_order = column, not descending if column is present else largest_first

    def listed(self, store: Store, time: float, *, failures_only: bool) -> list[EpisodeAt]:
        """In time order, those nearest to ``time``. In any other, the first."""
        column, descending = self.order
        episodes = [each for each in store.episodes if not failures_only or store.failed(each)]
        if column is EpisodeColumn.BEGAN:
            middle = bisect.bisect(episodes, time, key=lambda each: each.time) // 50 * 50
            first = max(min(middle - SHOWN // 2, len(episodes) - SHOWN), 0)
            return episodes[first : first + SHOWN][:: -1 if descending else 1]
        return sorted(episodes, key=self._key(store, column, descending), reverse=descending)[:SHOWN]

    def _key(self, store: Store, column: EpisodeColumn, descending: bool) -> Callable[[EpisodeAt], float | str]:
        """An episode without a rank comes last, either way."""
        strayings = self.ranking.strayings if store is self.ranking.store else {}
        last = -math.inf if descending else math.inf

        def key(each: EpisodeAt) -> float | str:
            straying = strayings.get(each.key)
            match column:
                case EpisodeColumn.TOOK:
                    return each.episode.duration
                case EpisodeColumn.POLICY:
                    return each.episode.policy
                case EpisodeColumn.STRAYS:
                    return straying.ratio if straying else last
                case EpisodeColumn.WORST:
                    return straying.worst.time - each.start if straying else last
                case EpisodeColumn.OUTCOME:
                    return outcome_of(store, each)
            return each.episode.number

        return key
