"""Holds the constants that tune the motion: fixed inputs must give the trajectories in replay.json.

After a change that is meant to alter the motion, run this file with RECORD_REPLAY=1, and read the difference.
"""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from perfect_cell import with_safety, with_task
from pretend_cell import robot_model, start_pose

from twindeck.comms.requests import Jog, Run
from twindeck.twin.spec.cell import Box

REFERENCE = Path(__file__).with_name("replay.json")
TOLERANCE = 2e-5  # rad or m
DEMO = robot_model("demo")
OPEN = with_safety(DEMO, workspace=None)


def away(*offsets):
    return start_pose(DEMO) + np.pad(offsets, (0, 7 - len(offsets)))


def line(*speeds):
    return Jog(velocity=(*speeds, *[0] * (6 - len(speeds))))


LOW = away(0.3, 0.22, 0.1, -0.32)
# The cell, the robot's options, and then seconds of a jog, or of the policy.
SCRIPTS = {
    "drag": (DEMO, {"period": 0.002}, (0.3, Jog(target=(0.47, 0.02, 0.22), speed=0.2)), (0.06, Jog())),
    "jogged home": (DEMO, {"position": LOW}, (1.6, Jog(home=True, speed=0.25))),
    "jogged home by a joint": (DEMO, {"position": away(0, 0, 0, 0, 0, 0.6)}, (1, Jog(home=True, speed=0.25))),
    "sent home": (DEMO, {"position": LOW}, (1, None)),
    "sent home slowly": (with_safety(DEMO, tool_speed=0.2), {"position": LOW}, (0.5, None)),
    "sent home by a joint": (DEMO, {"position": away(0, 0, 0, 0, 0, 0.8)}, (0.8, None)),
    "nearly home": (with_task(DEMO, clear_height=0.5), {"position": away(0.11)}, (0.2, None)),
    "as good as home": (with_task(DEMO, clear_height=0.5), {"position": away(0.09)}, (0.2, None)),
    "table": (DEMO, {"position": LOW}, (0.7, line(0.05, 0, -0.24)), (0.2, line(0, 0.1, 0.1, 0.3))),
    "table by a joint": (DEMO, {"position": LOW}, (0.7, Jog("joint", (0, 0.4, 0, 0, 0, 0)))),
    "edge": (with_safety(DEMO, workspace=Box((0, -0.05, 0), (0.5, 1, 1))), {}, (0.6, line(0.17, -0.17))),
    "outside": (with_safety(DEMO, workspace=Box((0, 0.02, 0), (1, 1, 1))), {}, (0.3, line(0.1, -0.1))),
    "joint limit": (OPEN, {"position": away(0, 0, 0, 0, 0, -4.2)}, (0.6, Jog("joint", (0.1, 0, 0, 0, 0, -1)))),
    "table near a joint limit": (OPEN, {"position": LOW - 4.2 * np.eye(7)[5]}, (0.7, line(0.05, 0, -0.24))),
    "zone": (with_safety(DEMO, keep_out=(Box((0.3, -0.3, 0.35), (0.7, -0.2, 0.6)),)), {}, (1, line(0, -0.24))),
    "zone at a finger": (
        with_safety(DEMO, keep_out=(Box((0.5, -0.2, 0), (0.7, 0.2, 0.22)),)),
        {"position": away(0, 0, 0, 0, 0, 0.7)},
        (0.6, line(0.1)),
    ),
    "stretched": (OPEN, {"position": away(0, 0.9, -1.65, 0.75)}, (0.8, line(0.24)), (0.3, line(-0.24))),
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_the_motion_is_as_recorded(perfect, name):
    model, options, *steps = SCRIPTS[name]
    cell = perfect(model, **options)
    for seconds, jog in steps:
        (cell.take_over() if jog else cell.must(Run())).run(seconds, jog)
    assert cell.mode != "hold"
    assert "home" not in name or "clip" not in [kind for _, kind, *_ in cell.record]
    written = np.array(cell.robot.written)
    found = written[np.linspace(0, len(written) - 1, 9)[1:].astype(int)]
    recorded = json.loads(REFERENCE.read_text())
    if os.environ.get("RECORD_REPLAY"):
        recorded[name] = found.round(6).tolist()
        REFERENCE.write_text(json.dumps(recorded).replace("], ", "],\n").replace(": [", ": [\n") + "\n")
    assert found == pytest.approx(np.array(recorded[name]), abs=TOLERANCE)
