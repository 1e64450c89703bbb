"""The points around each box, as a grid that the compact model reads whole or probes at its surface.

The grid is a smooth function of the points. So their order and number do not matter, and a small move of the input
makes a small move of the output.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from pcc_ros.models.compact_config import CompactConfig
from pcc_ros.models.layers import FeedForward, Layer
from pcc_ros.ops import gather_moments, splat_moments

PROBE_CHANNELS = 5


class Grid(nn.Module):
    low: Tensor
    cell: Tensor
    high: Tensor

    def __init__(self, config: CompactConfig) -> None:
        super().__init__()
        self.shape = config.grid[0], config.grid[1], config.grid[2]
        low, high = torch.tensor(config.low), torch.tensor(config.high)
        self.register_buffer("low", low, persistent=False)
        self.register_buffer("high", high, persistent=False)
        self.register_buffer("cell", (high - low) / (torch.tensor(self.shape) - 1), persistent=False)

    def fill(self, points: Tensor, offsets: Tensor) -> Tensor:
        """From ragged points in box sizes to their moments (B, X, Y, Z, 4)."""
        return splat_moments((points - self.low) / self.cell, offsets, self.shape)

    def probe(self, moments: Tensor, places: Tensor, normals: Tensor) -> Tensor:
        """(B, V, 5): whether points lie near each place, the way to their mean, and its part along the normal."""
        near = gather_moments(moments, (places - self.low) / self.cell).mT
        divisor = near[:, :1] + 0.15
        shift = near[:, 1:] * (3 / divisor)
        return torch.cat([near[:, :1] / divisor, shift, (shift * normals.mT).sum(1, keepdim=True)], 1).mT


class GridEncoder(nn.Module):
    """Seen from above, with height as channels: merges 2 x 2 cells again and again, down to one vector."""

    def __init__(self, config: CompactConfig, context: int) -> None:
        super().__init__()
        rows, columns, channels = config.grid[0], config.grid[1], 4 * config.grid[2]
        self.merges, self.places, self.mixes = nn.ModuleList(), nn.ParameterList(), nn.ModuleList()
        for width in config.grid_widths:
            rows, columns = rows // 2, columns // 2
            self.merges.append(Layer(4 * channels, width, bias=False, context=context))
            self.places.append(nn.Parameter(0.1 * torch.randn(rows * columns, width)))
            self.mixes.append(FeedForward(width, width))
            channels = width
        self.out = Layer(rows * columns * channels, config.state_width)

    def forward(self, moments: Tensor, context: Tensor) -> Tensor:
        grid = moments / (moments[..., :1] + 0.5)
        batch, rows, columns = grid.shape[:3]
        for merge, place, mix in zip(self.merges, self.places, self.mixes, strict=True):
            rows, columns = rows // 2, columns // 2
            cells = grid.reshape(batch, rows, 2, columns, -1).transpose(2, 3).reshape(batch, rows * columns, -1)
            grid = functional.relu(merge(cells, context) + place)
            grid = grid + mix(grid)
        return self.out(grid.flatten(1))
