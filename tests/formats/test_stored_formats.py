"""One small file of each stored format. Never make these again: each later release has to open them as they are."""

import hashlib
import shutil
from pathlib import Path

import numpy as np
import pytest

from twindeck.comms.messages import Decision
from twindeck.twin.agent.journal import Journal
from twindeck.twin.agent.policy_loader import PolicyLoader
from twindeck.twin.gate.packed_twin import open_cell
from twindeck.twin.history.store import Store
from twindeck.twin.logs.recording import Recording
from twindeck.twin.monitor.replay import for_viewer
from twindeck.twin.physics.model import Model
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.policy.observer import Observer
from twindeck.twin.settings import Settings
from twindeck.twin.sources.opening import LogSource
from twindeck.twin.sources.options import SourceOptions
from twindeck.twin.world.scenario_files import library

FILES = Path(__file__).with_name("1")


@pytest.fixture
def data_folder(home):
    return shutil.copytree(FILES / "home", home, dirs_exist_ok=True)


def viewed(path):
    store = Store()
    for update in for_viewer(LogSource(path, SourceOptions())):
        store.apply(update)
    assert store.health.warnings == ()
    return store


def test_a_recording(twindeck):
    found = twindeck("info", FILES / "recording.mcap", "--json").json
    assert (found["samples"], len(found["joints"]), found["warnings"]) == (150, 7, [])
    assert twindeck("check", FILES / "recording.mcap", "--json").json["layers"]["physical"]["verdict"] == "ok"


def test_an_incident_with_its_review(twindeck, data_folder):
    (incident,) = twindeck("incidents", "--json").json["incidents"]
    assert (incident["cause"], incident["review"]["note"]) == ("payload", "A part stuck")
    store = viewed(data_folder / "incidents" / f"{incident['id']}.mcap")
    assert [(each.cause, round(each.estimate)) for each in store.alarms.values()] == [("payload", 1)]
    assert store.value("external_force", store.end) > 5 and store.pictures["front"].at(store.end)[1][:2] == b"\xff\xd8"
    assert store.status_at(store.end).policy == "v2" and [each.text for each in store.notes] == ["Noticed"]


def test_a_cell_file_with_its_calibration_and_bundle():
    model = Model.load(FILES / "cell.toml")
    assert (model.cell.driver.kind, model.cell.safety.tool_speed, model.cell.cameras[0].kind) == ("ur", 0.25, "usb")
    assert model.calibration.chain == 6 and model.limits["tool_error"] > 0
    bundle = Bundle.read(Path(model.cell.policies.bundles[0]))
    assert bundle.hash == hashlib.sha256((FILES / "policy.bundle").read_bytes()).hexdigest()
    assert PolicyLoader(Journal(), [bundle], model.arm, model.cell.task, threaded=False).bundles == [bundle]


def test_a_bundle_decides_as_it_did_on_the_quantities_of_its_migrated_cell(demo):
    path = FILES / "home" / "incidents" / "8aea0f7ad9bd.mcap"
    model, _ = open_cell(str(path))
    assert list(model.cell.task.criteria) == ["in_goal", "released"] and model.cell.task.reset == "home"
    bundle = Bundle.read(Path(demo.cell.policies.bundles[1]))
    observer = Observer(model.stock.mjcf, model.cell.task, bundle.manifest.inputs, bundle.size)
    recorded = Recording(path).between(0, 1e6)
    decisions = [each for each in recorded if isinstance(each, Decision)]
    assert len(decisions) > 5 and decisions[0].policy_hash == bundle.hash
    for each in decisions:
        answer = bundle.act(observer.replayed(each, np.array(each.position), np.array(each.velocity)), np.zeros(0))
        assert (*answer.actions[0], *answer.spread) == pytest.approx((*each.mean, *each.spread), abs=1e-4)


def test_a_map(twindeck):
    found = twindeck("info", FILES / "table.csv", "--map", FILES / "map.toml", "--json").json
    assert found["duration"] == 0.02 and found["signals"]["pan.position"]["max"] == pytest.approx(1.5708, abs=1e-4)


def test_an_audit_log(twindeck):
    found = twindeck("audit", FILES / "audit.jsonl", "--json").json
    assert found["verified"] and "Mode policy to stopped" in [each["what"] for each in found["entries"]]


def test_a_scenario_and_the_settings(data_folder):
    assert (
        library("Demo cell", "fdd6091924d1e6e89ea8831531740eb2bf81dea09e0a8dc2565d8428540d8839")[-1].changes
        == {"latency": 251.1}
        and Settings.read().theme == "light"
    )


def test_a_run_of_reinforcement_learning(twindeck, home):
    shutil.copytree(FILES.with_name("training-run-1"), home / "training" / "3be9b888")
    (run,) = twindeck("train", "--runs", "--json").json["runs"]
    assert (run["parent"]["name"], run["curve"][0][0], run["measurements"][0]["cases"]) == ("push-v2", 2016, 0)
