"""A task's stages: the criteria that follow one another by ``after``.

An episode's result leaves out the stages that it never got to, so each rate is of the episodes that did.
"""

from collections.abc import Collection, Iterable, Mapping

from twindeck.twin.spec.cell import Criterion, Task


def stages_of(task: Task | None) -> dict[str, str]:
    """In their order, each with the one that it comes after. That is empty for a first one."""
    criteria = task.criteria if task else {}
    rules = {name: Criterion(end=rule) if isinstance(rule, str) else rule for name, rule in criteria.items()}
    goals = {name: rule.after for name, rule in rules.items() if not rule.never}
    before = {name: after if after in goals else "" for name, after in goals.items()}
    return {name: after for name, after in before.items() if after or name in before.values()}


def without_unreached(stages: Mapping[str, str], criteria: Mapping[str, bool]) -> dict[str, bool]:
    """Leaves out each unmet stage that comes after another unmet one."""
    return {name: met for name, met in criteria.items() if met or criteria.get(stages.get(name, ""), True)}


def present_stage(stages: Mapping[str, str], criteria: Mapping[str, bool]) -> str:
    """The first that is still to be met, if any."""
    return next((name for name in stages if criteria.get(name) is False), "")


def stage_counts(stages: Mapping[str, str], missed: Iterable[Collection[str]]) -> dict[str, tuple[int, int]]:
    """How many episodes met each stage, and how many got to it, from the criteria that each ``missed``."""
    passed = [_passed(stages, each) for each in missed]
    return {
        name: (sum(name in each for each in passed), sum(not after or after in each for each in passed))
        for name, after in stages.items()
    }


def in_order(results: Iterable[Mapping[str, bool]]) -> list[str]:
    """Every criterion that any of these episodes was judged by, in the task's order."""
    return list(dict.fromkeys(name for each in sorted(results, key=len, reverse=True) for name in each))


def _passed(stages: Mapping[str, str], missed: Collection[str]) -> set[str]:
    passed: set[str] = set()
    for name, after in stages.items():
        if name not in missed and (not after or after in passed):
            passed.add(name)
    return passed
