import pytest
from msgspec.structs import replace

from twindeck.comms.messages import AuditEntry
from twindeck.twin.agent.audit import breaks, chained, read_entries, to_line
from twindeck.twin.errors import InputError

ENTRY = AuditEntry(0, 0.0, 0.0, "ana", "mode", "", "", "hold", "hold", "", "", [])
CHAIN = [chained(ENTRY, 0, "")]
for number in range(1, 5):
    CHAIN.append(chained(ENTRY, number, CHAIN[-1].hash))


@pytest.mark.parametrize(
    ("entries", "options", "found"),
    [
        (CHAIN, {"count": 5}, []),
        (CHAIN[2:], {"whole": False}, []),
        (CHAIN[:1], {}, []),
        (CHAIN[1:], {}, ["entry 0 is missing"]),
        (CHAIN[:1] + CHAIN[3:], {"whole": False}, ["entries 1 to 2 are missing"]),
        (CHAIN, {"count": 6}, ["entry 5 is missing"]),
        ([CHAIN[0], chained(ENTRY, 1, "other")], {}, ["entry 1 does not follow from entry 0"]),
        ([replace(CHAIN[0], who="bo")], {}, ["entry 0 has been changed"]),
        ([chained(replace(ENTRY, kind="gap"), 0, "")], {}, ["entries may be missing before entry 0"]),
    ],
)
def test_what_breaks_a_chain(entries, options, found):
    assert list(map(str, breaks(entries, **{"whole": True} | options))) == found


def test_only_a_last_line_may_be_cut_short(tmp_path):
    (log := tmp_path / "log").write_bytes(to_line(CHAIN[0]) + b'{"ty')
    assert list(read_entries(log)) == CHAIN[:1]
    for damage in (b"{}\n", b"x" * 70_000):
        log.write_bytes(to_line(CHAIN[0]) + damage)
        with pytest.raises(InputError, match="line 2,"):
            list(read_entries(log))
