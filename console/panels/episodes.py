"""The episodes, and laying one over another."""

import bisect

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox, QWidget

from twindeck.comms.messages import EpisodeEnded
from twindeck.comms.phrases import DOTS, NOTHING, SPACES, Phrase, joined, phrase, verbatim
from twindeck.console import theme
from twindeck.console.language import tr
from twindeck.console.model.compared_log import ComparedLog
from twindeck.console.model.session import Session
from twindeck.console.widgets import Row, Table, Text, button, hbox, tooltip, vbox
from twindeck.twin.history.store import Store
from twindeck.twin.history.updates import EpisodeAt
from twindeck.twin.history.wording import criteria_text

_SHOWN = 300


class EpisodesPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._listed = object()
        self.table = Table(
            (phrase("Episode"), phrase("Began"), phrase("Took"), phrase("Policy"), phrase("Outcome")),
            phrase("No episodes"),
        )
        self.table.doubleClicked.connect(self._go)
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
        self.state = Text(size=12, colour=theme.now.dim)
        controls = hbox(self.go, self.loop, self.overlay, self.shift, self.remove, self.state, self.failures)
        self.setLayout(vbox(self.table, controls, margin=6, spacing=3))

    def refresh(self) -> None:
        session = self._session
        other = self._session.other
        current = self._session.store.episode_at(self._session.playback.time)
        stores = [session.store, *([other.store] if other and other.monitor else ())]
        state = [(each, len(each.episodes)) for each in stores], current, self.failures.isChecked()
        if state != self._listed:
            self._listed = state
            self.table.show_rows([self._row(store, each, current) for store in stores for each in self._nearby(store)])
        store, chosen = self._chosen()
        for each in (self.go, self.loop):
            each.setEnabled(store is session.store)
        self.overlay.setEnabled(chosen is not None and chosen is not current)
        for widget in (self.shift, self.remove):
            widget.setVisible(other is not None)
        if other is not None and not self.shift.hasFocus():
            with QSignalBlocker(self.shift):
                self.shift.setValue(other.offset)
        self.state.show_text(self._state())

    def _state(self) -> Phrase:
        other = self._session.other
        episodes = self._session.store.episodes
        if other is not None:
            return Phrase(other.store.failure) or phrase("Overlay: %1", other.title)
        if not episodes:
            return NOTHING
        counts = len(episodes), sum(each.episode.failed for each in episodes)
        if len(episodes) > _SHOWN:
            return phrase("%1 episodes, %2 failed; the %3 nearest the cursor are listed", *counts, _SHOWN)
        return phrase("%1 episodes, %2 failed", *counts)

    def _nearby(self, store: Store) -> list[EpisodeAt]:
        episodes = [each for each in store.episodes if each.episode.failed or not self.failures.isChecked()]
        middle = bisect.bisect(episodes, self._session.playback.time, key=lambda each: each.time) // 50 * 50
        first = max(min(middle - _SHOWN // 2, len(episodes) - _SHOWN), 0)
        return episodes[first : first + _SHOWN][:: -1 if self._session.live else 1]

    def _row(self, store: Store, at: EpisodeAt, current: EpisodeAt | None) -> Row:
        episode = at.episode
        own = store is self._session.store
        name = verbatim(str(episode.number)) if own else phrase("overlay %1", episode.number)
        if at is current:
            name = joined(("▶", name), SPACES)
        began = self._session.clock_text(at.start, 1) if own else phrase("%1 s in", f"{at.start - store.origin:.1f}")
        cells = name, began, f"{episode.duration:.1f} s", episode.policy, _outcome(episode)
        usual_colour = theme.now.text if own else theme.now.overlay
        return (own, at.time), cells, theme.now.warning if episode.failed else usual_colour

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


def _outcome(episode: EpisodeEnded) -> Phrase:
    if episode.failed:
        parts = [phrase("× missed: %1", criteria_text(name for name, met in episode.criteria.items() if not met))]
    else:
        parts = [phrase("✓ success") if episode.success else phrase("outcome not recorded")]
    if episode.taken_over:
        parts.append(phrase("taken over"))
    elif episode.interrupted:
        parts.append(phrase("interrupted"))
    return joined((*parts, episode.task), DOTS)
