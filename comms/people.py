"""The name under which a person's requests are recorded."""

import getpass

from twindeck.comms.keys import LOCAL, Peer

LONGEST_NAME = 60


def login_name() -> str:
    """Empty for an account that has none, as in some containers."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return ""


def tidy_name(name: str) -> str:
    """One short, printable line. Whatever was typed, a Stop that carries it can be sent and read."""
    return " ".join("".join(each if each.isprintable() else " " for each in name).split())[:LONGEST_NAME]


def recorded_name(person: str, peer: Peer) -> str:
    """A person's name is only what they typed, so the key that they came in with stands beside it."""
    name = tidy_name(person)
    if not name or name == peer.name:
        return peer.name
    return name if peer.name == LOCAL else f"{name} ({peer.name})"
