"""Bundles a graph with a manifest that its user wrote, and finds each mistake while that file is at hand."""

from contextlib import nullcontext, suppress
from pathlib import Path

from twindeck.twin.errors import InputError
from twindeck.twin.physics.model import Model
from twindeck.twin.policy.bundle import MAX_BUNDLE_BYTES, Bundle, pack
from twindeck.twin.policy.fit import check_sizes
from twindeck.twin.policy.graph import Graph, with_its_data
from twindeck.twin.policy.manifest_draft import draft_manifest
from twindeck.twin.policy.manifest_files import FIRST_ACTION_SIZE, inherited, manifest_from
from twindeck.twin.policy.registry import Version, check_spelling
from twindeck.twin.spec.loading import read_toml
from twindeck.twin.spec.validation import blamed_on, naming_lines
from twindeck.twin.task.expressions import parsed


class NeedsManifest(InputError):
    def __init__(self, graph: Path, draft: str) -> None:
        super().__init__(f"{graph} was not added: save this draft as a file, fill it in, and give it as --manifest")
        self.draft = draft


def bundled(graph: Path, name: str, manifest: Path | None, parent: Version | None, model: Model | None) -> Bundle:
    """What the ``manifest`` does not say is the ``parent``'s. With a ``model``, it must fit that cell too."""
    data = with_its_data(graph, MAX_BUNDLE_BYTES)
    fields = read_toml(manifest, dict)[0] if manifest else {}
    fields["name"] = name or fields.get("name") or graph.stem
    check_spelling(str(fields["name"]))
    if manifest is None and parent is None and not _fits_first_format(data):
        raise NeedsManifest(graph, _draft(graph, data))
    with naming_lines(manifest) if manifest else nullcontext():
        if parent is not None:
            fields = {"parent": parent.hash} | inherited(parent.manifest, fields)
        described = manifest_from(fields)
        for key, each in described.inputs.items():
            with blamed_on(f"inputs.{key}"):
                for text in each.quantities:
                    parsed(text)
        bundle = Bundle(pack(described, data), str(graph))
        if model is not None:
            check_sizes(bundle, model.stock, model.cell.task, model.cell.cameras)
    return bundle


def _fits_first_format(graph: bytes) -> bool:
    """Whose manifest has a default for every key."""
    with suppress(InputError):
        return Bundle(pack(manifest_from({"name": "graph"}), graph)).size == FIRST_ACTION_SIZE
    return False


def _draft(path: Path, graph: bytes) -> str:
    try:
        return draft_manifest(Graph(graph))
    except Exception as error:  # onnxruntime's errors share no narrower base
        raise InputError(f"the graph of {path} is refused: {error}") from error
