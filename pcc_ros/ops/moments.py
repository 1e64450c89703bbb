"""Spreads ragged clouds over grids that keep where, around each vertex, the points lie, and reads such grids."""

import numpy as np
import torch
from torch import Tensor

from pcc_ros.ops import gpu
from pcc_ros.ops.checks import check_shape
from pcc_ros.ops.jit import Array, arrays, kernel
from pcc_ros.ops.voxels import Triple, locate, on_grid, share, steps


def splat_moments(points: Tensor, offsets: Tensor, shape: Triple) -> Tensor:
    """Return (B, X, Y, Z, 4) grids of the points (T, 3), in grid units, without gradients.

    Object b has rows `offsets[b]` to `offsets[b + 1]`. A point p adds its trilinear weight w to channel 0 of each of
    the eight vertices v around it, and w (p - v) to the other three.
    """
    check_shape("points", points, "T", 3)
    check_shape("offsets", offsets, "B + 1", like=points)
    points, offsets = points.float().contiguous(), offsets.long().contiguous()
    x, y, z = shape
    grids = torch.zeros(len(offsets) - 1, x, y, z, 4, dtype=torch.float32, device=points.device)
    if gpu.serves(points):
        gpu.launch_each("moments.splat_moments", len(points), points, offsets, grids, len(grids), x, y, z)
    else:
        _splat(*arrays(points, offsets, grids))
    return grids


def gather_moments(grids: Tensor, places: Tensor) -> Tensor:
    """Return (B, V, 4): the moments that `splat_moments` made, around places (B, V, 3) and no longer around vertices.

    Channel 0 is the weight of the points near a place, and the others their weighted offsets from it. There are no
    gradients. The result lies in memory as (B, 4, V).
    """
    check_shape("grids", grids, "B", "X", "Y", "Z", 4)
    check_shape("places", places, len(grids), "V", 3, like=grids)
    grids, planes = grids.float().contiguous(), places.float().mT.contiguous()
    found = grids.new_empty(len(grids), 4, places.shape[1])
    if gpu.serves(grids):
        sizes = (places.shape[1], *grids.shape[1:4])
        gpu.launch_each("moments.gather_moments", planes.numel() // 3, grids, planes, found, *sizes)
    else:
        _gather(*arrays(grids, planes, found))
    return found.mT


@kernel
def _splat(points: Array, offsets: Array, grids: Array) -> None:
    for item in range(len(grids)):
        grid = grids[item]
        vertices = grid.reshape(-1, 4)
        for row in range(max(offsets[item], 0), min(offsets[item + 1], len(points))):
            (x, u), (y, v), (z, w) = locate(points[row, 0]), locate(points[row, 1]), locate(points[row, 2])
            for corner in range(8):
                i, j, k = steps(corner)
                if on_grid(grid, x + i, y + j, z + k):
                    weight = share(u, i) * share(v, j) * share(w, k)
                    at = np.uint64(((x + i) * grid.shape[1] + y + j) * grid.shape[2] + z + k)
                    vertices[at, 0] += weight
                    vertices[at, 1] += weight * (u - np.float32(i))
                    vertices[at, 2] += weight * (v - np.float32(j))
                    vertices[at, 3] += weight * (w - np.float32(k))


@kernel
def _gather(grids: Array, planes: Array, found: Array) -> None:
    for item in range(len(grids)):
        grid, places, sums = grids[item], planes[item], found[item]
        vertices = grid.reshape(-1, 4)
        for row in range(places.shape[1]):
            (x, u), (y, v), (z, w) = locate(places[0, row]), locate(places[1, row]), locate(places[2, row])
            total = along = across = up = np.float32(0)
            for corner in range(8):
                i, j, k = steps(corner)
                if on_grid(grid, x + i, y + j, z + k):
                    at = np.uint64(((x + i) * grid.shape[1] + y + j) * grid.shape[2] + z + k)
                    weight, mass = share(u, i) * share(v, j) * share(w, k), vertices[at, 0]
                    total += weight * mass
                    along += weight * (vertices[at, 1] - mass * (u - np.float32(i)))
                    across += weight * (vertices[at, 2] - mass * (v - np.float32(j)))
                    up += weight * (vertices[at, 3] - mass * (w - np.float32(k)))
            sums[0, row], sums[1, row], sums[2, row], sums[3, row] = total, along, across, up
