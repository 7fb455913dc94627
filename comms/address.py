"""Where a robot is reached: ``tcp://HOST:PORT``, or ``plain+tcp://HOST:PORT`` for the plain stream."""

import errno
import ipaddress
import re
import secrets
import socket
from contextlib import suppress
from dataclasses import dataclass

from twindeck.comms.phrases import phrase

DEFAULT_PORT = 7450
LOOPBACK = "127.0.0.1"
_MONITOR_BIT = 16384
_FORM = re.compile(r"(plain\+)?tcp://([a-z0-9][a-z0-9._-]*|\[[0-9a-f:]+\]):([0-9]{1,6})/?")


class LinkError(Exception):
    """A robot cannot be addressed or reached. The text is one line that names the cause."""


@dataclass(frozen=True)
class Address:
    host: str
    port: int
    plain: bool = False

    def __post_init__(self) -> None:
        if not 0 < self.port < 65536:
            raise LinkError(f"port {self.port} is out of range: use 1 to 65535")

    @classmethod
    def parse(cls, text: str) -> "Address":
        match = _FORM.fullmatch(text.strip().lower())
        if match is None:
            raise LinkError(phrase("%1 is not an address: write tcp://HOST:PORT or plain+tcp://HOST:PORT", repr(text)))
        return cls(LOOPBACK if match[2] == "localhost" else match[2], int(match[3]), match[1] is not None)

    @classmethod
    def unused(cls) -> "Address":
        """A loopback address that nothing listens on, nor on the next port."""
        while True:
            # Below the ports that the system hands to outgoing connections, one of which could take it meanwhile.
            port = 20_000 + 2 * secrets.randbelow(6000)
            with suppress(OSError), socket.socket() as first, socket.socket() as second:
                first.bind((LOOPBACK, port))
                second.bind((LOOPBACK, port + 1))
                return cls(LOOPBACK, port)

    @classmethod
    def several(cls, count: int) -> list["Address"]:
        found: set[Address] = set()
        while len(found) < count:
            found.add(cls.unused())
        return list(found)

    def beside(self, ports: int) -> "Address":
        return Address(self.host, self.port + ports)

    @property
    def of_monitor(self) -> "Address":
        """Where this robot's monitor usually listens: far from the ports of its neighbours, and of their monitors."""
        return Address(self.host, self.port ^ _MONITOR_BIT or _MONITOR_BIT + 1)

    def require_free(self) -> None:
        """Raises if something listens here. Whatever else is wrong with it shows when it is bound."""
        try:
            with socket.socket(socket.AF_INET6 if self.is_ipv6 else socket.AF_INET) as probe:
                probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                probe.bind((self.host.strip("[]"), self.port))
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                raise LinkError(f"cannot listen on {self}: {error.strerror}") from error

    def facing_host(self) -> str:
        """This computer's own address on the way to this one. Nothing is sent."""
        try:
            with socket.socket(socket.AF_INET6 if self.is_ipv6 else socket.AF_INET, socket.SOCK_DGRAM) as probe:
                probe.connect((self.host.strip("[]"), self.port))
                host = str(probe.getsockname()[0])
        except OSError as error:
            raise LinkError(f"cannot reach {self}: {error.strerror}") from error
        return f"[{host}]" if self.is_ipv6 else host

    @property
    def is_wildcard(self) -> bool:
        return self.host in ("0.0.0.0", "[::]")

    @property
    def endpoint(self) -> str:
        return f"tcp://{self.host}:{self.port}"

    @property
    def is_ipv6(self) -> bool:
        return self.host.startswith("[")

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host.strip("[]")).is_loopback
        except ValueError:
            return False

    def __str__(self) -> str:
        return ("plain+" if self.plain else "") + self.endpoint
