import pytest
from msgspec.structs import replace

from twindeck.comms.events import Code
from twindeck.comms.keys import Identity
from twindeck.comms.messages import AuditEntry, OpenAlarm
from twindeck.comms.phrases import NOTHING
from twindeck.comms.requests import Reset, Stop
from twindeck.twin.agent.audit import SigningKey, breaks, chained, departures, forgeries, read_entries, to_line
from twindeck.twin.agent.journal import DiskJournal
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


KEY, OTHER = SigningKey(Identity("", "one secret")), SigningKey(Identity("", "another"))
SIGNED = [KEY.signed(each) for each in CHAIN]


@pytest.mark.parametrize(
    ("entries", "key", "forged"),
    [
        (SIGNED, KEY.public, []),
        ([], KEY.public, []),
        (CHAIN, "", []),
        (CHAIN[:2] + SIGNED[2:], KEY.public, []),
        (CHAIN, KEY.public, ["no"]),
        (SIGNED[:4] + CHAIN[4:], "", ["4"]),
        ([*SIGNED[:4], OTHER.signed(CHAIN[4])], "", ["4"]),
        ([OTHER.signed(CHAIN[0])], KEY.public, ["0"]),
        ([chained(replace(SIGNED[0], who="bo"), 0, "")], "", ["0"]),
        ([replace(SIGNED[0], event=Code.LINK_LOST())], "", ["0"]),
        ([replace(SIGNED[0], alarm=OpenAlarm("a", "", NOTHING))], "", ["0"]),
        ([replace(SIGNED[0], signature="not hex")], "", ["0"]),
    ],
)
def test_what_the_robots_key_has_not_signed(entries, key, forged):
    assert [(*each.arguments, "no")[0] for each in forgeries(entries, key)] == forged


def test_a_cut_or_a_fork_shows_against_a_copy_and_a_shorter_copy_does_not():
    assert not [*departures(CHAIN, CHAIN), *departures(CHAIN[2:], CHAIN[:4]), *departures(CHAIN, [])]
    assert [*map(str, departures(CHAIN[:4], CHAIN))] == ["it ends at entry 3, and the copy goes on to entry 4"]
    fork = [*CHAIN[:3], chained(ENTRY, 3, "other"), chained(ENTRY, 4, "other")]
    assert [*map(str, departures(fork, CHAIN[1:]))] == ["entry 3 is not the one in the copy"]


@pytest.fixture
def robots_log(perfect, home):
    def run(*orders):
        cell = perfect(journal=DiskJournal(home / "cells" / "one", threaded=False), epoch=0.0)
        cell.must(*orders).agent.close()
        assert cell.agent.description.audit_kept and not perfect().agent.description.audit_kept
        assert {each.signer for each in cell.agent.journal.settled()} == {cell.agent.description.audit_key} != {""}
        return home / "cells" / "one" / "audit.jsonl"

    return run


def rewrite(log, seal):
    entries = []
    for entry in read_entries(log):
        blameless = replace(entry, who="bo", signer="", signature="")
        entries.append(seal(chained(blameless, entry.number, entries[-1].hash if entries else "")))
    log.write_bytes(b"".join(map(to_line, entries)))


@pytest.mark.parametrize("seal", [OTHER.signed, lambda entry: entry])
def test_a_log_that_is_rewritten_with_mended_links_is_refused_also_after_the_agent_has_added_to_it(
    robots_log, twindeck, seal
):
    log = robots_log(Stop(), Reset())
    assert "From entry 0 on it is signed with the robot's key" in twindeck("audit", log).out
    rewrite(log, seal)
    assert twindeck("audit", log).failed_with("the robot's signature", 1)
    assert twindeck("audit", robots_log()).failed_with("entry 4 does not follow from entry 3", 1)


def test_a_log_that_is_cut_along_with_its_state_shows_against_a_copy(robots_log, twindeck, tmp_path):
    log = robots_log(Stop(), Reset())
    (copy := tmp_path / "copy.jsonl").write_bytes(log.read_bytes())
    assert twindeck("audit", log, "--against", copy, "--json").json["signed_from"] == 0
    log.write_bytes(b"".join(log.read_bytes().splitlines(keepends=True)[:1]))
    for state in log.parent.glob("state.*"):
        state.unlink()
    assert twindeck("audit", log, "--against", copy).failed_with("the copy goes on to entry 3", 1)
    assert twindeck("audit", robots_log(), "--against", copy).failed_with("entry 1 is not the one in the copy", 1)


def test_an_unpaced_run_is_not_signed_so_that_it_repeats_exactly(perfect, twindeck, tmp_path):
    cell = perfect(journal=DiskJournal(tmp_path, threaded=False))
    cell.agent.close()
    assert (
        not cell.agent.description.audit_key and "It is not signed" in twindeck("audit", tmp_path / "audit.jsonl").out
    )
