"""What a run needs in order to go on, in its folder. None of it is a pickle."""

from dataclasses import dataclass, fields
from typing import Any, Literal

import msgspec
import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError

from twindeck.twin.errors import InputError
from twindeck.twin.gate.packed_twin import PackedTwin
from twindeck.twin.storage import replacing
from twindeck.twin.task.perturbations import Perturbation
from twindeck.twin.training.scaling import Scales
from twindeck.twin.training_runs import TrainingRun
from twindeck.twin.world.scenario import Scenario

Arrays = dict[str, NDArray[Any]]
_SETUP, _WEIGHTS = "setup.json", "checkpoint.safetensors"


class TrainingSetup(msgspec.Struct, frozen=True):
    """As things were when the run began, whatever has become of the cell and the library since."""

    twin: PackedTwin
    ranges: list[Perturbation]
    cases: list[Scenario]
    format: Literal[1] = 1

    def save(self, run: TrainingRun) -> None:
        with replacing(run.folder / _SETUP) as draft:
            draft.write_bytes(msgspec.json.encode(self))

    @classmethod
    def read(cls, run: TrainingRun) -> "TrainingSetup":
        try:
            return msgspec.json.decode((run.folder / _SETUP).read_bytes(), type=cls)
        except (msgspec.MsgspecError, UnicodeDecodeError) as error:
            raise damaged(run, error) from error


@dataclass(frozen=True)
class SavedLearner:
    scales: Scales
    latest: Arrays
    best: Arrays  # empty until the first measurement

    def save(self, run: TrainingRun) -> None:
        groups = {"scales": vars(self.scales), "latest": self.latest, "best": self.best}
        arrays = {f"{group}/{name}": each for group, named in groups.items() for name, each in named.items()}
        with replacing(run.folder / _WEIGHTS) as draft:
            draft.write_bytes(safetensors.numpy.save(arrays))

    @classmethod
    def read(cls, run: TrainingRun) -> "SavedLearner | None":
        """None if the run was ended before it had one."""
        if not (path := run.folder / _WEIGHTS).exists() and not run.steps:
            return None
        try:
            arrays = safetensors.numpy.load(path.read_bytes())
            scales = Scales(*(arrays[f"scales/{each.name}"] for each in fields(Scales)))
        except (SafetensorError, KeyError) as error:
            raise damaged(run, error) from error
        return cls(scales, under("latest/", arrays), under("best/", arrays))


def under(prefix: str, arrays: Arrays) -> Arrays:
    return {name.removeprefix(prefix): each for name, each in arrays.items() if name.startswith(prefix)}


def damaged(run: TrainingRun, error: Exception) -> InputError:
    return InputError(f"the run {run.id} cannot be resumed, since {run.folder} is damaged: {error}")
