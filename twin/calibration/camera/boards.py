"""A calibration board: how it is named, where its corners are, and how it is printed."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy.spatial.transform import Rotation

from twindeck.comms.phrases import phrase
from twindeck.twin.arrays import Floats
from twindeck.twin.calibration.camera.poses import posed
from twindeck.twin.errors import InputError

MARKER_SHARE = 0.7
"""Of a square's side, on the ChArUco boards that are printed here."""
_NAME = re.compile(r"(chess|charuco)(?:board)?:(\d{1,4})[x×*](\d{1,4}):(\d*[.,]?\d+)(mm|m)?")
FEWEST_A_SIDE = 3
_MOST_A_SIDE = 60
_SQUARES = 0.001, 0.5  # m
_DOTS_A_SQUARE = 240
_MARGIN = 0.008  # m, which a printer may leave white
_PAPERS = ((0.297, 0.210), (0.420, 0.297), (0.594, 0.420), (0.841, 0.594), (1.189, 0.841))


@dataclass(frozen=True)
class Board:
    """It counts inner corners. Its frame is in their middle, with x along a row and z into the board."""

    coded: bool  # a ChArUco board, whose markers say which corner is which
    columns: int
    rows: int
    square: float  # m

    @classmethod
    def parse(cls, text: str) -> "Board":
        match = _NAME.fullmatch("".join(text.lower().split()))
        if match is None:
            raise InputError(phrase("%1 names no board: write it as chess:9x6:0.025 or charuco:9x6:0.025", text[:60]))
        columns, rows = int(match[2]), int(match[3])
        square = float(match[4].replace(",", ".")) * (0.001 if match[5] == "mm" else 1)
        if not FEWEST_A_SIDE <= min(columns, rows) <= max(columns, rows) <= _MOST_A_SIDE:
            raise InputError(phrase("a board has %1 to %2 inner corners each way", FEWEST_A_SIDE, _MOST_A_SIDE))
        if not _SQUARES[0] <= square <= _SQUARES[1]:
            raise InputError(phrase("a board's squares cannot be %1 m wide: give their side in metres", f"{square:g}"))
        return cls(match[1] == "charuco", columns, rows, square)

    def __str__(self) -> str:
        return f"{'charuco' if self.coded else 'chess'}:{self.columns}x{self.rows}:{self.square:.6g}"

    @property
    def corners(self) -> Floats:
        """(corners, 3), row by row."""
        down, across = np.mgrid[: self.rows, : self.columns].reshape(2, -1)
        grid = np.stack([across, down, 0 * down], axis=1)
        return np.asarray((grid - grid.mean(axis=0)) * self.square)

    @property
    def symmetries(self) -> Floats:
        """The turns in its plane after which its corners could be taken for each other, beginning with none."""
        count = 1 if self.coded else 4 if self.columns == self.rows else 2
        turns = Rotation.from_rotvec(np.outer(np.arange(count) * 2 * np.pi / count, (0, 0, 1)))
        return posed(turns.as_matrix(), np.zeros(3))


def write_printable(board: Board, path: Path) -> None:
    """A PDF at true size, on the smallest of A4 to A0 that has room."""
    squares = sorted((board.columns + 1, board.rows + 1), reverse=True)
    needed = np.array(squares) * board.square + 4 * _MARGIN
    paper = next((each for each in _PAPERS if (needed <= each).all()), None)
    if paper is None:
        raise InputError(phrase("the board %1 does not fit on A0 paper", board))
    side = min(_DOTS_A_SQUARE, round(board.square * 12_000))
    dots = side / board.square
    pattern = _pattern(board, side)
    if board.rows > board.columns:
        pattern = pattern.transpose(Image.Transpose.ROTATE_90)
    page = Image.new("1", (round(paper[0] * dots), round(paper[1] * dots)), 1)
    page.paste(pattern, ((page.width - pattern.width) // 2, (page.height - pattern.height) // 2))
    caption = f"{board}    Print at 100%: {squares[0]} squares are {1000 * squares[0] * board.square:g} mm."
    font = ImageFont.load_default(max(0.003 * dots, 8))
    ImageDraw.Draw(page).text((_MARGIN * dots, page.height - _MARGIN * dots), caption, 0, font, "ls")
    page.save(path, "PDF", resolution=dots * 0.0254)


def _pattern(board: Board, side: int) -> Image.Image:
    squares = board.columns + 1, board.rows + 1
    if not board.coded:
        white = np.indices(squares[::-1]).sum(axis=0) % 2 == 1
        return Image.fromarray(white.repeat(side, axis=0).repeat(side, axis=1))
    import cv2

    markers = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_1000)
    if squares[0] * squares[1] // 2 > len(markers.bytesList):
        raise InputError(phrase("the board %1 needs more markers than there are", board))
    layout = cv2.aruco.CharucoBoard(squares, 1.0, MARKER_SHARE, markers)
    return Image.fromarray(layout.generateImage((squares[0] * side, squares[1] * side)) > 127)
