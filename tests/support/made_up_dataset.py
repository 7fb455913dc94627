"""A small LeRobot dataset of an SO-101 that follows its commands a tenth of a second late."""

import json

import numpy as np
import polars as pl

JOINTS = ("shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper")
FRAMES = 120


def write_dataset(root, episodes=4, spoiled=None, joint="elbow_flex", actions=True):
    """In the ``spoiled`` episode, that joint is pushed aside about 2.5 s in."""
    rng = np.random.default_rng(0)
    time = np.arange(FRAMES) / 30
    tables = []
    for number in range(episodes):
        phases, middle = rng.uniform(0, 6, 6), np.array([*rng.uniform(-15, 15, 5), 40])
        action, state = (middle + 20 * np.sin(1.5 * (time[:, None] - lag) + phases) for lag in (0, 0.1))
        if number == spoiled:
            state[:, JOINTS.index(joint)] += 30 * np.exp(-(((time - 2.5) / 0.15) ** 2))
        columns = {"observation.state": (state / 100).tolist(), "timestamp": time, "episode_index": [number] * FRAMES}
        tables.append(pl.DataFrame(columns | ({"action": (action / 100).tolist()} if actions else {})))
    vector = {"dtype": "float32", "shape": [6], "unit": "SI", "names": [f"{name}.pos" for name in JOINTS]}
    features = {name: vector for name in ("observation.state", "action") if name in tables[0]}
    info = {"codebase_version": "v3.0", "robot_type": "so101_follower", "fps": 30, "features": features}
    (root / "data/chunk-000").mkdir(parents=True)
    (root / "meta").mkdir()
    (root / "meta/info.json").write_text(json.dumps(info | {"total_episodes": episodes}))
    pl.concat(tables).write_parquet(root / "data/chunk-000/file-000.parquet")
    return root
