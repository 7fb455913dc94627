from twindeck.twin.gate.packed_twin import open_cell
from twindeck.twin.policy.registry import register


def test_the_policies_tab_says_what_is_damaged_until_it_is_mended(console, recording, home):
    good = (version := open_cell("demo")[1][2]).data()
    version.path.write_bytes(good[:3000])
    (result := home / "policies/gates/0123456789ab.json").parent.mkdir()
    result.touch()
    replay = console(recording, drawn=False)
    panel = replay.window.policies
    replay.select(panel, 0)
    assert [cells[:2] for _, cells, _ in panel.table.rows[:2]] == [("v3", "▲ damaged"), ("Gate result", "▲ damaged")]
    assert not panel.gate.isEnabled()
    register(good)
    result.unlink()
    replay.until(lambda: not any("damaged" in cells[1] for _, cells, _ in panel.table.rows))
