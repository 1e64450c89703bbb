import numpy as np
import pytest

from pcc_ros.boxes import Boxes
from pcc_ros.partial_boxes import is_partial, whole_boxes, with_parts_grown

SENSOR = np.zeros(3)


@pytest.mark.parametrize(
    ("size", "partial"),
    [
        ((4.4, 1.8, 1.5), False),
        ((1.8, 4.4, 1.5), False),
        ((2.7, 1.56, 1.54), False),  # a two-seater
        ((0.8, 0.6, 1.8), False),  # a person
        ((4, 0.001, 1.5), False),
        ((0.5, 1.7, 1.3), True),  # a tail
        ((4.2, 0.4, 1.3), True),  # a side
        ((4.2, 1.7, 0.9), True),  # all below the windows
    ],
)
def test_only_a_box_too_small_for_any_vehicle_is_partial(size, partial):
    assert is_partial(np.array([size])).tolist() == [partial]


def test_a_side_grows_away_from_the_sensor():
    whole = whole_boxes(Boxes.from_array([(10, 5.2, 1, 4.5, 0.4, 1, 0)]), SENSOR)
    np.testing.assert_allclose(whole.to_array(), [(10, 5 + 1.65 / 2, 1, 4.5, 1.65, 1.4, 0)])


def test_a_short_part_may_be_an_end_or_a_piece_of_the_side():
    whole = whole_boxes(Boxes.from_array([(-10.25, 3, 1, 1.8, 0.5, 1.5, np.pi / 2)]), SENSOR).to_array()
    np.testing.assert_allclose(whole[:, :6], [(-11.85, 3, 1, 3.7, 1.8, 1.5), (-10.825, 3.95, 1, 3.7, 1.65, 1.5)])
    np.testing.assert_allclose(np.abs(np.cos(whole[:, 6])), [1, 0], atol=1e-9)


def test_whole_boxes_keep_their_place_among_the_grown_ones():
    boxes = Boxes.from_array([(9, y, 1, length, 1.7, 1.5, 0) for y, length in enumerate([4, 0.5, 5])])
    given, sources, grown = with_parts_grown(boxes, SENSOR)
    assert sources.tolist() == [0, 1, 1, 2] and grown.tolist() == [False, True, True, False]
    np.testing.assert_array_equal(given[~grown].to_array(), boxes[[0, 2]].to_array())
