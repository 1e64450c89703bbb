"""GRNet's Cubic Feature Sampling."""

from typing import Any

import torch
from torch import Tensor

from pcc_ros.ops import gpu
from pcc_ros.ops.checks import as_real, check_shape
from pcc_ros.ops.jit import Array, kernel
from pcc_ros.ops.threads import for_each_cloud
from pcc_ros.ops.voxels import locate, on_grid, steps


def cubic_feature_sampling(points: Tensor, features: Tensor) -> Tensor:
    """Return copies (B, N, 8, C) of `features` (B, C, S, S, S) at the eight vertices around each point (B, N, 3).

    Vertex i lies at 2 i / S - 1, and one that is off the grid gives zeros. Only the features get a gradient.
    """
    check_shape("points", points, "B", "N", 3)
    check_shape("features", features, len(points), "C", "S", "S", "S", like=points)
    check_shape("features", features, "B", "C", *[features.shape[2]] * 3)
    half = features.shape[2] / 2
    grids = as_real(features.permute(0, 2, 3, 4, 1))
    # Many points lie on a cell's face, where this very expression decides which cell a checkpoint expects.
    cells = (as_real(points.detach()) * half + half).floor().to(grids.dtype)
    return _CubicSampling.apply(cells, grids).to(features.dtype)


class _CubicSampling(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, cells: Tensor, grids: Tensor) -> Tensor:
        context.save_for_backward(cells)
        context.shape = grids.shape
        samples = grids.new_empty(*cells.shape[:2], 8, grids.shape[4])
        _run(cells, grids, samples, backward=False)
        return samples

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[None, Tensor]:
        to_grids = gradient.new_zeros(context.shape)
        _run(context.saved_tensors[0], to_grids, gradient.contiguous(), backward=True)
        return None, to_grids


def _run(cells: Tensor, grids: Tensor, samples: Tensor, backward: bool) -> None:
    if gpu.serves(cells):
        sizes = (cells.shape[1], *grids.shape[3:])
        gpu.launch_each(
            "cubic_sampling.cubic_sampling",
            samples.numel() // 8,
            cells,
            grids,
            samples,
            *sizes,
            backward,
            real=grids.dtype,
        )
    else:
        for_each_cloud(_cubic_sampling, cells, grids, samples, backward)


@kernel
def _cubic_sampling(cells: Array, grid: Array, samples: Array, backward: bool) -> None:
    for row in range(len(cells)):
        x, y, z = locate(cells[row, 0])[0], locate(cells[row, 1])[0], locate(cells[row, 2])[0]
        for corner in range(8):
            i, j, k = steps(corner)
            sample = samples[row, corner]
            if on_grid(grid, x + i, y + j, z + k):
                vertex = grid[x + i, y + j, z + k]
                for channel in range(len(sample)):
                    if backward:
                        vertex[channel] += sample[channel]
                    else:
                        sample[channel] = vertex[channel]
            elif not backward:
                sample.fill(0)
