"""Which controller a robot needs."""

from twindeck.twin.agent.arm_controller import ArmController
from twindeck.twin.agent.controller import Controller
from twindeck.twin.agent.walker_controller import WalkerController
from twindeck.twin.agent.wheeled_controller import WheeledController
from twindeck.twin.physics.arm import Arm


def controller_for(arm: Arm) -> type[Controller]:
    if arm.walks:
        return WalkerController
    return WheeledController if arm.wheels else ArmController
