"""GRNet's Gridding Reverse: a point for each cell of a grid."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from pcc_ros.ops import gpu
from pcc_ros.ops.checks import as_real, check_shape
from pcc_ros.ops.jit import Array, kernel
from pcc_ros.ops.threads import for_each_cloud
from pcc_ros.ops.voxels import steps

_EMPTY = 1e-6


def gridding_reverse(grid: Tensor) -> Tensor:
    """Return, for grids (B, S, S, S), the mean (B, S^3, 3) of each cell's eight vertices, weighted by their values.

    A row belongs to the cell below the vertex of that number. It is zero if there is no such cell, or it has no weight.
    """
    return gridding_reverse_cells(grid)[0]


def gridding_reverse_cells(grid: Tensor) -> tuple[Tensor, Tensor]:
    """Return the points of `gridding_reverse`, and a (B, S^3) mask of the cells that gave one."""
    check_shape("grid", grid, "B", "S", "S", "S")
    check_shape("grid", grid, "B", *[grid.shape[1]] * 3)
    points, totals = _GriddingReverse.apply(as_real(grid))
    return points.flatten(1, 3), totals.flatten(1) > 0


class _GriddingReverse(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, grid: Tensor) -> tuple[Tensor, Tensor]:
        points, totals = grid.new_zeros(*grid.shape, 3), torch.zeros_like(grid)
        if gpu.serves(grid):
            gpu.launch_each("from_grid.cell_means", grid.numel(), grid, points, totals, grid.shape[1], real=grid.dtype)
        else:
            for_each_cloud(_cell_means, grid, points, totals)
        context.save_for_backward(points, totals)
        context.mark_non_differentiable(totals)
        return points, totals

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, gradient: Tensor, _: Tensor) -> Tensor:
        points, totals = context.saved_tensors
        to_grid = torch.zeros_like(totals)
        arguments = (points, totals, gradient.contiguous(), to_grid)
        if gpu.serves(totals):
            gpu.launch_each(
                "from_grid.cell_means_gradient",
                totals.numel(),
                *arguments,
                totals.shape[1],
                real=totals.dtype,
            )
        else:
            for_each_cloud(_cell_means_gradient, *arguments)
        return to_grid


@kernel
def _cell_means(grid: Array, points: Array, totals: Array) -> None:
    size, real = len(grid), grid.dtype.type
    for x in range(size - 1):
        for y in range(size - 1):
            for z in range(size - 1):
                total = real(0)
                for corner in range(8):
                    i, j, k = steps(corner)
                    total += grid[x + i, y + j, z + k]
                if not _EMPTY <= total < np.inf:
                    continue
                # The order of these operations decides on which side of a face a point lands, and checkpoints know it.
                u = v = w = real(0)
                for corner in range(8):
                    i, j, k = steps(corner)
                    weight = grid[x + i, y + j, z + k] / total
                    u += weight * real(x + i - size // 2)
                    v += weight * real(y + j - size // 2)
                    w += weight * real(z + k - size // 2)
                totals[x + 1, y + 1, z + 1] = total
                for axis, mean in enumerate((u, v, w)):
                    points[x + 1, y + 1, z + 1, axis] = mean * real(2 / size)


@kernel
def _cell_means_gradient(points: Array, totals: Array, gradient: Array, to_grid: Array) -> None:
    size = len(totals)
    for x in range(size - 1):
        for y in range(size - 1):
            for z in range(size - 1):
                total = totals[x + 1, y + 1, z + 1]
                for corner in range(8 if total > 0 else 0):
                    i, j, k = steps(corner)
                    pull = 0.0
                    for axis, vertex in enumerate((x + i, y + j, z + k)):
                        offset = (vertex - size // 2) * (2 / size) - points[x + 1, y + 1, z + 1, axis]
                        pull += gradient[x + 1, y + 1, z + 1, axis] * offset
                    to_grid[x + i, y + j, z + k] += pull / total
