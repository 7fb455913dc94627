from types import SimpleNamespace

from fake_session import live_session

from twindeck.console.windows import refresh_timer


def test_a_long_frame_gives_way_to_keys_and_then_goes_on(monkeypatch, qapp):
    clock, done = SimpleNamespace(now=0.0), []
    monkeypatch.setattr(refresh_timer, "time", SimpleNamespace(monotonic=lambda: clock.now))

    def step(name, seconds):
        def take():
            clock.now += seconds
            done.append(name)

        return take

    steps = [step("a", 0.005), step("b", 0.05), step("c", 0.05), step("d", 0.001)]
    timer = refresh_timer.RefreshTimer(None, live_session(monkeypatch), lambda: steps, gpu=False)
    timer.start()
    turns = []
    for _ in range(4):
        clock.now += 0.002
        timer.timeout.emit()
        turns.append("".join(done))
        done.clear()
    timer.stop()
    assert turns == ["ab", "c", "d", "ab"]
