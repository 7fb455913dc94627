from collections import Counter

import pytest

from twindeck.twin.pipeline.picture_feed import MOST_CAMERAS, PictureFeed


@pytest.mark.parametrize(("span", "most"), [(0.02, 1), (0.1, 5), (0.4, MOST_CAMERAS)])
def test_cameras_take_turns_and_none_is_passed_over_however_slow_the_joints_come(monkeypatch, span, most):
    looks = []
    monkeypatch.setattr(PictureFeed, "_look", lambda feed, name, *_: looks.append((feed._rows[-1][0], name)))
    feed = PictureFeed()
    feed.describe(None, 1, ("time", "j.position"))
    feed.advance([0.0, 0.0])
    for step in range(1, round(4.4 / span)):
        for camera in range(MOST_CAMERAS) if step * span < 4.01 else ():
            feed.add(str(camera), step * span - 0.01, bytes)
        feed.advance([step * span, 0.0])
    assert max(Counter(time for time, _ in looks).values()) == most
    assert Counter(name for _, name in looks) == {str(camera): 10 for camera in range(MOST_CAMERAS)}
