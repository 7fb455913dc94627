"""Puts what happens to a controller into its journal."""

import math
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from twindeck.comms.events import LONGEST_TEXT, Event
from twindeck.comms.messages import AuditEntry, AuditPhrases, Mode, OpenAlarm
from twindeck.comms.mode_names import MODE_NAMES
from twindeck.comms.phrases import Phrase, Words, phrase
from twindeck.twin.agent.controller import Controller
from twindeck.twin.agent.journal import Journal
from twindeck.twin.agent.state_file import Memory
from twindeck.twin.agent.supervisor import Console

ROBOT = phrase("robot")
_REPEAT_SECONDS = 5.0
_MOST_AT_ONCE = 20


class _Noted(NamedTuple):
    mode: Mode
    holder: Console | None
    policy: str
    pending: str
    reason: Event | None


class AuditLogger:
    """With each entry goes the ``memory`` from which a restarted agent carries on."""

    def __init__(self, journal: Journal, controller: Controller, epoch: float, memory: Callable[[], Memory]) -> None:
        self._journal, self._controller = journal, controller
        self._epoch, self._memory = epoch, memory
        self._known = self._state()
        self._recent: dict[tuple[Words, Phrase, Words], float] = {}
        self._clips: set[Event] = set()
        self.repeats: Counter[str] = Counter()
        self.changes = 0
        self.changed_at = -math.inf

    @property
    def policy(self) -> str:
        """As last noted."""
        return self._known.policy

    def note_changes(self, who: Words, given: Words, rolled_back: bool) -> bool:
        """Of mode, its reason, control and policy. Returns whether there were any."""
        before, after = self._known, self._state()
        if after == before:
            return False
        if (after.mode, after.holder) != (before.mode, before.holder):
            self._note_mode(who, before.mode, after.mode, given)
        elif after.reason != before.reason and after.reason:
            self.note(who, "mode", phrase("Fault while not driven"), after.reason.phrase, event=after.reason)
        if after.policy != before.policy and rolled_back:
            self.note(who, "policy", phrase("Rolled back from %1 to %2", before.policy, after.policy), given)
        elif after.policy != before.policy:
            self.note(who, "policy", phrase("Switched from %1 to %2", before.policy, after.policy), given)
        elif after.pending != before.pending and after.pending:
            self.note(who, "policy", phrase("Deployed %1", after.pending), given)
        elif after.pending != before.pending:
            self.note(who, "policy", phrase("Deployment of %1 withdrawn", before.pending), given)
        self._known = after
        self._clips.clear()
        self.changes += 1
        self.changed_at = self._controller.reading.time
        return True

    def note_unless_repeated(self, who: Words, kind: str, what: Phrase, why: Words) -> None:
        """A held key or a flood would otherwise bury the record. Repeats are only counted."""
        now = self._controller.reading.time
        self._recent = {key: time for key, time in self._recent.items() if now - time < _REPEAT_SECONDS}
        if (who, what, why) in self._recent or sum(key[0] == who for key in self._recent) > _MOST_AT_ONCE:
            self.repeats[f"repeated {kind}"] += 1
        else:
            self._recent[who, what, why] = now
            self.note(who, kind, what, why)

    def remember(self) -> None:
        """Stores the memory, after a change that is not worth an entry."""
        self._journal.remember(self._memory())

    def note_clip(self, clip: Event) -> None:
        """Once for each driver and version, since a policy that meets a limit does so in every cycle."""
        if clip in self._clips:
            self.repeats["repeated clip"] += 1
            return
        self._clips.add(clip)
        holder = self._controller.supervisor.holder
        who = holder.name if holder else phrase("policy %1", self._controller.versions.name)
        self.note_unless_repeated(who, "clip", phrase("Motion limited"), clip.phrase)

    def note(
        self,
        who: Words,
        kind: str,
        what: Phrase,
        why: Words = "",
        *,
        event: Event | None = None,
        alarm: OpenAlarm | None = None,
    ) -> None:
        reading, versions = self._controller.reading, self._controller.versions
        entry = AuditEntry(
            number=0,
            time=reading.time,
            wall=self._epoch + reading.time,
            who=str(who),
            kind=kind,
            what=str(what),
            why=str(why).strip()[:LONGEST_TEXT],
            mode_before=self._known.mode,
            mode=self._controller.supervisor.mode,
            policy=versions.name,
            policy_hash=versions.active.hash,
            position=np.nan_to_num(reading.position, posinf=0, neginf=0).round(5).tolist(),
            phrases=AuditPhrases(_as_phrase(who), what, _as_phrase(why) if why else None),
            event=event,
            alarm=alarm,
        )
        self._journal.append(entry, self._memory())

    def _note_mode(self, who: Words, before: Mode, after: Mode, given: Words) -> None:
        what = (
            phrase("Control taken")
            if after == before
            else phrase("Mode %1 to %2", MODE_NAMES[before], MODE_NAMES[after])
        )
        reason = self._controller.supervisor.reason
        why: Words = reason.phrase if reason else ""
        self.note(who, "mode", what, phrase("%1: %2", why, given) if given else why, event=reason)

    def _state(self) -> _Noted:
        supervisor, versions = self._controller.supervisor, self._controller.versions
        return _Noted(supervisor.mode, supervisor.holder, versions.name, versions.pending, supervisor.reason)


def _as_phrase(words: Words) -> Phrase:
    return words if isinstance(words, Phrase) else phrase("%1", words)
