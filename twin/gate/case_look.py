"""In which look a trial runs, where an incident's own change of light or texture meets an adapted version's."""

import hashlib

from msgspec.structs import replace

from twindeck.twin.world.scenario import Scenario

_OF_THE_LOOK = ("light_level", "light_colour", "light_tint", "light_direction", "texture")


def look_name(adaptation: bytes) -> str:
    """Empty for the model's own look."""
    return hashlib.sha256(adaptation).hexdigest()[:12] if adaptation else ""


def changes_look(scenario: Scenario) -> bool:
    return scenario.kind == "incident" and any(target in _OF_THE_LOOK for target in scenario.changes)


def as_shown(scenario: Scenario, asked: bytes, own: bytes) -> tuple[Scenario, bytes]:
    """With the adaptation whose appearance the policy sees: the one ``asked`` for, or else its ``own``.

    An incident's change of look is from the look in which it was found, and would count twice on top of a later one.
    A version that was adapted to another look meets the case in that look, and any other meets it in the model's.
    """
    shown = asked or own
    if not changes_look(scenario) or scenario.look == look_name(shown):
        return scenario, shown
    if not own or scenario.look == look_name(own):
        return scenario, own
    others = {target: change for target, change in scenario.changes.items() if target not in _OF_THE_LOOK}
    return replace(scenario, changes=others), own
