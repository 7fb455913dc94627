"""A new version from unlabelled real pictures: the same graph, behind an adapter for each camera."""

from collections.abc import Mapping

import msgspec
from msgspec.structs import replace

from twindeck.twin.gate.progress import Progress, part_of
from twindeck.twin.physics.model import Model
from twindeck.twin.policy.adaptation import ADAPTATION, Adaptation
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.training.appearance_fit import fitted_appearance
from twindeck.twin.training.colour_matching import matched_adapter
from twindeck.twin.training.imitation import seed_torch
from twindeck.twin.training.paired_pictures import PairedPictures


def adapted(
    model: Model, parent: Bundle, name: str, pictures: Mapping[str, PairedPictures], seed: int, progress: Progress
) -> bytes:
    """A bundle. Whatever adaptation the parent had is replaced."""
    seed_torch(seed)
    adapters = {}
    appearances = {}
    for done, (camera, paired) in enumerate(pictures.items()):
        adapters[camera] = matched_adapter(paired, part_of(progress, done / len(pictures), 1 / len(pictures)))
        appearances[camera] = fitted_appearance(paired, model.stock.mjcf, fixed=not model.cameras[camera].on)
    count = sum(len(each.real) for each in pictures.values())
    note = f"{parent.manifest.name}, adapted on {count} real pictures"
    manifest = replace(parent.manifest, name=name, parent=parent.hash, note=note)
    return parent.repacked(manifest, {ADAPTATION: msgspec.msgpack.encode(Adaptation(1, adapters, appearances))})
