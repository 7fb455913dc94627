import hashlib
import io
import shutil
import threading
import zipfile

import numpy as np
import pytest
from msgspec.structs import replace
from pretend_cell import robot_model, with_cell

from twindeck.comms.events import text_of
from twindeck.comms.messages import Decision, EpisodeEnded, Sample
from twindeck.comms.requests import Calibrate, Deploy, RollBack, Run, Stop, TakeOver, Upload
from twindeck.twin.agent import journal as journals
from twindeck.twin.agent import policy_loader
from twindeck.twin.agent.agent import Agent
from twindeck.twin.agent.journal import DiskJournal, Journal
from twindeck.twin.agent.policy_loader import PolicyLoader
from twindeck.twin.agent.state_file import StateFile
from twindeck.twin.agent.supervisor import Console
from twindeck.twin.errors import InputError
from twindeck.twin.plant.plant import Plant
from twindeck.twin.policy.bundle import pack
from twindeck.twin.spec.cell import Task

ANA = Console(b"1", "a", "ana")


def start(model, journal=None):
    return Agent(model, Plant(model, 0), journal or Journal(), "session", None)


def ask(agent, order, ticks=10):
    refusal = text_of(agent.request(ANA, order, agent.time, agent.time))
    for _ in range(ticks):
        agent.tick(agent.time)
    return refusal


def packed(bundles, name, **changes):
    graph = zipfile.ZipFile(io.BytesIO(bundles[1].data)).read("policy.onnx")
    return pack(replace(bundles[1].manifest, name=name, **changes), graph)


def send(agent, bundles, name="v9", digest="", **changes):
    data = packed(bundles, name, **changes)
    assert ask(agent, Upload(0, data[:1000]), 0) == ask(agent, Upload(1000, data[1000:]), 0) == ""
    return ask(agent, Deploy(name, "a trial", digest or hashlib.sha256(data).hexdigest()))


@pytest.mark.unmutated
def test_a_bundle_is_checked_then_waits_for_the_episode_and_rolls_back_without_a_jump(demo, bundles):
    agent, sent = start(demo), []
    agent.emit = sent.append
    ask(agent, Upload(0, b""), 300)
    assert "a piece is missing" in ask(agent, Upload(7, b"x"))
    send(agent, bundles, digest="0" * 64)
    assert "does not match its hash" in agent.status(0).release
    send(agent, bundles, joints=("a", "b"))
    assert "is for a robot with the joints a, b" in agent.status(0).release
    assert "another policy that is named v1" in send(agent, bundles, "v1", note="other")
    assert send(agent, bundles) == "" and (agent.status(0).policy, agent.status(0).pending) == ("v2", "v9")
    while not any(isinstance(each, Decision) and each.policy_hash != bundles[1].hash for each in sent[-20:]):
        agent.tick(agent.time)
    assert [each.policy for each in sent if isinstance(each, EpisodeEnded)] == ["v2"] and agent.status(0).probation
    ask(agent, Upload(0, b""), 200)
    asked, sent[:] = agent.time, []
    ask(agent, RollBack(), 50)
    first = next(each for each in sent if isinstance(each, Decision))
    assert first.policy_hash == bundles[1].hash == agent.status(0).policy_hash and first.time - asked < 0.02
    commands = np.array([each.command[:6] for each in sent if isinstance(each, Sample)])
    assert np.abs(np.diff(commands, 2, axis=0)).max() <= 1.002 * demo.cell.safety.joint_acceleration * 0.002**2


def test_a_kill_between_any_two_writes_leaves_the_old_version_or_the_new_one_whole(
    demo, bundles, tmp_path, monkeypatch
):
    first, snapshots, replacing = start(demo, DiskJournal(tmp_path / "cell")), [], journals.replacing

    def snapshot(path):
        snapshots.append(
            shutil.copytree(
                tmp_path / "cell", tmp_path / f"{len(snapshots)} {path.name}", ignore=shutil.ignore_patterns(".*")
            )
        )
        return replacing(path)

    ask(first, Stop())
    with monkeypatch.context() as watched:
        watched.setattr(journals, "replacing", snapshot)
        send(first, bundles)
        wanted = first.status(0).policy_hash
        first.close()
    found = []
    for folder in (*snapshots, tmp_path / "cell"):
        agent = start(demo, DiskJournal(folder))
        found.append((agent.status(0).policy_hash, bool(agent.status(0).probation)))
        agent.close()
    assert set(found) == {(bundles[1].hash, False), (wanted, True)} and found[-1][1]


def upload(cell, data, name="v9"):
    """Returns the order that deploys it."""
    cell.must(Upload(0, data[:10]), Upload(10, data[10:20]), Upload(20, data[20:]))
    return Deploy(name, "a trial", hashlib.sha256(data).hexdigest())


def test_a_bundle_that_was_sent_takes_over_on_probation_in_its_senders_name(perfect, bundles):
    cell = perfect()
    cell.record  # noqa: B018
    order = upload(cell, packed(bundles, "v9"))
    assert (cell.must(order).status.loading, cell.status.policy) == ("v9", "v2")
    cell.run(0.05)
    status = cell.status
    assert (status.policy, status.policy_hash, status.loading, status.release) == ("v9", order.hash, "", "")
    assert status.probation and order.hash in cell.agent.assets
    assert cell.record == [("ana", "policy", "Switched from v2 to v9", "gate overridden: a trial")]
    assert cell.must(RollBack(), replace(order, version="any name")).status.policy == "v9"
    assert "has not been sent" in cell.ask(Deploy("v8", "a trial", "0" * 64))


def test_pieces_must_come_in_order_from_one_console_and_within_the_size(perfect, monkeypatch):
    cell, bo = perfect().must(Upload(0, b"abc")), Console(b"2", "b", "bo")
    assert "a piece is missing" in cell.ask(Upload(2, b"d")) and "a piece is missing" in cell.ask(Upload(3, b"d"), bo)
    assert "has not been sent" in cell.ask(Deploy("v9", "a trial", "0" * 64), bo)
    monkeypatch.setattr(policy_loader, "MAX_BUNDLE_BYTES", 5)
    assert "larger than" in cell.ask(Upload(3, b"def")) and cell.ask(Upload(3, b"de")) == ""


def test_a_large_bundle_is_loaded_only_at_rest_and_nothing_drives_meanwhile(perfect, monkeypatch):
    monkeypatch.setattr(policy_loader, "LARGE_BYTES", 3)
    loading = []
    monkeypatch.setattr(PolicyLoader, "_load", lambda self, pieces, order, loaded: loading.append(loaded))
    deploy = Deploy("v9", "a trial", "0" * 64)
    cell = perfect().must(Upload(0, b"abcd")).must(Run())
    assert "hold or stop the robot first" in cell.ask(deploy) and not loading
    assert cell.ask(Upload(0, b"abc")) == cell.ask(deploy) == cell.ask(Upload(0, b"abc")) == ""
    assert "hold or stop the robot first" in cell.ask(Upload(3, b"d"))
    cell = perfect().must(Upload(0, b"abcd")).must(deploy)
    assert "still being loaded" in cell.ask(Run()) and "still being loaded" in cell.ask(TakeOver())
    cell.must(Upload(0, b"abc")).must(deploy)
    assert "still being loaded" in cell.ask(Run())
    loading[1].set_result(None)
    cell.must(Run())


@pytest.mark.parametrize(
    ("inside", "order", "cause"),
    [
        ({"name": "v9"}, {"hash": "0" * 64}, "does not match its hash"),
        ({"name": "v8"}, {}, "the bundle is named v8"),
        ({"name": "v9", "joints": ("a", "b")}, {}, "for a robot with the joints a, b"),
    ],
)
def test_a_bundle_that_is_damaged_misnamed_or_for_another_robot_never_runs(perfect, bundles, inside, order, cause):
    cell = perfect()
    cell.must(replace(upload(cell, packed(bundles, **inside)), **order)).run(0.02)
    assert (cell.status.policy, cell.status.loading) == ("v2", "") and cause in cell.status.release
    assert [each[:3] for each in cell.record[1:]] == [("ana", "refusal", "Deploy refused")]
    assert cell.must(Deploy("v1")).status.release == ""


def test_a_name_stays_with_its_bundle(perfect, bundles):
    cell = perfect()
    assert "another policy that is named v3" in cell.ask(upload(cell, packed(bundles, "v3"), "v3"))


@pytest.mark.parametrize("meanwhile", ["rollback", "deployment", "calibration", "switch"])
def test_whatever_changes_the_terms_of_its_pass_cancels_a_bundle_that_is_loading(
    perfect, bundles, demo, monkeypatch, meanwhile
):
    cell = perfect()
    if meanwhile != "calibration":
        cell.must(Run()).begin_episode()
        cell.must(Deploy("v3", "a trial"))
    cell.must(upload(cell, packed(bundles, "v9")))
    if meanwhile == "switch":
        with monkeypatch.context() as slow:
            slow.setattr(policy_loader.Future, "done", lambda _: False)
            cell.end_episode(True)
    else:
        orders = {
            "rollback": RollBack(),
            "deployment": Deploy("v2"),
            "calibration": Calibrate(demo.calibration.to_bytes()),
        }
        cell.must(orders[meanwhile])
    cell.run(0.02)
    assert (cell.status.policy, cell.status.pending) == ("v3" if meanwhile == "switch" else "v2", "")


def test_the_oldest_sent_bundles_make_room_but_never_the_active_one_or_the_one_before(perfect, bundles):
    cell = perfect()
    for number in range(10):
        if number == 8:
            cell.must(Deploy("s0"), Deploy("s1"))
        cell.must(upload(cell, packed(bundles, f"s{number}"), f"s{number}")).run(0.01)
        if number == 8:
            assert "there is no policy 's2'" in cell.ask(RollBack("s2"))
            assert [each.name for each in cell.agent.description.policies[3:6]] == ["s0", "s1", "s3"]
    assert [cell.must(RollBack()).status.policy for _ in range(9)] == "s8 s1 s7 s6 s5 s4 s3 v2 v1".split()  # noqa: SIM905


def test_a_paced_agent_loads_off_the_control_thread(perfect, bundles, monkeypatch, until):
    cell, threads = perfect(epoch=0.0), []
    monkeypatch.setattr(cell.agent.journal, "keep", lambda *_: threads.append(threading.current_thread()))
    cell.must(upload(cell, packed(bundles, "v9")))
    until(lambda: cell.run(0.01) or cell.status.policy == "v9", 3)
    assert threads != [threading.current_thread()] and threads[0].daemon


def test_a_hash_that_nobody_has_sent_is_refused(perfect):
    assert "has not been sent" in perfect().ask(Deploy("v9", "a trial", "0" * 64))


def test_the_scenarios_that_the_robot_was_shown_outlast_a_restart(perfect, tmp_path):
    first = perfect(journal=DiskJournal(tmp_path, threaded=False))
    assert first.ask(Deploy("v3", scenarios={"late night": "0"}))
    first.agent.close()
    perfect(journal=DiskJournal(tmp_path, threaded=False)).agent.close()
    assert StateFile(tmp_path).state.memory.scenarios == ("late night",)


def test_an_agent_does_not_start_with_a_bundle_that_does_not_fit_its_task(perfect, demo):
    with pytest.raises(InputError, match="v1"):
        perfect(with_cell(robot_model("so101"), task=Task(1.0), policies=demo.cell.policies), position=[0.0] * 6)


def test_nothing_is_deployed_until_it_has_been_loaded(perfect, monkeypatch):
    monkeypatch.setattr(PolicyLoader, "_load", lambda *_: None)
    cell = perfect().must(Upload(0, b"bundle"), Deploy("v9", "a trial", "0" * 64))
    cell.run(0.02)
    assert (cell.status.loading, cell.status.policy, cell.status.pending) == ("v9", "v2", "")


@pytest.mark.parametrize(("more", "large"), [(b"", False), (b"x", True)], ids=["16 MiB", "more"])
def test_a_bundle_is_large_above_16_mib_and_a_robot_is_not_taken_to_rest(demo, more, large):
    loader = PolicyLoader(Journal(), [], demo.arm, None, threaded=False)
    piece = Upload(0, bytes(16 * 2**20) + more)
    assert (loader.receive("a", piece) is not None) == large
    if large:
        assert loader.receive("a", piece, resting=True) is None
        with pytest.raises(InputError, match="hold or stop the robot first"):
            loader.load("a", Deploy("v9"))
