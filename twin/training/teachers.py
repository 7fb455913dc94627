"""Which expert teaches in a cell. It goes by the task, so a cell keeps its expert through a copy or another name."""

from twindeck.twin.errors import InputError, listed
from twindeck.twin.experts.expert import Expert
from twindeck.twin.experts.pick import PickExpert
from twindeck.twin.experts.push import PushExpert
from twindeck.twin.experts.station import StationExpert
from twindeck.twin.physics.model import Model
from twindeck.twin.policy.bundle import Bundle

_EXPERTS: tuple[type[Expert], ...] = (PickExpert, PushExpert, StationExpert)


def teacher_of(model: Model, policy: Bundle) -> type[Expert] | None:
    return next((each for each in _EXPERTS if each.knows(model) and each.speaks(policy.manifest, policy.steps)), None)


def teacher_of_recipe(model: Model, recipe: str) -> type[Expert]:
    expert = next((each for each in _EXPERTS if each.knows(model)), None)
    if expert is None:
        raise InputError(f"no scripted expert knows the task of {model.cell.name}, so it has no recipes")
    if recipe not in expert.recipes:
        raise InputError(f"there is no recipe {recipe!r}; the recipes are {listed(expert.recipes)}")
    return expert
