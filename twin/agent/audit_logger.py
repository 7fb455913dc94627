"""Puts what happens to a controller into its journal."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from twindeck.comms.messages import AuditEntry, Mode
from twindeck.twin.agent.controller import Controller
from twindeck.twin.agent.journal import Journal
from twindeck.twin.agent.state_file import Memory
from twindeck.twin.agent.supervisor import Console

_REPEAT_SECONDS, _MOST_AT_ONCE = 5.0, 20


class AuditLogger:
    """With each entry goes the ``memory`` from which a restarted agent carries on."""

    def __init__(self, journal: Journal, controller: Controller, epoch: float, memory: Callable[[], Memory]) -> None:
        self._journal, self._controller, self._epoch, self._memory = journal, controller, epoch, memory
        self._known = self._state()
        self._noted: dict[tuple[str, str, str], float] = {}
        self.repeats: Counter[str] = Counter()

    @property
    def policy(self) -> str:
        """As last noted."""
        return self._known[2]

    @property
    def driver(self) -> str:
        holder = self._controller.supervisor.holder
        return holder.name if holder else f"policy {self._controller.versions.name}"

    def note_changes(self, who: str, given: str, rolled_back: bool) -> bool:
        """Of mode, control and policy. Returns whether there were any."""
        state = self._state()
        if state == self._known:
            return False
        (mode, holder, policy, pending), (was, had, ran, waited) = state, self._known
        if (mode, holder) != (was, had):
            reason = self._controller.supervisor.reason
            what = f"Mode {was} to {mode}" if mode != was else "Control taken"
            self.note(who, "mode", what, f"{reason}: {given}" if given else reason)
        if policy != ran:
            self.note(who, "policy", f"{'Rolled back' if rolled_back else 'Switched'} from {ran} to {policy}", given)
        elif pending != waited:
            self.note(who, "policy", f"Deployed {pending}" if pending else f"Deployment of {waited} withdrawn", given)
        self._known = state
        return True

    def note_unless_repeated(self, who: str, kind: str, what: str, why: str) -> None:
        """A held key or a flood would otherwise bury the record. Repeats are only counted."""
        now = self._controller.reading.time
        self._noted = {key: time for key, time in self._noted.items() if now - time < _REPEAT_SECONDS}
        if (who, what, why) in self._noted or sum(key[0] == who for key in self._noted) > _MOST_AT_ONCE:
            self.repeats[f"repeated {kind}"] += 1
        else:
            self._noted[who, what, why] = now
            self.note(who, kind, what, why)

    def note(self, who: str, kind: str, what: str, why: str) -> None:
        reading, versions = self._controller.reading, self._controller.versions
        position = np.nan_to_num(reading.position, posinf=0, neginf=0).round(5).tolist()
        modes, policy = (self._known[0], self._controller.supervisor.mode), (versions.name, versions.active.hash)
        times = reading.time, self._epoch + reading.time
        self._journal.append(
            AuditEntry(0, *times, who, kind, what, why[:1000], *modes, *policy, position), self._memory()
        )

    def _state(self) -> tuple[Mode, Console | None, str, str]:
        supervisor, versions = self._controller.supervisor, self._controller.versions
        return supervisor.mode, supervisor.holder, versions.name, versions.pending
