from small_walker import write_cell


def test_a_walkers_fall_shows_with_its_cause_and_its_base_has_tiles(console, twindeck, tmp_path):
    log = tmp_path / "walk.mcap"
    twindeck("sim", "--cell", write_cell(tmp_path), "--record", log, "--seconds", 5, "--fault", "push=150@3.5")
    driver = console(log)
    driver.loaded()
    window = driver.window
    window.session.go_to(3.0)
    tiles = window.fidelity.cards["physical"].tiles
    driver.until(lambda: tiles["base_error"].isVisible() and tiles["base_error"].text().endswith("mm"))
    assert not tiles["acceleration_error"].isVisible()
    assert any("fell after a push" in each.what for each in window.session.store.alarms.values())
