"""Python's collector takes a sixth of the time that imports do, so commands start with few collections."""

import gc

_USUAL = gc.get_threshold()


def collect_seldom() -> None:
    gc.set_threshold(50_000)


def collect_briefly() -> None:
    """For a command that keeps time, once it has loaded: its pauses have to be short rather than few."""
    gc.freeze()
    gc.set_threshold(*_USUAL)
