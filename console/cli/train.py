"""``twindeck train``, ``adapt`` and ``dataset``: a new version, and episodes to train one elsewhere."""

from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal

import typer

from twindeck.console.cli.options import (
    CalibrationFile,
    CellOption,
    Json,
    Ray,
    Refused,
    Seed,
    Tied,
    positive,
    say,
    show,
)
from twindeck.console.cli.progress import progress
from twindeck.console.cli.reinforce import LIBRARIES, list_runs, reinforce, resume_run
from twindeck.twin.errors import InputError, require
from twindeck.twin.gate.interrupts import uninterrupted
from twindeck.twin.training_minutes import MOST_MINUTES, USUAL_MINUTES


def train(
    incidents: Annotated[
        list[str] | None, typer.Argument(metavar="[INCIDENT]...", help="Files or ids, beside the library's cases.")
    ] = None,
    parent: Annotated[str, typer.Option("--from", metavar="VERSION", help="By default, the one that failed.")] = "",
    name: Annotated[str, typer.Option(help="Of the new version. By default, the next free v-number.")] = "",
    corrections: Annotated[
        list[Path] | None, typer.Option(metavar="LOG", help="A recording with takeovers or successes to learn from.")
    ] = None,
    method: Annotated[
        Literal["imitate", "ppo", "sac"] | None,
        typer.Option(case_sensitive=False, help="Imitate, or learn a residual. By default, only a walker takes ppo."),
    ] = None,
    minutes: Annotated[
        float | None,
        typer.Option(
            callback=positive, max=MOST_MINUTES, help=f"The most that ppo or sac may take: by default {USUAL_MINUTES}."
        ),
    ] = None,
    resume: Annotated[str, typer.Option(metavar="RUN", help="Go on with a run of ppo or sac: its id, or last.")] = "",
    runs: Annotated[bool, typer.Option("--runs", help="List the runs of ppo and sac, and train nothing.")] = False,
    expert: Annotated[bool, typer.Option(help="Whether the cell's scripted expert teaches, if it has one.")] = True,
    robot: CellOption = "",
    calibration: CalibrationFile = None,
    randomisation: Annotated[Path | None, typer.Option(metavar="FILE", help="Ranges about the calibration.")] = None,
    episodes: Annotated[
        int, typer.Option(min=5, max=10_000, help="In each of an expert's two to five rounds, or in all.")
    ] = 80,
    recipe: Annotated[str, typer.Option(help="Such as v2: from scratch, as a built-in cell's own was.")] = "",
    cameras: Annotated[
        list[str] | None, typer.Option("--camera", metavar="NAME", help="It sees the objects through this camera.")
    ] = None,
    seed: Seed = 0,
    ray: Ray = "",
    as_json: Json = False,
    tied: Tied = False,
) -> None:
    """Improve a policy on reproduced failures: by imitating an expert or recordings, or by reinforcement learning."""
    if runs:
        list_runs(as_json=as_json)
        return
    if resume:
        if any(
            (incidents, parent, name, corrections, method, robot, calibration, randomisation, recipe, cameras, seed)
        ):
            raise InputError("a run goes on as it began, so --resume takes no other settings than --minutes")
        resume_run(resume, minutes, ray, as_json=as_json, tied=tied)
        return
    imitates = bool(corrections or recipe or cameras) or not expert
    if imitates and method in ("ppo", "sac"):
        raise InputError("--corrections, --no-expert, --recipe and --camera are for --method imitate")
    with uninterrupted():
        from twindeck.twin.gate import reproducing
        from twindeck.twin.gate.outcome import instead_of_training
        from twindeck.twin.gate.packed_twin import PackedTwin, open_cell
        from twindeck.twin.gate.progress import part_of
        from twindeck.twin.gate.scenario_check import check_runnable
        from twindeck.twin.gate.workers import Workers
        from twindeck.twin.incidents.catalogue import incident_file
        from twindeck.twin.policy import registry
        from twindeck.twin.policy.bundle import Bundle
        from twindeck.twin.policy.fit import check_fit
        from twindeck.twin.training.curriculum import library_cases
        from twindeck.twin.training.evaluation import success_rates
        from twindeck.twin.training.examples import Examples
        from twindeck.twin.training.randomisation import Randomisation
        from twindeck.twin.training.recorded_episodes import examples_in
        from twindeck.twin.training.teachers import teacher_of, teacher_of_recipe, without_pictures
        from twindeck.twin.training_runs import new_run
        from twindeck.twin.world.policy_views import located

    require("torch", "onnxscript", "safetensors")
    files = [incident_file(text) for text in incidents or ()]
    ranges = Randomisation.read(randomisation)
    cases = [reproducing.case_in(path, None, calibration) for path in files]
    model, own = (cases[0].model, cases[0].own) if cases and not robot else open_cell(robot or "demo", calibration)
    for case in cases:
        if remedy := instead_of_training(case.scenario):
            raise Refused(str(remedy))
    if name:
        registry.check_name(name)
    method = method or ("ppo" if (model.arm.walks or minutes) and not imitates else "imitate")
    if minutes and method == "imitate":
        raise InputError("--minutes is for --method ppo and sac")
    taught = []
    if not recipe:
        parent = parent or next((each.policy_hash for each in cases), "")
        parent = parent or next(reversed(model.cell.policies.history), "")
        if not parent:
            raise InputError("name the version to start from with --from")
        earlier = registry.find_version(parent, {each.hash for each in own})
        if earlier.manifest.served is not None:
            raise InputError(f"{earlier.name} is served, so train it where it runs, on what dataset writes")
        twin = PackedTwin.of(model)
        check_runnable(given := [case.scenario for case in cases], model)
        taught = list({each.name: each for each in (*given, *library_cases(model, twin))}.values())
    if method != "imitate":
        require(*LIBRARIES)
        from twindeck.twin.training.checkpoints import TrainingSetup

        check_fit(frozen := Bundle(earlier.data()), model.arm, model.cell.task, model.cell.cameras)
        names = tuple(each.name for each in taught)
        run = new_run(method, model.cell.name, frozen.info, names, name, seed, minutes or USUAL_MINUTES)
        with run.held():
            reinforce(run, TrainingSetup(twin, ranges.perturbations, taught), ray, as_json=as_json, tied=tied)
        return
    with progress("Training", tied=tied) as advance, closing(Workers(ray)) as workers:
        cameras = list(dict.fromkeys(cameras or ()))
        for camera in cameras:
            located(model, camera)
        takeovers = successes = Examples.joined(())
        if recipe:
            teacher = teacher_of_recipe(model, recipe)
            name = name or registry.next_name(next(iter(model.cell.policies.history), ""))
            with uninterrupted():
                from twindeck.twin.training import camera_training, imitation

            share = 0.3 if cameras else 1.0
            data = imitation.train(model, name, teacher, recipe, workers, seed, part_of(advance, 0, share))
            if cameras:
                material = imitation.TrainingMaterial(teacher, (), takeovers, successes, ranges, episodes)
                rest = part_of(advance, share, 1 - share)
                data = camera_training.train_on_pictures(
                    model, Bundle(data), cameras, name, "", material, workers, seed, rest
                )
        else:
            bundle = without_pictures(Bundle(earlier.data()))
            cameras = cameras or list(earlier.manifest.cameras)
            check_fit(bundle, model.arm, model.cell.task, model.cell.cameras)
            name = name or registry.next_name(earlier.name, f"{earlier.name[:31]}-" if earlier.manifest.cameras else "")
            chosen = teacher_of(model, bundle) if expert else None
            takeovers, recorded = examples_in(list(dict.fromkeys([*files, *(corrections or ())])), model, bundle)
            if chosen is None:
                successes = recorded
                if not (cameras or len(takeovers) + len(successes)):
                    raise InputError(
                        f"with no expert for {bundle.manifest.name} in {model.cell.name}, there is nothing to imitate: "
                        "give --corrections a recording with whole episodes that ended in a success, "
                        "or use --method ppo"
                    )
            with uninterrupted():
                from twindeck.twin.training import camera_training, imitation

            material = imitation.TrainingMaterial(chosen, taught, takeovers, successes, ranges, episodes)
            if cameras:
                data = camera_training.train_on_pictures(
                    model, bundle, cameras, name, earlier.hash, material, workers, seed, advance
                )
            else:
                data = imitation.fine_tune(model, bundle, name, material, workers, seed, advance)
        rates = success_rates(model, data, taught, workers)
    with uninterrupted():
        version = registry.register(data)
        content: dict[str, object] = {
            "name": name,
            "hash": version.hash,
            "cases": [each.name for each in taught],
            "method": method,
            "corrections": len(takeovers),
            "recorded": len(successes),
        }
        content["success"] = {each.scenario: each.successes / each.trials for each in rates}
        measured = f"In the twin it succeeds {'; '.join(each.text for each in rates)}"
        if not rates[0].successes:
            if as_json:
                show(content, [], as_json=True)
            raise Refused(f"training failed, and {name} ({version.hash[:12]}) is not fit to gate. {measured}")
        advice = "It is unlikely to pass the gate." if any(each.falls_short for each in rates) else "Gate it next."
        trained = f"Trained {name} ({version.hash[:12]}) on {len(taught)} cases and {len(takeovers)} corrected steps"
        if len(successes):
            trained += f", and on {len(successes)} steps of recorded successes"
        show(content, [f"{trained}. {measured}. {advice}"], as_json=as_json)


def adapt(
    version: Annotated[str, typer.Argument(help="A version that takes pictures.")],
    recording: Annotated[Path, typer.Argument(help="With pictures of the cell as it looks now.")],
    name: Annotated[str, typer.Option(help="Of the new version. By default, the next free v-number.")] = "",
    seconds: Annotated[float, typer.Option(min=1, max=1800, help="How much of the recording's end is used.")] = 120,
    robot: Annotated[str, typer.Option(help="The cell, if not as the recording has it.")] = "",
    calibration: CalibrationFile = None,
    seed: Seed = 0,
    as_json: Json = False,
    tied: Tied = False,
) -> None:
    """Make a version that copes with changed light or surfaces, from unlabelled pictures and without retraining."""
    with uninterrupted():
        from twindeck.twin.gate.packed_twin import open_cell
        from twindeck.twin.gate.workers import Workers
        from twindeck.twin.logs.recording import Recording
        from twindeck.twin.policy import registry
        from twindeck.twin.policy.adaptation import ADAPTATION
        from twindeck.twin.policy.bundle import Bundle
        from twindeck.twin.policy.fit import check_fit
        from twindeck.twin.training.evaluation import success_rates
        from twindeck.twin.training.paired_pictures import paired_pictures

    require("torch", "safetensors")
    source = Recording(recording)
    model, own = open_cell(robot or str(recording), calibration)
    earlier = registry.find_version(version, {each.hash for each in own})
    if earlier.manifest.served is not None:
        raise InputError(f"{earlier.name} is served, so adapt it where it runs")
    if not earlier.manifest.cameras:
        raise InputError(f"{earlier.name} takes no pictures, so there is nothing to adapt")
    parent = Bundle(earlier.data())
    check_fit(parent, model.arm, model.cell.task, model.cell.cameras)
    name = name or registry.next_name(earlier.name, f"{earlier.name[:31]}-")
    registry.check_name(name)
    with progress("Adapting", tied=tied) as advance:
        pictures = paired_pictures(source, seconds, model, parent, seed)
        with closing(Workers()) as workers:
            with uninterrupted():
                from twindeck.twin.training.adapting import adapted

            made = Bundle(adapted(model, parent, name, pictures, seed, advance))
            after, before = (
                success_rates(model, each.data, (), workers, made.member(ADAPTATION))[0] for each in (made, parent)
            )
    with uninterrupted():
        registry.register(made.data)
        rates = {"success": after.successes / after.trials, "parent_success": before.successes / before.trials}
        advice = "It is unlikely to pass the gate." if after.falls_short else "Gate it next."
        text = (
            f"Adapted {earlier.name} as {name} ({made.hash[:12]}). In the twin, made to look like the recording, it "
            f"succeeds {after.text}; {earlier.name} succeeds {before.successes} of {before.trials}. {advice}"
        )
        show({"name": name, "hash": made.hash, "parent": parent.hash, **rates}, [text], as_json=as_json)


def dataset(
    logs: Annotated[list[Path], typer.Argument(metavar="LOG...", help="Recordings.")],
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="A new folder.")],
    fps: Annotated[int, typer.Option(min=2, max=100, help="Rows a second.")] = 50,
    size: Annotated[str, typer.Option(metavar="WIDTHxHEIGHT", help="Of the videos. By default, each camera's.")] = "",
    videos: Annotated[bool, typer.Option(help="Write the cameras' pictures.")] = True,
    tied: Tied = False,
) -> None:
    """Write recorded episodes as a LeRobot dataset, with a flag on each frame in which an operator drove."""
    require("pyarrow")
    from twindeck.twin.training.dataset import write_dataset
    from twindeck.twin.training.dataset_videos import video_size

    with progress("Writing", tied=tied):
        counts = write_dataset(logs, out, fps, video_size(size) if size else None, videos=videos)
        say(f"Wrote {counts.episodes} episodes to {out}")
        if counts.unseen:
            say(f"Left out {counts.unseen}, in which a camera's pictures stop. --no-videos keeps them.")
