import numpy as np
import pytest
import torch
from scipy.spatial import KDTree

from pcc_ros.models import load
from pcc_ros.training.compact_task import CompactTask
from pcc_ros.training.recipe import read_recipe
from pcc_ros.training.simulation.raycast import cast, ray_directions
from pcc_ros.training.simulation.solids import Material, Solid, block, join
from pcc_ros.training.simulation.street import Street
from pcc_ros.training.simulation.vehicles import BODIES, vehicle


def naive_ranges(solid, directions):
    a, b, c = solid.vertices[solid.triangles.T]
    ranges = []
    for direction in directions.reshape(-1, 3):
        systems = np.stack([b - a, c - a, np.broadcast_to(-direction, a.shape)], 2)
        u, v, distance = np.linalg.solve(systems, -a[..., None])[..., 0].T
        ranges.append(distance[(u >= 0) & (v >= 0) & (u + v <= 1) & (distance > 0)].min(initial=np.inf))
    return np.reshape(ranges, directions.shape[:2])


def test_rays_find_the_first_triangle_all_around_the_sensor():
    rng = np.random.default_rng(0)
    soup = Solid.of(
        (rng.normal(0, 5, (60, 1, 3)) + rng.normal(0, 2, (60, 3, 3))).reshape(-1, 3), np.arange(180).reshape(-1, 3)
    )
    azimuths, elevations = np.linspace(-3.1, 3.1, 60), np.linspace(-1.2, 1.2, 15)
    expected = naive_ranges(soup, ray_directions(azimuths, elevations))
    assert 0.2 < np.isfinite(expected).mean() < 1
    np.testing.assert_allclose(cast(soup, azimuths, elevations)[0], expected)


def test_glass_stops_only_the_rays_that_do_not_pass_it():
    scene = join(block((2, -1, -1), (2.1, 1, 1), Material.GLASS), block((5, -1, -1), (6, 1, 1)))
    ranges, materials, _ = cast(scene, np.array([0, 1e-4]), np.array([1e-3]), np.array([[False, True]]))
    np.testing.assert_allclose(ranges, [[2, 5]], atol=1e-4)
    assert materials.tolist() == [[Material.GLASS, Material.PAINT]]


@pytest.mark.parametrize("body", BODIES)
def test_vehicles_stand_on_the_road_and_face_outward(body):
    rng = np.random.default_rng(1)
    for _ in range(5):
        solid = vehicle(body, rng)
        (rear, right, bottom), (front, left, top) = solid.bounds(Material.INSIDE)
        assert abs(bottom) < 0.02 and 1.1 < top < 4.3 and 2.7 < front - rear < 17
        assert left == pytest.approx(-right)
        surface = solid.outer_surface(1000, rng)
        assert np.mean(surface[:, 1] * surface[:, 4] > -0.05) > 0.9


def test_views_depend_on_the_seed_alone_and_lie_on_the_true_surface():
    views = [Street().view(np.random.default_rng(seed)) for seed in range(30)]
    np.testing.assert_array_equal(Street().view(np.random.default_rng(7)).points, views[7].points)
    gaps = [
        KDTree(view.surface[:, :3]).query(
            view.points[((view.points > view.body[0] + (0, 0, 0.3)) & (view.points < view.body[1])).all(1)]
        )[0]
        for view in views
        if view.surface is not None
    ]
    assert 20 <= len(gaps) < 30
    assert np.median(np.concatenate(gaps)) < 0.1


def test_a_box_counts_as_holding_its_vehicle_only_if_it_lies_along_it():
    rng = np.random.default_rng(0)
    views = [view for view in (Street().view(rng) for _ in range(40)) if view.surface is not None]
    boxes = [Street().detect(view, rng) for view in views for _ in range(30)]
    parts = [box for box in boxes if box.is_part]
    assert 0.03 < len(parts) / len(boxes) < 0.25
    assert all(box.size[0] >= 3.7 and not box.claims_heading for box in parts)
    across = [box for box in boxes if abs(box.rotation[0, 1]) > 0.5]
    assert across and not any(box.holds_object for box in across)
    assert all(box.holds_object for box in boxes if abs(box.rotation[0, 1]) < 0.3)


def test_a_small_compact_model_learns_one_batch():
    small = ["model.state_width=32", "model.grid_widths=[16, 16]", "model.tiles=[4, 2, 1]", "model.width=16"]
    task = CompactTask(read_recipe("vehicle", small))
    torch.manual_seed(0)
    model, batch = task.build_model(), task.collate([task.training.sample(0, 0, index) for index in range(4)])
    optimiser, losses = torch.optim.Adam(model.parameters(), 3e-3), []
    for _ in range(40):
        optimiser.zero_grad()
        terms = task.objective(model, batch)
        terms["loss"].backward()
        optimiser.step()
        losses.append(terms["chamfer"].item())
    assert losses[-1] < 0.6 * losses[0]
    assert all(parameter.grad is not None for parameter in model.parameters())


def test_the_shipped_model_maps_normalised_clouds_like_any_other():
    model = load("vehicle")
    saloon = model.card.bank[:1]
    partial = saloon * (saloon[..., 2:] > 0.1)
    prediction = model(partial)
    assert prediction.anchors.shape == (1, 34, 3) and prediction.coarse.shape == (1, 1088, 3)
    assert KDTree(prediction.dense[0]).query(saloon[0])[0].mean() < 0.02
