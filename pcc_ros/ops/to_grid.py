"""GRNet's Gridding: points to a grid of summed trilinear weights. Weight that falls off the grid is dropped."""

from typing import Any

import torch
from torch import Tensor

from pcc_ros.errors import InputError
from pcc_ros.ops import gpu
from pcc_ros.ops.checks import as_mask, as_real, check_shape
from pcc_ros.ops.jit import Array, kernel
from pcc_ros.ops.threads import for_each_cloud
from pcc_ros.ops.voxels import Triple, locate, on_grid, share, steps


def gridding(points: Tensor, size: int, mask: Tensor | None = None) -> Tensor:
    """Return (B, size, size, size) grids of the points (B, N, 3) in `mask` (B, N). Vertex i lies at 2 i / size - 1."""
    check_shape("points", points, "B", "N", 3)
    if size < 2 or size % 2:
        raise InputError(f"the grid's size is {size}; use an even number, 2 or more")
    scaled = as_real(points) * (size // 2)
    return _Gridding.apply(scaled, as_mask("mask", mask, points), (-size // 2,) * 3, (size, size, size, 1)).squeeze(4)


def corner_gridding(points: Tensor, low: Triple, shape: Triple, mask: Tensor | None = None) -> Tensor:
    """Return the (B, X, Y, Z, 8) grids of the Gridding loss, in which a cell's corner c adds to slot c only.

    The points (B, N, 3) are in grid units, and `low` is where the first vertex lies.
    """
    check_shape("points", points, "B", "N", 3)
    (x, y, z), (nx, ny, nz) = map(int, low), map(int, shape)
    return _Gridding.apply(as_real(points), as_mask("mask", mask, points), (x, y, z), (nx, ny, nz, 8))


class _Gridding(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, points: Tensor, mask: Tensor, low: Triple, shape: tuple[int, ...]) -> Tensor:
        context.save_for_backward(points, mask)
        context.low = low
        grids = points.new_zeros(len(points), *shape)
        _run(points, mask, grids, points.new_empty(len(points), 0, 3), low)
        return grids

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        points, mask = context.saved_tensors
        to_points = torch.zeros_like(points)
        _run(points, mask, gradient.contiguous(), to_points, context.low)
        return to_points, None, None, None


def _run(points: Tensor, mask: Tensor, grids: Tensor, to_points: Tensor, low: Triple) -> None:
    """Add the points to the grids or, if `to_points` has rows, take the grids as a gradient and pass it back."""
    if gpu.serves(points):
        sizes = (points.shape[1], *low, *grids.shape[1:])
        gpu.launch_each(
            "to_grid.gridding", points.numel() // 3, points, mask, grids, to_points, *sizes, real=points.dtype
        )
    else:
        for_each_cloud(_gridding, points, mask, grids, to_points, low)


@kernel
def _gridding(points: Array, mask: Array, grid: Array, to_points: Array, low: Triple) -> None:
    for row in range(len(points)):
        if len(mask) and not mask[row]:
            continue
        (x, u), (y, v), (z, w) = locate(points[row, 0]), locate(points[row, 1]), locate(points[row, 2])
        for corner in range(8):
            i, j, k = steps(corner)
            vertex = x + i - low[0], y + j - low[1], z + k - low[2], corner & grid.shape[3] - 1
            if not on_grid(grid, vertex[0], vertex[1], vertex[2]):
                continue
            a, b, c = share(u, i), share(v, j), share(w, k)
            if len(to_points):
                to_points[row, 0] += grid[vertex] * (2 * i - 1) * b * c
                to_points[row, 1] += grid[vertex] * (2 * j - 1) * a * c
                to_points[row, 2] += grid[vertex] * (2 * k - 1) * a * b
            else:
                grid[vertex] += a * b * c
