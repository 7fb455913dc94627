from twindeck.console.bench.rewards import cell_with
from twindeck.resources import CELLS


def test_the_fidelity_tab_shows_each_term_and_plots_the_one_that_is_chosen(console, twindeck):
    terms = {"gentle": "-norm(velocity(block))", "effort": "-sum(joint_effort ** 2)"}
    cell = cell_with(terms, CELLS["push"], "push")
    log = cell.with_name("run.mcap")
    twindeck("sim", "--cell", cell, "--record", log, "--no-pictures", "--seconds", 10, "--fault", "payload=0.3@0")
    driver = console(log)
    driver.loaded()
    driver.window.session.go_to(9.9)
    card = driver.window.fidelity.cards["task"]
    driver.until(lambda: card.rewards.has_drift and card.rewards.isVisible())
    effort, gentle = (cells for _, cells, _ in card.rewards.rows)
    assert effort[0] == "effort" and float(effort[1]) < float(effort[2]) < 0 and "DRIFTED" in effort[3]
    assert gentle == ("gentle", "–", "–", "not measurable")
    assert card.missing.text.endswith("Rewards need object velocities")

    card.rewards.selectRow(0)
    assert [each.column for each in card.rewards.traces] == ["reward.effort.twin", "reward.effort.robot"]
    assert not any(tile.isChecked() for tile in card.tiles.values())
    driver.click(card.tiles["cycle_time"])
    assert not card.rewards.traces and card.tiles["cycle_time"].isChecked()
