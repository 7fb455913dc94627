"""``twindeck reproduce``, ``gate`` and ``trial``: policies tried in the twin."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from twindeck.console.cli.options import (
    CalibrationFile,
    CellOption,
    Json,
    MapFile,
    Output,
    Overwrite,
    Ray,
    Refused,
    Seed,
    Tied,
    aligned,
    say,
    show,
)
from twindeck.console.cli.progress import progress
from twindeck.twin.errors import InputError, listed
from twindeck.twin.gate.interrupts import uninterrupted
from twindeck.twin.storage import check_output


def reproduce(
    incident: Annotated[str, typer.Argument(help="An incident's file or id, or any log.")],
    at: Annotated[
        float | None, typer.Option(min=0, help="Start this many seconds in, and not at the failed episode.")
    ] = None,
    policy: Annotated[
        str, typer.Option(metavar="VERSION", help="Another than the log's, or the one that it does not name.")
    ] = "",
    add: Annotated[bool, typer.Option("--add", help="Add the case to the scenario library.")] = False,
    record: Annotated[Path | None, typer.Option(metavar="OUT.mcap", help="Write a typical trial.")] = None,
    trials: Annotated[int, typer.Option(min=1, max=10_000)] = 20,
    robot: Annotated[str | None, typer.Option(help="The cell file, for a log that has no task.")] = None,
    map_file: MapFile = None,
    calibration: CalibrationFile = None,
    seed: Seed = 0,
    ray: Ray = "",
    moment: Annotated[float | None, typer.Option("--time", hidden=True)] = None,  # on the timeline, from a window
    overwrite: Overwrite = False,
    as_json: Json = False,
    tied: Tied = False,
) -> None:
    """Start the twin where the robot was, give it the diagnosed cause, and count how often the failure recurs."""
    with uninterrupted():
        from twindeck.twin.agent.remote.registered import version_named
        from twindeck.twin.gate import reproducing
        from twindeck.twin.gate.packed_twin import PackedTwin
        from twindeck.twin.gate.rollout import Trials, record_trial
        from twindeck.twin.gate.workers import Workers
        from twindeck.twin.incidents.catalogue import incident_file
        from twindeck.twin.world.scenario_files import add_scenario

    if record is not None:
        check_output(record, overwrite=overwrite, suffixes=(".mcap",))
    with progress("Reproducing", tied=tied) as advance, closing(Workers(ray)) as workers:
        log = incident_file(incident)
        case = reproducing.case_in(
            log, at, calibration, lambda share: advance(share / 2), moment, robot=robot, map_file=map_file
        )
        if not policy and not case.policy_hash:
            raise InputError(f"{log} does not say which policy drove: name it with --policy")
        version = version_named(policy or case.policy_hash, case.model, case.own)
        found = reproducing.reproduce(case, version, workers, trials, seed, lambda share: advance((1 + share) / 2))
        if record is not None:
            record_trial(Trials(PackedTwin.of(case.model), version.data(), found.scenario, [found.seed]), record)
    added = [f"Added {add_scenario(found.scenario)}"] if add else []
    content = msgspec.to_builtins(found)
    content["scenario"].setdefault("changes", {})
    show(content, [*(str(line) for line in found.summary() if line), *added], as_json=as_json)


def gate(
    version: Annotated[str, typer.Argument(help="The candidate: a name, or the beginning of a hash.")],
    against: Annotated[str, typer.Option(metavar="VERSION", help="The incumbent.")],
    robot: CellOption = "",
    calibration: CalibrationFile = None,
    trials: Annotated[
        int | None,
        typer.Option(min=20, max=10_000, help="At least so many of each scenario, even once the verdict is decided."),
    ] = None,
    pybullet: Annotated[bool, typer.Option("--pybullet", help="Run it all on PyBullet too.")] = False,
    seed: Seed = 0,
    ray: Ray = "",
    as_json: Json = False,
    tied: Tied = False,
) -> None:
    """Test whether a version is good enough for the cell, and as good as another in every scenario."""
    from twindeck.twin.gate.workers import Workers

    with progress("Gating", tied=tied) as advance, closing(Workers(ray)) as workers:
        with uninterrupted():
            from twindeck.twin.agent.remote.registered import version_named
            from twindeck.twin.gate import gating, results, verdict
            from twindeck.twin.gate.packed_twin import PackedTwin, open_cell
            from twindeck.twin.gate.result_files import keep_result

        model, own = open_cell(robot or "demo", calibration)
        candidate, incumbent = (version_named(text, model, own) for text in (version, against))
        first = trials or verdict.FIRST_TRIALS
        result = gating.gate(
            model, candidate, incumbent, workers, trials=first, seed=seed, crosscheck=pybullet, progress=advance
        )
    scenarios = {
        each.scenario.name: {"candidate": results.figures(each.candidate), "incumbent": results.figures(each.incumbent)}
        for each in result.scenarios
    }
    content = msgspec.structs.asdict(result.judgement) | {"id": result.id, "worst": result.worst.scenario.name}
    del content["reason_phrase"]
    content |= {"scenarios": scenarios, "pybullet": result.disagreement}
    content["rewards"] = {
        name: {"candidate": ours, "incumbent": theirs} for name, (ours, theirs) in result.returns.items()
    }
    gaming = result.reward_gaming
    content["reward_gaming"] = gaming and msgspec.structs.asdict(gaming) | {"text": str(gaming.text)}
    if result.stages:
        content["stages"] = result.stage_counts
    if result.delay_margins is not None:
        content["delay_margin"] = {
            side: msgspec.structs.asdict(each) | {"falls_from_ms": each.falls_from, "stands_to_ms": each.stands_to}
            for side, each in zip(("candidate", "incumbent"), result.delay_margins, strict=True)
        }
    table = [[str(cell) for cell in row] for row in (result.headings, *result.rows())]
    lines = [*aligned(table), *map(str, result.summary())]
    if unverified := [each.name for each in (candidate, incumbent) if not each.verified]:
        lines.append(f"Unverified: {listed(unverified)}. No robot takes a version on this result.")
    with uninterrupted():
        try:
            keep_result(result, PackedTwin.of(model))
        except OSError as error:
            unkept = f"the result could not be stored ({error.strerror}), so no robot will take {candidate.name} on it"
            raise InputError(f"the verdict is {result.judgement.verdict}, but {unkept}") from error
        else:
            if any(each["candidate"]["failed_seeds"] for each in scenarios.values()):
                lines.append(f"To see a failed trial: twindeck trial {result.id} SCENARIO OUT.mcap")
        finally:
            show(content, lines, as_json=as_json)
    if result.judgement.verdict != "pass" and not tied:
        raise Refused(f"{candidate.name} did not pass: {result.judgement.reason}")


def trial(
    gate_id: Annotated[str, typer.Argument(metavar="GATE", help="The id that the gate printed.")],
    scenario: str,
    output: Output,
    seed: Annotated[int | None, typer.Option(help="By default, that of the first failed trial.")] = None,
    incumbent: Annotated[bool, typer.Option("--incumbent", help="The incumbent's trial, not the candidate's.")] = False,
    overwrite: Overwrite = False,
    tied: Tied = False,
) -> None:
    """Run one of a gate's trials again, as a recording that replay opens."""
    from twindeck.twin.gate.result_files import damaged_results, gate_results, kept_twin
    from twindeck.twin.gate.rollout import Trials, record_trial
    from twindeck.twin.policy.registry import find_version

    check_output(output, overwrite=overwrite, suffixes=(".mcap",))
    result = next((each for each in gate_results() if each.id.startswith(gate_id)), None)
    if result is None:
        if damaged := [each for each in damaged_results() if each.path.name.startswith(gate_id)]:
            raise InputError(damaged[0].text)
        raise InputError(f"no gate's id begins with {gate_id!r}")
    ran = next((each for each in result.scenarios if each.scenario.name.lower() == scenario.lower()), None)
    if ran is None:
        raise InputError(
            f"it has no scenario {scenario!r}; they are {listed((each.scenario.name for each in result.scenarios), 30)}"
        )
    policy, outcomes = (result.incumbent, ran.incumbent) if incumbent else (result.candidate, ran.candidate)
    seed = min(outcomes, key=lambda each: each.success).seed if seed is None else abs(seed)
    with progress("Running", tied=tied):
        twin = kept_twin(result)
        adaptation = find_version(result.look_of.hash).adaptation if result.look_of else b""
        trials = Trials(twin, find_version(policy.hash).data(), ran.scenario, [seed], adaptation=adaptation)
        outcome = record_trial(trials, output)
    result_text = f"it missed {', '.join(outcome.missed)}" if outcome.missed else "it succeeded"
    say(f"Wrote {output}: {result_text}")
