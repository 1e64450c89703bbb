"""Vehicles and scenery that come as clusters: in a box around their visible points, or with no box at all."""

from itertools import product

import numpy as np
import pytest
from completer.street_scene import assert_alike, chamfer, completer, scan_of, sighting, street, street_results

from pcc_ros import Status
from pcc_ros.boxes import Boxes
from pcc_ros.enclosing import enclosing_box
from pcc_ros.pipeline import Pipeline
from pcc_ros.training.simulation import scenery


def box_around(cluster):
    return enclosing_box(cluster, np.array([0, 0, 1.0])).to_array()


def both_ways(points, cluster, sensor):
    return [
        *completer().complete(points, box_around(cluster), "car", sensor),
        *completer().complete(cluster, None, "car", sensor),
    ]


@pytest.mark.parametrize(
    ("yaw", "shown"),
    [(0, (-9, -1.2)), (np.pi, (1, 9)), (np.pi / 2, (-9, 9)), (np.pi / 2, (0, 9)), (0.7, (-9, -0.5))],
    ids=["tail", "nose", "side", "half a side", "corner"],
)
def test_a_cluster_becomes_the_whole_car(yaw, shown):
    points, box, surface, sensor = sighting("saloon", (18, 0), yaw)
    along = (points - box[:3]) @ Boxes.from_array([box]).rotations[0, :, 0]
    on_car = points[:, 2] > 0.25
    seen = on_car & (along > shown[0]) & (along < shown[1])
    for result in both_ways(points[seen | ~on_car], points[seen], sensor):
        assert result.status == Status.OK
        assert np.cos(result.box[6] - yaw) > np.cos(0.1)
        assert chamfer(result.points, surface) < 0.1


def test_at_most_one_cluster_of_scenery_in_ten_is_made_a_car():
    completed = []
    for maker, seed in product([scenery.wall, scenery.fence, scenery.hedge, scenery.bush, scenery.person], range(4)):
        points, sensor = scan_of(maker(np.random.default_rng(seed)), yaw=-0.8)
        cluster = points[(points[:, 2] > 0.25) & (np.linalg.norm(points - (11, 5, 0), axis=1) < 2.5)]
        boxed, bare = both_ways(points, cluster, sensor)
        completed.append([result.status == Status.OK for result in (boxed, bare)])
        if boxed.status != Status.OK:
            np.testing.assert_array_equal(boxed.box, box_around(cluster)[0])
    assert np.mean(completed, 0).max() <= 0.1


@pytest.mark.parametrize("turn", [-0.8, 0.8, np.pi / 2])
def test_a_box_across_its_car_is_refused(turn):
    points, box, _, sensor = sighting("hatchback")
    box[6] += turn
    assert completer().complete(points, [box], "car", sensor)[0].status == Status.LOW_CONFIDENCE


def test_a_part_among_whole_boxes_has_one_result_and_changes_no_other():
    points, boxes, labels = street()
    part = np.array([(*boxes[0, :3], 0.6, 1.7, 1.3, boxes[0, 6])], boxes.dtype)
    results = completer().complete(points, np.insert(boxes, 2, part, 0), [*labels[:2], "car", *labels[2:]])
    assert_alike(results[:2] + results[3:], street_results())
    assert_alike(results[2:3], completer().complete(points, part, "car"))


@pytest.mark.parametrize("spoilt", [{"confidence": np.nan}, {"confidence": 1.0, "rows": np.arange(2)}])
@pytest.mark.parametrize("place", [0, 1])
def test_a_reading_that_must_be_declined_does_not_hide_a_good_one(monkeypatch, spoilt, place):
    points, boxes, _ = street()
    expected, run = street_results()[:1], Pipeline.run

    def with_spoilt_twin(*arguments):
        ((row, outcome),) = readings = run(*arguments)
        readings.insert(place, (row, outcome._replace(**spoilt)))
        return readings

    monkeypatch.setattr(Pipeline, "run", with_spoilt_twin)
    assert_alike(completer().complete(points, boxes[:1], "car"), expected)
