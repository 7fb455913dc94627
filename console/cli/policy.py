"""``twindeck policy``: the versions on this computer."""

import hashlib
import zipfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from twindeck.console.cli.options import CellOption, Json, Output, Overwrite, aligned, say, show
from twindeck.twin.errors import InputError
from twindeck.twin.storage import check_output, replacing

if TYPE_CHECKING:
    from twindeck.twin.physics.model import Model
    from twindeck.twin.policy.registry import Version

app = typer.Typer(rich_markup_mode=None)


@app.callback(invoke_without_command=True)
def policy(context: typer.Context, robot: CellOption = "", as_json: Json = False) -> None:
    """List the policy versions, with their lineage, gate result and record on the line."""
    if context.invoked_subcommand is not None:
        return
    from twindeck.twin.agent.remote.registered import version_named
    from twindeck.twin.gate.packed_twin import open_cell
    from twindeck.twin.gate.result_files import damaged_results, gate_texts
    from twindeck.twin.policy.registry import damaged_bundles, line_record, registered
    from twindeck.twin.world.scenario_files import damaged_scenario_files

    model, own = open_cell(robot or "demo")
    unreached = []
    for server in model.cell.policies.servers:
        try:
            version_named(server.name, model, own)
        except InputError as error:
            unreached.append(str(error))
    every = registered()
    names = {each.hash: each.name for each in every}
    records = {each.hash: line_record(each.hash) for each in every}
    gates = gate_texts()
    found = [
        {
            "name": each.name,
            "hash": each.hash,
            "parent": names.get(each.manifest.parent, each.manifest.parent[:12]),
            "gate": str(gates.get(each.hash, "")),
            "line": "{} of {}".format(*records[each.hash]) if records[each.hash][1] else "",
            "note": each.manifest.note,
        }
        for each in every
    ]
    rows = [[(text[:12] if key == "hash" else text) or "-" for key, text in each.items()] for each in found]
    damage = [*(str(each.error) for each in damaged_bundles()), *(str(each.text) for each in damaged_results())]
    damage += damaged_scenario_files().values()
    show(
        {"versions": found, "damaged": damage, "unreached": unreached},
        [*aligned([("Version", "Hash", "From", "Gate", "On the line", "Note"), *rows]), *damage, *unreached],
        as_json=as_json,
    )


@app.command()
def add(
    file: Annotated[
        str, typer.Argument(help="An ONNX graph, a bundle, a LeRobot ACT checkpoint's folder, or a server's address.")
    ],
    name: Annotated[str, typer.Option(help="For a graph or a server. By default, the file's name.")] = "",
    manifest: Annotated[Path | None, typer.Option(metavar="TOML", help="Its inputs, actions and rate.")] = None,
    like: Annotated[str, typer.Option(metavar="VERSION", help="Take those from this version, its parent.")] = "",
    robot: Annotated[str, typer.Option(help="Check that it fits this cell file, or the cell of this recording.")] = "",
    instruction: Annotated[str, typer.Option(help="For a server.")] = "",
    token_variable: Annotated[str, typer.Option(metavar="NAME", help="Holds a server's API token.")] = "",
    lerobot: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="For a checkpoint: a Python environment that has LeRobot.")
    ] = None,
    dataset: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="For a checkpoint: its dataset, if that has moved.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Put a policy of your own in the registry. For a graph with no manifest, print a draft of one."""
    from twindeck.twin.agent.remote.registered import probed_data, register_served
    from twindeck.twin.gate.packed_twin import demo_hashes, open_cell
    from twindeck.twin.policy import registry
    from twindeck.twin.spec.cell import Server
    from twindeck.twin.spec.validation import converted

    damaged = {each.hash for each in registry.damaged_bundles()}
    own = demo_hashes()
    model = open_cell(robot)[0] if robot else None
    server = None
    checks: dict[str, float] = {}
    if (lerobot or dataset) and not Path(file).is_dir():
        raise InputError(f"--lerobot and --dataset are for a checkpoint's folder, and {file} is none")
    if "://" in file:
        if model is None or not name or like:
            raise InputError("a server needs --name and --robot, and takes no --like")
        entry = {"name": name, "address": file, "instruction": instruction, "token_variable": token_variable}
        server = converted(entry | {"manifest": str(manifest or "")}, Server)
        data = probed_data(server, model)
    elif instruction or token_variable:
        raise InputError("--instruction and --token-variable are for a server")
    elif Path(file).is_dir():
        from twindeck.twin.policy.lerobot_adding import CheckpointSource, bundled_checkpoint

        source = CheckpointSource(Path(file), manifest, dataset, lerobot)
        parent = registry.find_version(like, own).hash if like else ""
        bundle, checks["difference"] = bundled_checkpoint(source, name, parent, model)
        data = bundle.data
    else:
        data = _bundle_data(Path(file), name, manifest, registry.find_version(like, own) if like else None, model)
    known = damaged | {each.hash for each in registry.registered()}
    if hashlib.sha256(data).hexdigest() not in known and (described := registry.manifest_in(data)):
        registry.check_name(described.name)
    version = register_served(data, server) if server else registry.register(data)
    named = f"{version.name} ({version.hash[:12]})"
    told = [f"Mended {named}." if version.hash in damaged else f"Added {named}. Gate it next."]
    if checks:
        told.append(f"On its probes, its actions are within {checks['difference']:.1g} of LeRobot's.")
    if not version.verified:
        told.append("It is unverified: it gave no repeatable answers to fixed probes, so no robot takes it on a pass.")
    show({"name": version.name, "hash": version.hash, "verified": version.verified, **checks}, told, as_json=as_json)


def _bundle_data(
    file: Path, name: str, manifest: Path | None, parent: "Version | None", model: "Model | None"
) -> bytes:
    from twindeck.twin.policy.adding import NeedsManifest, bundled
    from twindeck.twin.policy.bundle import MAX_BUNDLE_BYTES, Bundle, too_large
    from twindeck.twin.policy.fit import check_fit

    if file.stat().st_size > MAX_BUNDLE_BYTES:
        raise too_large(file)
    if zipfile.is_zipfile(file) or file.suffix.lower() == ".bundle":
        bundle = Bundle.read(file)
        if model is not None:
            check_fit(bundle, model.stock, model.cell.task, model.cell.cameras)
        return bundle.data
    try:
        return bundled(file, name, manifest, parent, model).data
    except NeedsManifest as error:
        say(*error.draft.splitlines())
        raise


@app.command()
def export(version: str, output: Output, overwrite: Overwrite = False) -> None:
    """Write a version's bundle, for another computer's registry or a cell file."""
    from twindeck.twin.gate.packed_twin import demo_hashes
    from twindeck.twin.policy.registry import find_version

    check_output(output, overwrite=overwrite)
    found = find_version(version, demo_hashes())
    if found.manifest.served:
        raise InputError(f"{found.name} is served, so it has no bundle")
    with replacing(output) as draft:
        draft.write_bytes(found.data())
    say(f"Wrote {output}")
