"""Which policy runs, which waits, and which a rollback returns to."""

from collections.abc import Sequence

from twindeck.comms.events import Code
from twindeck.twin.agent.exceptions import Refusal
from twindeck.twin.agent.remote.remote_policy import RemotePolicy
from twindeck.twin.errors import InputError, listed
from twindeck.twin.policy.manifest import Manifest, Policy


class NoPolicy:
    """Stands in for one in a cell that is only driven by hand, or to which none has been deployed."""

    manifest, hash = Manifest(2, "none", 20.0), ""


_NO_POLICY = NoPolicy()
Version = Policy | RemotePolicy | NoPolicy


class Versions:
    """``history`` is oldest first and ends with the active version. A version that is rolled back leaves it.

    While it is empty, the cell has no policy.
    """

    def __init__(self, policies: Sequence[Version], history: Sequence[str]) -> None:
        self._policies = {policy.manifest.name: policy for policy in policies}
        if len(self._policies) != len(policies):
            raise InputError("two of the cell's policies have the same name")
        self.history = [self._find(name) for name in history]
        self.pending = ""

    @property
    def active(self) -> Version:
        return self._policies[self.history[-1]] if self.history else _NO_POLICY

    @property
    def name(self) -> str:
        return self.active.manifest.name

    @property
    def previous(self) -> str:
        """What would run after a rollback. While a deployment waits, that is the version still running."""
        return next(reversed(self.history if self.pending else self.earlier), "")

    @property
    def earlier(self) -> list[str]:
        return self.history[:-1]

    @property
    def policies(self) -> list[Version]:
        return list(self._policies.values())

    def add(self, policy: Version) -> None:
        self._policies[policy.manifest.name] = policy

    def remove(self, name: str) -> None:
        del self._policies[name]
        self.history = [each for each in self.history if each != name]

    def withdraw(self, name: str) -> None:
        """It stays known, but has to be deployed anew."""
        self.history = [each for each in self.history if each != name]
        if self.pending == name:
            self.pending = ""

    def named(self, name: str) -> Version:
        return self._policies[self._find(name)]

    def with_hash(self, digest: str) -> Version | None:
        return next((policy for policy in self._policies.values() if policy.hash == digest), None)

    def deploy(self, name: str) -> None:
        name = self._find(name)
        self.pending = "" if name in self.history[-1:] else name

    def switch(self) -> None:
        """Make the pending version, if any, the active one."""
        if self.pending:
            self.history = [name for name in self.history if name != self.pending] + [self.pending]
            self.pending = ""

    def roll_back(self, name: str = "") -> None:
        target = self._find(name) if name else self.previous
        if not target:
            raise Refusal(Code.NO_EARLIER_VERSION())
        if target not in self.history:
            raise Refusal(Code.NOT_AN_EARLIER_VERSION(target, listed(self.earlier)))
        self.history = self.history[: self.history.index(target) + 1]
        self.pending = ""

    def _find(self, name: str) -> str:
        for known in (name, name.lower()):
            if known in self._policies:
                return known
        raise Refusal(Code.UNKNOWN_VERSION(name, listed(self._policies)))
