from twindeck.twin.spec.cell import Criterion, Task
from twindeck.twin.task.stages import in_order, present_stage, stage_counts, stages_of, without_unreached

CRITERIA = {
    "upright": Criterion(never="1"),
    "approach": Criterion(once="1", after="upright"),
    "dock": Criterion(once="1", after="approach"),
    "pick": Criterion(end="1", after="dock"),
    "gentle": Criterion(never="1", after="dock"),
    "released": "1",
}
STAGES = stages_of(Task(1.0, criteria=CRITERIA))


def test_only_goals_that_follow_each_other_are_stages():
    assert STAGES == {"approach": "", "dock": "approach", "pick": "dock"}
    assert stages_of(None) == stages_of(Task(1.0, criteria={"alone": "1"})) == {}


def test_an_episode_is_not_judged_by_a_stage_that_it_never_got_to():
    early = without_unreached(STAGES, dict.fromkeys(CRITERIA, False))
    assert list(early) == ["upright", "approach", "gentle", "released"] and present_stage(STAGES, early) == "approach"
    docked = {"approach": True, "dock": True, "pick": False}
    assert without_unreached(STAGES, docked) == docked and present_stage(STAGES, docked) == "pick"
    assert in_order([{"approach": False, "in_time": False}, docked | {"in_time": True}]) == [*STAGES, "in_time"]
    assert present_stage(STAGES, {"reported": False}) == ""


def test_each_rate_is_of_the_episodes_that_met_the_stage_before():
    missed = [(), ("approach", "in_time"), ("dock",), ("dock",), ("pick",), ("no_strike",)]
    assert stage_counts(STAGES, missed) == {"approach": (5, 6), "dock": (3, 5), "pick": (2, 3)}
