"""The CPU's neighbour search. The 16 queries of a leaf walk the points' tree together, one in each vector lane."""

import numpy as np

from pcc_ros.ops.jit import Array, inline, kernel
from pcc_ros.ops.simd import (
    LANES,
    Lanes,
    as_doubles,
    bits,
    distances_of,
    first_lane,
    largest,
    load,
    maximum,
    minimum,
    pack,
    smallest,
    splat,
    store,
    where,
)
from pcc_ros.ops.tree import INFINITY, Tree, build_tree, load_points, squared_distance, squared_gap

_FEW_QUERIES = 128  # sorting the points costs as much as comparing them all with this many queries
_FARTHEST = np.finfo(np.float32).max
_NOTHING = np.uint64(0x7F800000 << 32)  # the key of an infinite distance and index 0
_BIAS = np.uint64(1 << 52)  # added to the best keys, so that as doubles none is subnormal, which a CPU may read as 0
_LANE_NUMBERS = np.arange(LANES, dtype=np.uint32)[None]
_ALL = np.empty(0, np.bool_)


@inline
def _corner(boxes: Array, node: int, first: int, lane: int) -> tuple[float, float, float]:
    return boxes[node, first, lane], boxes[node, first + 1, lane], boxes[node, first + 2, lane]


@inline
def _insert(best: Array, distance: Lanes, index: Lanes) -> None:
    """Merge a point into each lane's sorted keys, (k, 16) doubles, and drop the last."""
    key, before = as_doubles(pack(distance, index) + _BIAS), splat(0.0)
    for rank in range(len(best)):
        held = load(best, rank)
        # With the minimum outermost, this would compile to a masked store, which is slow on AMD's AVX2.
        store(best, rank, maximum(before, minimum(key, held)))
        before = held


@inline
def _keep_nearest(packet: Lanes, points: Array, indices: Array, leaf: int, best: Array) -> None:
    nearest, index = splat(INFINITY), splat(np.uint32(0))
    for lane in range(LANES):
        distance = squared_distance(packet, _corner(points, leaf, 0, lane))
        index = where(distance < nearest, indices[leaf, lane], index)
        nearest = minimum(distance, nearest)
    _insert(best, nearest, index)


@inline
def _keep_several(packet: Lanes, points: Array, indices: Array, leaf: int, best: Array, reach: Lanes) -> None:
    for lane in range(LANES):
        distance = squared_distance(packet, _corner(points, leaf, 0, lane))
        if bits(distance <= reach):
            _insert(best, minimum(distance, INFINITY), indices[leaf, lane])


@kernel
def _search_tree(queries: Tree, tree: Tree, distances: Array, indices: Array) -> None:
    """Fill (Q, k) arrays with each query's nearest points."""
    if queries.size < len(distances):
        distances.fill(np.inf)
        indices.fill(0)
    points, point_indices, boxes, firsts, levels, _ = tree
    k, top = distances.shape[1], len(levels) - 1
    best = np.empty((k, LANES), np.uint64)
    best_distances, best_doubles = best.view(np.float32), best.view(np.float64)
    gaps = np.empty((len(levels), LANES), np.float32)  # to the children that are still to be visited, on each level
    path = np.zeros(len(levels), np.int64)
    for group in range(len(queries.points)):
        packet = load_points(queries.points, group, 0)
        low, high = _corner(queries.boxes, group >> 4, 0, group & 15), _corner(queries.boxes, group >> 4, 3, group & 15)
        for rank in range(k):
            store(best, rank, _NOTHING + _BIAS)
        limit = where(packet[0] == packet[0], splat(_FARTHEST), -1)  # padding reaches nothing
        worst, reach, radius, level = splat(_NOTHING), limit, _FARTHEST, top
        store(gaps, top, squared_gap(load_points(boxes, levels[top], 0), load_points(boxes, levels[top], 3), low, high))
        while level <= top:
            waiting = load(gaps, level)
            gap = smallest(waiting)
            if gap > radius:
                level += 1
                continue
            lane = first_lane(bits(waiting == gap))
            store(gaps, level, where(load(_LANE_NUMBERS, 0) == lane, INFINITY, waiting))
            node, child = levels[level] + path[level], path[level] * LANES + lane
            away = squared_gap(packet, packet, _corner(boxes, node, 0, lane), _corner(boxes, node, 3, lane))
            # A tie is worth a look only for a lower index. Else each of many duplicates would visit all the others.
            if not bits(away < reach) and not (
                bits(away == reach) and bits((away == reach) & (pack(away, firsts[node, lane]) < worst))
            ):
                continue
            if level:
                level -= 1
                path[level], node = child, levels[level] + child
                store(gaps, level, squared_gap(load_points(boxes, node, 0), load_points(boxes, node, 3), low, high))
                continue
            if k == 1:
                _keep_nearest(packet, points, point_indices, child, best_doubles)
            else:
                _keep_several(packet, points, point_indices, child, best_doubles, reach)
            worst = load(best, k - 1) - _BIAS
            reach = minimum(distances_of(worst), limit)
            radius = largest(reach)
        for rank in range(k):
            store(best, rank, load(best, rank) - _BIAS)
        for lane in range(min(LANES, queries.size - group * LANES)):
            row = queries.indices[group, lane]
            for rank in range(k):
                distances[row, rank] = best_distances[rank, 2 * lane + 1]
                indices[row, rank] = np.uint32(best[rank, lane])


def _index(points: Array, searches: int) -> Tree:
    return build_tree(points, _ALL, searches > _FEW_QUERIES)


def search(queries: Array, points: Array, distances: Array, indices: Array) -> None:
    if len(queries):
        tree = _index(points, distances.size)
        same = queries.ctypes.data == points.ctypes.data and len(queries) == len(points)
        _search_tree(tree if same else _index(queries, distances.size), tree, distances, indices)


def search_both_ways(
    a: Array, b: Array, a_distances: Array, a_indices: Array, b_distances: Array, b_indices: Array
) -> None:
    searches = min(len(a), len(b))
    a_tree, b_tree = _index(a, searches), _index(b, searches)
    _search_tree(a_tree, b_tree, a_distances, a_indices)
    _search_tree(b_tree, a_tree, b_distances, b_indices)


def sum_both_ways(cloud: Array, shapes: Array, choices: Array, sums: Array) -> None:
    tree = _index(cloud, shapes.shape[1])
    for slot, choice in enumerate(choices.tolist()):
        if 0 <= choice < len(shapes):
            shape = _index(shapes[choice], len(cloud))
            sums[slot] = (
                _distances(tree, shape, len(cloud)).sum(),
                _finite_sum(_distances(shape, tree, shapes.shape[1])),
            )


def _distances(queries: Tree, tree: Tree, count: int) -> Array:
    distances = np.empty((count, 1), np.float32)
    _search_tree(queries, tree, distances, np.empty((count, 1), np.int64))
    return distances


def _finite_sum(distances: Array) -> float:
    return float(distances[distances < np.inf].sum())
