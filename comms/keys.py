"""CURVE keys: this installation's identity, the peers that its robots admit, and the robots that it has joined."""

import os
import re
import tempfile
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import msgspec
import zmq

from twindeck.comms.address import Address, LinkError
from twindeck.comms.messages import Role

Key = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-zA-Z.\-:+=^!/*?&<>()\[\]{}@%$#]{40}$")]
LOCAL = "local"
_Stored = TypeVar("_Stored")


class Identity(msgspec.Struct, frozen=True):
    public: Key
    secret: Key
    format: Literal[1] = 1

    @classmethod
    def generate(cls) -> "Identity":
        public, secret = zmq.curve_keypair()
        return cls(public.decode(), secret.decode())


class Peer(msgspec.Struct, frozen=True):
    name: str
    role: Role
    public: Key
    format: Literal[1] = 1


class Credentials(msgspec.Struct, frozen=True):
    """All that a console needs to reach one robot. Written to a file, it is an invitation."""

    robot: Key
    identity: Identity
    format: Literal[1] = 1


class KeyRing:
    """The keys in one folder, each in a file that only its owner can read."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        own = folder / "identity.json"
        if not own.exists():
            _create(own, Identity.generate())  # of two processes that start together, the first one wins
        self.identity = _read(own, Identity)

    def peers(self) -> dict[str, Peer]:
        """The allow-list by public key. This installation is always on it; an unreadable file admits nobody."""
        found = {self.identity.public: Peer(LOCAL, "engineer", self.identity.public)}
        for path in sorted((self._folder / "peers").glob("*.json")):
            try:
                peer = _read(path, Peer)
            except LinkError:
                continue
            found.setdefault(peer.public, peer)
        return found

    def invite(self, name: str, role: Role, invitation: Path) -> None:
        """Admit a new key to this computer's robots, and write what its console needs to ``invitation``."""
        entry = self._peer_path(name)
        guest = Identity.generate()
        if entry.exists():
            raise LinkError(f"{name} already has a key: revoke it first, or choose another name")
        if not _create(invitation, Credentials(self.identity.public, guest)):
            raise LinkError(f"{invitation} already exists")
        _create(entry, Peer(name, role, guest.public))

    def revoke(self, name: str) -> None:
        entry = self._peer_path(name)
        if not entry.exists():
            known = ", ".join(peer.name for peer in self.peers().values() if peer.name != LOCAL) or "none"
            raise LinkError(f"no key is named {name}; the keys are: {known}")
        entry.unlink()

    def join(self, invitation: Path, address: Address) -> None:
        credentials = _read(invitation, Credentials)
        self._robot_path(address).unlink(missing_ok=True)
        _create(self._robot_path(address), credentials)

    def credentials(self, address: Address) -> Credentials:
        """The joined robot's, or else our own, which any robot that shares this folder accepts."""
        joined = self._robot_path(address)
        return _read(joined, Credentials) if joined.exists() else Credentials(self.identity.public, self.identity)

    def _peer_path(self, name: str) -> Path:
        if not re.fullmatch(r"\w[\w.-]{0,39}", name) or name.lower() == LOCAL:
            raise LinkError(f"{name!r} cannot name a key: use up to 40 letters, digits, '.', '-' or '_', not {LOCAL!r}")
        return self._folder / "peers" / f"{name.lower()}.json"

    def _robot_path(self, address: Address) -> Path:
        return self._folder / "robots" / f"{address.host.replace(':', '-')}_{address.port}.json"


def _create(path: Path, content: msgspec.Struct) -> bool:
    """Write a private file whole, unless it exists."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(msgspec.json.encode(content))
            file.flush()
            os.fsync(descriptor)
        os.link(draft, path)
    except FileExistsError:
        return False
    finally:
        Path(draft).unlink()
    return True


def _read(path: Path, kind: type[_Stored]) -> _Stored:
    try:
        with path.open("rb") as file:
            return msgspec.json.decode(file.read(4096), type=kind)
    except OSError as error:
        raise LinkError(f"{path}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise LinkError(f"{path} is not a twindeck key file: {error}") from error
