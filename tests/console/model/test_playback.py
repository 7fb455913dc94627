import numpy as np
import pytest

from twindeck.comms.messages import Description
from twindeck.console.model.playback import Playback
from twindeck.twin.history.store import Store
from twindeck.twin.history.updates import Frames, Health, Layout


def filled():
    store = Store()
    store.apply(Layout(Description("s", "arm", ("a",)), "", ("a",), ("time", "x"), None))
    store.apply(Frames.of(100 + np.arange(100) / 10, np.zeros((1, 100))))
    return store


def test_playback_waits_for_its_moment_then_plays_steps_and_ends():
    store, playback = filled(), Playback(live=False, at=50.0)
    playback.advance(store, 0)
    assert playback.wanted == 50, "the log is still loading"
    store.apply(Health())
    playback.seek(store, 102.0)
    playback.step(store, -3)
    playback.toggle(store)
    playback.speed = 2.0
    playback.advance(store, 1.0)
    assert playback.time == pytest.approx(103.7)
    playback.repeat(store, 104.0, 101.0)
    playback.advance(store, 1.0)
    assert (playback.time, playback.playing) == (101.0, True)
    playback.deselect()
    playback.advance(store, 60.0)
    assert (playback.time, playback.playing) == (store.end, False)
