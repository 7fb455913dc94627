"""``twindeck release``: a version's way onto a robot in stages, and on across its line."""

import time
from contextlib import ExitStack
from functools import partial
from typing import Annotated

import typer

from twindeck.comms.address import Address
from twindeck.comms.messages import Reply
from twindeck.comms.release_texts import departure_text, headline, line_cell_text
from twindeck.comms.requests import RollBack
from twindeck.comms.staged_release import ENDED, ON_TRIAL, StagedRelease
from twindeck.console.cli.control import Override, commander_for
from twindeck.console.cli.options import AddressText, Json, Person, Refused, Tied, aligned, show
from twindeck.console.cli.progress import progress
from twindeck.console.model.release_steps import release_content, release_steps

app = typer.Typer(help="Release a version in stages: in shadow, slowly, on probation, and across the line.")
Wait = Annotated[bool, typer.Option("--wait", help="Until it needs a person, or has ended.")]
_commander = partial(commander_for, attended=False)
"""These commands may wait for hours with nobody watching, and must not stand in for a console that a cell requires."""


@app.command()
def start(
    address: AddressText,
    version: str,
    override: Override = "",
    wait: Wait = False,
    person: Person = "",
    as_json: Json = False,
    tied: Tied = False,
) -> None:
    """Send a version that has passed the gate, and run it in shadow. It does not drive."""
    from twindeck.twin.gate.staged_release import after_stages, start_shadow

    with _commander(address, person) as commander, progress("Sending", tied=tied) as advance:
        reply = start_shadow(commander, version[:200], override, advance)
        if wait and not reply.refusal:
            reply = after_stages(commander, reply, ["shadow"])
    _tell_outcome(reply, as_json)


@app.command("show")
def show_release(address: AddressText, as_json: Json = False) -> None:
    """Print each stage with its evidence."""
    from twindeck.twin.gate.staged_release import present_release

    with _commander(address) as commander:
        _tell(present_release(commander), as_json)


@app.command()
def drive(
    address: AddressText,
    version: Annotated[str, typer.Argument(help="It is refused if another is in shadow.")] = "",
    override: Override = "",
    wait: Wait = False,
    person: Person = "",
    as_json: Json = False,
    tied: Tied = False,
) -> None:
    """Let the version in shadow drive from the next episode: slowly if the task allows, then on probation."""
    from twindeck.twin.gate.staged_release import after_stages, promote

    with _commander(address, person) as commander, progress("Asking", tied=tied):
        reply = promote(commander, version[:200], override)
        if wait and not reply.refusal:
            reply = after_stages(commander, reply, ON_TRIAL)
    _tell_outcome(reply, as_json)


@app.command()
def line(
    address: Annotated[str, typer.Argument(metavar="ADDRESS", help="The cell on which it has been released.")],
    others: Annotated[list[str], typer.Argument(metavar="OTHER...", help="The line's other cells, in their order.")],
    override: Override = "",
    person: Person = "",
    as_json: Json = False,
    tied: Tied = False,
) -> None:
    """Deploy it to each other cell once it has passed its probation on the one before."""
    from twindeck.twin.gate.line_release import across_line

    with ExitStack() as stack, progress("Releasing", tied=tied) as advance:
        first = stack.enter_context(_commander(address, person))
        named = dict.fromkeys(str(Address.parse(each)) for each in others)
        rest = {each: stack.enter_context(_commander(each, person)) for each in named}
        reply = across_line(first, rest, override, advance)
    _tell_outcome(reply, as_json)


@app.command()
def withdraw(address: AddressText, person: Person = "", as_json: Json = False) -> None:
    """End the release at any stage, and go back to the version that it was to replace."""
    from twindeck.twin.gate.staged_release import present_release, staged_in

    with _commander(address, person) as commander:
        release = staged_in(present_release(commander))
        if release is None or release.stage in ENDED:
            raise Refused("no release is under way")
        _tell(commander.ask(RollBack(release.incumbent)), as_json)


def _tell(reply: Reply, as_json: bool) -> StagedRelease | None:
    release = reply.status.staged if reply.status else None
    content = {"release": release and release_content(release), "refusal": reply.refusal or None}
    if as_json or not reply.refusal:
        show(content, _lines(release) if release else ["No staged release has run on this cell"], as_json=as_json)
    if reply.refusal:
        raise Refused(f"Release refused: {reply.refusal}")
    return release


def _tell_outcome(reply: Reply, as_json: bool) -> None:
    release = _tell(reply, as_json)
    if release is not None and release.stage in (*ENDED, "halted"):
        step = next(each for each in release_steps(release) if each.standing == release.stage)
        raise Refused(f"{headline(release)}: {step.evidence}")


def _lines(release: StagedRelease) -> list[str]:
    rows: list[tuple[str, str, str]] = []
    for step in release_steps(release):
        rows.append((str(step.title), step.standing, str(step.evidence)))
        if step.name == "shadow":
            for each in release.shadow.departures:
                rows.append(("", time.strftime("%H:%M:%S", time.localtime(each.wall)), str(departure_text(each))))
    rows += [("", "", str(line_cell_text(each))) for each in release.line]
    return [str(headline(release)), *aligned(rows)]
