"""The episodes: how far each strays from the twin, marking how it went, and laying one over another."""

from collections import Counter
from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox, QWidget

from twindeck.comms.phrases import DOTS, NOTHING, SEMICOLONS, SPACES, Phrase, Words, joined, phrase, verbatim
from twindeck.console import theme
from twindeck.console.dialogs.questions import announcing
from twindeck.console.language import tr
from twindeck.console.model.compared_log import ComparedLog
from twindeck.console.model.episode_review import SHOWN, EpisodeColumn
from twindeck.console.model.session import Session
from twindeck.console.widgets import Row, Table, Text, button, hbox, tooltip, vbox
from twindeck.twin.history.store import Store
from twindeck.twin.history.updates import EpisodeAt
from twindeck.twin.history.wording import criteria_text
from twindeck.twin.pipeline.episode_ranking import MEASURES, outcome_of

_HEADINGS = (
    *(phrase("Episode"), phrase("Began"), phrase("Took"), phrase("Policy")),
    *(phrase("Strays"), phrase("Worst moment"), phrase("Outcome")),
)
_LINKED = EpisodeColumn.STRAYS, EpisodeColumn.WORST
_STRAYS = phrase(
    "Its rank, and how far it is from the twin against this log's median episode. Click a heading to sort."
)


class EpisodesPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._listed = self._counted = object()
        self._counts = NOTHING
        self._current: EpisodeAt | None = None
        self.table = Table(_HEADINGS, phrase("No episodes"))
        self.table.setMouseTracking(True)
        self.table.cellEntered.connect(self._point)
        self.table.cellClicked.connect(self._click)
        self.table.cellActivated.connect(partial(self._click, activated=True))
        self.table.horizontalHeader().sectionClicked.connect(self._sort)
        self.table.model().setHeaderData(
            EpisodeColumn.STRAYS, Qt.Orientation.Horizontal, tooltip(_STRAYS), Qt.ItemDataRole.ToolTipRole
        )
        self.marks = {
            True: button(phrase("✓ success"), phrase("Mark this episode as a success (Y)"), partial(self.mark, True)),
            False: button(phrase("× failure"), phrase("Mark this episode as a failure (X)"), partial(self.mark, False)),
            None: button(phrase("Unmark"), phrase("Clear this episode's mark (Del)"), partial(self.mark, None)),
        }
        for each in self.marks.values():
            each.hide()
        self.failures = QCheckBox(tr(phrase("Failures only")))
        self.go = button(phrase("Go to"), phrase("Go to the beginning of this episode"), self._go)
        self.loop = button(phrase("Loop"), phrase("Play this episode over and over"), self._loop)
        self.overlay = button(
            phrase("Overlay"),
            phrase("Lay this episode over the one at the cursor, from their beginnings"),
            self._overlay,
        )
        self.remove = button(phrase("End overlay"), phrase("Show this log alone"), lambda: session.compare(None))
        self.shift = QDoubleSpinBox(minimum=-1e7, maximum=1e7, singleStep=0.05, suffix=" s")
        self.shift.setKeyboardTracking(False)
        self.shift.setToolTip(tooltip(phrase("How far into the overlay to look, from the time in view")))
        self.shift.setAccessibleName(tr(phrase("Overlay offset")))
        self.shift.valueChanged.connect(self._shift)
        self.state = Text(size=12, colour=theme.now.dim, lines=2)
        controls = hbox(
            self.go, self.loop, self.overlay, self.shift, self.remove, self.state, *self.marks.values(), self.failures
        )
        self.setLayout(vbox(self.table, controls, margin=6, spacing=3))

    def refresh(self) -> None:
        session = self._session
        other = self._session.other
        current = self._session.store.episode_at(self._session.playback.time)
        stores = [session.store, *([other.store] if other and other.monitor else ())]
        ranked = session.episode_review.rank(session.store, session.arm)
        counts = [(each, len(each.episodes)) for each in stores]
        state = counts, current, self.failures.isChecked(), session.episode_review.order, session.store.marks
        if ranked or state != self._listed:
            self._listed = state
            self._list(stores, current)
        if (counted := (counts, session.episode_review.order, session.store.marks)) != self._counted:
            self._counted = counted
            self._counts = self._count()
        if not session.live and current is not self._current and current is not self._chosen()[1]:
            self.table.clearSelection()  # so that a mark goes to the episode that is being watched
        self._current = current
        store, chosen = self._chosen()
        markable = self._to_mark()
        for success, each in self.marks.items():
            each.setEnabled(markable is not None and session.store.marks.get(markable.key) is not success)
            each.setVisible(not session.live and other is None)  # the overlay's controls need the room
        for each in (self.go, self.loop):
            each.setEnabled(store is session.store)
        self.overlay.setEnabled(chosen is not None and chosen is not current)
        for widget in (self.shift, self.remove):
            widget.setVisible(other is not None)
        if other is not None and not self.shift.hasFocus():
            with QSignalBlocker(self.shift):
                self.shift.setValue(other.offset)
        self.state.show_text(self._state())

    def mark(self, success: bool | None) -> None:
        session = self._session
        episode = self._to_mark()
        if episode is None:
            session.announce(phrase("There is no episode of this log to mark here."))
            return
        number = episode.episode.number
        told = {
            True: phrase("Episode %1 is marked as a success.", number),
            False: phrase("Episode %1 is marked as a failure.", number),
            None: phrase("Episode %1 has no mark now.", number),
        }
        with announcing(session, phrase("It was not saved")):
            session.episode_review.mark(session.store, episode, success)
            session.announce(told[success])

    def _to_mark(self) -> EpisodeAt | None:
        """The one that is seen to be selected, or else the one at the cursor."""
        session = self._session
        store, chosen = self._chosen()
        if chosen is not None and self.isVisible():
            return chosen if store is session.store else None
        current = session.store.episode_at(session.playback.time)
        still_unread = session.store.health.progress < 1 and current and session.playback.time > current.time
        return None if still_unread else current

    def _list(self, stores: list[Store], current: EpisodeAt | None) -> None:
        session = self._session
        listed = partial(
            session.episode_review.listed, time=session.playback.time, failures_only=self.failures.isChecked()
        )
        sorted_by, descending = session.episode_review.order
        headings = [tr(each) for each in _HEADINGS]
        headings[sorted_by] += " ▾" if descending else " ▴"
        self.table.setHorizontalHeaderLabels(headings)
        self.table.show_rows([self._row(store, each, current) for store in stores for each in listed(store)])
        self.table.setColumnHidden(
            EpisodeColumn.POLICY, not any(row[1][EpisodeColumn.POLICY] for row in self.table.rows)
        )
        if session.store.live:  # a narrow window cuts off the last column, and an operator needs this one
            header = self.table.horizontalHeader()
            header.moveSection(header.visualIndex(EpisodeColumn.OUTCOME), EpisodeColumn.STRAYS)
            self.table.resizeColumnToContents(EpisodeColumn.OUTCOME)
        link = self.table.font()
        link.setUnderline(True)
        for row in range(self.table.rowCount()):
            if (item := self.table.item(row, EpisodeColumn.WORST)) and self._worst_time(row) is not None:
                item.setFont(link)

    def _state(self) -> Phrase:
        other = self._session.other
        if other is not None:
            return Phrase(other.store.failure) or phrase("Overlay: %1", other.title)
        return self._counts

    def _count(self) -> Phrase:
        episodes = self._session.store.episodes
        if not episodes:
            return NOTHING
        outcomes = Counter(outcome_of(self._session.store, each) for each in episodes)
        parts = [phrase("%1 episodes, %2 failed", len(episodes), outcomes["failure"])]
        if outcomes["unknown"]:
            parts.append(phrase("%1 without an outcome", outcomes["unknown"]))
        if len(episodes) > SHOWN and self._session.episode_review.order[0] is EpisodeColumn.BEGAN:
            parts.append(phrase("the %1 nearest the cursor are listed", SHOWN))
        elif len(episodes) > SHOWN:
            parts.append(phrase("the first %1 are listed", SHOWN))
        return joined(parts, SEMICOLONS)

    def _row(self, store: Store, at: EpisodeAt, current: EpisodeAt | None) -> Row:
        episode = at.episode
        own = store is self._session.store
        name = verbatim(str(episode.number)) if own else phrase("overlay %1", episode.number)
        if at is current:
            name = joined(("▶", name), SPACES)
        began = self._session.clock_text(at.start, 1) if own else phrase("%1 s in", f"{at.start - store.origin:.1f}")
        cells = (
            name,
            began,
            f"{episode.duration:.1f} s",
            episode.policy,
            *self._straying(store, at),
            _outcome(store, at),
        )
        usual_colour = theme.now.text if own else theme.now.overlay
        return (own, at.time), cells, theme.now.warning if store.failed(at) else usual_colour

    def _straying(self, store: Store, episode: EpisodeAt) -> tuple[Words, Words]:
        ranking = self._session.episode_review.ranking
        if store is not ranking.store:
            return "", ""
        straying = ranking.strayings.get(episode.key)
        if straying is None:
            needs = ranking.needs(episode)
            return ("–", phrase("Not measurable: needs %1", needs)) if needs else ("…", "")
        metric = MEASURES[straying.measure]
        moment = self._session.clock_text(straying.worst.time, 1)
        worst = joined((moment, joined((metric.title, metric.text(straying.worst.peak)), SPACES)), DOTS)
        return f"#{straying.rank}  {straying.ratio:.2f}×", worst

    def _worst_time(self, row: int) -> float | None:
        session = self._session
        key = self.table.rows[row][0]
        episode = session.store.episode_before(key[1]) if isinstance(key, tuple) and key[0] else None
        straying = session.episode_review.ranking.strayings.get(episode.key) if episode else None
        return straying.worst.time if straying else None

    def _point(self, row: int, column: int) -> None:
        on_link = column in _LINKED and self._worst_time(row) is not None
        self.table.viewport().setCursor(Qt.CursorShape.PointingHandCursor if on_link else Qt.CursorShape.ArrowCursor)

    def _click(self, row: int, column: int, *, activated: bool = False) -> None:
        """Elsewhere one click only selects, so that an episode can be laid over the one at the cursor."""
        worst = self._worst_time(row) if column in _LINKED else None
        if worst is not None:
            self._session.go_to(worst)
        elif activated:
            self._go()

    def _sort(self, column: int) -> None:
        self._session.episode_review.sort_by(EpisodeColumn(column))
        self.refresh()
        self.table.scrollToTop()

    def _chosen(self) -> tuple[Store | None, EpisodeAt | None]:
        session = self._session
        key = self.table.chosen
        if not isinstance(key, tuple) or not (key[0] or session.other):
            return None, None
        store = session.other.store if session.other and not key[0] else session.store
        return store, store.episode_before(key[1])

    def _shift(self, offset: float) -> None:
        if self._session.other is not None:
            self._session.other.offset = offset

    def _go(self) -> None:
        store, chosen = self._chosen()
        if chosen is not None and store is self._session.store:
            self._session.go_to(chosen.start)

    def _loop(self) -> None:
        _, chosen = self._chosen()
        if chosen is not None:
            self._go()
            self._session.playback.repeat(self._session.store, chosen.start, chosen.time)
            self._session.playback.playing = True

    def _overlay(self) -> None:
        session = self._session
        (store, chosen) = self._chosen()
        if store is None or chosen is None:
            return
        current = session.store.episode_at(session.playback.time)
        monitor = session.other.monitor if session.other and store is not session.store else None
        began = current.start if current else session.playback.time
        number = chosen.episode.number
        title = phrase("episode %1", number) if monitor is None else phrase("episode %1 of the other log", number)
        session.compare(ComparedLog(title, store, chosen.start - began, monitor))
        if session.playback.following:
            session.go_to(began)


def _outcome(store: Store, at: EpisodeAt) -> Phrase:
    episode = at.episode
    if at.key in store.marks:
        parts = [phrase("✓ success (marked)") if store.marks[at.key] else phrase("× failure (marked)")]
    elif episode.failed:
        parts = [phrase("× missed: %1", criteria_text(name for name, met in episode.criteria.items() if not met))]
    else:
        parts = [phrase("✓ success") if episode.success else phrase("outcome not recorded")]
    if episode.taken_over:
        parts.append(phrase("taken over"))
    elif episode.interrupted:
        parts.append(phrase("interrupted"))
    return joined((*parts, episode.task), DOTS)
