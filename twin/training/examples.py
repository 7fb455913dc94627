"""What a network learns from: what a policy would be asked, and what it should answer."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from twindeck.twin.arrays import Floats


@dataclass(frozen=True)
class Examples:
    inputs: Floats  # (examples, numbers): every input in turn, with its history, and not yet normalised
    actions: Floats  # (examples, steps, numbers)

    def __len__(self) -> int:
        return len(self.inputs)

    @classmethod
    def joined(cls, parts: Iterable["Examples"]) -> "Examples":
        given = [each for each in parts if len(each)]
        if not given:
            return cls(np.zeros((0, 0)), np.zeros((0, 0, 0)))
        return cls(np.concatenate([each.inputs for each in given]), np.concatenate([each.actions for each in given]))

    @classmethod
    def of_run(cls, inputs: Sequence[Floats], actions: Sequence[Floats], steps: int) -> "Examples":
        """From the steps of one run. Each one's chunk is the actions that followed, of which the last stands."""
        following = np.minimum(np.arange(len(actions))[:, None] + np.arange(steps), len(actions) - 1)
        return cls(np.array(inputs), np.array(actions)[following])


def as_row(inputs: Mapping[str, Floats]) -> Floats:
    return np.concatenate(list(inputs.values()))
