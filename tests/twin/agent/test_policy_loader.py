import hashlib
import io
import shutil
import zipfile

import numpy as np
from msgspec.structs import replace

from twindeck.comms.events import text_of
from twindeck.comms.messages import Decision, EpisodeEnded
from twindeck.comms.requests import Deploy, RollBack, Stop, Upload
from twindeck.twin.agent import journal as journals
from twindeck.twin.agent.agent import Agent
from twindeck.twin.agent.journal import DiskJournal, Journal
from twindeck.twin.agent.supervisor import Console
from twindeck.twin.plant.plant import Plant
from twindeck.twin.policy.bundle import pack

ANA = Console(b"1", "a", "ana")


def start(model, journal=None):
    return Agent(model, Plant(model, 0), journal or Journal(), "session", None)


def ask(agent, order, ticks=10):
    refusal = text_of(agent.request(ANA, order, agent.time, agent.time))
    for _ in range(ticks):
        agent.tick(agent.time)
    return refusal


def send(agent, bundles, name="v9", digest="", **changes):
    data = pack(
        replace(bundles[1].manifest, name=name, **changes),
        zipfile.ZipFile(io.BytesIO(bundles[1].data)).read("policy.onnx"),
    )
    assert ask(agent, Upload(0, data[:1000]), 0) == ask(agent, Upload(1000, data[1000:]), 0) == ""
    return ask(agent, Deploy(name, "a trial", digest or hashlib.sha256(data).hexdigest()))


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
    commands = np.array([each.command[:6] for each in sent if hasattr(each, "effort")])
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
