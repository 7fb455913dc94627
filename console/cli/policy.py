"""``twindeck policy``: the versions on this computer."""

import zipfile
from pathlib import Path
from typing import Annotated, Any

import msgspec
import typer

from twindeck.console.cli.options import CellOption, Json, Output, Overwrite, aligned, say, show
from twindeck.twin.errors import InputError
from twindeck.twin.storage import check_output, replacing

app = typer.Typer(rich_markup_mode=None)


@app.callback(invoke_without_command=True)
def policy(context: typer.Context, robot: CellOption = "", as_json: Json = False) -> None:
    """List the policy versions, with their lineage, gate result and record on the line."""
    if context.invoked_subcommand is not None:
        return
    from twindeck.twin.gate.packed_twin import open_cell
    from twindeck.twin.gate.result_files import damaged_results, gate_text
    from twindeck.twin.policy.registry import damaged_bundles, line_record, registered
    from twindeck.twin.world.scenario_files import damaged_scenario_files

    open_cell(robot or "demo")
    every = registered()
    names = {each.hash: each.name for each in every}
    records = {each.hash: line_record(each.hash) for each in every}
    found = [
        {
            "name": each.name,
            "hash": each.hash,
            "parent": names.get(each.manifest.parent, each.manifest.parent[:12]),
            "gate": str(gate_text(each.hash)),
            "line": "{} of {}".format(*records[each.hash]) if records[each.hash][1] else "",
            "note": each.manifest.note,
        }
        for each in every
    ]
    rows = [[(text[:12] if key == "hash" else text) or "-" for key, text in each.items()] for each in found]
    damage = [*(str(each.error) for each in damaged_bundles()), *(str(each.text) for each in damaged_results())]
    damage += damaged_scenario_files().values()
    show(
        {"versions": found, "damaged": damage},
        [*aligned([("Version", "Hash", "From", "Gate", "On the line", "Note"), *rows]), *damage],
        as_json=as_json,
    )


@app.command()
def add(
    file: Annotated[Path, typer.Argument(help="An ONNX graph, or a bundle.")],
    name: Annotated[str, typer.Option(help="For a graph. By default, the file's name.")] = "",
    manifest: Annotated[Path | None, typer.Option(metavar="TOML", help="Its observation, rate and scales.")] = None,
    like: Annotated[str, typer.Option(metavar="VERSION", help="Take those from this version, its parent.")] = "",
    as_json: Json = False,
) -> None:
    """Bundle a policy of your own, and put it in the registry."""
    from twindeck.twin.gate.packed_twin import demo_hashes
    from twindeck.twin.policy import registry
    from twindeck.twin.policy.bundle import MAX_BUNDLE_BYTES, Bundle, pack
    from twindeck.twin.policy.manifest_files import manifest_from
    from twindeck.twin.spec.loading import read_toml

    if file.stat().st_size > MAX_BUNDLE_BYTES:
        raise InputError(f"{file} is larger than the 128 MiB that a bundle may be")
    damaged = {each.hash for each in registry.damaged_bundles()}
    own = demo_hashes()
    data = file.read_bytes()
    if not zipfile.is_zipfile(file) and file.suffix.lower() != ".bundle":
        fields: dict[str, Any] = {}
        if like:
            parent = registry.find_version(like, own)
            fields = msgspec.to_builtins(parent.manifest) | {"parent": parent.hash, "note": "", "name": ""}
        if manifest:
            fields |= read_toml(manifest, dict)[0]
        fields["name"] = name or fields.get("name") or file.stem
        data = pack(manifest_from(fields), data)
    bundle = Bundle(data, str(file))
    if bundle.hash not in damaged | {each.hash for each in registry.registered()}:
        registry.check_name(bundle.manifest.name)
    version = registry.register(data)
    named = f"{version.name} ({version.hash[:12]})"
    told = f"Mended {named}." if version.hash in damaged else f"Added {named}. Gate it next."
    show({"name": version.name, "hash": version.hash}, [told], as_json=as_json)


@app.command()
def export(version: str, output: Output, overwrite: Overwrite = False) -> None:
    """Write a version's bundle, for another computer's registry or a cell file."""
    from twindeck.twin.gate.packed_twin import demo_hashes
    from twindeck.twin.policy.registry import find_version

    check_output(output, overwrite=overwrite)
    with replacing(output) as draft:
        draft.write_bytes(find_version(version, demo_hashes()).data())
    say(f"Wrote {output}")
