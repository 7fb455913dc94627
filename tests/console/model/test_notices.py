import pytest
from fake_session import live_session

from twindeck.comms.events import Code
from twindeck.comms.messages import Status, StatusEvents
from twindeck.console.model.notices import banner_lines


@pytest.mark.parametrize(
    ("event", "level", "stays"),
    [
        (Code.PROBATION_PASSED("failed its probation", "9 of 9"), "info", False),
        (Code.PROBATION_ROLLED_BACK("has passed", "0 of 3", "v2"), "warning", True),
        (Code.DEPLOY_FAILED("has passed", "it failed its probation"), "warning", False),
    ],
)
def test_what_became_of_a_release_is_judged_by_its_code_whatever_the_version_is_called(
    monkeypatch, event, level, stays
):
    session = live_session(monkeypatch)
    monitor = session.monitor
    for status in (
        Status(0, 0, "policy"),
        Status(1, 1, "policy", release=str(event), events=StatusEvents(release=event)),
    ):
        monitor.store.latest_status = status
        session.update()
    assert (str(session.announcement[1].text), session.announcement[1].level) == (f"{event}.", level)

    monitor.live = False  # a replay shows what stays in the banner
    monkeypatch.setattr(monitor.store, "status_at", lambda _: status)
    session.announcement = float("-inf"), session.announcement[1]
    assert str(banner_lines(session)[0].text) == (f"{event}." if stays else "")
