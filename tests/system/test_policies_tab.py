from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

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


def test_adapting_is_a_job_on_what_is_shown_and_its_refusal_is_told(console, twindeck, tmp_path):
    assert twindeck("sim", "--cell", "push", "--record", tmp_path / "push.mcap", "--seconds", 0.5).status == 0
    replay = console(tmp_path / "push.mcap", drawn=False)
    panel = replay.window.policies
    replay.select(panel, 0)
    replay.until(panel.adapt.isEnabled)
    menu = panel.more.menu()
    menu.popup(panel.more.mapToGlobal(panel.more.rect().topLeft()))
    replay.wait(0.2)
    replay.window.screen().grabWindow(0).save(str(tmp_path / "menu.png"))
    QTest.mouseClick(menu, Qt.MouseButton.LeftButton, pos=menu.actionGeometry(panel.adapt).center())
    replay.until(lambda: "Adapting" in str(replay.session.announcement), seconds=100)
    assert "usable pictures of the camera 'front'" in str(replay.session.announcement[1].text)
