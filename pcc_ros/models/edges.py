"""AnchorFormer's point features: edge convolutions over nearest neighbours, at three densities."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from pcc_ros.models.layers import Layer
from pcc_ros.models.products import linear
from pcc_ros.models.rows import cloud_by_cloud, take_rows
from pcc_ros.ops import knn


class EdgeConvolution(nn.Module):
    """The maximum over neighbours j of leaky_relu(GroupNorm(W [f_j - f_i | f_i])).

    An edge is the sum of a term for j and a term for i, so no edge is multiplied, and only the winner is normalised.
    """

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.edge = nn.Linear(2 * inputs, outputs, bias=False)
        self.norm = nn.GroupNorm(4, outputs)

    def forward(self, queries: Tensor, keys: Tensor, neighbours: Tensor) -> Tensor:
        """Features (B, Q, inputs) and (B, K, inputs), and indices into the keys (B, Q, k) -> (B, Q, outputs)."""
        values = neighbours.shape[1] * neighbours.shape[2] * self.edge.out_features
        return cloud_by_cloud(self._pool, values, queries, keys, neighbours)

    def _pool(self, queries: Tensor, keys: Tensor, neighbours: Tensor) -> Tensor:
        batch, count, k = neighbours.shape
        # A channel that the norm turns upside down is pooled upside down.
        sign = torch.where(self.norm.weight < 0, -1, 1)
        of_difference, of_query = (self.edge.weight * sign[:, None]).chunk(2, 1)
        far = linear(keys, of_difference.contiguous()).flatten(0, 1)
        near = linear(queries, of_query - of_difference)
        rows = neighbours + keys.shape[1] * torch.arange(batch, device=keys.device)[:, None, None]
        edges = far.index_select(0, rows.flatten()).view(batch, count, k, -1)

        def group_mean(x: Tensor) -> Tensor:
            means = x.mean(1, keepdim=True).unflatten(2, (self.norm.num_groups, -1))
            return means.mean(3, keepdim=True).expand_as(means).flatten(2)

        sums = functional.embedding_bag(rows.flatten(0, 1), torch.cat([far, far * far], 1), mode="sum")
        far_mean, far_square = (sums.view(batch, count, -1) / k).chunk(2, 2)
        near = near - group_mean((far_mean + near) * sign) * sign
        variance = group_mean(far_square + near * (2 * far_mean + near)).clamp_min(0)
        scale = self.norm.weight * sign * torch.rsqrt(variance + self.norm.eps)
        return functional.leaky_relu(torch.addcmul(self.norm.bias, edges.amax(2) + near, scale), 0.2)


class PointFeatures(nn.Module):
    """Features for a cloud's tokens, which are samples of samples of its points."""

    def __init__(self, widths: Sequence[int], neighbours: int) -> None:
        super().__init__()
        self.neighbours = neighbours
        self.embedding = Layer(3, widths[0])
        self.edges = nn.ModuleList(EdgeConvolution(widths[i], widths[i + 1]) for i in range(4))

    def forward(self, points: Tensor, samples: Tensor, tokens: Tensor) -> Tensor:
        """Points (B, N, 3), indices into them (B, S) and indices into those (B, T) -> (B, T, widths[-1])."""
        with torch.autocast(points.device.type, enabled=False):
            around = knn(points, points, self.neighbours)[1]
            features = self.embedding(points)
            features = self.edges[0](features, features, around)
            features = self.edges[1](take_rows(features, samples), features, take_rows(around, samples))
            sampled = take_rows(points, samples)
            around = knn(sampled, sampled, self.neighbours)[1]
            features = self.edges[2](features, features, around)
            return self.edges[3](take_rows(features, tokens), features, take_rows(around, tokens))
