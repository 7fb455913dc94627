"""The behavioural layer gives a camera policy the twin's pictures."""

import dataclasses
import math
from functools import cache

import numpy as np
import pytest
from msgspec.structs import replace
from picture_policies import push, push_policy

from twindeck.comms.messages import Decision, Percept, Sample
from twindeck.twin.fidelity.behavioural import BehaviouralLayer
from twindeck.twin.fidelity.shadow import Trajectory
from twindeck.twin.fidelity.twin_pictures import TwinPictures
from twindeck.twin.gate.packed_twin import PackedTwin
from twindeck.twin.gate.rollout import runner_for
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.world.scenario import Scenario


@cache
def stream(**changes):
    """Of a slow policy, so that one episode has enough decisions."""
    told = []
    scenario = Scenario("a", "nominal", {"latency": 150, **changes})
    runner_for(PackedTwin.of(push()), "mujoco").begin(push_policy(), scenario, 2, emit=told.append).advance(300)
    return told


def metrics(messages, model=None):
    model = model or push()
    layer = BehaviouralLayer(model.arm, model.cell.task, {push_policy().hash: push_policy()}, TwinPictures(model))
    found = {}
    for each in messages:
        if isinstance(each, Percept):
            layer.perceived(each)
        elif isinstance(each, Decision):
            layer.decided(each.sensed, each)
        elif isinstance(each, Sample):
            twin = Trajectory(np.array([each.position]), np.array([each.velocity]), np.zeros((1, 0)))
            found = layer.advance(np.array([each.time]), twin)
    return found


def with_decisions(change):
    return [change(each) if isinstance(each, Decision) else each for each in stream()]


def test_the_policy_agrees_with_its_twin_until_the_real_pictures_mislead_it():
    usual = metrics(stream())
    assert usual["kl"] < 0.02 and 0.03 <= usual["sensing_delay"] <= 0.08
    assert metrics(stream(light_colour=70, light_tint=-50))["kl"] > 0.2


@pytest.mark.parametrize("lacking", ["picture", "pose", "objects"])
def test_without_a_picture_the_cameras_pose_or_the_objects_it_is_not_measurable(lacking):
    model = push()
    messages = stream()
    if lacking == "picture":
        messages = with_decisions(lambda each: replace(each, pictures={}))
    elif lacking == "objects":
        messages = [each for each in messages if not isinstance(each, Percept)]
    else:
        unplaced = replace(model.cell.cameras[0], kind="usb", position=None)
        model = dataclasses.replace(model, cell=replace(model.cell, cameras=(unplaced,)))
    found = metrics(messages, model)
    assert math.isnan(found["kl"]) and math.isnan(found["action_distance"]) and found["chunk_disagreement"] > 0


@pytest.mark.parametrize(("cost", "fewest", "most"), [(0.1, 3, 6), (0.3, 0, 0)])
def test_a_slow_policy_is_asked_for_an_eighth_of_the_time_and_a_very_slow_one_never(monkeypatch, cost, fewest, most):
    messages = with_decisions(lambda each: replace(each, time=each.sensed + cost))
    asked = []
    act = Bundle.act
    monkeypatch.setattr(Bundle, "act", lambda *arguments: asked.append(1) or act(*arguments))
    assert math.isnan(metrics(messages)["kl"]) and fewest <= len(asked) <= most
