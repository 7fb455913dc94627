"""``twindeck keys``: who may reach this computer's robots."""

from pathlib import Path
from typing import Annotated

import typer

from twindeck.comms.address import Address
from twindeck.comms.messages import Role
from twindeck.console.cli.options import AddressText, Json, show
from twindeck.twin.storage import key_ring

app = typer.Typer(rich_markup_mode=None)


@app.callback(invoke_without_command=True)
def keys(context: typer.Context, as_json: Json = False) -> None:
    """Pair other computers with this one's robots. With no command, lists the keys that are admitted."""
    if context.invoked_subcommand is None:
        peers = key_ring().peers().values()
        content = {"keys": [{"name": peer.name, "role": peer.role, "public": peer.public} for peer in peers]}
        show(content, [f"{peer.name:<20} {peer.role:<9} {peer.public}" for peer in peers], as_json=as_json)


@app.command()
def invite(
    name: Annotated[str, typer.Argument(help="Shown to other consoles and in the robot's record.")],
    file: Annotated[Path, typer.Argument(help="The invitation to write. It holds a secret key.")],
    role: Role = "operator",
) -> None:
    """On the robot's computer: admit a new key."""
    key_ring().invite(name, role, file)
    print(f"Carry {file} to the other computer, and run there: twindeck keys join {file.name} tcp://HOST:PORT")


@app.command()
def join(file: Path, address: AddressText) -> None:
    """On the console's computer: use an invitation for the robot at this address."""
    key_ring().join(file, Address.parse(address))
    print(f"Paired with {address}. Delete every copy of {file.name}: it holds a secret key.")


@app.command()
def revoke(name: str) -> None:
    """On the robot's computer: shut a key out, within a second, even if it is connected."""
    key_ring().revoke(name)
    print(f"Revoked {name}")
