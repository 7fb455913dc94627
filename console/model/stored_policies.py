"""What this computer keeps of policy versions, as one reading."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from twindeck.comms.phrases import Phrase, Words, phrase
from twindeck.twin.gate.result_files import damaged_results, gate_texts
from twindeck.twin.policy.registry import Version, damaged_bundles, line_record, registered
from twindeck.twin.world.scenario_files import damaged_scenario_files


@dataclass(frozen=True)
class StoredPolicies:
    versions: list[Version]
    gates: dict[str, Phrase]  # by hash
    line_records: dict[str, tuple[int, int]]  # by hash
    damaged: list[tuple[Path, Words, Phrase]]  # each file, what it was, and what follows

    @classmethod
    def read(cls, robots_own: Iterable[str]) -> "StoredPolicies":
        """With the records of the robot's own versions too, which are given by their hashes."""
        versions = registered()
        records = {digest: line_record(digest) for digest in (*robots_own, *(each.hash for each in versions))}
        damaged: list[tuple[Path, Words, Phrase]] = [
            (each.path, each.name or "–", phrase("Add a good copy to mend it")) for each in damaged_bundles()
        ]
        damaged += [(each.path, phrase("Gate result"), phrase("No earlier pass counts")) for each in damaged_results()]
        advice = phrase("Nothing can pass until it is mended")
        damaged += [(path, phrase("Scenario"), advice) for path in damaged_scenario_files()]
        return cls(versions, gate_texts(), records, damaged)
