"""The real agent on the small walker: in simulation, or through a driver as a real one would be."""

import dataclasses

import numpy as np
from msgspec.structs import replace

from twindeck.comms.events import Code
from twindeck.comms.requests import BASE, Jog, TakeOver
from twindeck.twin.agent.agent import Agent
from twindeck.twin.agent.journal import Journal
from twindeck.twin.agent.supervisor import Console
from twindeck.twin.drivers.hardware import Hardware
from twindeck.twin.physics.base import travel_of
from twindeck.twin.world.conditions import Conditions
from twindeck.twin.world.world import Pace, World

ANA = Console(b"1", "a", "ana")
PERIOD = 0.01


def steering(forward=0.0, left=0.0, turn=0.0):
    return Jog(velocity=(forward, left, 0, 0, 0, turn), group=BASE)


class WorldDriver:
    """Its servos take their gains with each target. ``changes`` are made to every reading."""

    def __init__(self, world):
        self.world, self.joints = world, world.arm.joints
        self.sent, self.changes = [], {}
        self.silent = False
        self._targets = world.home, np.zeros(len(world.home), bool)

    def step(self):
        self.world.damp(*self._targets)

    def read(self):
        return None if self.silent else dataclasses.replace(self.world.read(), **self.changes)

    def write_servos(self, targets):
        self.sent.append(targets)
        self._targets = targets.position, targets.stiffness == 0

    def close(self):
        pass


class WalkerRig:
    def __init__(self, model, real=False, history=None):
        if history is not None:
            policies = replace(
                model.cell.policies, history=history, bundles=model.cell.policies.bundles * bool(history)
            )
            model = dataclasses.replace(model, cell=replace(model.cell, policies=policies))
        self.model = model
        self.world = World(model.stock.mjcf, model.cell, Conditions(), 0, Pace(PERIOD, 3))
        self.driver = WorldDriver(self.world) if real else None
        self.start()

    def start(self):
        """A new agent, which remembers nothing."""
        model, cell = self.model, self.world
        if self.driver is not None:
            parts = model.stock, 1 / PERIOD, None, model.cell.safety, lambda: self.world.time, model.cell.task
            cell = Hardware(lambda: self.driver, *parts)
        self.agent = Agent(model, cell, Journal(), "session", None)
        self.controller, self.messages = self.agent.controller, []
        self.agent.emit = self.messages.append

    @property
    def status(self):
        return self.agent.status(self.world.time)

    @property
    def reason(self):
        return self.status.events.reason.code

    @property
    def base(self):
        return self.world.simulation.scene.base.state()

    def of(self, kind):
        return [message for message in self.messages if isinstance(message, kind)]

    def ask(self, order) -> Code | None:
        refusal = self.agent.request(ANA, order, self.world.time, self.world.time)
        return refusal and refusal.code

    def run(self, seconds, jog=None, until=lambda: False):
        """Gives the base's mean velocity, as a command has it."""
        travel = []
        for _ in range(round(seconds / PERIOD)):
            if jog is not None:
                self.ask(jog)
            self.agent.tick(self.world.time)
            if self.driver is not None:
                self.driver.step()
            travel.append(travel_of(self.base))
            if until():
                break
        return np.mean(travel, axis=0)

    def take_over(self):
        assert self.ask(TakeOver()) is None
        self.run(0.02, Jog())

    def put_base(self, height, roll=0.0):
        self.world.simulation.scene.base.place([0, 0, height, np.cos(roll / 2), np.sin(roll / 2), 0, 0])

    def break_policy(self, name, fault=ZeroDivisionError):
        def act(inputs, memory):
            raise fault("broken")

        self.controller.versions.named(name).act = act
