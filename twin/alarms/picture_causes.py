"""What the operator is told of a fault in a camera's pictures, and how the twin is given the same one."""

from typing import Any

from twindeck.comms.phrases import Phrase, phrase
from twindeck.twin.diagnosis.finding import Cause, Finding
from twindeck.twin.task.perturbations import TARGETS, Perturbation, spelled

_RECALIBRATE = phrase("Put it back, or calibrate it again in the Calibration tab.")
_LAMPS = phrase("Check the lamps and blinds. If it is meant to stay so, acknowledge this.")
_TAKE_AWAY = phrase("Take it away. If it is meant to stay, acknowledge this.")
_RESTART = phrase("Check its cable, and restart it.")
ADVICE: dict[tuple[Cause, str], Phrase] = {
    ("camera_moved", ""): _RECALIBRATE,
    ("camera_moved", "on robot"): phrase("Tighten its mount, and calibrate it again in the Calibration tab."),
    ("camera_moved", "pixels"): phrase("Put it back. If it is meant to stay so, acknowledge this."),
    ("camera_moved", "lost"): phrase("Check where it points, and what is in front of it."),
    **{("light_changed", variant): _LAMPS for variant in ("", "drift", "warmth", "tint", "uneven")},
    ("picture_blurred", ""): phrase("Clean the lens, and check its focus."),
    ("picture_blocked", ""): phrase("Clear the view."),
    ("picture_frozen", ""): _RESTART,
    ("picture_frozen", "silent"): _RESTART,
    ("new_object", ""): _TAKE_AWAY,
    ("new_object", "on robot"): _TAKE_AWAY,
    ("new_object", "all over"): phrase("Check what has changed in the cell. If it is meant to stay, acknowledge this."),
}
_PLACES = (
    (phrase("at the top left"), phrase("at the top"), phrase("at the top right")),
    (phrase("on the left"), phrase("in the middle"), phrase("on the right")),
    (phrase("at the bottom left"), phrase("at the bottom"), phrase("at the bottom right")),
)
_WHOLE_TRIAL = 600.0  # s


def what_happened(finding: Finding) -> Phrase:
    camera = finding.subject
    estimate = finding.estimate or 0.0
    size = f"{abs(estimate):g}"
    percent = f"{abs(estimate):.0f}%"
    degrees = f"{finding.degrees or 0:g}°"
    x, y = finding.spot or (0.5, 0.5)
    match finding.cause, finding.variant:
        case "camera_moved", "lost":
            return phrase("Camera %1 has moved too far to measure", camera)
        case "camera_moved", "pixels":
            return phrase("Camera %1 has moved: its picture is off by %2 pixels and %3", camera, size, degrees)
        case "camera_moved", _ if not finding.degrees:
            return phrase("Camera %1 has moved by %2 mm", camera, size)
        case "camera_moved", _ if not estimate:
            return phrase("Camera %1 has turned by %2", camera, degrees)
        case "camera_moved", _:
            return phrase("Camera %1 has moved by %2 mm and turned by %3", camera, size, degrees)
        case "light_changed", variant:
            light = _of_light(variant, camera, percent, more=estimate > 0)
            return phrase("%1, and surfaces look different", light) if finding.texture else light
        case "picture_blurred", _:
            return phrase("The picture of camera %1 is blurred by %2 pixels", camera, size)
        case "picture_blocked", _:
            return phrase("The view of camera %1 is %2 blocked", camera, percent)
        case "picture_frozen", "silent":
            return phrase("Camera %1 has sent no picture for %2 s", camera, size)
        case "picture_frozen", _:
            return phrase("The picture of camera %1 has been frozen for %2 s", camera, size)
        case "new_object", "all over":
            return phrase("%1 of what camera %2 sees looks new", percent, camera)
        case "new_object", "on robot":
            place = phrase("near x %1 m, y %2 m", f"{x:.2f}", f"{y:.2f}")
        case _:
            place = _PLACES[min(int(3 * y), 2)][min(int(3 * x), 2)]
    return phrase("Camera %1 sees something new of about %2 mm %3", camera, size, place)


def _of_light(variant: str, camera: str, percent: str, *, more: bool) -> Phrase:
    match variant, more:
        case "uneven", _:
            return phrase("The light falls differently on %1 of what camera %2 sees", percent, camera)
        case "drift", True:
            return phrase("The light at camera %1 has slowly become %2 brighter", camera, percent)
        case "drift", False:
            return phrase("The light at camera %1 has slowly become %2 dimmer", camera, percent)
        case "warmth", True:
            return phrase("The light at camera %1 is %2 warmer", camera, percent)
        case "warmth", False:
            return phrase("The light at camera %1 is %2 cooler", camera, percent)
        case "tint", _:
            return phrase("The light at camera %1 has changed its colour by %2", camera, percent)
        case _, True:
            return phrase("The light at camera %1 is %2 brighter", camera, percent)
    return phrase("The light at camera %1 is %2 dimmer", camera, percent)


def changes_of(finding: Finding) -> dict[str, Any]:
    """As files spell them. There are none for a fault whose size the twin cannot use."""
    size = finding.estimate or 0.0
    level, warmth, tint = finding.light
    sizes: dict[str, float] = {}
    match finding.cause, finding.variant:
        case "camera_moved", "" | "on robot":
            sizes = {"camera_moved": size, "camera_turned": finding.degrees or 0.0}
        case "light_changed", _:
            sizes = {"light_level": round(1 + level / 100, 2), "light_colour": warmth, "light_tint": tint}
            sizes["texture"] = finding.texture
        case "picture_blurred", _:
            sizes = {"picture_blur": size}
        case "picture_blocked", _:
            sizes = {"picture_blocked": size}
        case "picture_frozen", _:
            sizes = {"picture_frozen": _WHOLE_TRIAL}
        case "new_object", "all over":
            sizes = {"texture": size}
        case "new_object", _:
            sizes = {"new_object": size}
    directions = {"camera_moved": finding.direction, "camera_turned": finding.axis}
    return spelled(
        Perturbation(name, kind.clipped(value), finding.subject if kind.on == "camera" else "", directions.get(name))
        for name, value in sizes.items()
        if value != (kind := TARGETS[name]).neutral
    )
