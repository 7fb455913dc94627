"""The whole trip through the real LeRobot: takeovers, a dataset, its own training, ``policy add`` and the gate."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from twindeck.comms.messages import Asset, EpisodeStarted
from twindeck.comms.requests import HandBack, Jog, TakeOver
from twindeck.console.cli.sim import build_agent
from twindeck.twin.agent.supervisor import Console
from twindeck.twin.logs.recorder import Recorder
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.policy.lerobot_adding import OFFLINE
from twindeck.twin.policy.picture_inputs import still
from twindeck.twin.policy.registry import find_version

ENVIRONMENT = Path(sys.prefix) / "lerobot"
TRAINING = """
--dataset.repo_id=local/pushes --dataset.root=set --dataset.video_backend=pyav --output_dir=run --steps=200
--batch_size=4 --num_workers=0 --log_freq=50 --wandb.enable=false --policy.type=act --policy.device=cpu
--policy.push_to_hub=false --policy.pretrained_backbone_weights=null --policy.dim_model=64 --policy.n_heads=4
--policy.dim_feedforward=128 --policy.n_encoder_layers=1 --policy.n_vae_encoder_layers=1 --policy.chunk_size=20
--policy.n_action_steps=15 --policy.optimizer_lr=1e-3
"""
# As LeRobot's own evaluation does it, on frames that its own loader decodes.
ITS_OWN_ACTIONS = """
import numpy as np
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from lerobot.policies.act.modeling_act import ACTPolicy
from lerobot.policies.factory import make_pre_post_processors

folder = "run/checkpoints/last/pretrained_model"
policy, dataset = ACTPolicy.from_pretrained(folder), LeRobotDataset("local/pushes", root="set", video_backend="pyav")
before, after = make_pre_post_processors(policy.config, folder)
rows = []
for index in range(0, len(dataset), len(dataset) // 20):
    frame = {name: dataset[index][name] for name in policy.config.input_features}
    policy.reset()
    rows.append(frame | {"actions": np.concatenate([after(policy.select_action(before(frame))) for _ in range(15)])})
np.savez("theirs.npz", **{name: np.array([np.asarray(row[name]) for row in rows]) for name in rows[0]})
"""
pytestmark = [
    pytest.mark.slow,
    pytest.mark.timeout(3600),
    pytest.mark.skipif(not os.environ.get("LEROBOT_TRIP"), reason="make test-lerobot runs it"),
]


def in_lerobot(folder, *arguments):
    command = ["unshare", "--map-root-user", "--net", ENVIRONMENT / "bin" / "python", *arguments]
    environment = os.environ | OFFLINE | {"HF_HOME": str(folder / "cache")}
    done = subprocess.run(command, capture_output=True, text=True, cwd=folder, env=environment)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stderr


def record_takeovers(log, seconds):
    """In each push, an operator takes over, moves the paddle a little to one side, and hands back."""
    agent, recorder = build_agent("push", None, 0, [], paced=False, pictures=True), Recorder(log)
    for message in (*(Asset(*each) for each in agent.assets.items()), agent.description):
        recorder.write(message)
    orders, random = {}, np.random.default_rng(0)

    def emit(message):
        recorder.write(message)
        if isinstance(message, EpisodeStarted):
            aside = Jog(velocity=(random.uniform(-0.04, 0.04), 0, 0, 0, 0, 0))
            orders.update({tick + 50: TakeOver(), tick + 55: Jog(), tick + 260: HandBack()})
            orders.update(dict.fromkeys(range(tick + 60, tick + 260, 10), aside))

    agent.emit = emit
    for tick in range(round(seconds / agent.period)):
        if order := orders.pop(tick, None):
            agent.request(Console(b"", "a", "operator"), order, agent.time, agent.time)
        agent.tick(agent.time)
    recorder.close()


def test_takeovers_become_an_act_policy_that_acts_as_in_lerobot_and_is_gated(twindeck, tmp_path, capsys):
    def show(*lines):
        with capsys.disabled():
            print(*lines, sep="\n", flush=True)

    record_takeovers(log := tmp_path / "takeovers.mcap", 40)
    show(twindeck("dataset", log, "--out", tmp_path / "set", "--fps", 20, "--size", "96x72").out)
    trained = in_lerobot(tmp_path, "-m", "lerobot.scripts.lerobot_train", *TRAINING.split())
    show(*(line for line in trained.splitlines() if "loss:" in line))
    added = twindeck("policy", "add", tmp_path / "run", "--name", "act", "--robot", "push", "--lerobot", ENVIRONMENT)
    assert "Added act" in added.out, added.err

    in_lerobot(tmp_path, "-c", ITS_OWN_ACTIONS)
    theirs, bundle = np.load(tmp_path / "theirs.npz"), Bundle(find_version("act").data())
    assert (bundle.manifest.rate, bundle.manifest.horizon, bundle.steps) == (20, 15, 20)
    ours = []
    for index, picture in enumerate(theirs["observation.images.front"]):
        states = {name: theirs[name][index].astype(float) for name in bundle.manifest.inputs}
        pictures = still(bundle.manifest, {"front": np.rint(255 * picture.transpose(1, 2, 0)).astype(np.uint8)})
        ours.append(bundle.act(states | pictures, np.zeros(0)).actions[:15])
    difference = np.abs(np.array(ours) - theirs["actions"]).max()
    show(f"On {len(ours)} of the dataset's frames, our actions are within {difference:.1e} rad of LeRobot's")
    assert difference < 1e-4 and np.ptp(theirs["actions"], axis=0).max() > 0.05

    gated = twindeck("gate", "act", "--against", "push-v2", "--robot", "push")
    show(gated.out)
    assert gated.status in (0, 1) and "nominal" in gated.out, gated.err
