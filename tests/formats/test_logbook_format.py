"""A logbook of format 1, with a record of each kind. Never make it again."""

import shutil
from contextlib import closing
from pathlib import Path

from twindeck.comms.messages import CameraReference, RiskReference
from twindeck.twin.history.forecasts import EarlyWarning
from twindeck.twin.monitor.logbook import KEPT, Logbook


def test_a_logbook_opens_whole(tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("1") / "home" / "logbooks" / "arm", tmp_path / "arm")
    with closing(Logbook(folder)) as logbook:
        store = logbook.store
    assert all(map(logbook.records, KEPT.keys() - {CameraReference, RiskReference, EarlyWarning}))
    assert not logbook.damage and logbook.state.parts_counted == (10, 0)
    assert [(each.cause, each.acknowledged_by) for each in store.alarms.values()] == [
        ("friction", ""),
        ("collision", "first"),
    ]
    assert (store.handover.to, store.handover.note, store.handover.counts.good) == ("second", "Mind the pallet", 3)
    (incident,) = store.incidents.values()
    assert (incident.verdict, incident.what_ifs[0].policy, store.notes[0].who) == ("other", "v1", "first")
