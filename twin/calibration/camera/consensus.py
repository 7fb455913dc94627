"""A first answer in closed form, from the few views with which most others agree.

In every view, camera @ seen = link @ target. The link is the tool's pose for a camera on the base, and its inverse for
one on the tool. Rotations follow from the Kronecker product's leading singular vector, and positions by least squares.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from twindeck.twin.arrays import Floats, Indices, Mask
from twindeck.twin.calibration.camera.poses import angle_between, inverse, nearest_rotations, posed, quaternions

_DRAWS = 150
_JUDGES = 60
_AGREEING = 0.65
_FAR = 4.0
"""A view that misses by so many times the misfit is left out at first."""
_SCALE_STIFFNESS = 0.003  # m; it holds the scale at 1 where the views say nothing of it
_PAIRS = 120
_MOST_OFFSETS = 40_000
_OFFSET_STEP = 0.01  # s
_WORST_PAIR = math.radians(4)


class Consensus(NamedTuple):
    camera: Floats
    target: Floats
    scale: float  # by which the seen distances fall short
    choices: Indices  # each view's symmetry
    agreeing: Mask
    misfit: float  # in radians and shares of the distance to the target


def consensus(links: Floats, seen: Floats, symmetries: Floats) -> Consensus:
    random = np.random.default_rng(0)
    size = 3 if len(seen) < 7 else 4
    draws = np.array([random.choice(len(seen), size, replace=False) for _ in range(_DRAWS)])
    candidates = seen[:, None] @ symmetries
    cameras, targets, scales = _solved(links[draws], candidates[draws, _consistent(links, candidates, draws)])
    judges = random.permutation(len(seen))[:_JUDGES]
    misses = _misses(cameras, targets, scales, links[judges], candidates[judges]).min(axis=2)
    rank = min(max(size + 1, math.ceil(_AGREEING * len(judges))), len(judges)) - 1
    misfits = np.sort(misses, axis=1)[:, rank]
    best = [int(misfits.argmin())]
    misfit = misfits.item(best[0])
    own = _misses(cameras[best], targets[best], scales[best], links, candidates)[0]
    agreeing = own.min(axis=1) <= _FAR * max(misfit, 0.002)
    return Consensus(cameras[best[0]], targets[best[0]], scales.item(best[0]), own.argmin(axis=1), agreeing, misfit)


def _consistent(links: Floats, candidates: Floats, draws: Indices) -> Indices:
    """The symmetries with which the target turns as far between the drawn views as the tool does."""
    size = draws.shape[1]
    options = np.array([(0, *rest) for rest in itertools.product(range(candidates.shape[1]), repeat=size - 1)])
    discord = np.zeros((len(draws), len(options)))
    for first, second in itertools.combinations(range(size), 2):
        ones, others = draws[:, first], draws[:, second]
        angles = angle_between(candidates[ones, :, None], candidates[others, None])
        discord += np.abs(
            angles[:, options[:, first], options[:, second]].T - angle_between(links[ones], links[others])
        ).T
    return np.asarray(options[discord.argmin(axis=1)])


def _solved(links: Floats, seen: Floats) -> tuple[Floats, Floats, Floats]:
    """For (draws, views, 4, 4) of each."""
    draws, views = links.shape[:2]
    turns = links[..., :3, :3]
    left, _, right = np.linalg.svd(np.einsum("dvij,dvkl->dikjl", turns, seen[..., :3, :3]).reshape(-1, 9, 9))
    signs = np.sign(np.linalg.det(left[:, :, 0].reshape(-1, 3, 3)))[:, None, None]
    camera = nearest_rotations(signs * left[:, :, 0].reshape(-1, 3, 3))
    target = nearest_rotations(signs * right[:, 0].reshape(-1, 3, 3))
    sights = np.matvec(camera[:, None], seen[..., :3, 3])
    identity = np.broadcast_to(np.eye(3), turns.shape)
    rows = np.concatenate([identity, -turns, sights[..., None]], axis=3).reshape(draws, 3 * views, 7)
    wanted = (links[..., :3, 3] - sights).reshape(draws, -1)
    normal = rows.mT @ rows + np.diag([1e-9] * 6 + [_SCALE_STIFFNESS**2])
    found = np.linalg.solve(normal, np.vecmat(wanted, rows)[..., None])[..., 0]
    return posed(camera, found[:, :3]), posed(target, found[:, 3:6]), 1 + found[:, 6]


def _misses(cameras: Floats, targets: Floats, scales: Floats, links: Floats, candidates: Floats) -> Floats:
    """(answers, views, symmetries)."""
    expected = inverse(cameras)[:, None] @ links @ targets[:, None]
    sights = candidates[:, 0, :3, 3]
    gaps = np.linalg.norm(expected[..., :3, 3] - scales[:, None, None] * sights, axis=2)
    distances = np.median(np.linalg.norm(sights, axis=1)) * scales.clip(1e-6)
    return np.asarray(angle_between(expected[:, :, None], candidates) + (gaps / distances[:, None])[..., None])


def time_offset(
    time: Floats, tool: Floats, views: Floats, seen: Floats, symmetries: Floats, within: tuple[float, float]
) -> float:
    """What to add to the ``views``' times, so that between any two of them the tool turns as far as the target does.

    That holds wherever the camera is. Of offsets that do equally well, the smallest is taken.
    """
    pairs = np.random.default_rng(0).integers(len(views), size=(_PAIRS, 2))
    turned = angle_between(seen[pairs[:, 0], None] @ symmetries, seen[pairs[:, 1], None])
    offsets = np.linspace(*within, min(round((within[1] - within[0]) / _OFFSET_STEP) + 1, _MOST_OFFSETS))
    turns = quaternions(tool)
    discord = np.zeros(len(offsets))
    counts = np.zeros(len(offsets))
    for pair, angles in zip(pairs, turned, strict=True):
        moments = views[pair, None] + offsets
        first, second = turns[np.interp(moments, time, np.arange(len(time))).round().astype(int)]
        own = 2 * np.arccos(np.abs(np.vecdot(first, second)).clip(max=1))
        inside = ((moments >= time[0]) & (moments <= time[-1])).all(axis=0)
        discord += inside * np.abs(own[:, None] - angles).min(axis=1).clip(max=_WORST_PAIR)
        counts += inside
    means = (discord + 3 * _WORST_PAIR) / (counts + 3)  # few pairs prove little
    good = offsets[means <= 1.02 * means.min()]
    return float(good[np.abs(good).argmin()])
