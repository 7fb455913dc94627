"""A console on a live cell that has no processes or sockets: the test fills its store."""

from twindeck.comms.address import Address
from twindeck.console.model.cell_client import CellClient
from twindeck.console.model.session import Session
from twindeck.twin.monitor.protocol import Summary, Welcome


def live_session(monkeypatch, *updates):
    """Its monitor counts as connected. What it is asked is in ``session.monitor.asked``, and is never answered."""
    monkeypatch.setattr(CellClient, "_start_own", lambda _: None)
    monkeypatch.setattr("twindeck.console.model.cell_client.SILENCE_SECONDS", float("inf"))
    monkeypatch.setattr("twindeck.console.model.live_cell._LOST_SECONDS", float("inf"))
    session = Session.connect(Address("127.0.0.1", 1, plain=True))
    client = session.monitor
    client.heard, client.asked = 0.0, client._pending
    for told in (Welcome("logbook", 0, may_act=True, in_view=True), *updates, Summary(0.0)):
        client._take(told)
    session.update()
    return session
