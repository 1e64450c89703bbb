"""A quick lower bound on how far clouds are from a surface, read from the surface's distance field."""

import numpy as np
import torch
from torch import Tensor

from pcc_ros.ops import gpu
from pcc_ros.ops.checks import check_shape
from pcc_ros.ops.jit import Array, arrays, inline, kernel
from pcc_ros.ops.neighbours import nearest
from pcc_ros.ops.threads import spread_rows

_CLOUDS_A_TASK = 16


def distance_bounds(clouds: Tensor, surface: Tensor, box: Tensor, cells: int) -> Tensor:
    """Return, for clouds (B, N, 3), no more than the sum (B,) of their points' squared distances to a surface (M, 3).

    The bound comes from a grid of about `cells` cells over a box (2, 3). Points off it count as 0. The squared distance
    less |p|^2 is concave, being a minimum of linear functions. So interpolating it never gives too much, and the error
    of interpolating |p|^2 is known exactly.
    """
    check_shape("clouds", clouds, "B", "N", 3)
    check_shape("box", box, 2, 3, like=clouds)
    clouds, sides = clouds.float().contiguous(), (box[1] - box[0]).clamp(min=1e-6)
    spacing = float(sides.clamp(min=sides.max() / 16).prod() / max(cells, 1)) ** (1 / 3)
    shape = [int(side / spacing) + 2 for side in sides.tolist()]
    steps = torch.cartesian_prod(*[torch.arange(size, device=box.device) for size in shape])
    field = nearest((box[0] + steps * spacing).float()[None], surface.float()[None]).distances.view(shape) / spacing**2
    frame = torch.nn.functional.pad(box[0].float(), (0, 1), value=1 / spacing)
    sums = clouds.new_zeros(len(clouds))
    if gpu.serves(clouds):
        gpu.launch(
            "fields.distance_bounds", len(clouds), 256, clouds, field, frame, sums, clouds.shape[1], *field.shape
        )
    else:
        points, values, origin, results = arrays(clouds, field, frame, sums)
        spread_rows(lambda rows: _bounds(points[rows], values, origin, results[rows]), len(clouds), _CLOUDS_A_TASK)
    return sums * spacing**2


@inline
def _mix(start: float, end: float, fraction: float) -> float:
    return start + fraction * (end - start)


@inline
def _across(field: Array, x: int, y: int, z: int, v: float, w: float) -> float:
    up, out = y + np.uint32(1), z + np.uint32(1)
    return _mix(_mix(field[x, y, z], field[x, y, out], w), _mix(field[x, up, z], field[x, up, out], w), v)


@kernel
def _bounds(clouds: Array, field: Array, frame: Array, sums: Array) -> None:
    nx, ny, nz = np.float32(field.shape[0] - 1), np.float32(field.shape[1] - 1), np.float32(field.shape[2] - 1)
    x0, y0, z0, scale = frame[0], frame[1], frame[2], frame[3]
    for item in range(len(clouds)):
        total = 0.0
        for row in range(clouds.shape[1]):
            u, v, w = (
                (clouds[item, row, 0] - x0) * scale,
                (clouds[item, row, 1] - y0) * scale,
                (clouds[item, row, 2] - z0) * scale,
            )
            if not (0 <= u < nx and 0 <= v < ny and 0 <= w < nz):
                continue
            x, y, z = np.uint32(u), np.uint32(v), np.uint32(w)
            u, v, w = u - np.floor(u), v - np.floor(v), w - np.floor(w)
            value = _mix(_across(field, x, y, z, v, w), _across(field, x + np.uint32(1), y, z, v, w), u)
            total += max(np.float64(value - (u - u * u + v - v * v + w - w * w)), 0.0)
        sums[item] = total
