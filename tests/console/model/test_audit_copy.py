from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from twindeck.comms.commander import Ticket
from twindeck.comms.keys import Identity
from twindeck.comms.messages import AuditEntry, Description, Reply
from twindeck.console.model import audit_copy
from twindeck.console.model.audit_copy import AuditCopy, AuditWatch
from twindeck.twin.agent.audit import SigningKey, chained

KEY = SigningKey(Identity.generate())
ROBOT = Description("one", "arm", ("a",), audit_key=KEY.public, audit_kept=True)


def chain(names, key=KEY):
    entries = []
    for number, who in enumerate(names):
        entry = AuditEntry(0, 0.0, 0.0, who, "mode", "", "", "hold", "hold", "", "", [])
        entries.append(key.signed(chained(entry, number, entries[-1].hash if entries else "")))
    return entries


def watched(entries, robot=ROBOT):
    """What a console that has just been opened makes of a robot with that log, whose pages have three entries."""

    def send(body):
        page = entries[-3:] if body.start is None else entries[body.start :][:3]
        return Ticket(body, 0, Reply(robot.session, 0, 0, "viewer", entries=tuple(page)))

    watch = AuditWatch(SimpleNamespace(session=robot.session, send=send))
    for now in range(8):
        watch.update(robot, "", now)
        audit_copy._writer.submit(int).result()
    return str(watch.fault)


@pytest.mark.parametrize("names", ["abcdefg", "abcdefgX", "abcdefgXijk", "Xbcdefghijk", "a"])
def test_a_cut_or_a_rewrite_shows_at_every_later_start_even_with_the_robots_key(names):
    assert watched(chain("ab")) == watched(chain("abcdefgh")) == ""
    for _ in range(2):
        assert "no longer has entry 7" in watched(chain(names))
    assert watched(chain("abcdefghi")) == ""


def test_another_cell_and_one_that_keeps_nothing_are_not_held_to_it():
    watched(chain("abc"))
    other = SigningKey(Identity.generate())
    assert watched(chain("x"), replace(ROBOT, name="arm 2")) == ""
    assert watched(chain("x", other), replace(ROBOT, audit_key=other.public)) == ""
    assert watched(chain("x"), replace(ROBOT, audit_kept=False)) == ""
    assert watched(chain("x"))


def test_it_keeps_nothing_that_the_robot_has_not_signed_and_begins_again_if_it_is_damaged():
    copy = AuditCopy(ROBOT)
    watched(chain("abc", SigningKey(Identity.generate())))
    assert not copy.path.exists()
    watched(chain("abc"))
    copy.path.write_text(copy.path.read_text().replace('"number":2', '"number":9'))
    assert watched(chain("abcd")) == "" and copy.read().number == 3
