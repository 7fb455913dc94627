import pytest

from twindeck.comms.messages import PolicyInfo
from twindeck.twin import training_runs as runs
from twindeck.twin.errors import InputError


def saved(name=""):
    run = runs.new_run("ppo", "Cell", PolicyInfo("v1", "a" * 64), ("late",), name, 0, 15)
    with run.held():
        run.save()
    return run


def test_a_run_is_found_by_its_id_or_its_name_or_as_the_last_that_has_not_ended():
    first, second, ended = saved("Mine"), saved(), saved()
    (ended.folder / "checkpoint.safetensors").touch()
    ended.finish(PolicyInfo("v2", "b" * 64))
    assert [runs.find_run(text) for text in (first.id.upper(), "mine", "last", ended.id)] == [
        first,
        first,
        second,
        ended,
    ]
    assert not (ended.folder / "checkpoint.safetensors").exists()
    for text in ("../..", "0" * 8):
        with pytest.raises(InputError, match=f"those that can be resumed are {second.id}, {first.id}$"):
            runs.find_run(text)


def test_a_damaged_run_is_named_and_hides_no_other():
    sound, damaged = saved(), saved()
    (damaged.folder / "run.json").write_bytes(b'{"id": "\xff')
    assert runs.training_runs() == [sound]
    with pytest.raises(InputError, match=r"run\.json is damaged"):
        runs.find_run(damaged.id)


def test_one_that_is_running_can_be_neither_resumed_nor_discarded():
    run = saved()
    with run.held():
        assert str(run.standing).startswith("running")
        with pytest.raises(InputError, match="running already"):
            run.discard()
    assert str(run.standing).startswith("can be resumed")
    run.discard()
    assert runs.training_runs() == []


def test_a_curve_stays_short_and_only_the_newest_ended_runs_are_kept(monkeypatch):
    monkeypatch.setattr(runs, "_MOST_FINISHED", 2)
    unfinished, *ended = (saved() for _ in range(4))
    for each in ended:
        each.finish(PolicyInfo("v2", "b" * 64))
    assert runs.training_runs() == [ended[2], ended[1], unfinished]
    for steps in range(2500):
        unfinished.add(runs.CurvePoint(steps, 0, 0))
    assert len(unfinished.curve) <= 1000 and (unfinished.curve[0].steps, unfinished.curve[-1].steps) == (0, 2499)


def test_the_best_is_the_learners_own_and_one_that_has_learnt_comes_first():
    run = saved()
    run.measurements = [runs.MeasuredSuccess(0, 1, 1, 1, True)]
    assert run.best is None
    run.measurements += [runs.MeasuredSuccess(1, 0.95, 0.95, 0.9, True), runs.MeasuredSuccess(2, 1, 0.9, 1)]
    assert run.best.steps == 1


@pytest.mark.parametrize(
    ("met", "ends"), [("+", False), ("-++", True), ("+-", False), ("+-+", False), ("+--", True), ("---", False)]
)
def test_it_ends_once_it_has_learnt_twice_or_has_not_improved_on_once(met, ends):
    run = saved()
    run.measurements = [runs.MeasuredSuccess(0, 1, 1, 1, each == "+") for each in f"+{met}"]
    assert run.has_learnt == ends
