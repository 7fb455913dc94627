"""How a policy version has done on this robot, so far as that should give an operator pause."""

from twindeck.comms.events import Effect
from twindeck.comms.messages import Status
from twindeck.comms.phrases import NOTHING, Phrase, phrase
from twindeck.console.model.session import Session

_RECENT = 5


def reason_to_keep(session: Session) -> Phrase:
    """The active version. Nothing if anything speaks against it or its record cannot be seen: then no one is asked."""
    status = session.status
    store = session.store
    if status is None or status.pending or status.loading or session.stale or session.summary is None:
        return NOTHING
    outcomes = [
        each.episode.success for each in store.episodes if each.episode.counts and each.episode.policy == status.policy
    ]
    recent = outcomes[-_RECENT:]
    unproven = bool(status.probation) and len(recent) < _RECENT
    if unproven or not all(recent) or _is_blamed(session, status):
        return NOTHING
    if not recent:
        return phrase("Nothing shows that %1 is failing", status.policy)
    return phrase("%1 is doing well: %2 of %3 episodes succeeded", status.policy, sum(outcomes), len(outcomes))


def failed_probation(status: Status | None, version: str) -> Phrase:
    why = status.failed_probation.get(version) if status else None
    return phrase("%1 failed its probation here (%2)", version, why.phrase) if why else NOTHING


def _is_blamed(session: Session, status: Status) -> bool:
    reason = status.events.reason
    if status.policy in status.failed_probation or (reason is not None and reason.effect is Effect.ROLL_BACK):
        return True
    return any(
        alarm.cleared is None and alarm.cause in ("policy_regression", "unknown") and ran_at(session, alarm.raised)
        for alarm in session.store.alarms.values()
    )


def ran_at(session: Session, moment: float) -> bool:
    """Whether the version that is active now was active then."""
    then = session.store.status_at(moment)
    return then is None or session.status is None or then.policy == session.status.policy
