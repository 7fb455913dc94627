"""What a policy server takes and gives, in the terms of GR00T's ``get_modality_config``."""

from itertools import pairwise
from typing import Annotated

import msgspec

from twindeck.comms.policy_frames import PolicyError

MAX_HISTORY_SECONDS = 10.0
MAX_HISTORY_STEPS = 64
MAX_STEPS_BACK = 255
MAX_CHUNK_STEPS = 1000
_Step = Annotated[int, msgspec.Meta(ge=-1_000_000, le=1_000_000)]
_Key = Annotated[str, msgspec.Meta(max_length=200)]


class Modality(msgspec.Struct, frozen=True):
    """``delta_indices`` count steps of the server's rate from now, so those of the past are negative."""

    modality_keys: Annotated[tuple[_Key, ...], msgspec.Meta(max_length=64)]
    delta_indices: Annotated[tuple[_Step, ...], msgspec.Meta(min_length=1)] = (0,)


class Modalities(msgspec.Struct, frozen=True):
    action: Modality
    video: Modality = Modality(())
    state: Modality = Modality(())
    language: Modality = Modality(())
    manifest: str = ""  # in JSON, from twindeck's own server


class _Config(msgspec.Struct):
    as_json: object


def read_modalities(answer: object) -> Modalities:
    try:
        configs = msgspec.convert(answer, dict[str, _Config])
        return msgspec.convert({kind: config.as_json for kind, config in configs.items()}, Modalities)
    except msgspec.ValidationError as error:
        raise PolicyError(f"its modality config cannot be read: {error}") from error


def check_steps(modalities: Modalities, rate: float) -> None:
    for modality in (modalities.action, modalities.video, modalities.state):
        if any(later <= earlier for earlier, later in pairwise(modality.delta_indices)):
            raise PolicyError("its delta_indices do not rise")
    if not 0 <= modalities.action.delta_indices[-1] < MAX_CHUNK_STEPS:
        raise PolicyError(f"its chunk must end within the next {MAX_CHUNK_STEPS} steps")
    for steps in (modalities.video.delta_indices, modalities.state.delta_indices, modalities.language.delta_indices):
        if len(steps) > MAX_HISTORY_STEPS:
            raise PolicyError(f"it asks for {len(steps)} steps of history, and the limit is {MAX_HISTORY_STEPS}")
        if steps[-1] > 0:
            raise PolicyError("it asks for an observation from the future")
        most = min(MAX_HISTORY_SECONDS, MAX_STEPS_BACK / rate)
        if (oldest := -steps[0] / rate) > most:
            raise PolicyError(f"it asks for {oldest:g} s of history, and the limit is {most:g} s")
