"""A calibration in words, for the command line and the window alike.

A calibration is named by its hash, so its file holds English alone. Names and notes are looked up whole, and
the few that vary are made again and compared with what was stored.
"""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from statistics import fmean

from msgspec.structs import replace

from twindeck.comms.phrases import SEMICOLONS, SPACES, Phrase, Words, joined, phrase, said
from twindeck.twin.errors import listed
from twindeck.twin.spec.calibration import (
    LOST_GRIP,
    PHYSICS_ALONE,
    Calibration,
    HealthyBase,
    JointZero,
    Parameter,
    Score,
)

STORED_NAMES = (
    phrase("payload"),
    phrase("mounting tilt"),
    phrase("link mass"),
    phrase("armature"),
    phrase("coulomb"),
    phrase("viscous"),
    phrase("root speed"),
    phrase("stribeck"),
    phrase("load"),
    phrase("warming"),
    phrase("delay"),
    phrase("servo stiffness"),
    phrase("servo damping"),
    phrase("dry friction"),
    phrase("viscous friction"),
    phrase("backlash"),
    phrase("offset"),
    phrase("trunk mass"),
    phrase("wheels' delay"),
    phrase("floor friction"),
    phrase("a steady velocity"),
    phrase("model as given"),
    phrase("mean torque"),
    phrase("physics alone"),
    phrase("the command itself"),
    phrase("the command, delayed"),
)
"""What the fits call their parameters, scores and baselines, listed here for the translators."""
_MOST_REASONS = 6
_OPTIONAL_TERMS = (
    phrase("tilt"),
    phrase("link inertias"),
    phrase("root-speed and Stribeck friction"),
    phrase("load-dependent friction"),
    phrase("friction's dependence on temperature"),
)


def baselines_text(score: Score) -> Phrase:
    baselines = joined(joined((Phrase(name), f"{value:.3g}"), SPACES) for name, value in score.baselines.items())
    if score.accepted:
        return baselines
    if PHYSICS_ALONE in score.baselines:
        return phrase("%1; no clear gain, so it is not kept", baselines)
    return phrase("%1; so the fit is not used", baselines)


def open_loop_name(seconds: float) -> Phrase:
    return phrase("Mean tool error, %1 s open loop", f"{seconds:.1f}")


def joint_score_name(seconds: float) -> Phrase:
    return phrase("Mean joint error, %1 s open loop", f"{seconds:g}")


def base_score_name(seconds: float) -> Phrase:
    return phrase("Mean base error, %1 s open loop", f"{seconds:g}")


def ground_score_name() -> Phrase:
    return phrase("Torque RMSE beyond the ground's forces")


def torque_score_name(limb: str) -> Phrase:
    return _of_limb(limb, phrase("Torque RMSE while moving"))


def learned_torque_name(limb: str) -> Phrase:
    return _of_limb(limb, phrase("Torque RMSE with learned friction"))


def learned_motion_name() -> Phrase:
    return phrase("Mean joint error with learned friction")


def learned_surface_name(limb: str) -> Phrase:
    return _of_limb(limb, phrase("Mean tool error near a learned surface"))


def _of_limb(limb: str, words: Phrase) -> Phrase:
    return phrase("%1: %2", limb, words) if limb else words


def score_name(score: Score) -> Phrase:
    """The limb, and the length of an open loop, are stored nowhere but in the score's name."""
    limb = score.name.rpartition(": ")[0]
    candidates = [name(limb) for name in (torque_score_name, learned_torque_name, learned_surface_name)]
    candidates += [ground_score_name(), learned_motion_name()]
    if seconds := re.search(r"\d+(\.\d+)?", score.name):
        candidates += [name(float(seconds[0])) for name in (open_loop_name, joint_score_name, base_score_name)]
    return said(score.name, next((each for each in candidates if str(each) == score.name), None))


def score_text(score: Score) -> str:
    return f"{score.name}, held out: {score.fitted:.3g} {score.unit} ({baselines_text(score)})"


def parameter_cells(parameter: Parameter) -> tuple[Phrase, str, Phrase]:
    interval = phrase("%1 to %2", f"{parameter.low:.3g}", f"{parameter.high:.3g}")
    if parameter.name == "floor friction" and not parameter.supported:
        interval = phrase("more than %1", f"{parameter.low:.3g}")
    elif not parameter.supported:
        interval = phrase("%1; the log says little", interval)
    value = f"{parameter.value:.4g} {parameter.unit}".rstrip()
    return joined((Phrase(parameter.name), parameter.joint)), value, interval


def length_and_angle(length: float, angle: float) -> Phrase:
    return joined((f"{1000 * length:.2f} mm", f"{math.degrees(angle):.3f}°" if angle else ""))


def zero_cells(zero: JointZero) -> tuple[Phrase, str, str]:
    factor, unit = (1000, " mm") if zero.unit == "m" else (180 / math.pi, "°")
    return phrase("Zero of %1", zero.joint), f"{factor * zero.value:+.3f}{unit}", f"±{factor * zero.interval:.3f}{unit}"


def left_out_lines(views: Mapping[str, Phrase]) -> list[Phrase]:
    """One for each reason, and no more than a few."""
    names: dict[Phrase, list[str]] = {}
    for name, reason in views.items():
        names.setdefault(reason, []).append(name)
    groups = list(names.items())
    lines = [phrase("Left out %1: %2.", listed(own, 6), reason) for reason, own in groups[:_MOST_REASONS]]
    if rest := [name for _, own in groups[_MOST_REASONS:] for name in own]:
        lines.append(phrase("Also left out: %1.", listed(rest, 6)))
    return lines


def camera_rows(calibration: Calibration) -> Iterator[tuple[Words, Words, Words]]:
    """What, its value, and its interval."""
    qualities = {each.camera: each for each in calibration.camera_quality or ()}
    for camera in calibration.cameras or ():
        quality = qualities.get(camera.name)
        place = phrase("Camera %1, on %2", camera.name, camera.on or phrase("the base"))
        position = ", ".join(f"{1000 * each:.1f}" for each in camera.position) + " mm"
        yield place, position, f"±{length_and_angle(*quality.interval)}" if quality else ""
        yield "fx, fy, cx, cy", ", ".join(f"{each:.1f}" for each in camera.intrinsics), ""
        if quality is not None:
            yield phrase("%1 views, held out", quality.views), length_and_angle(*quality.held_out), ""
            yield from ((phrase("Note"), "", note) for note in quality.notes)
    yield from map(zero_cells, calibration.zeros or ())


def residual_lines(calibration: Calibration) -> Iterator[Phrase]:
    """What was learned beyond the physics."""
    if not (residual := calibration.residual):
        return
    if residual.friction:
        joints = listed((each.joint for each in residual.friction), 8)
        yield phrase("The residual adds learned friction to %1.", joints)
    for surface in residual.surfaces:
        height = f"{1000 * fmean(each.height for each in surface.members):.0f}"
        yield phrase("The residual has a level surface under %1, at a height of %2 mm.", surface.joint, height)


def noted(found: Calibration, note: Phrase) -> Calibration:
    return replace(found, notes=tuple(dict.fromkeys((*found.notes, str(note)[:1000]))))


def poor_excitation_note(joints: Iterable[str]) -> Phrase:
    return phrase("The log is poorly excited: %1 did not move far enough both ways.", listed(joints, 8))


def unfitted_limb_note(limb: str) -> Phrase:
    return phrase("%1: its links and friction are not fitted, which needs its efforts and its motion.", limb)


def unwatched_note(limb: str) -> Phrase:
    note = phrase("No torque limits are learned, and no collision is detected: most joints must move for that.")
    return _of_limb(limb, note)


def resting_note(limb: str) -> Phrase:
    note = phrase("Touches are detected only while the arm stands still. Payload and friction are not watched.")
    return _of_limb(limb, note)


def left_out_note(terms: Iterable[Words]) -> Phrase:
    return phrase("Left out, as no help on held-out data: %1.", joined(terms, SEMICOLONS))


def note_text(note: str, calibration: Calibration) -> Phrase:
    """A stored note as the phrase that gives the same English, if any does."""
    left_out = left_out_note(term for term in _OPTIONAL_TERMS if term.template in note)
    limb = note.partition(": ")[0]
    candidates = (
        left_out,
        poor_excitation_note(calibration.poorly_excited),
        unfitted_limb_note(limb),
        unwatched_note(limb),
        resting_note(limb),
    )
    return next((each for each in candidates if str(each) == note), Phrase(note))


def _least_on_a_base(base: HealthyBase, motors: int) -> list[Phrase]:
    least = []
    if base.push:
        least.append(phrase("push on the body %1 N", f"{base.push:.0f}"))
    if base.payload:
        least.append(phrase("load on the body %1 kg", f"{base.payload:.2f}"))
    if base.lag:
        least.append(phrase("latency of the legs or wheels %1 ms", f"{1000 * base.lag:.0f}"))
    if shares := sorted(base.weakness.values()):
        lost = f"{shares[0]:.0%}", f"{shares[-1]:.0%}"
        least.append(phrase("%1 to %2 of the torque lost in %3 of %4 motors", *lost, len(shares), motors))
    if base.grip:
        least.append(phrase("sliding at a friction under %1", f"{LOST_GRIP * base.grip:.2f}"))
    return least


def detection_text(calibration: Calibration) -> Phrase:
    healthy = calibration.healthy
    least = []
    noises = [limb.noise for limb in calibration.limbs if limb.noise and not limb.noise.resting]
    resting = [limb.noise.force for limb in calibration.limbs if limb.noise and limb.noise.resting]
    jumps = [jump for limb in calibration.limbs for jump in limb.encoder_jump]
    if noises:
        least += [
            phrase("contact %1 N", f"{max(each.force for each in noises):.0f}"),
            phrase("payload %1 kg", f"{max(each.payload for each in noises):.2f}"),
            phrase("friction %1", f"{max(min(each.friction) for each in noises):.0%}"),
        ]
    if resting:
        least.append(phrase("contact at rest %1 N", f"{max(resting):.0f}"))
    if healthy.lag:
        least.append(phrase("latency %1 ms", f"{1000 * healthy.lag:.0f}"))
    if jumps:
        least.append(phrase("encoder jump %1 rad", f"{max(jumps):.3f}"))
    if healthy.part_shift:
        least.append(phrase("part shift %1 mm", f"{1000 * healthy.part_shift:.0f}"))
    if healthy.following and healthy.following.joints:
        margin = max(each.margin for each in healthy.following.joints)
        least.append(phrase("blocked or slack joint %1 rad", f"{margin:.3f}"))
    if healthy.base:
        least += _least_on_a_base(healthy.base, len(calibration.base.doubts.get("dry", ())) if calibration.base else 0)
    if not least:
        return phrase("No fault can be diagnosed from these signals")
    return phrase("Least that is reported: %1", joined(least))
