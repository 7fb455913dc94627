"""A calibration in words, for the command line and the window alike."""

from twindeck.twin.spec.calibration import Calibration, Parameter, Score


def baselines_text(score: Score) -> str:
    baselines = ", ".join(f"{name} {value:.3g}" for name, value in score.baselines.items())
    return baselines + ("" if score.accepted else "; so the fit is not used")


def score_text(score: Score) -> str:
    return f"{score.name}, held out: {score.fitted:.3g} {score.unit} ({baselines_text(score)})"


def parameter_cells(parameter: Parameter) -> tuple[str, str, str]:
    name = f"{parameter.name}, {parameter.joint}" if parameter.joint else parameter.name
    interval = f"{parameter.low:.3g} to {parameter.high:.3g}" + ("" if parameter.supported else "; the log says little")
    return name, f"{parameter.value:.4g} {parameter.unit}".rstrip(), interval


def detection_text(calibration: Calibration) -> str:
    healthy, least = calibration.healthy, []
    if (noise := healthy.noise) is not None:
        least += [
            f"contact {noise.force:.0f} N",
            f"payload {noise.payload:.2f} kg",
            f"friction {min(noise.friction):.0%}",
        ]
    if healthy.lag:
        least.append(f"latency {1000 * healthy.lag:.0f} ms")
    if healthy.encoder_jump:
        least.append(f"encoder jump {max(healthy.encoder_jump):.3f} rad")
    if healthy.part_shift:
        least.append(f"part shift {1000 * healthy.part_shift:.0f} mm")
    return f"Least that is reported: {', '.join(least)}" if least else "No fault can be diagnosed from these signals"
