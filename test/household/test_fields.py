import numpy as np
import pytest
import torch
import trimesh
from scipy import ndimage

from pcc_ros.meshing import zero_surface
from pcc_ros.models.field_config import FieldConfig
from pcc_ros.models.field_evidence import FieldEvidence, half_turned
from pcc_ros.models.hints import Hints
from pcc_ros.models.level_set import LevelSet
from pcc_ros.models.unet import divided, merged
from pcc_ros.training.simulation.distances import signed_distances
from pcc_ros.training.simulation.household_parts import column
from pcc_ros.training.simulation.solids import block

SIDE = 24
CELLS = np.stack(np.meshgrid(*[np.arange(SIDE)] * 3, indexing="ij"), 3)
MIDDLE = np.array([11.3, 12.1, 11.6])


def ball(radius):
    return (np.linalg.norm(CELLS - MIDDLE, axis=3) - radius).astype(np.float32)


def distance_to_block(low, high):
    beyond = np.maximum(np.array(low) - CELLS, CELLS - np.array(high))
    return np.linalg.norm(beyond.clip(0), axis=3) + beyond.max(3).clip(max=0)


def sampled(field, cells=(1.0, 1.0, 1.0), base=0.0, count=4000):
    return LevelSet(SIDE).sample(torch.from_numpy(field)[None], torch.tensor([cells]), torch.tensor([base]), count)


@pytest.mark.parametrize("handedness", [1, -1])
def test_true_distances_of_blocks_that_overlap_and_leave_the_grid(handedness):
    corners = [((3, 4, -5), (12, 15.5, 9)), ((8.2, 9, 6), (30, 20, 18.7))]
    parts = [block(*pair[::handedness]) for pair in corners]
    expected = np.minimum(*(distance_to_block(*pair) for pair in corners)).clip(-2, 2)
    np.testing.assert_allclose(signed_distances(parts, SIDE, 2.0), expected, atol=1e-3)


def test_a_wall_thinner_than_a_cell_has_no_holes():
    bowl = column([(4, 0), (9, 12), (8.8, 12), (3.9, 0.2)]).placed((11.3, 12.1, 4.4))
    outside, _ = ndimage.label(signed_distances([bowl], SIDE, 2.0)[:, :, :16] > 0)
    assert outside[11, 12, 10] not in (0, outside[0, 0, 0])


@pytest.mark.parametrize("radius", [3, 9])
def test_samples_lie_evenly_on_the_surface_with_outward_normals(radius):
    places = sampled(ball(radius))
    offsets = places[0].numpy() - MIDDLE
    assert len(np.unique(offsets, axis=0)) == 4000
    np.testing.assert_allclose(np.linalg.norm(offsets, axis=1), radius, atol=0.15)
    # Archimedes: slices of a ball that are equally thick have equal areas.
    np.testing.assert_allclose(np.histogram(offsets[:, 2], 3, (-radius, radius))[0], 4000 / 3, rtol=0.12)
    normals = LevelSet(SIDE).normals(torch.from_numpy(ball(radius))[None], places, torch.tensor([[[1.0, -1, 1]]]))
    assert ((normals[0].numpy() * (1, -1, 1) * offsets).sum(1) / radius).min() > 0.93


def test_samples_go_by_true_area_and_leave_out_the_base():
    cube = distance_to_block((3.5,) * 3, (19.5,) * 3).astype(np.float32)
    offsets = sampled(cube, cells=(1.0, 1.0, 2.0), base=4.0)[0].numpy() - 11.5
    faces = np.abs(offsets).argmax(1)
    assert (offsets[faces == 2, 2] > 0).mean() > 0.95
    np.testing.assert_allclose(np.bincount(faces) / 4000, np.array([4, 4, 1]) / 9, atol=0.02)


def test_samples_thin_out_where_the_field_is_in_doubt():
    doubtful = CELLS[..., 0] > MIDDLE[0]
    places = sampled(np.where(doubtful, 0.5 * ball(9), ball(9)))[0].numpy()
    assert (places[:, 0] > MIDDLE[0]).mean() == pytest.approx(0.2, abs=0.03)


def test_bounds_are_finer_than_a_cell():
    bounds = LevelSet(SIDE).bounds(torch.from_numpy(ball(6))[None])
    np.testing.assert_allclose(bounds[0], [MIDDLE - 6, MIDDLE + 6], atol=0.03)


def test_an_empty_field_gives_finite_samples():
    assert sampled(np.full((SIDE,) * 3, 2, np.float32)).isfinite().all()


@pytest.mark.parametrize("mirror", [1, -1])
def test_the_mesh_of_a_ring_has_its_hole_and_its_volume(mirror):
    x, y, z = np.moveaxis(CELLS - 12, 3, 0)  # some cells lie exactly on the surface
    ring = np.hypot(np.hypot(x, y) - 7, z) - 3
    mesh = trimesh.Trimesh(*zero_surface(ring, np.ones(3), np.diag([mirror, 2, 1]), np.float32))
    assert mesh.is_volume
    assert mesh.euler_number == 0
    assert mesh.volume == pytest.approx(2 * (2 * np.pi**2 * 7 * 3**2), rel=0.04)


def test_the_mesh_of_any_field_is_closed():
    for seed in range(4):
        noise = np.pad(np.random.default_rng(seed).normal(size=(10, 10, 10)), 1, constant_values=1)
        assert trimesh.Trimesh(*zero_surface(noise, np.zeros(3), np.eye(3), np.float64)).is_watertight


def test_the_space_behind_a_wall_is_marked_as_hidden():
    config = FieldConfig()
    hints = Hints(torch.full((1, 3), 0.1), torch.tensor([[-2.0, 0.1, 0]]), None, None, None)
    wall = (torch.rand(3000, 3, generator=torch.Generator().manual_seed(0)) - 0.5) * torch.tensor([0, 0.06, 0.06])
    evidence, owner = FieldEvidence(config), torch.zeros(3000, dtype=torch.long)
    grid = evidence(*evidence.tally(wall, owner, torch.tensor([0, 3000]), config.region(hints), hints.viewpoints))
    # The scene is mirrored, so the sensor is at the far end of the first axis.
    assert grid[0, :16, 18, 17, 5].min() > 0.5
    assert grid[0, 21:, 18, 17, 5].max() < -0.5
    assert not grid[0, :, 2, 17].any()


def test_a_half_turn():
    volume = torch.zeros(1, 8, 8, 8, 2)
    volume[0, 1, 2, 3, 1] = 1
    expected = torch.zeros_like(volume)
    expected[0, 6, 6:, 3, 1] = torch.tensor([0.5, 0.5])
    torch.testing.assert_close(half_turned(volume, torch.tensor([[4, 4.75]]) / 8), expected)


def test_merged_cells_divide_again():
    volume = torch.arange(2 * 6**3 * 2).view(2, 6, 6, 6, 2)
    assert torch.equal(merged(volume, 3)[1, 0, 1, 0], volume[1, :3, 3:, :3].flatten())
    assert torch.equal(divided(merged(volume, 3), 3), volume)
