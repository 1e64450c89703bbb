"""Euclidean minimum spanning trees of small groups of points, for AnchorFormer's compactness penalty."""

import numpy as np
import torch
from torch import Tensor

from pcc_ros.errors import InputError
from pcc_ros.ops import gpu
from pcc_ros.ops.checks import check_shape
from pcc_ros.ops.jit import Array, arrays, kernel
from pcc_ros.ops.simd import LANES, load, minimum, pack, smallest, splat, store, where
from pcc_ros.ops.threads import spread_rows
from pcc_ros.ops.tree import FLIP, INFINITY, load_points, squared_distance

MAX_GROUP = 1024
_GROUPS_A_TASK = 256
_JOINED = np.float32(-1)


def spanning_tree(points: Tensor) -> Tensor:
    """Return the parent (G, k) of each point in the minimum spanning tree of its group (G, k, 3).

    Point 0 is the root and its own parent. Of equally near points, the highest index joins the tree first.
    """
    check_shape("points", points, "G", "k", 3)
    groups, size = points.shape[:2]
    if not 1 <= size <= MAX_GROUP:
        raise InputError(f"a group has {size} points; use 1 to {MAX_GROUP}")
    points = points.float().contiguous()
    parents = points.new_zeros((groups, size), dtype=torch.int64)
    if gpu.serves(points):
        gpu.launch("spanning.spanning_tree", groups, gpu.WARP, points, parents, size)
    else:
        clouds, results = arrays(points, parents)
        spread_rows(lambda rows: _prim(clouds[rows], results[rows]), groups, _GROUPS_A_TASK)
    return parents


@kernel
def _prim(points: Array, parents: Array) -> None:
    size = points.shape[1]
    blocks = -(-size // LANES)
    lanes = np.zeros((blocks, 3, LANES), np.float32)
    distances = np.empty((blocks, LANES), np.float32)
    links, numbers = np.empty((blocks, LANES), np.uint32), np.empty((blocks, LANES), np.uint32)
    for group in range(len(points)):
        for i in range(blocks * LANES):
            distances[i >> 4, i & 15] = INFINITY if i < size else _JOINED
            links[i >> 4, i & 15], numbers[i >> 4, i & 15] = 0, i
            for axis in range(3 if i < size else 0):
                lanes[i >> 4, axis, i & 15] = points[group, i, axis]
        last = np.uint32(0)
        for _ in range(size - 1):
            joining = points[group, last, 0], points[group, last, 1], points[group, last, 2]
            nearest = pack(splat(_JOINED), 0)  # as a key, a negative distance sorts last
            for block in range(blocks):
                held = where(load(numbers, block) == last, _JOINED, load(distances, block))
                distance = squared_distance(load_points(lanes, block, 0), joining)
                store(links, block, where(distance < held, last, load(links, block)))
                held = minimum(distance, held)
                store(distances, block, held)
                nearest = minimum(pack(held, load(numbers, block) ^ FLIP), nearest)
            last = np.uint32(np.uint32(smallest(nearest)) ^ FLIP)
        for i in range(size):
            parents[group, i] = links[i >> 4, i & 15]
