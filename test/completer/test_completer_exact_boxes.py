"""With `exact_boxes`, the boxes are a data set's labels."""

from functools import partial

import numpy as np
import pytest
from completer.street_scene import assert_alike, chamfer, completer, scan_of, sighting, street

from pcc_ros import Status
from pcc_ros.boxes import Boxes
from pcc_ros.training.simulation import scenery

trusting = partial(completer, exact_boxes=True)


@pytest.mark.parametrize("columns", [7, 10])
def test_every_box_comes_back_as_it_was(columns):
    points, boxes, labels = street()
    boxes = Boxes.from_array(boxes).to_array(columns)
    results = trusting().complete(points, boxes, labels)
    assert {result.status for result in results} == {Status.OK}
    np.testing.assert_array_equal([result.box for result in results], boxes)
    assert not any(np.shares_memory(result.box, boxes) for result in results)


@pytest.mark.parametrize("length", [3.3, 4.6])
def test_a_car_seen_from_behind_is_as_long_as_its_box(length):
    points, box, _, sensor = sighting("hatchback", (25, 0), 0)
    box[0], box[3] = box[0] + (length - box[3]) / 2, length
    (result,) = trusting().complete(points, [box], "car", sensor)
    assert np.ptp(result.points[:, 0]) == pytest.approx(length, abs=0.15)


def test_the_shape_faces_as_its_box_does():
    points, box, surface, sensor = sighting("hatchback")
    backwards = box + np.eye(7)[6] * np.pi
    (kept,), (turned,) = (
        way.complete(points, [backwards], "car", sensor) for way in (trusting(min_confidence=0), completer())
    )
    assert chamfer(kept.points, surface) > 1.5 * chamfer(turned.points, surface)


def test_a_box_that_is_wider_than_long_leaves_the_heading_to_the_scan():
    points, box, surface, sensor = sighting("hatchback")
    for turn in (np.pi / 2, -np.pi / 2):
        (result,) = trusting().complete(points, [(*box[[0, 1, 2, 4, 3, 5]], box[6] + turn)], "car", sensor)
        assert chamfer(result.points, surface) < 0.04


def test_the_height_comes_from_the_scan():
    points, box, surface, sensor = sighting("hatchback")
    box[2], box[5] = box[2] + 0.15, box[5] + 0.3
    (result,) = trusting().complete(points, [box], "car", sensor)
    assert result.points[:, 2].max() == pytest.approx(np.quantile(surface[:, 2], 0.995), abs=0.1)


def test_a_small_box_is_not_taken_for_a_part():
    points, box, surface, sensor = sighting("hatchback")
    box[:6] *= 0.65
    (result,) = trusting(min_confidence=0).complete(0.65 * points, [box], "car", 0.65 * sensor)
    assert chamfer(result.points, 0.65 * surface) < 0.04


def test_a_label_around_a_bush_is_still_refused():
    points, sensor = scan_of(scenery.bush(np.random.default_rng(0)))
    (result,) = trusting().complete(points, [(11, 5, 0.75, 4, 1.7, 1.5, 0.6)], "car", sensor)
    assert result.status == Status.LOW_CONFIDENCE


def test_a_cloud_with_no_box_is_completed_as_ever():
    points, _, _, sensor = sighting("saloon")
    (found,), (expected,) = (
        way.complete(points[points[:, 2] > 0.25], None, "car", sensor) for way in (trusting(), completer())
    )
    assert found.status == Status.OK
    assert_alike([found], [expected])
    np.testing.assert_array_equal(found.box, expected.box)
