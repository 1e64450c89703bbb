import numpy as np
import pytest
from completer.street_scene import chamfer, completer, scan_of, sighting, street, street_results
from scipy.spatial import KDTree

from pcc_ros import Completer, Status
from pcc_ros.boxes import Boxes
from pcc_ros.errors import InputError
from pcc_ros.models import load, save
from pcc_ros.training.simulation import scenery
from pcc_ros.training.simulation.lidar import Lidar
from pcc_ros.training.simulation.solids import Material, block, join


def complete_one(points, box, sensor, label="car"):
    (result,) = completer().complete(points, [box], [label], sensor)
    return result


def test_a_frame_gives_one_full_result_for_each_visible_vehicle():
    points, boxes, _ = street()
    done = [result for result in street_results() if result.status == "ok"]
    assert len(street_results()) == len(boxes)
    assert len(done) >= len(boxes) - 1
    for result in done:
        assert len(result.points) >= 4096
        assert result.points.dtype == result.normals.dtype == result.observed.dtype == np.float32
        np.testing.assert_allclose(np.linalg.norm(result.normals, axis=1), 1, atol=1e-4)
        np.testing.assert_array_equal(result.observed, points[result.observed_rows, :3])
        assert 0 < result.fd < 10 and 0 < result.mmd < 2 and 0 < result.confidence < 1
        assert result.mmd_bank == "procedural-vehicles-64"
        assert KDTree(result.points).query(result.anchors)[0].max() < 0.3


@pytest.mark.parametrize(
    ("body", "label", "limit"),
    [("saloon", "car", 0.05), ("van", "car", 0.06), ("pickup", "truck", 0.09), ("bus", "bus", 0.12)],
)
def test_each_kind_of_vehicle_gets_its_own_shape(body, label, limit):
    points, box, surface, sensor = sighting(body, (16, 7), -0.5)
    assert chamfer(complete_one(points, box, sensor, label).points, surface) < limit


@pytest.mark.parametrize(
    "lidar", [Lidar(16, -15, 15, height=0.5), Lidar(32, -30, 10, 0.33, 1.9), Lidar(128, -22, 22, height=2.5)]
)
def test_other_sensors_work_too(lidar):
    points, box, surface, sensor = sighting("hatchback", lidar=lidar)
    assert chamfer(complete_one(points, box, sensor).points, surface) < 0.06


def test_normals_point_outward():
    points, box, surface, sensor = sighting("suv")
    result = complete_one(points, box, sensor)
    true_normals = surface[KDTree(surface[:, :3]).query(result.points)[1], 3:]
    assert np.mean((result.normals * true_normals).sum(1) > np.cos(np.radians(45))) > 0.85


@pytest.mark.parametrize("yaw", [0.6, 2.2, -0.9, -2.6])
def test_the_mesh_is_closed_and_faces_outward_from_every_side(yaw):
    points, box, _, sensor = sighting("estate", yaw=yaw)
    vertices, triangles = complete_one(points, box, sensor).mesh()
    sides = triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)
    assert len(np.unique(sides, axis=0)) == len(sides)
    assert set(map(tuple, sides)) == set(map(tuple, sides[:, ::-1]))
    assert 0.45 < np.linalg.det(vertices[triangles] - box[:3]).sum() / 6 / box[3:6].prod() < 0.8


def test_a_poor_box_that_faces_backwards_is_put_right():
    points, box, _, sensor = sighting("saloon", yaw=-0.7)
    refined = complete_one(points, box + np.array([0.25, -0.15, 0.08, -0.4, 0.1, 0.1, np.pi + 0.06]), sensor).box
    assert np.abs(refined[:3] - box[:3]).max() < 0.1
    assert abs(refined[3] - box[3]) < 0.15
    assert np.cos(refined[6] - box[6]) > np.cos(0.02)


def test_the_road_and_a_neighbouring_wall_are_not_observed():
    points, box, _, sensor = sighting("saloon", (10, 0), 0)
    wall, _ = scan_of(block((-4, 1.35, 0), (4, 1.5, 2)), (10, 0), 0)
    observed = complete_one(np.concatenate([points, wall[wall[:, 2] > 0.1]]), box, sensor).observed
    assert len(observed) > 300
    assert observed[:, 2].min() > 0.1 and observed[:, 1].max() < 1.2


def test_fd_is_measured_on_generated_points_in_the_normalised_frame(tmp_path):
    points, box, _, sensor = sighting("saloon")
    save(load("vehicle", changes={"snap_doubt": 1e12}), tmp_path / "unsnapped")
    (generated,) = Completer(tmp_path / "unsnapped", device="cpu").complete(points, [box], "car", sensor)
    result = complete_one(points, box, sensor)
    before, after = (
        1000 * np.mean(KDTree(surface).query(result.observed)[0] ** 2) / result.box[3] ** 2
        for surface in (generated.points, result.points)
    )
    assert result.fd == pytest.approx(before, rel=0.01)
    assert after < 0.9 * before


@pytest.mark.parametrize("maker", [scenery.wall, scenery.hedge, scenery.bush, scenery.tree, scenery.person])
def test_a_box_around_something_else_is_not_made_a_car(maker):
    for seed in range(3):
        points, sensor = scan_of(maker(np.random.default_rng(seed)), yaw=-0.8)
        result = complete_one(points, (11, 5, 0.75, 4, 1.7, 1.5, seed), sensor)
        assert result.status == Status.LOW_CONFIDENCE
        assert result.points.shape == (0, 3) and np.isnan(result.fd) and np.isnan(result.mmd)


def test_bare_road_has_too_few_points():
    points, sensor = scan_of(join(block((30, 0, 0), (31, 1, 1), Material.SCENERY)))
    assert complete_one(points, (11, 5, 0.75, 4, 1.7, 1.5, 0), sensor).status == Status.TOO_FEW_POINTS


def test_a_segmented_car_needs_neither_box_nor_label():
    points, box, surface, sensor = sighting("saloon", yaw=-0.5)
    car = points[(points[:, 2] > 0.15) & (np.linalg.norm(points - box[:3], axis=1) < 3)]
    (result,) = completer().complete(car, viewpoint=sensor)
    assert result.label == "car" and len(result.observed) == len(car)
    assert chamfer(result.points, surface) < 0.08


def test_a_scene_without_boxes_asks_for_them():
    with pytest.raises(InputError, match="give its boxes"):
        completer().complete(street()[0])


def test_mmd_can_use_the_users_own_bank(tmp_path):
    points, box, _, sensor = sighting("saloon")
    result = complete_one(points, box, sensor)
    refined = Boxes.from_array([result.box])
    own = ((result.points - refined.centres) @ refined.rotations[0] / result.box[3])[:, [0, 2, 1]]
    (tmp_path / "fleet").mkdir()
    np.save(tmp_path / "fleet" / "same.npy", own)
    np.save(tmp_path / "fleet" / "taller.npy", own * (1, 1.5, 1))
    (again,) = Completer("vehicle", mmd_bank=tmp_path / "fleet").complete(points, [box], "car", sensor)
    assert "fleet" in again.mmd_bank
    assert again.mmd < 0.05 * result.mmd
