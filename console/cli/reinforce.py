"""``twindeck train --method ppo|sac``: a run of reinforcement learning, from its start or from where it was ended."""

import time
from collections.abc import Sequence
from contextlib import closing
from typing import TYPE_CHECKING

from twindeck.console.cli.options import Refused, aligned, show, warn, warning_lines
from twindeck.console.cli.progress import progress
from twindeck.twin.errors import InputError, require
from twindeck.twin.gate.interrupts import uninterrupted

if TYPE_CHECKING:
    from twindeck.twin.training.checkpoints import TrainingSetup
    from twindeck.twin.training.evaluation import SuccessRate
    from twindeck.twin.training_runs import TrainingRun

LIBRARIES = ("torch", "stable_baselines3", "gymnasium", "greenlet", "safetensors")


def reinforce(run: "TrainingRun", setup: "TrainingSetup", ray: str, *, as_json: bool, tied: bool) -> None:
    """The caller holds the run. Its measurements go to ``ray``, and its learning stays on this computer."""
    with uninterrupted():
        from twindeck.twin.gate.workers import Workers
        from twindeck.twin.policy import registry
        from twindeck.twin.policy.bundle import Bundle
        from twindeck.twin.training.evaluation import success_rates

    parent = Bundle(registry.find_version(run.parent.hash).data())
    with progress("Training", tied=tied) as advance, closing(Workers(ray)) as workers:
        setup.save(run)
        run.save()
        warn(f"this is the run {run.id}. If it is ended early, go on with: twindeck train --resume {run.id}")
        with uninterrupted():
            from twindeck.twin.training.reinforcement import Reinforcement

        learning = Reinforcement(run, setup, parent, workers)
        network = learning.learn(advance)
        # Another version may have taken the name since the run began.
        is_free = run.name and all(each.name.lower() != run.name.lower() for each in registry.registered())
        name = run.name if is_free else registry.next_name(run.parent.name, f"{(run.name or run.parent.name)[:31]}-")
        made = Bundle(learning.bundle(network, name))
        model = setup.twin.unpacked()
        rates, before = (success_rates(model, each.data, setup.cases, workers) for each in (made, parent))
    with uninterrupted():
        registry.register(made.data)
        run.finish(made.info)
        _report(run, rates, before, as_json=as_json)


def resume_run(text: str, minutes: float | None, ray: str, *, as_json: bool, tied: bool) -> None:
    require(*LIBRARIES)
    with uninterrupted():
        from twindeck.twin.training.checkpoints import TrainingSetup
        from twindeck.twin.training_runs import find_run

    with (found := find_run(text)).held():
        run = find_run(found.id)  # as whoever held it last has left it
        if run.result is not None:
            raise InputError(f"the run {run.id} has ended, and made {run.result.name}: train further with --from")
        run.minutes = minutes or run.minutes
        reinforce(run, TrainingSetup.read(run), ray, as_json=as_json, tied=tied)


def list_runs(*, as_json: bool) -> None:
    from twindeck.twin.training_runs import training_runs

    runs = training_runs()
    rows = [("Run", "Began", "Cell", "From", "Method", "Steps", "State")]
    for each in runs:
        began = time.strftime("%Y-%m-%d %H:%M", time.localtime(each.began))
        rows.append((each.id, began, each.cell, each.parent.name, each.method, f"{each.steps:,}", str(each.standing)))
    show({"runs": runs}, aligned(rows) if runs else ["There has been no reinforcement learning here."], as_json=as_json)


def _report(
    run: "TrainingRun", rates: Sequence["SuccessRate"], before: Sequence["SuccessRate"], *, as_json: bool
) -> None:
    assert run.result is not None
    version = f"{run.result.name} ({run.result.hash[:12]})"
    warnings = [str(run.gaming.text)] if run.gaming else []
    content = {
        "name": run.result.name,
        "hash": run.result.hash,
        "parent": run.parent.hash,
        "cases": run.cases,
        "method": run.method,
        "run": run.id,
        "steps": run.steps,
        "seconds": round(run.seconds, 1),
        "success": {each.scenario: each.successes / each.trials for each in rates},
        "parent_success": {each.scenario: each.successes / each.trials for each in before},
        "curve": [{"steps": each.steps, "reward": each.reward, "success": each.success} for each in run.curve],
        "reward_gaming": run.gaming,
        "warnings": warnings,
    }
    pairs = zip(rates, before, strict=True)
    compared = "; ".join(f"{ours.text}, against {theirs.successes} for {run.parent.name}" for ours, theirs in pairs)
    measured = f"In the twin it succeeds {compared}"
    if not rates[0].successes:
        if as_json:
            show(content, [], as_json=True)
        raise Refused(". ".join([f"training failed, and {version} is not fit to gate", measured, *warnings]))
    advice = "It is unlikely to pass the gate." if any(each.falls_short for each in rates) else "Gate it next."
    trained = f"Trained {version} by {run.method.upper()}, in {run.steps:,} steps and {run.seconds / 60:.1f} minutes"
    show(content, [*warning_lines(warnings), f"{trained}. {measured}. {advice}"], as_json=as_json)
