"""Which policy a server runs, and when the twin asks it. The clients are pretended, and so is the clock."""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from filelock import FileLock, Timeout
from pretend_cell import robot_model, with_cell

from twindeck.comms.address import LinkError
from twindeck.comms.policy_frames import NoAnswer, PolicyError
from twindeck.twin.agent.exceptions import TrialError
from twindeck.twin.agent.remote import protocols, twin_policies
from twindeck.twin.agent.remote.connection import ServerConnection, ServerSetup
from twindeck.twin.agent.remote.registered import probed_data, register_served, server_of, version_named
from twindeck.twin.agent.remote.remote_policy import RemotePolicy
from twindeck.twin.agent.versions import Versions
from twindeck.twin.errors import InputError
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.policy.registry import policies_folder
from twindeck.twin.spec.cell import Camera, Policies, Server
from twindeck.twin.spec.validation import converted

MODEL = robot_model("two arms")
STATE, NOTHING = {"a": np.array([0.25])}, np.zeros(0)
MANIFEST = {
    "rate": 10,
    "inputs": {"a": {"quantities": ["joint_position(left_pan)"]}},
    "actions": [{"type": "position", "joints": "left_pan"}],
}


class Far:
    """Both clients, and what is behind them. ``log`` has each call, and ``open`` and ``close``."""

    def __init__(self):
        self.log, self.asked, self.timeouts = [], [], []
        self.config, self.steps, self.value, self.clock, self.takes = {}, 2, 0.5, 0.0, 0.0
        self.has("action", ["a"])
        self.has("state", ["a"])

    def has(self, kind, keys, steps=(0,)):
        self.config[kind] = {"as_json": {"modality_keys": keys, "delta_indices": list(steps)}}

    def announces(self, **changes):
        self.config["manifest"] = {"as_json": json.dumps({"format": 2, "name": "own"} | MANIFEST | changes)}

    def connect(self, address, timeout, token):
        assert token == ""
        self.timeouts.append(timeout)
        return self

    def call(self, endpoint, **data):
        if endpoint == "get_action":
            return [{"a": self.chunk(data["observation"])[None]}, {}]
        self.log.append("reset" if endpoint == "reset" else "open")
        return self.config

    def chunk(self, observation):
        self.log.append("ask")
        self.asked.append(observation)
        self.clock += self.takes
        if isinstance(self.value, Exception):
            raise self.value
        return np.full((self.steps, 1), self.value() if callable(self.value) else self.value)

    def open(self):
        return {}

    def infer(self, observation):
        return {"actions": self.chunk(observation)}

    def close(self):
        self.log.append("close")


@pytest.fixture(autouse=True)
def far(monkeypatch):
    made = Far()
    for client in ("GrootClient", "OpenpiClient"):
        monkeypatch.setattr(protocols, client, made.connect)
    monkeypatch.setattr(twin_policies, "time", SimpleNamespace(monotonic=lambda: made.clock))
    return made


def entry(**changes):
    return converted({"name": "far", "address": "tcp://127.0.0.1:1", "joints": {"a": ["left_pan"]}} | changes, Server)


def connection(fitted=(), **changes):
    return ServerConnection(ServerSetup.of(entry(**changes), MODEL.arm, None, fitted), "")


def opened(probed=True, **changes):
    made = connection(**changes)
    made.open(probed=probed)
    return made


def manifest_file(folder, first="", more=""):
    (path := folder / "policy.toml").write_text(
        f'rate = 10\n{first}\n[inputs.a]\nquantities = ["joint_position(left_pan)"]\n{more}\n'
        '[[actions]]\ntype = "position"\njoints = "left_pan"'
    )
    return {"joints": {}, "manifest": str(path)}


# Opening


def test_the_probes_and_the_identity_never_change_since_stored_passes_rest_on_them(far):
    far.has("video", ["front"])
    far.config["more"] = {"as_json": [{"b": 1, "a": 2}]}
    made = opened()
    assert far.log == ["open", "reset", "ask", "ask", "ask", "ask", "reset"]
    for seed, asked in zip((0, 1, 2, 0), far.asked, strict=True):
        random = np.random.RandomState(seed)
        assert asked["state"]["a"].item() == np.float32(random.uniform(-0.3, 0.3))
        assert np.array_equal(asked["video"]["front"], random.randint(0, 256, (1, 1, 224, 224, 3), np.uint8))
    assert "7eef4defaaaa479b" in made.served.identity and "041feceff18d" in made.hash
    assert (made.manifest.note, made.steps) == ("Served over GR00T", 1)


def test_a_server_that_is_not_probed_or_whose_name_no_version_may_have_is_unverified(far):
    for made in (opened(probed=False), opened(name="far away")):
        assert (made.hash, made.version_hash, made.served.identity) == ("", "", "") and not far.asked
        assert made.manifest.note == "Unverified. Served over GR00T"
    far.announces(note="x" * 1000)
    assert opened(probed=False, joints={}).manifest.note == "Unverified. " + "x" * 988


def test_decisions_under_another_instruction_have_no_hash():
    made = opened(instruction="the cell file's")
    assert made.version_hash and made.hash == ""


def test_a_refused_probe_is_an_error_only_if_strict_but_a_silence_always(far):
    far.value = PolicyError("no")
    (made := connection()).open()
    assert made.hash == "" and far.log == ["open", "reset", "ask", "close", "open", "reset"] and len(far.timeouts) == 3
    with pytest.raises(PolicyError):
        connection().open(strict=True)
    far.value = NoAnswer(1.0)
    with pytest.raises(NoAnswer):
        connection().open()


def test_a_connection_that_was_interrupted_is_not_made_again(far):
    far.value, made = PolicyError("no"), connection()
    made.interrupt()
    made.open()
    assert far.log[:7] == ["close", "open", "reset", "ask", "close", "close", "open"]


def test_probes_too_large_to_send_are_refused(far):
    far.has("video", ["front"], range(-63, 1))
    with pytest.raises(PolicyError, match="MiB"):
        opened(fitted=[Camera("front", "usb", size=(640, 480))])


@pytest.mark.parametrize("address", ["http://127.0.0.1:1", "tcp://127.0.0.1:port"])
def test_a_wrong_address_is_refused_with_the_cell_file(address):
    with pytest.raises(LinkError, match=r"write tcp://HOST:PORT"):
        ServerSetup.of(entry(address=address), MODEL.arm, None, ())


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"joints": ["other"]}, "for a robot with the joints other"),
        ({"inputs": {"a": {"quantities": ["joint_position(left_pan)"], "centre": [0, 1]}}}, "normalised by 2"),
        ({"inputs": {"a": {"quantities": ["joint_position(left_pan)"], "history": 3}}}, "looks back over 2 steps"),
        ({"actions": [{"type": "position_increment", "joints": "left_pan"}]}, "are increments"),
        ({"horizon": 4}, "the horizon is 4 steps"),
        ({"rate": "fast"}, "manifest cannot be read"),
    ],
)
def test_a_manifest_that_a_server_announces_must_fit_the_robot_and_its_own_keys(far, changes, cause):
    far.has("state", ["a"], [-1, 0])
    far.has("action", ["a"], [0, 2])
    far.announces(**changes)
    with pytest.raises(PolicyError, match=cause):
        connection(joints={}).open(strict=True)


@pytest.mark.parametrize(("steps", "shape"), [([0], (1, 1, 2)), ([-1, 0], (1, 2, 1))])
def test_a_manifest_that_fits_is_followed_and_its_history_is_sent_as_the_server_asks(far, steps, shape):
    inputs = {"a": {"quantities": ["joint_position(left_pan)"], "history": 2, "centre": [0], "scale": [1]}}
    actions = [{"type": "position_increment", "joints": "left_pan"}]
    far.announces(inputs=inputs, actions=actions, horizon=2, joints=MODEL.arm.joints)
    far.has("state", ["a"], steps)
    assert opened(joints={}).manifest.rate == 10 and far.asked[0]["state"]["a"].shape == shape


def test_the_cell_file_counts_before_what_a_server_announces(far, tmp_path):
    far.announces(rate=5)
    assert (opened().manifest.rate, opened(**manifest_file(tmp_path)).manifest.rate) == (20, 10)


@pytest.mark.parametrize(
    ("first", "more", "cause"),
    [('memory = { h = "g" }', "", "its own memory"), ("", "scale = [1, 2]", "normalised by 2")],
)
def test_a_manifest_file_that_cannot_be_served_is_refused_with_the_cell_file(tmp_path, first, more, cause):
    with pytest.raises(InputError, match=cause):
        connection(**manifest_file(tmp_path, first, more))


@pytest.mark.parametrize(
    ("kind", "fits", "too_much"),
    [
        ("action", [999], [1000]),
        ("action", [0], [-1]),
        ("language", [-255, 0], [-256, 0]),
        ("video", [-1], [-2, -1, 1]),
    ],
)
def test_the_limits_on_steps(far, kind, fits, too_much):
    far.has(kind, ["a"], fits)
    assert opened(probed=False, rate=100)
    far.has(kind, ["a"], too_much)
    with pytest.raises(PolicyError):
        opened(probed=False, rate=100)


def test_a_chunk_may_have_a_thousand_steps(far):
    far.steps = 1000
    assert len(opened(probed=False).act(STATE, NOTHING).actions) == 1000


def test_openpi_gets_a_history_as_rows_and_must_answer_with_actions(far, tmp_path):
    made = opened(address=" WS://127.0.0.1:1", **manifest_file(tmp_path, more="history = 2"))
    assert {name: each.shape for name, each in far.asked[0].items()} == {"a": (2, 1)}
    assert made.manifest.note == "Served over openpi"
    for answer in ({}, "actions"):
        far.infer = lambda observation, answer=answer: answer
        with pytest.raises(PolicyError, match="holds no actions"):
            made.act({"a": np.zeros(2)}, NOTHING)


def test_openpi_gets_every_camera_that_the_cell_file_gives_it(far, tmp_path):
    cameras = {"top": "front", "more": {"left": "side", "again": "front"}}
    made = opened(address="ws://127.0.0.1:1", cameras=cameras, **manifest_file(tmp_path))
    assert made.served.cameras == ("front", "side") and far.asked[0].keys() == {"a", "top", "more"}


# On the robot


def identified(passed_as=""):
    policy = RemotePolicy(entry(), MODEL.arm, None, passed_as=passed_as)
    assert (policy.hash, policy.data, policy.take_change()) == ("", b"", False)
    policy.identify()
    return policy


def test_a_pass_is_lost_once_and_only_to_another_policy(far):
    first = identified()
    assert (first.hash, first.data, first.manifest) == (opened().hash, opened().data, opened().manifest)
    same = identified(first.hash)
    assert (same.passed_as, same.take_change(), far.log[-1]) == (first.hash, False, "close")
    far.value = 0.25
    other = identified(first.hash)
    assert (other.passed_as, other.take_change(), other.take_change()) == ("", True, False)


def test_a_refused_probe_costs_no_pass_and_no_identity_and_an_unverified_server_is_not_probed_again(far):
    known, far.value = identified(), PolicyError("no")
    digest = known.hash
    known.identify()
    assert known.hash == identified(digest).passed_as == digest
    unverified = identified()
    far.asked.clear()
    unverified.identify()
    assert not far.asked


@pytest.mark.parametrize(("waiting", "left"), [("v1", ""), ("v3", "v3")])
def test_a_version_that_is_withdrawn_does_not_come_back_as_the_pending_one(bundles, waiting, left):
    versions = Versions(bundles, ["v1", "v2"])
    versions.deploy(waiting)
    versions.withdraw("v1")
    assert (versions.history, versions.pending) == (["v2"], left)


# In the twin


def added(**changes):
    server = entry(**changes)
    return register_served(probed_data(server, MODEL), server).data()


def test_a_server_is_added_patiently_and_let_go(far):
    model = with_cell(MODEL, policies=Policies((entry(name="other"), entry())))
    version = version_named("FAR", model, ())
    assert server_of(version.data(), "far") == entry() and (set(far.timeouts), far.log[-1]) == ({10}, "close")
    assert version_named("far", MODEL, ()).hash == version.hash
    with pytest.raises(InputError):
        probed_data(entry(name="far away"), MODEL)
    far.value = NoAnswer(10.0)
    with pytest.raises(InputError, match="the server of far at"):
        added()
    with pytest.raises(InputError, match="does not have its address"):
        server_of(b"", "far")


def test_a_served_version_keeps_its_own_copy_of_the_manifest(tmp_path):
    given = manifest_file(tmp_path)
    data, text = added(**given), Path(given["manifest"]).read_text()
    Path(given["manifest"]).unlink()
    assert Path(server_of(data, "far").manifest).read_text() == text


def test_each_trial_has_one_connection_of_its_own(far):
    with twin_policies.policy_for_trials(added(), MODEL) as policy:
        far.log.clear()
        memory = policy.act(STATE, policy.act(STATE, np.ones(1)).memory).memory
        assert (far.log.count("open"), far.log.count("close"), memory.tolist(), policy.steps) == (1, 0, [1], 1)
        policy.act(STATE, NOTHING)
        assert (far.log.count("open"), far.log.count("close")) == (2, 1)
        assert (policy.info.name, policy.info.hash) == ("far", opened().hash)
    assert far.log[-1] == "close"


@pytest.mark.parametrize("change", [0.25, PolicyError("refused")])
def test_a_trial_of_a_server_that_has_changed_is_an_error(far, change):
    data, far.value = added(), change
    cause = "refused" if isinstance(change, Exception) else "no longer runs"
    with twin_policies.policy_for_trials(data, MODEL) as policy, pytest.raises(TrialError, match=cause):
        policy.act(STATE, NOTHING)


@pytest.mark.parametrize("verified", [True, False])
def test_trials_take_turns_only_at_an_unverified_server(far, verified):
    far.value = lambda: 0 if verified else len(far.log)
    data, far.value = added(), 0
    with twin_policies.policy_for_trials(data, MODEL) as policy:
        assert len(policy.act(STATE, NOTHING).actions) == 2
        locks = list(policies_folder().glob("tcp*.lock"))
        assert len(locks) == (not verified)
        for each in locks:
            with pytest.raises(Timeout):
                FileLock(each).acquire(timeout=0)


def scorer(data):
    return twin_policies.policy_for_scoring(data, "far", lambda: MODEL)


def is_asked(far, policy, takes=0.0):
    far.takes, before = takes, len(far.asked)
    try:
        answer = policy.act(STATE, NOTHING)
    except TrialError:
        answer = None
    assert answer is None or len(answer.actions) == 2
    return len(far.asked) > before


def test_the_twin_gives_a_server_its_pictures_and_scores_none_that_is_unverified(far):
    far.has("video", ["front"])
    data = added()
    inputs = STATE | {"camera front": [np.full((4, 6, 3), 7, np.uint8)]}
    with twin_policies.policy_for_trials(data, MODEL) as policy:
        for each in policy, scorer(data):
            far.asked.clear()
            each.act(inputs, NOTHING)
            assert np.array_equal(far.asked[-1]["video"]["front"], np.full((1, 1, 4, 6, 3), 7))
    del far.config["video"]
    far.value = lambda: len(far.log)
    assert not is_asked(far, scorer(added(name="unsteady")))


@pytest.mark.parametrize(("first", "share"), [("", 0.025), ("horizon = 1", 0.0125)])
def test_a_server_is_left_alone_for_a_minute_once_scoring_has_taken_a_second_over_its_share(
    far, tmp_path, first, share
):
    policy = scorer(added(**manifest_file(tmp_path, first)))
    for _ in range(2):
        assert is_asked(far, policy) and is_asked(far, policy)
        assert is_asked(far, policy, 0.5 + share) and is_asked(far, policy, 0.499 + share)
        assert is_asked(far, policy, 0.002 + share) and far.log[-1] == "close"
        far.clock += 59.9
        assert not is_asked(far, policy)
        far.clock += 0.2
    assert far.log.count("open") == 3


def test_a_server_that_fails_to_be_scored_is_left_alone(far):
    policy = scorer(added())
    far.value = LinkError("gone")
    with pytest.raises(TrialError, match="gone"):
        policy.act(STATE, NOTHING)
    assert not is_asked(far, policy)


def test_a_bundle_is_scored_as_it_is_and_tried_only_where_it_fits(bundles):
    assert isinstance(scorer(bundles[0].data), Bundle)
    with pytest.raises(InputError), twin_policies.policy_for_trials(bundles[0].data, MODEL):
        pass
