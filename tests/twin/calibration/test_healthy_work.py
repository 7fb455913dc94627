"""The limits that need a policy or objects are learned without the monitor, and must be those of its figures."""

import numpy as np
import pytest
from reaching_cell import write_cell

from twindeck.twin.calibration import healthy
from twindeck.twin.history.store import Store
from twindeck.twin.sources.opening import LogSource
from twindeck.twin.sources.options import SourceOptions
from twindeck.twin.sources.results import results_of

METRICS = "path_distance", "action_distance", "chunk_disagreement", "tool_error", "joint_error"


def test_across_resets_they_are_what_the_monitors_own_figures_give(twindeck, tmp_path, monkeypatch):
    monkeypatch.setattr(healthy, "_FLOORS", dict.fromkeys(healthy._FLOORS, 1e-9))
    cell, log, fitted = write_cell(tmp_path), tmp_path / "run.mcap", tmp_path / "fit.json"
    twindeck("policy", "add", tmp_path / "policy.onnx", "--manifest", tmp_path / "policy.toml", "--name", "reach")
    twindeck("sim", "--cell", cell, "--policy", "reach", "--record", log, "--seconds", 6)
    limits = twindeck("calibrate", log, "--out", fitted, "--json").json["limits"]
    store = Store()
    for update in results_of(LogSource(log, SourceOptions(calibration=fitted))):
        store.apply(update)
    for name in METRICS:
        shown = np.unique(store.series(name))
        shown = shown[np.isfinite(shown)]
        assert limits[name] == pytest.approx(max(3 * np.percentile(shown, 95), 1.5 * shown.max()), rel=0.05), name
