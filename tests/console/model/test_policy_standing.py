import pytest
from pretend_console import alarm, episodes, pretend_console, status

from twindeck.comms.events import Code
from twindeck.console.model.policy_standing import failed_probation, reason_to_keep

GOOD = episodes("+" * 6)
FAILED = {"v3": Code.PROBATION_COUNT(1, 7)}


@pytest.mark.parametrize(
    ("reported", "updates", "asks"),
    [
        (status(), GOOD, True),
        (status(), [], True),
        (status(), episodes("-+++++"), True),
        (status(), [*episodes("---", "v3"), alarm(1, "policy_regression", cleared=2)], True),
        (status(), [*GOOD, alarm(1, "payload")], True),
        (status(probation="6 of 6"), GOOD, True),
        (status(), episodes("++++-+"), False),
        (status(), [*GOOD, alarm(1, "policy_regression")], False),
        (status(), [*GOOD, alarm(1, "unknown")], False),
        (status("hold", Code.POLICY_HUNG(500)), GOOD, False),
        (status(probation="2 of 2"), episodes("++"), False),
        (status(pending="v3"), GOOD, False),
        (status(policy="v3", failed_probation=FAILED), [], False),
    ],
)
def test_only_leaving_a_version_with_nothing_against_it_is_questioned(monkeypatch, reported, updates, asks):
    session = pretend_console(monkeypatch, reported, *updates)
    assert bool(reason_to_keep(session)) == asks
    session.monitor.complete = False
    assert not reason_to_keep(session), "nothing may delay a rollback while the monitor is down"


def test_a_version_that_failed_its_probation_says_so():
    reported = status(failed_probation=FAILED)
    assert str(failed_probation(reported, "v3")) == "v3 failed its probation here (1 of 7 succeeded)"
    assert not failed_probation(reported, "v2")
