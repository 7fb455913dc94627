import itertools

import numpy as np
import pytest
from PySide6.QtGui import QColor

from twindeck.console.theme import THEMES

# Machado, Oliveira and Fernandes (2009), at full severity, for linear RGB.
SIGHT = {
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
}


def linear(colour):
    return np.array(QColor(colour).getRgbF()[:3]) ** 2.2


def contrast(*pair):
    low, high = sorted(linear(each) @ (0.2126, 0.7152, 0.0722) + 0.05 for each in pair)
    return high / low


@pytest.mark.parametrize("colours", THEMES.values(), ids=THEMES)
def test_text_is_readable_and_the_modes_differ_to_colour_blind_eyes(colours):
    inks = (colours.text, colours.dim, colours.alarm, colours.warning)
    for pair in (*itertools.product(inks, (colours.background, colours.panel)), *colours.modes.values()):
        assert contrast(*pair) >= 4.5, pair
    assert all(contrast(each, colours.background) >= 3 for each in colours.curves)
    for matrix in SIGHT.values():
        seen = [(matrix @ linear(fill)).clip(0, 1) ** (1 / 2.2) for fill, _ in colours.modes.values()]
        assert min(np.linalg.norm(a - b) for a, b in itertools.combinations(seen, 2)) > 0.2
