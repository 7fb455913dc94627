from twindeck.comms.messages import Status
from twindeck.twin.history.store import Store
from twindeck.twin.history.updates import StatusAt


def test_a_live_store_shares_its_statuses_and_still_tells_what_a_replay_does():
    live, replay = Store(live=True), Store()
    for time in range(300):
        mode, phase = "policy" if time < 200 else "teleop", ("reaching", "carrying", "going home")[time % 3]
        for store in (live, replay):
            store.apply(StatusAt(time, Status(time, time, mode, phase=phase, heading=(time, 0, 0))))
    for time in range(300):
        assert StatusAt(time, live.status_at(time)).repeats(StatusAt(time, replay.status_at(time)))
    assert len({id(each.status) for each in live.statuses}) == 6
    assert live.latest_status.heading == replay.status_at(299).heading == (299, 0, 0)
    assert [each.time for each in live.stretches] == [0, 200] and live.events == 2
