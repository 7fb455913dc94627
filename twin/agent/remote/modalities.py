"""What a policy server says that it takes and gives, in its answer to ``get_modality_config``."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Annotated

import msgspec

from twindeck.comms.groot import PolicyError
from twindeck.twin.policy.units import JointKey

_Step = Annotated[int, msgspec.Meta(ge=-1_000_000, le=1_000_000)]


class Modality(msgspec.Struct, frozen=True):
    """``delta_indices`` count steps of the server's rate from now, so those of the past are negative."""

    modality_keys: Annotated[tuple[str, ...], msgspec.Meta(max_length=256)]
    delta_indices: Annotated[tuple[_Step, ...], msgspec.Meta(min_length=1)]


class Modalities(msgspec.Struct, frozen=True):
    action: Modality
    video: Modality = Modality((), (0,))
    state: Modality = Modality((), (0,))
    language: Modality = Modality((), (0,))


class _Config(msgspec.Struct):
    as_json: object


def read_modalities(answer: object) -> Modalities:
    try:
        configs = msgspec.convert(answer, dict[str, _Config])
        return msgspec.convert({kind: config.as_json for kind, config in configs.items()}, Modalities)
    except msgspec.ValidationError as error:
        raise PolicyError(f"its modality config cannot be read: {error}") from error


def step_gaps(modality: Modality) -> list[int]:
    """From each of its steps to the next."""
    gaps = [later - earlier for earlier, later in pairwise(modality.delta_indices)]
    if any(gap <= 0 for gap in gaps):
        raise PolicyError("its delta_indices do not rise")
    return gaps


def usable_key(keys: Mapping[str, JointKey], kind: str, name: str) -> JointKey:
    if name not in keys:
        raise PolicyError(f"it has the {kind} {name!r}, whose joints the cell file does not list")
    if keys[name].question:
        raise PolicyError(keys[name].question)
    return keys[name]
