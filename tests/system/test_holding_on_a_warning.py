import shutil
from pathlib import Path

import pytest

from twindeck.resources import ROOT


@pytest.mark.slow
def test_a_cell_holds_on_its_monitors_warning_before_the_episode_fails(tmp_path, sim, twindeck, until):
    cell = Path(shutil.copytree(ROOT / "cells" / "push", tmp_path / "push")) / "cell.toml"
    cell.write_text(f"{cell.read_text()}\n[warning]\nfalse_alarm_rate = 0.5\nhold = true\n")
    address, _ = sim("--cell", cell, "--fresh", "--fault", "latency=200@7.5", monitored=True)
    status = until(lambda: (found := twindeck("status", address, "--json").json)["mode"] == "hold" and found, 60)
    assert status["reason"].startswith("the episode is likely to fail: the twin misses: on mark")
