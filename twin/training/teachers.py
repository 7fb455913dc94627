"""Which expert teaches in a cell. It goes by the task, so a cell keeps its expert through a copy or another name."""

from twindeck.twin.errors import InputError, listed
from twindeck.twin.experts.expert import Expert
from twindeck.twin.experts.pick import PickExpert
from twindeck.twin.experts.push import PushExpert
from twindeck.twin.experts.station import StationExpert
from twindeck.twin.physics.model import Model
from twindeck.twin.policy.bundle import Bundle

_EXPERTS: tuple[type[Expert], ...] = (PickExpert, PushExpert, StationExpert)
TEACHER = "teacher.bundle"
"""The member in which a camera policy of ours keeps the policy that it learnt from."""


def without_pictures(policy: Bundle) -> Bundle:
    """Itself or, if it takes pictures, its teacher."""
    if not policy.manifest.cameras:
        return policy
    if not (kept := policy.member(TEACHER)):
        name = policy.manifest.name
        raise InputError(f"{name} takes pictures and was trained elsewhere: train it there, on what dataset writes")
    return Bundle(kept, f"the teacher of {policy.manifest.name}")


def teacher_of(model: Model, policy: Bundle) -> type[Expert] | None:
    return next((each for each in _EXPERTS if each.knows(model) and each.speaks(policy.manifest, policy.steps)), None)


def teacher_of_recipe(model: Model, recipe: str) -> type[Expert]:
    expert = next((each for each in _EXPERTS if each.knows(model)), None)
    if expert is None:
        raise InputError(f"no scripted expert knows the task of {model.cell.name}, so it has no recipes")
    if recipe not in expert.recipes:
        raise InputError(f"there is no recipe {recipe!r}; the recipes are {listed(expert.recipes)}")
    return expert
