"""Normals for clouds that come with no mesh."""

import torch
from torch import Tensor
from torch.nn import functional

from pcc_ros.models.rows import take_rows
from pcc_ros.ops import knn

_NEIGHBOURS = 24


def outward_normals(clouds: Tensor) -> Tensor:
    """(B, M, 3): the thinnest direction of each point's neighbourhood, turned away from the cloud's middle."""
    neighbours = knn(clouds, clouds, min(_NEIGHBOURS, clouds.shape[1])).indices
    low, high = clouds.aminmax(dim=1, keepdim=True)
    outward = functional.normalize((clouds - (low + high) / 2) / (high - low).clamp_min(1e-9) ** 2 + 1e-9, dim=2)
    groups = take_rows(clouds, neighbours.flatten(1)).view(*neighbours.shape, 3)
    groups = groups - groups.mean(2, keepdim=True)
    spread = groups.mT @ groups
    spread = spread / spread.diagonal(0, 2, 3).sum(2)[..., None, None].clamp_min(1e-30)
    spread = spread + 1e-4 * torch.eye(3, dtype=spread.dtype, device=clouds.device)
    # Inverse iteration from the outward direction, which keeps its sign. The adjugate stands in for the inverse.
    adjugate = torch.linalg.cross(spread.roll(1, 2), spread.roll(2, 2))
    normals = outward
    for _ in range(6):
        normals = functional.normalize((adjugate * normals[:, :, None]).sum(3), dim=2, eps=1e-30)
    return normals
