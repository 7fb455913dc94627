"""The timeline, with the playback controls."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QWidget

from twindeck.comms.phrases import phrase
from twindeck.console.language import tr
from twindeck.console.model.playback import SPEEDS
from twindeck.console.model.session import Session
from twindeck.console.panels.timeline_bar import TimelineBar
from twindeck.console.widgets import Text, button, hbox, relabel


class TimelinePanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        playback = session.playback
        self._shown: object = None
        self.back = button("◀|", phrase("One frame back (,)"), lambda: playback.step(session.store, -1))
        self.play = button(
            phrase("Pause"),
            phrase("Play or pause the view (P). The robot is not affected."),
            lambda: playback.toggle(session.store),
        )
        self.forward = button("|▶", phrase("One frame forward (.)"), lambda: playback.step(session.store, 1))
        self.failure = button(
            "× ▶", phrase("Go to the next failed episode or alarm (N). B goes back."), partial(self.to_failure, 1)
        )
        self.play.setFixedWidth(96 if session.live else 64)
        self.speed = QComboBox()
        self.speed.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.speed.setAccessibleName(tr(phrase("Playback speed")))
        self.speed.addItems([f"{speed:g}×" for speed in SPEEDS])
        self.speed.setCurrentIndex(SPEEDS.index(1.0))
        self.speed.currentIndexChanged.connect(lambda index: setattr(playback, "speed", SPEEDS[index]))
        self.track = TimelineBar(session)
        self.range = button(phrase("Range"), phrase("Select a range, and export it. Or Shift-drag on the timeline."))
        self.clock = Text(width=96 if session.live else 170)
        self.live = button(phrase("LIVE"), phrase("Return to the present (End)"), playback.follow)
        self.live.setFixedWidth(110)
        self.live.setVisible(session.live)
        buttons = self.back, self.play, self.forward, self.failure
        self.setLayout(hbox(*buttons, self.speed, self.track, self.range, self.clock, self.live, margin=5))

    def to_failure(self, direction: int) -> None:
        session = self._session
        if session.playback.to_failure(session.store, direction):
            return
        loading = session.store.health.progress < 1
        if direction > 0:
            session.announce(
                phrase("There is no later failure so far.") if loading else phrase("There is no later failure.")
            )
        else:
            session.announce(
                phrase("There is no earlier failure so far.") if loading else phrase("There is no earlier failure.")
            )

    def move_loop(self, end: int) -> None:
        """One of its two ends, to the cursor."""
        store = self._session.store
        playback = self._session.playback
        ends = list(playback.loop or (store.start, store.end))
        ends[end] = playback.time
        playback.repeat(store, *ends)

    def refresh(self) -> None:
        session = self._session
        playback = self._session.playback
        store = self._session.store
        moving = playback.playing or playback.following
        relabel(self.play, (phrase("Pause view") if session.live else phrase("Pause")) if moving else phrase("Play"))
        relabel(self.live, phrase("● LIVE") if playback.following else phrase("Back to live"), not playback.following)
        now = session.clock_text(playback.time, 0 if playback.following else 2)
        if not session.live:
            now = f"{now} / {session.clock_text(store.end)}"
        self.clock.show_text(now if len(store) else "")
        state = playback.time, playback.loop, store.end, store.events
        if state != self._shown:
            self._shown = state
            self.track.update()
