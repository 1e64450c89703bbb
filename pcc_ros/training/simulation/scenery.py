"""What stands beside a road, and what a detector may mistake for a vehicle. Each thing is centred on the origin."""

from collections.abc import Callable

import numpy as np

from pcc_ros.boxes import yaw_rotations
from pcc_ros.training.simulation.solids import Material, Solid, block, ellipsoid, join, revolve, rippled

_SOLID, _LEAVES = Material.SCENERY, Material.FOLIAGE


def wall(rng: np.random.Generator) -> Solid:
    """A garden wall, a fence or the side of a building."""
    height = rng.uniform(0.5, 2.2) if rng.random() < 0.4 else rng.uniform(3.2, 7)
    behind, ahead = rng.uniform(0.3, 9, 2)
    return block((-behind, -0.1, 0), (ahead, 0.1, height), _SOLID if rng.random() < 0.75 else _LEAVES)


def fence(rng: np.random.Generator) -> Solid:
    """Posts with rails between them, or a facade's piers before its doors and windows."""
    half, height, step, depth = rng.uniform(1, 6), rng.uniform(0.7, 3.2), rng.uniform(0.4, 3), rng.uniform(0.04, 0.5)
    width = step * rng.uniform(0.05, 0.6)
    parts = [block((x, -depth, 0), (x + width, depth, height)) for x in np.arange(-half, half, step)]
    for bottom, top in np.sort(rng.uniform(-0.2, 1.2, (rng.integers(1, 4), 2))).clip(0, 1) * height:
        parts.append(block((-half, -0.02, bottom), (half, 0.02, top + 0.05)))
    return join(*parts).made_of(_SOLID)


def building(rng: np.random.Generator) -> Solid:
    return block((0, 0, 0), (*rng.uniform(6, 15, 2), rng.uniform(3.5, 8)), _SOLID)


def hedge(rng: np.random.Generator) -> Solid:
    behind, ahead = rng.uniform(0.8, 7, 2)
    return block((-behind, -0.4, 0), (ahead, 0.4, rng.uniform(0.6, 3.2)), _LEAVES)


def bush(rng: np.random.Generator) -> Solid:
    radii = rng.uniform(0.3, 1.7) * rng.uniform(0.7, 1.3, 3)
    lumps = [ellipsoid(rng.normal(0, 0.4, 3) * radii, radii * rng.uniform(0.6, 1, 3), _LEAVES) for _ in range(3)]
    return join(*lumps).placed((0, 0, 0.6 * radii[2]))


def pole(rng: np.random.Generator) -> Solid:
    radius, height = rng.uniform(0.03, 0.15), rng.uniform(1, 6)
    sign = block((-0.02, -0.3, height - rng.uniform(0, 0.8)), (0.02, 0.3, height), _SOLID)
    return join(revolve([(radius, 0), (radius, height)], _SOLID, 6), sign)


def tree(rng: np.random.Generator) -> Solid:
    radius, fork, spread = rng.uniform(0.08, 0.4), rng.uniform(1.6, 3.2), rng.uniform(1, 3)
    crown = ellipsoid((0, 0, fork + 0.8 * spread), (spread, spread, 0.8 * spread), _LEAVES)
    return join(revolve([(radius, 0), (radius, fork + 0.5)], _SOLID, 6), crown)


def person(rng: np.random.Generator) -> Solid:
    """On foot or on a bicycle."""
    height, stride = rng.uniform(1.2, 1.95), rng.uniform(0, 0.25)
    parts = [
        ellipsoid((0, 0, 0.66 * height), (0.15, 0.26, 0.23 * height)),
        ellipsoid((0, 0, height - 0.11), (0.1, 0.09, 0.13), around=6),
        *(
            ellipsoid((side * stride, side * 0.1, 0.25 * height), (0.1, 0.09, 0.3 * height), around=6)
            for side in (1, -1)
        ),
    ]
    if rng.random() < 0.35:
        parts += [ellipsoid((x, 0, 0.4), (0.38, rng.uniform(0.03, 0.15), 0.45)) for x in (-0.55, 0.55)]
    return join(*parts).made_of(_SOLID)


def street_furniture(rng: np.random.Generator) -> Solid:
    """A bin, a cabinet or a bench."""
    half = rng.uniform(0.2, 0.6, 2)
    return block((*-half, 0), (*half, rng.uniform(0.5, 1.7)), _SOLID)


def bank(rng: np.random.Generator) -> Solid:
    """Rising ground."""
    return rippled(ellipsoid((0, 0, -0.2), (*rng.uniform(3, 9, 2), rng.uniform(0.4, 1.8)), _SOLID, 16), 0.1, 3, rng)


Maker = Callable[[np.random.Generator], Solid]
LINES: tuple[Maker, ...] = (wall, wall, fence, hedge)
SPOTS: tuple[Maker, ...] = (bush, bush, pole, tree, tree, person, person, street_furniture)


def pick(makers: tuple[Maker, ...], rng: np.random.Generator) -> Solid:
    return makers[rng.integers(len(makers))](rng)


def turned(solid: Solid, offset: tuple[float, float], yaw: float) -> Solid:
    return solid.placed((*offset, 0), yaw_rotations(yaw))
