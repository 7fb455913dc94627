"""``twindeck incidents``, ``report`` and ``storage``: the evidence, and the disk that it takes."""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
import typer

from twindeck.comms.phrases import phrase
from twindeck.console.cli.options import (
    CalibrationFile,
    Json,
    Log,
    MapFile,
    Output,
    Overwrite,
    Robot,
    Tied,
    positive,
    show,
    warning_lines,
)
from twindeck.console.cli.progress import progress
from twindeck.twin.errors import InputError, listed
from twindeck.twin.sources.options import SourceOptions
from twindeck.twin.storage import check_output, recordings_folder, replacing

if TYPE_CHECKING:
    from twindeck.twin.history.store import Store
    from twindeck.twin.history.updates import Incident
    from twindeck.twin.sources.opening import LogSource

app = typer.Typer(rich_markup_mode=None)
Id = Annotated[str, typer.Argument(metavar="ID", help="The beginning of an incident's id.")]


@app.callback(invoke_without_command=True)
def incidents(
    context: typer.Context,
    cause: Annotated[str, typer.Option(help="Only those with this cause.")] = "",
    policy: Annotated[str, typer.Option(help="Only those under this policy.")] = "",
    as_json: Json = False,
) -> None:
    """List the incidents on this computer, and rank their causes."""
    from twindeck.twin.incidents.catalogue import CAUSES, Catalogue

    if context.invoked_subcommand is None:
        cause = cause.lower().replace(" ", "_")
        if cause not in ("", *CAUSES):
            raise InputError(f"there is no cause {cause!r}; the causes are {listed(CAUSES)}")
        catalogue = Catalogue()
        kept = catalogue.incidents()
        chosen = [each for each in kept if cause in ("", each.verdict) and policy.lower() in ("", each.policy.lower())]
        warnings = [*catalogue.problems.values(), *filter(None, map(catalogue.recording_problem, chosen))]
        _list(chosen, list(map(str, warnings)), as_json)


@app.command()
def save(
    log: Log,
    at: Annotated[float | None, typer.Option(min=0, help="Just this moment, in seconds from the start.")] = None,
    robot: Robot = None,
    calibration: CalibrationFile = None,
    map_file: MapFile = None,
    as_json: Json = False,
    found: Annotated[str, typer.Option(hidden=True)] = "",
    tied: Tied = False,
) -> None:
    """Keep the incidents in a log, or one moment of it."""
    from twindeck.twin.history.updates import Incident, Trigger
    from twindeck.twin.incidents.incident_detector import AFTER, diagnosed, new_incident
    from twindeck.twin.sources.clips import keep_incidents
    from twindeck.twin.sources.opening import LogSource

    source = LogSource(log, SourceOptions(robot, calibration, map_file))
    with progress("Reading", tied=tied) as advance:
        if found:  # by a window, which has worked through the log already
            chosen = [msgspec.json.decode(found, type=Incident)]
        elif at is None:
            chosen = _incidents_in(source, advance)
        else:
            store = _stored(source, advance, at + AFTER)
            moment = store.origin + at
            if not moment <= store.end:
                raise InputError(f"{log} lasts only {store.end - store.origin:.1f} s")
            marked = new_incident(
                store.layout, store.status_at(moment), Trigger.of(moment, "marked", phrase("marked in a replay"))
            )
            chosen = [diagnosed(marked, store.alarms.values())]
        told = keep_incidents(source, chosen)
    _list(chosen, [*source.warnings, *told], as_json)


@app.command()
def review(
    name: Id,
    cause: Annotated[str | None, typer.Option(help="The true cause.")] = None,
    note: Annotated[str | None, typer.Option(help="What the next person should know.")] = None,
    as_json: Json = False,
) -> None:
    """Correct an incident's cause, or annotate it."""
    from twindeck.twin.history.updates import Review
    from twindeck.twin.incidents.catalogue import Catalogue

    catalogue = Catalogue()
    incident = catalogue.find(name)
    if note is not None and note != note.encode(errors="replace").decode():
        raise InputError("the note is not UTF-8 text")
    cause = incident.review.cause if cause is None else cause.lower().replace(" ", "_")
    catalogue.review(incident, Review(cause, incident.review.note if note is None else note))
    _list([catalogue.reviewed(incident)], [], as_json)


@app.command()
def export(name: Id, output: Output, overwrite: Overwrite = False, tied: Tied = False) -> None:
    """Write an incident as one MCAP file, which opens on any computer."""
    from twindeck.twin.incidents.catalogue import Catalogue
    from twindeck.twin.sources.clips import export_incident

    check_output(output, overwrite=overwrite, suffixes=(".mcap",))
    with progress("Writing", tied=tied):
        catalogue = Catalogue()
        incident = catalogue.find(name)
        warnings = export_incident(incident, output)
    own = [str(text) for file, text in catalogue.problems.items() if file.startswith(incident.id)]
    show(None, [f"Wrote {output}", *warning_lines(dict.fromkeys([*own, *warnings]))], as_json=False)


def report(
    log: Log,
    output: Output,
    robot: Robot = None,
    calibration: CalibrationFile = None,
    map_file: MapFile = None,
    overwrite: Overwrite = False,
    tied: Tied = False,
) -> None:
    """Write a shift's recording up as one HTML page, in the window's language."""
    from twindeck.console.language import translation_into
    from twindeck.twin.incidents.catalogue import Catalogue
    from twindeck.twin.incidents.report import shift_report
    from twindeck.twin.settings import Settings
    from twindeck.twin.sources.opening import LogSource

    check_output(output, overwrite=overwrite, suffixes=(".html",))
    with progress("Reading", tied=tied) as advance:
        store = _stored(LogSource(log, SourceOptions(robot, calibration, map_file)), advance)
        catalogue = Catalogue()
        reviewed = [catalogue.reviewed(each) for each in store.incidents.values()]
        problems = tuple(catalogue.problems.values())
        warnings = (*store.health.warnings, *map(str, problems))
        phrases = (*store.health.phrases, *problems)
        store.apply(msgspec.structs.replace(store.health, warnings=warnings, phrases=phrases))
        language = Settings.read().language
        with replacing(output) as draft:
            draft.write_text(shift_report(store, reviewed, language, translation_into(language)), encoding="utf-8")
    show(None, [f"Wrote {output}", *warning_lines(warnings)], as_json=False)


def storage(
    budget: Annotated[
        float | None, typer.Option(callback=positive, max=1e6, metavar="GB", help="A new budget.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Print or set how much disk the automatic recordings may take. The oldest go first."""
    from twindeck.twin.recording.retention import recorded
    from twindeck.twin.settings import Settings, settings_problem

    settings = Settings.read()
    if budget is not None:
        settings = msgspec.structs.replace(settings, budget=budget)
        settings.write()
    used = sum(path.stat().st_size for path in recorded()) / 1e9
    share = "with no budget" if settings.budget is None else f"of a budget of {settings.budget:g} GB"
    line = f"Recordings take {used:.3g} GB {share}, in {recordings_folder()}"
    problem = settings_problem()
    warnings = [str(problem)] if problem else []
    content = {"budget": settings.budget, "used": used, "folder": str(recordings_folder()), "warnings": warnings}
    show(content, [line, *warning_lines(warnings)], as_json=as_json)


def _incidents_in(source: "LogSource", advance: Callable[[float], None]) -> "list[Incident]":
    from twindeck.twin.history.updates import Incident

    if not source.recalls:
        return list(_stored(source, advance).incidents.values())
    found = {}
    for result in source.results(frames=False):
        if isinstance(result, Incident):
            found[result.id] = result
            advance(source.progress)
    return list(found.values())


def _stored(source: "LogSource", advance: Callable[[float], None], seconds: float = math.inf) -> "Store":
    from twindeck.twin.history.store import Store
    from twindeck.twin.sources.results import results_of

    updates = results_of(source)
    if not source.recalls and seconds == math.inf:
        from twindeck.twin.monitor.parallel_stages import work_through_in_parallel

        updates = results_of(source, work_through_in_parallel)
    store = Store()
    for update in updates:
        store.apply(update)
        advance(store.health.progress)
        if store.end - store.origin > seconds:
            break
    return store


def _in_english(incident: "Incident") -> dict[str, Any]:
    """As plain data, without the phrases that its texts were made from."""
    content: dict[str, Any] = msgspec.to_builtins(incident)
    for trigger in content["triggers"]:
        del trigger["phrase"]
    if diagnosis := content["diagnosis"]:
        del diagnosis["phrases"]
        for consequence in diagnosis["consequences"]:
            del consequence["phrase"]
    return content


def _list(found: "list[Incident]", warnings: Sequence[str], as_json: bool) -> None:
    from twindeck.twin.incidents.catalogue import Catalogue, cause_text, ranked, what_happened, when

    lines = [
        "  ".join(
            filter(
                None,
                (
                    each.id[:8],
                    when(each),
                    each.policy,
                    str(cause_text(each)),
                    str(what_happened(each)),
                    each.review.note,
                ),
            )
        )
        for each in found
    ]
    causes = ranked(found)
    lines.append("Causes: " + ", ".join(f"{cause} {count}" for cause, count in causes) if found else "No incidents")
    about = [
        _in_english(each)
        | {"verdict": each.verdict, "automatic": not each.review.cause, "path": str(Catalogue().recording(each))}
        for each in found
    ]
    show(
        {"incidents": about, "causes": dict(causes), "warnings": warnings},
        lines + warning_lines(warnings),
        as_json=as_json,
    )
