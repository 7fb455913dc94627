import random

import numpy as np
import pytest
from msgspec.structs import replace

from twindeck.comms.requests import HandBack, Inject, Jog, Release, Reset, RollBack, Run, Stop, TakeOver
from twindeck.twin.physics.clearance import Clearance
from twindeck.twin.physics.model import Model
from twindeck.twin.spec.cell import Box


def linear(x, y, z):
    return Jog(velocity=(x, y, z, 0, 0, 0))


def joint(index, speed):
    return Jog("joint", tuple(speed * (each == index) for each in range(6)))


def with_safety(model, **changes):
    return Model(replace(model.cell, safety=replace(model.cell.safety, **changes)), model.stock, model.stock)


def driven(bench, **options):
    cell = bench(mode="hold", **options)
    cell.take_over()
    return cell


def test_it_slides_along_the_table_and_backs_out(bench):
    cell = driven(bench)
    cell.run(1.2, linear(0, 0, -0.24))
    landed = cell.tool
    cell.run(1.0, linear(-0.1, 0, -0.1))
    assert cell.tool - landed == pytest.approx([-0.098, 0, 0], abs=0.005)
    assert cell.tool[2] > 0.012, "the fingertips are 10 mm below the tool point"
    cell.run(0.5, linear(0, 0, 0.1))
    assert cell.tool[2] > 0.055
    assert cell.reasons == {"held back by the table"}


def test_it_slides_along_the_edge_of_the_workspace(bench):
    cell = driven(bench)
    cell.run(2.5, linear(0.2, -0.05, 0))
    assert cell.tool[:2] == pytest.approx([0.756, -0.124], abs=0.004)
    assert "held back by the edge of the workspace" in cell.reasons


def test_the_whole_arm_stays_out_of_a_zone_that_the_tool_would_pass_under(bench, demo):
    zone = Box((0.3, -0.3, 0.35), (0.7, -0.2, 0.6), "lamp")
    cell = driven(bench, model=with_safety(demo, keep_out=(zone,)))
    cell.run(2, linear(0, -0.2, 0))
    assert -0.2 < cell.tool[1] < -0.01
    assert "held back by the keep-out zone lamp" in cell.reasons


def test_an_arm_that_starts_in_a_zone_can_leave_but_go_no_deeper(bench, demo):
    cell = driven(bench, model=with_safety(demo, keep_out=(Box((0.3, -0.2, 0.0), (0.6, 0.2, 0.21)),)))
    start = cell.tool
    cell.run(0.5, linear(0, 0, -0.1))
    assert cell.tool[2] >= start[2] - 1e-4
    cell.run(0.8, linear(0, 0, 0.1))
    assert cell.tool[2] > start[2] + 0.06


@pytest.mark.parametrize(
    ("jog", "seconds", "reason"),
    [(joint(5, -1.0), 5, "the limit of wrist_3_joint"), (Jog("joint", (0, -0.5, 0.6, 0, 0, 0)), 5, "the arm itself")],
)
@pytest.mark.unmutated
def test_a_joint_jog_stops_short_of_its_limit_and_of_the_arm(bench, demo, jog, seconds, reason):
    cell = driven(bench, model=with_safety(demo, workspace=None))
    cell.run(seconds, jog)
    assert f"held back by {reason}" in cell.reasons
    assert cell.commands.min() > -2 * np.pi
    cell.assert_smooth()


@pytest.mark.unmutated
def test_it_slows_near_a_singularity_and_comes_back(bench, demo):
    cell = driven(bench, model=with_safety(demo, workspace=None))
    cell.run(3.5, linear(0.24, 0, 0))
    assert "slowed near a singularity" in cell.reasons
    stretched = cell.tool
    cell.run(3, linear(-0.24, 0, 0))
    assert cell.tool[0] < stretched[0] - 0.1
    cell.assert_smooth()


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.unmutated
def test_no_random_sequence_of_orders_and_faults_passes_a_limit(bench, demo, seed):
    chance, cell = random.Random(seed), bench(seed=seed)
    safety, geometry = demo.cell.safety, Clearance(demo.arm.mjcf, demo.cell.safety.keep_out)
    others = (Stop(), Reset(), Run(), HandBack(), Release(), RollBack(), Inject("latency", 80), Inject("push", 30))
    last = {"tool": cell.tool, "speed": 0.0, "joints": np.zeros(6), "command": cell.plant.home[:6]}

    def check():
        command = cell.controller.motion.command
        tool, joints = geometry.move(np.append(command[:6], 0.0)), np.abs(command[:6] - last["command"])
        speed = np.linalg.norm(tool - last["tool"]) / 0.002
        assert geometry.distances(0.001).min(initial=1) > 0
        assert (tool >= safety.workspace.low).all() and (tool <= safety.workspace.high).all()
        assert speed <= safety.tool_speed
        if cell.supervisor.mode == "teleop":
            assert speed <= 0.25 or joints.max() < last["joints"].max(), "only braking may be faster than 250 mm/s"
        elif cell.supervisor.mode != "policy":
            assert not joints.any() or joints.max() < last["joints"].max(), "motion while it must stand still"
        last.update(tool=tool, speed=speed, joints=joints, command=command[:6])

    for _ in range(14):
        if chance.random() < 0.35:
            cell.ask(chance.choice(others))
            cell.run(chance.uniform(0.1, 0.8), until=check)
            continue
        for order in (Reset(), TakeOver(), Jog()):
            cell.ask(order)
        wild = tuple(chance.uniform(-3, 3) * (chance.random() < 0.6) for _ in range(6))
        cell.run(chance.uniform(0.3, 2.0), Jog(chance.choice(["base", "tool", "joint"]), wild), until=check)
    cell.assert_smooth()


@pytest.mark.unmutated
def test_skipping_the_projection_in_free_space_changes_nothing(bench, monkeypatch):
    def commands():
        cell = bench()
        cell.run(3.0)
        cell.take_over()
        cell.run(2.5, Jog(velocity=(0.1, 0.1, -0.25, 0, 0, 0)))
        assert any("held back" in each for each in cell.reasons)
        return cell.commands

    quick = commands()
    monkeypatch.setattr("twindeck.twin.agent.safety.filter._plainly_allowed", lambda *_: False)
    assert commands() == pytest.approx(quick, abs=1e-9)
