"""The timeline, with the playback controls."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QWidget

from twindeck.console.language import tr
from twindeck.console.model.playback import SPEEDS
from twindeck.console.model.session import Session
from twindeck.console.panels.timeline_bar import TimelineBar
from twindeck.console.widgets import Text, button, line, relabel


class TimelinePanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, playback = session, session.playback
        self._shown: object = None
        self.back = button("◀|", "One frame back (,)", lambda: playback.step(session.store, -1))
        self.play = button(
            "Pause", "Play or pause the view (P). The robot is not affected.", lambda: playback.toggle(session.store)
        )
        self.forward = button("|▶", "One frame forward (.)", lambda: playback.step(session.store, 1))
        self.failure = button(
            "× ▶", "Go to the next failed episode or alarm (N). B goes back.", partial(self.to_failure, 1)
        )
        self.play.setFixedWidth(96 if session.live else 64)
        self.speed = QComboBox()
        self.speed.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.speed.setAccessibleName(tr("Playback speed"))
        self.speed.addItems([f"{speed:g}×" for speed in SPEEDS])
        self.speed.setCurrentIndex(SPEEDS.index(1.0))
        self.speed.currentIndexChanged.connect(lambda index: setattr(playback, "speed", SPEEDS[index]))
        self.track, self.clock = TimelineBar(session), Text(width=96 if session.live else 170)
        self.live = button("LIVE", "Return to the present (End)", playback.follow)
        self.live.setFixedWidth(110)
        self.live.setVisible(session.live)
        buttons = self.back, self.play, self.forward, self.failure
        self.setLayout(line(*buttons, self.speed, self.track, self.clock, self.live, margin=5))

    def to_failure(self, direction: int) -> None:
        if not self._session.playback.to_failure(self._session.store, direction):
            so_far = " so far" * (self._session.store.health.progress < 1)
            self._session.announce(f"There is no {'later' if direction > 0 else 'earlier'} failure{so_far}.")

    def move_loop(self, end: int) -> None:
        """One of its two ends, to the cursor."""
        store, playback = self._session.store, self._session.playback
        ends = list(playback.loop or (store.start, store.end))
        ends[end] = playback.time
        playback.repeat(store, *ends)

    def refresh(self) -> None:
        session, playback, store = self._session, self._session.playback, self._session.store
        moving = playback.playing or playback.following
        relabel(self.play, ("Pause view" if session.live else "Pause") if moving else "Play")
        relabel(self.live, "● LIVE" if playback.following else "Back to live", not playback.following)
        now = session.clock_text(playback.time, 0 if playback.following else 2)
        self.clock.show_text(
            "" if not len(store) else now if session.live else f"{now} / {session.clock_text(store.end)}"
        )
        if (state := (playback.time, playback.loop, store.end, store.events)) != self._shown:
            self._shown = state
            self.track.update()
