import pytest
import torch
from ops import naive
from ops.backends import assert_near, assert_same, golden, on_each_backend
from shared_data import needs_reference

from pcc_ros import ops
from pcc_ros.errors import InputError


@on_each_backend
@pytest.mark.parametrize("kind", naive.KINDS)
@pytest.mark.parametrize(("count", "size", "k"), [(1, 1, 1), (9, 9, 9), (150, 700, 1), (37, 300, 16), (5, 130, 70)])
def test_knn_equals_exhaustive_search(device, kind, count, size, k):
    queries, points = naive.awkward_cloud(kind, 2, count), naive.awkward_cloud(kind, 2, size)
    found = ops.knn(queries.to(device), points.to(device), k)
    for item in range(2):
        distances, indices = naive.knn(queries[item], points[item], k)
        assert_same(found.distances[item], distances)
        assert_same(found.indices[item], indices)


def test_coinciding_points_keep_their_order_where_subnormal_numbers_count_as_zero():
    points = torch.ones(1, 40, 3)
    torch.set_flush_denormal(True)
    try:
        found = ops.knn(points, points, 5)
    finally:
        torch.set_flush_denormal(False)
    assert found.indices.tolist() == [[[0, 1, 2, 3, 4]] * 40]
    assert not found.distances.any()


@on_each_backend
@pytest.mark.parametrize("kind", naive.KINDS)
def test_chamfer_of_clouds_with_a_deep_tree(device, kind):
    a, b = naive.awkward_cloud(kind, 1, 4500), naive.awkward_cloud(kind, 1, 140)
    from_a, from_b = ops.chamfer(a.to(device), b.to(device))
    table = naive.squared_distances(a[0], b[0])
    assert_same(from_a[0], table.amin(1))
    assert_same(from_b[0], table.amin(0))


@on_each_backend
def test_a_cloud_with_no_finite_point_is_infinitely_far(device):
    for distances in ops.chamfer(torch.rand(1, 20, 3, device=device), torch.full((1, 9, 3), torch.nan, device=device)):
        assert distances.isposinf().all()


@on_each_backend
def test_float64_keeps_its_precision_far_from_the_origin(device):
    a, b = torch.rand(2, 1, 60, 3, dtype=torch.float64) + 5e6
    found = ops.nearest(a.to(device), b.to(device))
    distances, indices = naive.knn(a[0], b[0], 1)
    assert_same(found.indices[0], indices[:, 0])
    assert_near(found.distances[0], distances[:, 0], 1e-12)


@on_each_backend
def test_gradients(device):
    a, b = (torch.rand(2, size, 3, dtype=torch.float64, device=device, requires_grad=True) for size in (6, 5))
    assert torch.autograd.gradcheck(ops.chamfer, (a, b), nondet_tol=1e-12)
    assert torch.autograd.gradcheck(lambda a, b: ops.knn(a, b, 3).distances, (a, b), nondet_tol=1e-12)


@on_each_backend
def test_the_gradient_is_zero_where_clouds_meet(device):
    a = torch.rand(1, 40, 3, device=device, requires_grad=True)
    sum(distances.sum() for distances in ops.chamfer(a, a.detach().flip(1))).backward()
    assert_same(a.grad, torch.zeros_like(a))


@on_each_backend
def test_each_query_searches_its_own_surface(device):
    queries, surfaces = torch.randn(260, 3) * 2, torch.randn(5, 330, 3)
    for offsets in ([0, 3, 3, 200, 250, 255], [0, 0, 100, 280, 300, 300]):
        found = ops.nearest_on_surface(queries.to(device), torch.tensor(offsets, device=device), surfaces.to(device))
        for item, surface in enumerate(surfaces):
            rows = slice(offsets[item], offsets[item + 1])
            for actual, expected in zip(found, naive.knn(queries[rows], surface, 1), strict=True):
                assert_same(actual[rows], expected[:, 0])
        assert not found.distances[offsets[-1] :].any()
        assert not found.indices[offsets[-1] :].any()


@on_each_backend
def test_chamfer_sums_of_chosen_pairs(device):
    clouds, shapes, choices = torch.randn(2, 141, 3), torch.randn(4, 135, 3), [[3, -1, 1], [4, 0, 3]]
    shapes[3, 50:] = torch.nan
    sums = ops.chamfer_sums(clouds.to(device), shapes.to(device), torch.tensor(choices, device=device))
    expected = torch.zeros(2, 3, 2)
    for item, slot in ((0, 0), (0, 2), (1, 1), (1, 2)):
        shape = shapes[choices[item][slot]]
        table = naive.squared_distances(clouds[item], shape[shape.isfinite().all(1)])
        expected[item, slot] = torch.stack([table.amin(1).sum(), table.amin(0).sum()])
    assert_near(sums, expected)


@on_each_backend
def test_no_queries_and_no_clouds(device):
    points = torch.rand(2, 9, 3, device=device)
    assert ops.knn(points[:, :0], points, 4).indices.shape == (2, 0, 4)
    assert ops.chamfer(points[:0], points[:0])[0].shape == (0, 9)


@pytest.mark.parametrize(
    ("shapes", "k", "message"),
    [
        (((4, 3), (1, 4, 3)), 1, r"must be \(B, N, 3\)"),
        (((2, 4, 3), (1, 4, 3)), 1, r"must be \(2, M, 3\)"),
        (((1, 4, 3), (1, 4, 3)), 5, "5 neighbours among 4"),
    ],
)
def test_bad_arguments_are_refused(shapes, k, message):
    with pytest.raises(InputError, match=message):
        ops.knn(*map(torch.rand, shapes), k)


@needs_reference
@on_each_backend
def test_golden_vectors(device):
    points, indices = golden(device, "knn_points", "knn_index")
    assert_same(ops.knn(points[None], points[None], indices.shape[1]).indices[0], indices)

    clouds = [cloud.requires_grad_() for cloud in golden(device, "pred", "gt")]
    loss = sum(distances.mean() for distances in ops.chamfer(*clouds))
    loss.backward()
    assert_near(loss, golden(device, "cd_l2")[0])
    for name, cloud, other in (("pred", *clouds), ("gt", *clouds[::-1])):
        distances, indices, gradient = golden(device, f"nn_sq_{name}", f"nn_index_{name}", f"cd_l2_grad_{name}")
        found = ops.nearest(cloud, other)
        assert_near(found.distances, distances)
        assert_same(found.indices, indices)
        assert_near(cloud.grad, gradient)
