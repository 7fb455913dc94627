import re

import pytest
from two_arm_cell import monitored

from twindeck.comms.events import Code
from twindeck.comms.messages import Status, StatusEvents
from twindeck.twin.incidents.report import shift_report


@pytest.mark.parametrize(("reason", "count"), [(Code.AWAITING_RESET(), 0), (Code.WAY_HOME_BLOCKED(), 1)])
def test_waiting_for_the_operator_to_set_up_is_neither_an_incident_nor_a_hold_in_the_report(demo, reason, count):
    holding = Status(1.0, 1.0, "hold", str(reason), events=StatusEvents(reason))
    store = monitored(demo, [Status(0.0, 0.0, "policy"), holding])
    assert len(store.incidents) == count
    assert re.search(r"Holds\D+(\d+)", re.sub("<[^>]*>", " ", shift_report(store, [])))[1] == str(count)
