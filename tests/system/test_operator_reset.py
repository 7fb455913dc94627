from PySide6.QtCore import Qt
from reaching_cell import CELL, write_cell


def test_the_operator_marks_each_episode_and_sets_up_the_next_in_peace(sim, console, twindeck, tmp_path):
    cell = write_cell(tmp_path)
    by_hand = CELL.replace("time_budget = 1.0", 'time_budget = 100.0\nreset = "operator"').partition("criteria.")[0]
    cell.write_text(by_hand)
    twindeck("policy", "add", tmp_path / "policy.onnx", "--manifest", tmp_path / "policy.toml", "--name", "reach")
    live = console(sim("--cell", cell, "--policy", "reach")[0])
    store, card = live.session.store, live.window.fidelity.cards["behavioural"]
    live.until(lambda: card.tiles["action_distance"].isVisible() and card.tiles["chunk_disagreement"].isVisible())
    assert not card.tiles["kl"].isVisible() and "Press Y" in live.window.banner.notice.text

    live.key("y")
    live.until(lambda: store.latest_status.awaits_reset and "press Run" in live.window.banner.notice.text)
    assert [each.episode.success for each in store.episodes] == [True] and not (store.alarms or store.incidents)

    live.key("r", Qt.KeyboardModifier.ControlModifier)
    live.until(lambda: live.session.status.phase == "running")
    live.key("x")
    live.until(lambda: len(store.episodes) == 2 and store.incidents)
    assert store.episodes[1].episode.failed and not store.alarms
