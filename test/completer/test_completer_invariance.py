import numpy as np
import pytest
import torch
from completer.street_scene import assert_alike, completer, street, street_results
from scipy.spatial.transform import Rotation

from pcc_ros.boxes import Boxes
from pcc_ros.models import products


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_points_and_boxes_changes_nothing(seed):
    points, boxes, labels = street()
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(boxes))
    results = completer().complete(rng.permutation(points), boxes[order], [labels[row] for row in order])
    assert_alike(results, [street_results()[row] for row in order])


def test_an_object_does_not_depend_on_the_other_boxes():
    points, boxes, _ = street()
    assert_alike([completer().complete(points, [box], "car")[0] for box in boxes], street_results())
    assert_alike(completer().complete(points, np.tile(boxes, (4, 1)), "car"), street_results() * 4)


@pytest.mark.parametrize("threads", [1, 3])
def test_the_number_of_threads_changes_nothing(threads, request):
    before = torch.get_num_threads()
    request.addfinalizer(lambda: torch.set_num_threads(before))
    expected = street_results()
    torch.set_num_threads(threads)
    assert_alike(completer().complete(*street()), expected)


@pytest.mark.parametrize("seed", range(6))
def test_moving_scene_and_sensor_together_moves_the_result(seed):
    points, boxes, labels = street()
    motion = np.eye(4)
    motion[:3, :3] = Rotation.random(random_state=seed).as_matrix()
    far = seed % 2
    motion[:3, 3] = (456_000, 5_428_000, 115) if far else np.random.default_rng(seed).normal(0, 20, 3)

    def move(cloud):
        return cloud[:, :3].astype(float) @ motion[:3, :3].T + motion[:3, 3]

    moved = move(points).astype(np.float64 if far else np.float32)
    results = completer().complete(
        moved, Boxes.from_array(boxes).transformed(motion).to_array(10), labels, motion[:3, 3]
    )
    assert_alike(results, street_results(), move)
    assert all(result.points.dtype == moved.dtype and result.box.shape == (10,) for result in results)


LAYOUTS = {
    "torch": torch.from_numpy,
    "three columns": lambda points: points[:, :3].copy(),
    "column-major": np.asfortranarray,
    "reversed": lambda points: points[::-1],
    "big-endian": lambda points: points.astype(">f4"),
    "read-only": lambda points: np.frombuffer(points.tobytes(), np.float32).reshape(-1, 4),
    "with bad returns": lambda points: np.r_[points, np.float32([[np.nan] * 4, [np.inf, 1, 1, 1], [0] * 4])],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_layout_of_the_cloud_changes_nothing(layout):
    points, boxes, labels = street()
    assert_alike(completer().complete(LAYOUTS[layout](points), boxes, labels), street_results())


@pytest.mark.parametrize("turn", [np.pi / 2, -np.pi / 2])
def test_length_and_width_swapped_give_the_same_car(turn):
    points, boxes, labels = street()
    results = completer().complete(points, boxes[:, [0, 1, 2, 4, 3, 5, 6]] + np.eye(7)[6] * turn, labels)
    well_seen = [row for row, result in enumerate(street_results()) if len(result.observed) > 100]
    assert len(well_seen) >= 5
    assert_alike([results[row] for row in well_seen], [street_results()[row] for row in well_seen])


def test_quaternions_need_not_be_normalised_and_zero_means_no_turn():
    points, boxes, labels = street()
    rows = Boxes.from_array(boxes).to_array(10)
    rows[:, 6:] *= -37
    assert_alike(completer().complete(points, rows, labels), street_results())
    level = boxes[:1] * (1, 1, 1, 1, 1, 1, 0)
    assert_alike(completer().complete(points, np.pad(level, ((0, 0), (0, 3)))), completer().complete(points, level))


def test_a_new_number_of_vehicles_compiles_no_product(monkeypatch):
    """oneDNN keeps code for each shape that it meets, which took frames of 1 to 64 cars past 900 MB."""
    points, boxes, _ = street()
    expected, shapes = street_results()[0], []
    monkeypatch.setattr(products, "_product", lambda x, *_: shapes.append(x.shape))
    for count in (9, 32):
        assert_alike(completer().complete(points, np.tile(boxes[0], (count, 1)), "car")[-1:], [expected])
    assert not shapes
