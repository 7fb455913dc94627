"""What training needs of a scripted expert."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from twindeck.twin.arrays import Floats
from twindeck.twin.physics.model import Model
from twindeck.twin.policy.manifest import Manifest
from twindeck.twin.world.world import World


@dataclass(frozen=True)
class Recipe:
    """How a policy that comes with a cell is made."""

    manifest: Mapping[str, Any]  # without a name or a normalisation
    steps: int  # of a chunk
    rounds: int
    episodes: int  # a round
    randomisation: float  # 0 trains on the nominal model, and 1 over the widest ranges about it


class Expert(ABC):
    """It knows where everything really is, and keeps no state, so it can advise from anywhere."""

    recipes: ClassVar[Mapping[str, Recipe]]

    @abstractmethod
    def __init__(self, world: World, model: Model, manifest: Manifest, steps: int, recipe: str) -> None:
        """It answers as ``manifest`` has it, in chunks of ``steps``. ``recipe`` is empty for fine-tuning."""

    @staticmethod
    @abstractmethod
    def knows(model: Model) -> bool:
        """Whether this is its task."""

    @staticmethod
    @abstractmethod
    def speaks(manifest: Manifest, steps: int) -> bool:
        """Whether it can give that policy's kind of action."""

    @abstractmethod
    def advise(self, command: Floats) -> Floats:
        """(steps, numbers): what to do, now that the joints are commanded to be there."""

    @abstractmethod
    def astray(self, command: Floats, actions: Floats, direction: Floats) -> Floats:
        """``actions``, but leading the tool off along x, y, z and yaw, each from -1 to 1."""
