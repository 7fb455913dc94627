"""Scripted demonstrations of the ALOHA handover, and a chunk policy that is trained on them alone."""

import numpy as np
import torch

from twindeck.twin.physics import rotations
from twindeck.twin.physics.kinematics import Kinematics
from twindeck.twin.policy.manifest import PolicyAnswer
from twindeck.twin.policy.manifest_files import manifest_from

RATE = 20
CHUNK = 20
MANIFEST = {
    "rate": RATE,
    "horizon": 10,
    "inputs": {"state": ["joint_position", "joint_command", "position(box)"]},
    "actions": [{"type": "position"}],
}
RIGHT, LEFT = 0, 1
ACROSS, _, UP = np.eye(3)
MEETING = np.array([0.0, 0.5, 0.22])


def turned(axis, angle):
    return np.array([np.cos(angle / 2), *np.sin(angle / 2) * np.eye(3)[axis]])


STOOPING = rotations.product(turned(2, np.pi), turned(1, np.radians(60)))
ROLLED = turned(0, np.pi / 2)


def reach(kinematics, pose, group, point, orientation):
    joints = list(kinematics.arm.groups[group].joints)
    pose = pose.copy()
    for _ in range(30):
        kinematics.move(pose)
        position, rotation = kinematics.tool_of(group)
        turn = rotations.product(orientation, rotations.inverse(rotations.quaternion_of(rotation)))
        error = np.concatenate([point - position, rotations.rotation_vector(turn)])
        jacobian = kinematics.tool_jacobians()[group][:, joints]
        pose[joints] += np.clip(
            np.linalg.solve(jacobian.T @ jacobian + 1e-4 * np.eye(6), jacobian.T @ error), -0.3, 0.3
        )
    return pose


def script(arm, home, box):
    """Joint targets for each step, in the model's order."""
    kinematics = Kinematics(arm)
    moves = [
        (1.2, (box + 0.08 * UP, False), (MEETING - 0.12 * ACROSS, False)),
        (0.8, (box - 0.005 * UP, False), None),
        (0.6, (box - 0.005 * UP, True), None),
        (0.6, (box + 0.08 * UP, True), None),
        (1.0, (MEETING, True), None),
        (0.8, None, (MEETING - 0.005 * ACROSS, False)),
        (0.6, None, (MEETING - 0.005 * ACROSS, True)),
        (0.6, (MEETING, False), None),
        (0.8, (MEETING + 0.08 * ACROSS + 0.05 * UP, False), None),
    ]
    targets = [home]
    for seconds, *goals in moves:
        start = pose = targets[-1]
        for group, goal, orientation in zip((RIGHT, LEFT), goals, (STOOPING, ROLLED), strict=True):
            if goal is not None:
                pose = reach(kinematics, pose, group, goal[0], orientation)
                fingers = list(arm.groups[group].grippers)
                pose[fingers] = (arm.shut if goal[1] else arm.opened)[fingers]
        targets += list(np.linspace(start, pose, round(seconds * RATE) + 1)[1:])
    return np.array(targets[1:] + targets[-1:] * 100)[:, arm.model_order]


class Demonstrator:
    """Plays the script with noise on its targets, and keeps each state with the clean targets that follow it."""

    hash = "script"
    steps = 1

    def __init__(self, arm, home, noise, random):
        self.manifest = manifest_from({**MANIFEST, "name": "script", "horizon": 1})
        self.arm, self.home, self.noise, self.random = arm, home, noise, random
        self.states, self.chunks = [], []

    def act(self, inputs, memory):
        step = len(self.states)
        if not step:
            self.targets = script(self.arm, self.home, inputs["state"][-3:])
        if step % 10 == 0:
            self.error = self.random.normal(0, self.noise * np.where(self.arm.slides, 0.05, 1)[self.arm.model_order])
        self.states.append(inputs["state"])
        self.chunks.append(self.targets[step : step + CHUNK])
        return PolicyAnswer(self.targets[step : step + 1] + self.error)

    def interrupt(self):
        pass


class ChunkNetwork(torch.nn.Module):
    def __init__(self, states, chunks):
        super().__init__()
        self.register_buffer("centre", states.mean(0))
        self.register_buffer("scale", states.std(0) + 1e-3)
        self.register_buffer("middle", chunks.mean((0, 1)))
        self.register_buffer("reach", chunks.std((0, 1)) + 1e-3)
        layers = [torch.nn.Linear(states.shape[1], 256), torch.nn.SiLU(), torch.nn.Linear(256, 256), torch.nn.SiLU()]
        self.layers = torch.nn.Sequential(*layers, torch.nn.Linear(256, chunks[0].numel()))

    def forward(self, state):
        return self.layers((state - self.centre) / self.scale).unflatten(1, (CHUNK, -1)) * self.reach + self.middle


def trained(demonstrators, updates=6000):
    torch.manual_seed(0)
    states = torch.tensor(np.concatenate([each.states for each in demonstrators]), dtype=torch.float32)
    chunks = torch.tensor(np.concatenate([each.chunks for each in demonstrators]), dtype=torch.float32)
    network = ChunkNetwork(states, chunks)
    optimiser = torch.optim.Adam(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=updates)
    for rows in torch.randint(len(states), (updates, 128)):
        optimiser.zero_grad()
        ((network(states[rows]) - chunks[rows]) / network.reach).abs().mean().backward()
        optimiser.step()
        schedule.step()
    return network.eval()
