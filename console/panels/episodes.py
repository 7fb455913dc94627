"""The episodes, and laying one over another."""

import bisect

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox, QWidget

from twindeck.console import theme
from twindeck.console.language import tr
from twindeck.console.model.compared_log import ComparedLog
from twindeck.console.model.session import Session
from twindeck.console.widgets import Row, Table, Text, button, line, tooltip
from twindeck.twin.history.store import Store
from twindeck.twin.history.updates import EpisodeAt

_SHOWN = 300


class EpisodesPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._listed = session, object()
        self.table = Table(("Episode", "Began", "Took", "Policy", "Outcome"), "No episodes")
        self.table.doubleClicked.connect(self._go)
        self.failures = QCheckBox(tr("Failures only"))
        self.go = button("Go to", "Go to the beginning of this episode", self._go)
        self.loop = button("Loop", "Play this episode over and over", self._loop)
        self.overlay = button(
            "Overlay", "Lay this episode over the one at the cursor, from their beginnings", self._overlay
        )
        self.remove = button("End overlay", "Show this log alone", lambda: session.compare(None))
        self.shift = QDoubleSpinBox(minimum=-1e7, maximum=1e7, singleStep=0.05, suffix=" s")
        self.shift.setKeyboardTracking(False)
        self.shift.setToolTip(tooltip("How far into the overlay to look, from the time in view"))
        self.shift.setAccessibleName(tr("Overlay offset"))
        self.shift.valueChanged.connect(self._shift)
        self.state = Text(size=12, colour=theme.now.dim)
        controls = line(self.go, self.loop, self.overlay, self.shift, self.remove, self.state, self.failures)
        self.setLayout(line(self.table, controls, vertical=True, margin=6, spacing=3))

    def refresh(self) -> None:
        session, other, current = (
            self._session,
            self._session.other,
            self._session.store.episode_at(self._session.playback.time),
        )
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
        failed, count = sum(each.episode.failed for each in session.store.episodes), len(session.store.episodes)
        counts = f"{count} episodes, {failed} failed" + f"; the {_SHOWN} nearest the cursor are listed" * (
            count > _SHOWN
        )
        self.state.show_text(other.store.failure or f"Overlay: {other.title}" if other else counts * bool(count))

    def _nearby(self, store: Store) -> list[EpisodeAt]:
        episodes = [each for each in store.episodes if each.episode.failed or not self.failures.isChecked()]
        middle = bisect.bisect(episodes, self._session.playback.time, key=lambda each: each.time) // 50 * 50
        first = max(min(middle - _SHOWN // 2, len(episodes) - _SHOWN), 0)
        return episodes[first : first + _SHOWN][:: -1 if self._session.live else 1]

    def _row(self, store: Store, at: EpisodeAt, current: EpisodeAt | None) -> Row:
        episode, own = at.episode, store is self._session.store
        unmet = ", ".join(name.replace("_", " ") for name, met in episode.criteria.items() if not met)
        outcome = f"× missed: {unmet}" if unmet else "✓ success" if episode.success else "outcome not recorded"
        notes = ["taken over" if episode.taken_over else "interrupted" * episode.interrupted, episode.task]
        began = self._session.clock_text(at.start, 1) if own else f"{at.start - store.origin:.1f} s in"
        name = f"{'▶ ' * (at is current)}{'' if own else 'overlay '}{episode.number}"
        cells = name, began, f"{episode.duration:.1f} s", episode.policy, " · ".join(filter(None, [outcome, *notes]))
        return (own, at.time), cells, theme.now.warning if unmet else theme.now.text if own else theme.now.overlay

    def _chosen(self) -> tuple[Store | None, EpisodeAt | None]:
        session, key = self._session, self.table.chosen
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
        if (chosen := self._chosen()[1]) is not None:
            self._go()
            self._session.playback.repeat(self._session.store, chosen.start, chosen.time)
            self._session.playback.playing = True

    def _overlay(self) -> None:
        session, (store, chosen) = self._session, self._chosen()
        if store is None or chosen is None:
            return
        current = session.store.episode_at(session.playback.time)
        monitor = session.other.monitor if session.other and store is not session.store else None
        began = current.start if current else session.playback.time
        title = f"episode {chosen.episode.number}" + " of the other log" * (monitor is not None)
        session.compare(ComparedLog(title, store, chosen.start - began, monitor))
        if session.playback.following:
            session.go_to(began)
