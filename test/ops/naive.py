"""The operators written slowly and obviously, for one cloud each."""

import itertools

import torch

CORNERS = torch.tensor(list(itertools.product((0, 1), repeat=3)))


def squared_distances(a, b):
    x, y, z = (a[:, None] - b).unbind(2)
    return (x * x + y * y + z * z).nan_to_num(torch.inf, torch.inf)


def knn(queries, points, k):
    distances, indices = (column[:, :k] for column in squared_distances(queries, points).sort(stable=True))
    return distances, indices.where(distances.isfinite(), 0)


def farthest_point_sample(points, count, eligible):
    picks = [0]
    distances = torch.where(eligible & points.isfinite().all(1), torch.inf, -1)
    while len(picks) < count:
        distances = distances.minimum(squared_distances(points, points[picks[-1:]])[:, 0])
        picks.append(int(distances.argmax()))
    return torch.tensor(picks)


def box_frames(points, centres, rotations, low, high):
    local = (points[:, :3].double() - centres[:, None]) @ rotations.double()
    return local, ((low[:, None] <= local) & (local <= high[:, None])).all(2)


def corner_weights(points, shape):
    """Yield, for each corner, its number, and the vertices, weights and offsets of the points for which it exists."""
    points = points[points.abs().amax(1) < 1e6]
    for number, corner in enumerate(CORNERS):
        vertices = points.detach().floor().long() + corner
        kept = ((vertices >= 0) & (vertices < torch.tensor(shape))).all(1)
        offsets = (points - vertices)[kept]
        yield number, vertices[kept].unbind(1), (1 - offsets.abs()).prod(1), offsets


def splat_moments(points, shape):
    grid = torch.zeros(*shape, 4)
    for _, vertices, weights, offsets in corner_weights(points, shape):
        grid.index_put_(vertices, torch.cat([weights[:, None], weights[:, None] * offsets], 1), accumulate=True)
    return grid


def gather_moments(grid, places):
    ways = torch.cartesian_prod(*map(torch.arange, grid.shape[:3])) - places.nan_to_num(1e6, 1e6, 1e6)[:, None]
    weights, (masses, offsets) = (1 - ways.abs()).clamp(min=0).prod(2), grid.view(-1, 4).split([1, 3], 1)
    return torch.cat([weights @ masses, (weights[..., None] * (offsets + masses * ways)).sum(1)], 1)


def corner_gridding(points, shape):
    empty = points.new_zeros(shape)
    return torch.stack([empty.index_put(at, w, accumulate=True) for _, at, w, _ in corner_weights(points, shape)], 3)


def gridding_reverse(grid):
    size = len(grid)
    points = grid.new_zeros(size, size, size, 3)
    for top in itertools.product(range(1, size), repeat=3):
        vertices = torch.tensor(top) - CORNERS
        values = grid[vertices.unbind(1)]
        if values.sum() >= 1e-6:
            points[top] = values @ (vertices * 2 / size - 1) / values.sum()
    return points.view(-1, 3)


def cubic_feature_sampling(points, features):
    size = features.shape[1]
    vertices = (points * size / 2 + size / 2).floor()[:, None] + CORNERS
    exists = ((vertices >= 0) & (vertices < size)).all(2, keepdim=True)
    return features.permute(1, 2, 3, 0)[vertices.where(exists, 0).long().unbind(2)] * exists


def spanning_tree(points):
    distances = squared_distances(points, points).tolist()
    tree, parents = [0], [0] * len(points)
    while len(tree) < len(points):
        outside = [point for point in range(len(points)) if point not in tree]
        _, negated, order = min((distances[u][v], -v, i) for i, u in enumerate(tree) for v in outside)
        parents[-negated] = tree[order]
        tree.append(-negated)
    return torch.tensor(parents)


def awkward_cloud(kind, *shape):
    """Return random points (*shape, 3) of a kind that trips up spatial indexes."""
    points = torch.randn(*shape, 3)
    if kind == "lattice":  # ties and duplicates
        return points.mul(2).round()
    if kind == "padded":
        points[..., shape[-1] // 3 :, :] = 0
    if kind == "outliers":
        points[..., 5::200, :] *= 1e7
    if kind == "holes":
        points[..., ::7, 0], points[..., 3::11, 2] = torch.nan, -torch.inf
    return points


KINDS = ["normal", "lattice", "padded", "outliers", "holes"]
