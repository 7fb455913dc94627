"""Who may connect, and how much each connection may say."""

import threading
from dataclasses import dataclass
from typing import Protocol

import zmq
from zmq.auth.thread import ThreadAuthenticator

from twindeck.comms.keys import Identity, Peer

REQUESTS_PER_SECOND = 400.0
_REFRESH_SECONDS = 0.5


class AllowList(Protocol):
    identity: Identity
    """Of whoever listens."""

    def peers(self) -> dict[str, Peer]:
        """By public key."""


class Authenticator:
    """Checks each handshake against the allow-list, which it rereads off the control loop."""

    def __init__(self, context: zmq.SyncContext, keys: AllowList) -> None:
        self._keys = keys
        self.peers: dict[str, Peer] = keys.peers()
        self.turned_away = 0
        self._closing = threading.Event()
        self._authenticator = ThreadAuthenticator(context)
        self._authenticator.start()
        self._authenticator.configure_curve_callback(credentials_provider=self)
        self._watcher = threading.Thread(target=self._watch, name="allow-list", daemon=True)
        self._watcher.start()

    def callback(self, _domain: str, key: bytes) -> bool:
        """Called by the authenticator. A key made a moment ago is already good."""
        self.peers = self._keys.peers()
        known = key.decode() in self.peers
        if not known:
            self.turned_away += 1
        return known

    def close(self) -> None:
        self._closing.set()
        self._watcher.join()
        self._authenticator.stop()

    def _watch(self) -> None:
        while not self._closing.wait(_REFRESH_SECONDS):
            self.peers = self._keys.peers()


@dataclass
class RateLimit:
    """A token bucket that holds a quarter of a second's requests."""

    updated: float
    tokens: float = REQUESTS_PER_SECOND / 4

    def spend(self, now: float) -> bool:
        self.tokens = min(REQUESTS_PER_SECOND / 4, self.tokens + (now - self.updated) * REQUESTS_PER_SECOND)
        self.updated = now
        if self.tokens < 1:
            return False
        self.tokens -= 1
        return True
