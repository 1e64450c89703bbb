"""Farthest point sampling."""

import numpy as np
import torch
from torch import Tensor

from pcc_ros.errors import InputError
from pcc_ros.ops import gpu
from pcc_ros.ops.checks import as_mask, check_shape
from pcc_ros.ops.jit import Array, inline, kernel
from pcc_ros.ops.simd import (
    LANES,
    Lanes,
    bits,
    distances_of,
    first_lane,
    largest,
    load,
    maximum,
    minimum,
    pack,
    splat,
    store,
    where,
)
from pcc_ros.ops.threads import for_each_cloud
from pcc_ros.ops.tree import FLIP, INFINITY, Tree, build_tree, load_points, squared_distance, squared_gap

_HELD = 8  # points in the registers of a GPU thread, as in sampling.cu


def farthest_point_sample(points: Tensor, count: int, eligible: Tensor | None = None) -> Tensor:
    """Return the indices (B, count) of well-spread points of each cloud (B, N, 3).

    The first pick is index 0. Each later one is the finite, `eligible` (B, N) point that is farthest from the earlier
    picks, and the lowest index on a tie. So the first such point repeats once all are taken, and 0 if there is none.
    """
    check_shape("points", points, "B", "N", 3)
    if count < 0 or (count and not points.shape[1]):
        raise InputError(f"cannot sample {count} of {points.shape[1]} points")
    eligible = as_mask("eligible", eligible, points)
    if points.dtype == torch.float64:  # it may lie far from the origin
        points = points - points[:, :1].nan_to_num(0, 0, 0)
    points = points.float().contiguous()
    picks = points.new_zeros((len(points), count), dtype=torch.int64)
    if count > 1 and gpu.serves(points):
        _sample_on_gpu(points, eligible, picks)
    elif count > 1:
        for_each_cloud(_sample_cloud, points, eligible, picks)
    return picks


def _sample_on_gpu(points: Tensor, eligible: Tensor, picks: Tensor) -> None:
    clouds, size, _ = points.shape
    threads = min(-(-size // (_HELD * gpu.WARP)) * gpu.WARP, 1024)
    spilled = points.new_empty(clouds, max(size - _HELD * threads, 0))
    gpu.launch(
        "sampling.farthest_point_sample", clouds, threads, points, eligible, spilled, picks, size, picks.shape[1]
    )


def _sample_cloud(points: Array, eligible: Array, picks: Array) -> None:
    _sample(points, build_tree(points, eligible, True), picks)


@inline
def _affected(boxes: Array, node: int, pick: Lanes, farthest: Lanes) -> int:
    """Return, as bits, the children of a node in which some point may be nearer to this pick than to the others."""
    return bits(
        squared_gap(load_points(boxes, node, 0), load_points(boxes, node, 3), pick, pick) < distances_of(farthest)
    )


@kernel
def _sample(points: Array, tree: Tree, picks: Array) -> None:
    leaves, indices, boxes, _, levels, count = tree
    if count == 0:
        return
    branches = -(-len(leaves) // LANES)
    limbs = -(-branches // LANES)
    # The key of the farthest point of each leaf, and of each branch of 16 leaves.
    leaf_keys, branch_keys = np.zeros((branches, LANES), np.uint64), np.zeros((limbs, LANES), np.uint64)
    distances = np.empty((len(leaves), LANES), np.float32)
    for leaf in range(len(leaves)):
        x = load(leaves, (leaf, 0))
        store(distances, leaf, where(x == x, splat(INFINITY), 0))
        leaf_keys[leaf >> 4, leaf & 15] = largest(pack(splat(INFINITY), indices[leaf, 0] ^ FLIP))
    for branch in range(branches):
        branch_keys[branch >> 4, branch & 15] = largest(load(leaf_keys, branch))

    for step in range(1, len(picks)):
        last = picks[step - 1]
        pick = points[last, 0], points[last, 1], points[last, 2]
        farthest = splat(np.uint64(0))
        for limb in range(limbs):
            near_branches = _affected(boxes, levels[1] + limb, pick, load(branch_keys, limb)) if branches > 1 else 1
            while near_branches:
                branch = limb * LANES + first_lane(near_branches)
                near_branches &= near_branches - 1
                near_leaves = _affected(boxes, branch, pick, load(leaf_keys, branch))
                while near_leaves:
                    leaf = branch * LANES + first_lane(near_leaves)
                    near_leaves &= near_leaves - 1
                    lanes = load_points(leaves, leaf, 0)
                    distance = minimum(squared_distance(lanes, pick), load(distances, leaf))
                    store(distances, leaf, distance)
                    keys = pack(distance, load(indices, leaf) ^ FLIP)
                    leaf_keys[branch, leaf & 15] = largest(where(lanes[0] == lanes[0], keys, 0))
                branch_keys[limb, branch & 15] = largest(load(leaf_keys, branch))
            farthest = maximum(farthest, load(branch_keys, limb))
        picks[step] = np.uint32(largest(farthest)) ^ FLIP
