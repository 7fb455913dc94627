"""Whether a policy version is itself the cause of an alarm."""

from twindeck.twin.diagnosis.finding import Finding
from twindeck.twin.fidelity.task import SuccessRecord


def policy_regression(name: str, records: dict[str, SuccessRecord], limit: float, onset: float) -> Finding | None:
    """For a policy whose task layer is in alarm: it fails in the twin too, or another version did well here."""
    record = records[name]
    twin_failures = sum(not each.success for each in record.twin)
    in_twin = twin_failures >= 2 and twin_failures > (1 - limit) * len(record.twin)
    if not record.robot or not (in_twin or _follows_a_good_policy(name, records, limit)):
        return None
    rate = 100 * record.metrics()["success_rate"]
    if in_twin:
        return Finding("policy", onset, "policy_regression", estimate=rate, variant="in twin", subject=name)
    return Finding("policy", onset, "policy_regression", estimate=rate, rival="part_moved", subject=name)


def policy_strays(name: str, records: dict[str, SuccessRecord], limit: float, onset: float) -> Finding | None:
    """For a policy whose behavioural layer is in alarm on an arm that is sound: it began with this version."""
    if not _follows_a_good_policy(name, records, limit):
        return None
    return Finding("policy", onset, "policy_regression", variant="strays", subject=name)


def _follows_a_good_policy(name: str, records: dict[str, SuccessRecord], limit: float) -> bool:
    others = [each.robot for key, each in records.items() if key != name and each.robot]
    new = records[name].total <= len(records[name].robot)
    return new and any(sum(episode.success for episode in each) >= limit * len(each) for each in others)
