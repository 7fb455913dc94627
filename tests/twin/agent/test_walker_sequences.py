"""Random requests and mishaps on a real walker, judged by what reaches its servos and by what its status says.

``SEQUENCES`` in the environment asks for more. A failure prints its seed and its steps.
"""

import os
import random
from collections import Counter
from concurrent.futures import Future

import numpy as np
import pytest
from small_walker import small_walker
from walker_rig import PERIOD, WalkerRig, steering

from twindeck.comms.messages import AuditEntry, Decision
from twindeck.comms.requests import (
    Acknowledge,
    Deploy,
    HandBack,
    Jog,
    Release,
    Reset,
    RollBack,
    Run,
    SetSpeed,
    Stop,
    TakeOver,
)
from twindeck.twin.agent.inference import Inference
from twindeck.twin.physics.base import tilt_of

STEPS = 16
HUNG_SECONDS = 0.3  # for both versions, one after the other


class WalkerSequence:
    def __init__(self, model, seed, monkeypatch):
        self.random, self.steps, self.seen = random.Random(seed), [], Counter()
        self.rig = WalkerRig(model, real=True)
        self.ailments = {}
        self.asked = False
        """Whether somebody has asked for motion since it last lay limp or was held."""
        self.may_sink = False
        self.stance, self.held = "hold", None
        self.toppled_ticks, self.decided, self.jogged = 0, 0.0, -1.0

        def submit(inference, policy, inputs, memory):
            ailment = self.ailments.get(policy.manifest.name)
            if ailment == "hangs":
                return Future()
            return inference.run(policy, lambda: 1 / 0 if ailment else policy.act(inputs, memory))

        monkeypatch.setattr(Inference, "submit", submit)

    def play(self):
        steps = [self.drive, self.request] * 3 + [self.stop, self.ail, self.lose_readings, self.knock_over] * 2
        self.run(15)
        self.drive()
        for _ in range(STEPS):
            step = self.random.choice([*steps, self.restart])
            self.steps.append(step.__name__)
            step()
            self.run(self.random.choice([1, 3, 15]))

    def drive(self):
        rig = self.rig
        if self.stance == "damp":
            self.ailments.clear()
            rig.world.simulation.reset(rig.world.home)
            rig.put_base(0.2)
            self.run(1)
        self.ask(Acknowledge(tuple(each.id for each in rig.status.unacknowledged)))
        self.ask(Reset())
        self.ask(self.random.choice([Run(), TakeOver()]))
        self.run(2, Jog())
        self.run(self.random.randint(5, 25), steering(0.3, turn=0.2))

    def request(self):
        orders = [Stop(), Stop(damp=True), Reset(), Run(), TakeOver(), HandBack(), Release(), RollBack()]
        self.ask(self.random.choice([*orders, Deploy("brisk", reason="a trial"), SetSpeed(0.5)]))

    def stop(self):
        promised = self.rig.status.safe_state
        self.ask(Stop())
        self.run(1)
        if not self.ailments and not self.toppled_ticks:
            assert self.stance == promised, "Stop did not do what its button said"

    def ail(self):
        self.ailments[self.random.choice(["trot", "brisk"])] = self.random.choice(["hangs", "raises"])

    def lose_readings(self):
        driver = self.rig.driver
        nothing = np.full(len(driver.joints), np.nan)
        losses = [{}, {"base": None}, {"position": nothing}, {"writable": False}, {"blocked": "a door is open"}]
        losses.append({"base": self.rig.base})
        driver.changes = self.random.choice(losses)
        driver.silent = not driver.changes
        self.steps.append(next(iter(driver.changes), "silence"))
        self.run(self.random.choice([3, 15, 30]))
        driver.changes, driver.silent = {}, False

    def knock_over(self):
        self.rig.put_base(0.2, roll=2.5)

    def restart(self):
        self.may_sink = True
        self.rig.agent.close()
        self.rig.start()
        self.asked, self.stance, self.held = False, "hold", None

    def ask(self, order):
        rig = self.rig
        if not isinstance(order, Jog):
            self.steps.append(repr(order))
        expected = isinstance(order, Stop | Release) and rig.status.safe_state == "damp"
        if rig.ask(order) is None:
            self.asked |= isinstance(order, Run | TakeOver)
            self.may_sink |= expected or order == Stop(damp=True)
            if isinstance(order, Jog) and not order.neutral:
                self.jogged = rig.world.time

    def run(self, ticks, jog=None):
        rig = self.rig
        for _ in range(ticks):
            rig.messages.clear()
            rig.driver.sent.clear()
            if jog is not None:
                self.ask(jog)
            self.held = self.held if rig.controller.reading.writable else None
            rig.run(PERIOD)
            status = rig.status
            self.judge_stance(status)
            self.judge_command(status)
            for targets in rig.driver.sent:
                self.judge_targets(status, targets)
            self.seen[self.stance, status.stance] += 1
            self.stance = status.stance

    def judge_stance(self, status):
        rig, stance = self.rig, status.stance
        assert self.asked or stance in ("hold", "damp"), "it moves, and nobody asked"
        assert self.stance != "damp" or stance != "hold", "it was limp, and has stiffened by itself"
        if (self.stance, stance) == ("balance", "damp") and not self.may_sink:
            assert any(each.alarm for each in rig.of(AuditEntry)), "it has collapsed without an alarm"
        if stance in ("hold", "damp") and status.mode not in ("policy", "teleop"):
            self.asked = False
        self.may_sink &= stance == "balance"
        if rig.of(Decision) or stance != "balance" or rig.driver.silent:
            self.decided = rig.world.time
        assert rig.world.time - self.decided < HUNG_SECONDS, "nothing balances it, though it says so"
        watched = rig.driver.sent and not (rig.driver.changes or rig.driver.silent)
        self.toppled_ticks = self.toppled_ticks + 1 if watched and tilt_of(rig.base) > 1.05 else 0
        assert self.toppled_ticks < 5 or stance == "damp", "it lies on the floor with stiff legs"

    def judge_command(self, status):
        steered = status.mode == "teleop" and self.rig.world.time - self.jogged < 0.2
        assert steered or status.mode == "policy" or not any(status.velocity_command), "it is told to go on"

    def judge_targets(self, status, targets):
        assert targets.stiffness.any() != (status.stance == "damp"), "its status is not what its servos are told"
        if status.stance != "hold":
            self.held = None
        elif self.held is None:
            self.held = targets.position
            if "position" not in self.rig.driver.changes:
                assert self.held == pytest.approx(self.rig.world.simulation.position, abs=0.2)
        else:
            assert np.array_equal(targets.position, self.held), "it moves while it is held"


@pytest.mark.timeout(3600)
@pytest.mark.unmutated
def test_a_walker_moves_only_when_asked_and_its_status_is_true(tmp_path, monkeypatch):
    model, seen = small_walker(tmp_path), Counter()
    for seed in range(int(os.environ.get("SEQUENCES", 0)) or 12):
        sequence = WalkerSequence(model, seed, monkeypatch)
        try:
            sequence.play()
        except AssertionError as error:
            error.add_note(f"seed {seed}: {', '.join(sequence.steps)}")
            raise
        seen += sequence.seen
    changes = ("hold", "balance"), ("balance", "damp"), ("damp", "balance"), ("hold", "damp"), ("balance", "hold")
    assert all(seen[each] for each in changes), "the sequences show little"
