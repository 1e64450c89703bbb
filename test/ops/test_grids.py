import pytest
import torch
from ops import naive
from ops.backends import assert_near, assert_same, golden, on_each_backend
from shared_data import needs_reference

from pcc_ros import ops

SIZES = pytest.mark.parametrize("count", [0, 1, 9, 300])
KINDS = pytest.mark.parametrize("kind", ["normal", "outliers", "holes"])  # all reach beyond the grid


@on_each_backend
@KINDS
def test_splat_moments(device, kind):
    points, shape = naive.awkward_cloud(kind, 300) * 2 + 2, (6, 4, 5)
    for offsets in ([0, 100, 100, 280], [0, 290, 310, 400]):
        grids = ops.splat_moments(points.to(device), torch.tensor(offsets, device=device), shape)
        assert_near(
            grids, torch.stack([naive.splat_moments(points[offsets[i] : offsets[i + 1]], shape) for i in range(3)])
        )


@on_each_backend
@SIZES
@KINDS
def test_gather_moments(device, count, kind):
    grids, places = torch.rand(2, 6, 4, 5, 4), naive.awkward_cloud(kind, 2, count) * 2 + 2
    found = ops.gather_moments(grids.to(device), places.to(device))
    assert_near(found, torch.stack(list(map(naive.gather_moments, grids, places))))


def test_gathered_moments_lead_to_a_lone_point():
    point, place = torch.tensor([[2.3, 1.6, 2.9]]), torch.tensor([[[2.8, 1.1, 2.2]]])
    ((found,),) = ops.gather_moments(ops.splat_moments(point, torch.tensor([0, 1]), (6, 4, 5)), place)
    assert_near(place[0] + found[1:] / found[0], point)


@on_each_backend
@SIZES
@KINDS
def test_gridding(device, count, kind):
    points, mask = naive.awkward_cloud(kind, 2, count) * 0.6, torch.rand(2, count) < 0.8
    grids = ops.gridding(points.to(device), 8, mask.to(device))
    slotted = ops.corner_gridding(points.to(device) * 4, (-1, -3, 0), (4, 7, 3))
    for item, cloud in enumerate(points):
        assert_near(grids[item], naive.corner_gridding(cloud[mask[item]] * 4 + 4, (8, 8, 8)).sum(3))
        assert_near(slotted[item], naive.corner_gridding(cloud * 4 + torch.tensor([1, 3, 0]), (4, 7, 3)))


@on_each_backend
def test_gridding_reverse(device):
    grids = torch.rand(2, 6, 6, 6) * (torch.rand(2, 6, 6, 6) < 0.2)
    points, filled = ops.gridding_reverse_cells(grids.to(device))
    assert_near(points, torch.stack([naive.gridding_reverse(grid) for grid in grids]))
    totals = torch.nn.functional.avg_pool3d(grids, 2, 1)
    assert_same(filled, torch.nn.functional.pad(totals > 0, (1, 0) * 3).flatten(1))


@on_each_backend
def test_cells_that_are_not_finite_give_no_point(device):
    grid = torch.ones(1, 4, 4, 4, device=device)
    grid[0, 0, 0, 0], grid[0, 3, 3, 3] = torch.nan, torch.inf
    points, filled = ops.gridding_reverse_cells(grid)
    assert points.isfinite().all()
    assert filled.sum() == 27 - 2


@on_each_backend
@SIZES
@KINDS
def test_cubic_feature_sampling(device, count, kind):
    points, features = naive.awkward_cloud(kind, 2, count) * 0.6, torch.rand(2, 5, 4, 4, 4)
    samples = ops.cubic_feature_sampling(points.to(device), features.to(device))
    assert_same(
        samples, torch.stack([naive.cubic_feature_sampling(*pair) for pair in zip(points, features, strict=True)])
    )


@on_each_backend
def test_gradients(device):
    def check(function, tensor):
        assert torch.autograd.gradcheck(
            function, tensor.double().to(device).requires_grad_(), nondet_tol=1e-12, fast_mode=True
        )

    points, mask = torch.randn(2, 12, 3) * 0.7, torch.rand(2, 12, device=device) < 0.8
    check(lambda points: ops.gridding(points, 4, mask), points)
    check(lambda points: ops.corner_gridding(points, (-1, -1, 0), (3, 2, 2)), points)
    check(ops.gridding_reverse, torch.rand(2, 4, 4, 4) + 0.1)
    check(lambda features: ops.cubic_feature_sampling(points.to(device), features), torch.rand(2, 3, 4, 4, 4))


@needs_reference
@on_each_backend
def test_golden_vectors(device):
    def check(function, *names):
        given, expected, fed_back, gradient = golden(device, *names)
        result = function(given.requires_grad_()).view_as(expected)
        assert_near(result, expected)
        assert_near(torch.autograd.grad(result, given, fed_back)[0], gradient)

    (points,) = golden(device, "cubic_points")
    check(
        lambda p: ops.gridding(p, 16, p.any(2)),
        "gridding_points",
        "gridding_out",
        "gridding_grad_out",
        "gridding_grad_points",
    )
    check(ops.gridding_reverse, "reverse_grid", "reverse_out", "reverse_grad_out", "reverse_grad_grid")
    check(
        lambda map: ops.cubic_feature_sampling(points, map),
        "cubic_map",
        "cubic_out",
        "cubic_grad_out",
        "cubic_grad_map",
    )


@needs_reference
@on_each_backend
def test_a_point_whose_coordinates_sum_to_zero_is_kept(device):
    points, without_first = golden(device, "gridding_quirk_points", "gridding_quirk_out")
    assert_near(ops.gridding(points[:, 1:], 16).view_as(without_first), without_first)
    assert ops.gridding(points, 16).sum().item() == pytest.approx(without_first.sum().item() + 1)
