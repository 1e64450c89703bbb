"""Nearest neighbours and the Chamfer distance.

Distances are squared. Ties go to the lowest index. A point that is not finite is nobody's neighbour, and where there is
no neighbour to be had the distance is infinite and the index 0.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from pcc_ros.errors import InputError
from pcc_ros.ops import gpu
from pcc_ros.ops.checks import as_real, check_shape
from pcc_ros.ops.jit import Array, arrays, kernel
from pcc_ros.ops.search import search, search_both_ways
from pcc_ros.ops.threads import for_each_cloud, spread

QUERIES_A_WARP = 4  # as in neighbours.cu


class Neighbours(NamedTuple):
    distances: Tensor
    indices: Tensor


def knn(queries: Tensor, points: Tensor, k: int) -> Neighbours:
    """Return the k nearest of `points` (B, N, 3) to `queries` (B, Q, 3), nearest first, as two (B, Q, k) tensors."""
    queries, points = _checked(queries, points, k)
    searched = _searchable(queries, points)
    found = _empty(queries, k)
    if gpu.serves(queries):
        _search_on_gpu(*searched, found)
    else:
        for_each_cloud(search, *searched, *found)
    return Neighbours(_differentiable(queries, points, found), found.indices)


def nearest(queries: Tensor, points: Tensor) -> Neighbours:
    """Return the nearest of `points` (B, N, 3) to `queries` (B, Q, 3), as two (B, Q) tensors."""
    distances, indices = knn(queries, points, 1)
    return Neighbours(distances.squeeze(2), indices.squeeze(2))


def chamfer(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """Return the squared distances from each point of `a` (B, N, 3) to `b` (B, M, 3), and from each of `b` to `a`."""
    a, b = _checked(a, b, 1)
    if gpu.serves(a) or not a.shape[1]:
        return nearest(a, b).distances, nearest(b, a).distances
    from_a, from_b = _empty(a, 1), _empty(b, 1)
    for_each_cloud(search_both_ways, *_searchable(a, b), *from_a, *from_b)
    return _differentiable(a, b, from_a).squeeze(2), _differentiable(b, a, from_b).squeeze(2)


def nearest_on_surface(queries: Tensor, offsets: Tensor, surfaces: Tensor) -> Neighbours:
    """Search `surfaces[b]` (B, M, 3) for rows `offsets[b]` to `offsets[b + 1]` of `queries` (T, 3), without gradients.

    Returns two (T,) tensors, which are 0 in the rows of no object.
    """
    check_shape("queries", queries, "T", 3)
    check_shape("surfaces", surfaces, "B", "M", 3, like=queries)
    check_shape("offsets", offsets, len(surfaces) + 1, like=queries)
    queries, surfaces, offsets = (
        queries.float().contiguous(),
        surfaces.float().contiguous(),
        offsets.long().contiguous(),
    )
    found = Neighbours(queries.new_zeros(len(queries), 1), offsets.new_zeros(len(queries), 1))
    if gpu.serves(queries):
        arguments = (queries, offsets, surfaces, *found, *surfaces.shape[:2])
        gpu.launch_each("neighbours.nearest_on_surface", len(queries) * gpu.WARP, *arguments)
    else:
        flat, clouds, distances, indices = arrays(queries, surfaces, *found)
        bounds = offsets.clamp(min=0).tolist()

        def search_one(item: int) -> None:
            rows = slice(bounds[item], bounds[item + 1])
            search(flat[rows], clouds[item], distances[rows], indices[rows])

        spread(search_one, len(surfaces))
    return Neighbours(found.distances.squeeze(1), found.indices.squeeze(1))


def _checked(queries: Tensor, points: Tensor, k: int) -> tuple[Tensor, Tensor]:
    check_shape("the first cloud", queries, "B", "N", 3)
    check_shape("the second cloud", points, len(queries), "M", 3, like=queries)
    if not 1 <= k <= points.shape[1]:
        raise InputError(f"cannot find {k} neighbours among {points.shape[1]} points")
    if queries.dtype != points.dtype:
        common = torch.promote_types(queries.dtype, points.dtype)
        queries, points = queries.to(common), points.to(common)
    return as_real(queries), as_real(points)


def _searchable(queries: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
    """The search runs in float32, so float64 clouds, which may lie far from the origin, are moved there first."""
    if points.dtype == torch.float32:
        return queries, points
    centre = points.detach().nanmedian(1, keepdim=True).values.nan_to_num(0, 0, 0)
    return (queries - centre).float(), (points - centre).float()


def _empty(queries: Tensor, k: int) -> Neighbours:
    shape = (*queries.shape[:2], k)
    return Neighbours(queries.new_empty(shape, dtype=torch.float32), queries.new_empty(shape, dtype=torch.int64))


def _search_on_gpu(queries: Tensor, points: Tensor, found: Neighbours) -> None:
    (clouds, count, k), size = found.indices.shape, points.shape[1]
    if k == 1:
        warps = clouds * -(-count // QUERIES_A_WARP)
        gpu.launch_each("neighbours.nearest", warps * gpu.WARP, queries, points, *found, count, size)
    else:
        gpu.launch_each("neighbours.knn", clouds * count * gpu.WARP, queries, points, *found, count, size, k)


def _differentiable(queries: Tensor, points: Tensor, found: Neighbours) -> Tensor:
    if queries.requires_grad or points.requires_grad or queries.dtype == torch.float64:
        return _Distances.apply(queries, points, *found)
    return found.distances


class _Distances(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, queries: Tensor, points: Tensor, distances: Tensor, indices: Tensor) -> Tensor:
        context.save_for_backward(queries, points, distances, indices)
        if queries.dtype == torch.float32:
            return distances.clone()
        neighbours = points[torch.arange(len(points), device=points.device)[:, None, None], indices]
        return (queries[:, :, None] - neighbours).square().sum(3).where(distances.isfinite(), torch.inf)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None, None]:
        queries, points, distances, indices = context.saved_tensors
        results = torch.zeros_like(queries), torch.zeros_like(points)
        arguments = (queries, points, distances, indices, gradient.contiguous(), *results)
        if gpu.serves(queries):
            gpu.launch_each(
                "neighbours.distance_gradient",
                distances.numel(),
                *arguments,
                *distances.shape[1:],
                points.shape[1],
                real=queries.dtype,
            )
        else:
            for_each_cloud(_distance_gradient, *arguments)
        return *results, None, None


@kernel
def _distance_gradient(
    queries: Array,
    points: Array,
    distances: Array,
    indices: Array,
    gradient: Array,
    to_queries: Array,
    to_points: Array,
) -> None:
    for query in range(len(queries)):
        for rank in range(indices.shape[1]):
            if distances[query, rank] < np.inf:
                point = indices[query, rank]
                for axis in range(3):
                    pull = 2 * gradient[query, rank] * (queries[query, axis] - points[point, axis])
                    to_queries[query, axis] += pull
                    to_points[point, axis] -= pull
