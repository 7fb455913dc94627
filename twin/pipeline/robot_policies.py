"""The policies that a robot has, loaded for its twin."""

from functools import partial

from twindeck.twin.agent.remote.twin_policies import policy_for_scoring
from twindeck.twin.errors import InputError
from twindeck.twin.physics.model import Model
from twindeck.twin.pipeline.stage_results import DescribedRobot
from twindeck.twin.policy.manifest import Policy


def update_policies(policies: dict[str, Policy], robot: DescribedRobot) -> None:
    """By their hashes, and in place, since the twin shares them."""
    description = robot.description
    for info in description.policies if description.model else ():
        if not info.hash:
            continue
        if info.hash not in robot.assets:
            raise InputError(f"the robot's policy {info.name} is missing or damaged")
        if info.hash not in policies:
            model = partial(Model.described, description, robot.assets)
            policies[info.hash] = policy_for_scoring(robot.assets[info.hash], f"policy {info.name}", model)
    for name in policies.keys() - set(description.assets):
        del policies[name]
