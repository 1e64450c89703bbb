"""Boxes around a vehicle's visible points, as clustering draws them, and the whole boxes that they suggest."""

import numpy as np
from numpy.typing import NDArray

from pcc_ros.boxes import Boxes, Doubles, yaw_rotations

_SMALLEST_WHOLE = np.array([2.4, 1.3, 1.18])  # the longer side, the shorter and the height
_SHORTEST_PART = 1.2  # a shorter box could as well hold a person
_THINNEST_PART = 0.03  # a sensor's noise makes even a flat panel thicker
_SMALL_CAR = np.array([3.7, 1.65, 1.4])
_WIDEST_VEHICLE = 2.7
_TURNS = yaw_rotations([0, np.pi / 2])


def is_partial(sizes: Doubles) -> NDArray[np.bool_]:
    """Whether each of the sizes (B, 3) is too small for a whole vehicle, and large enough for a part of one."""
    longer, shorter = sizes[:, :2].max(1), sizes[:, :2].min(1)
    too_small = (np.stack([longer, shorter, sizes[:, 2]], 1) < _SMALLEST_WHOLE).any(1)
    return np.asarray(too_small & (longer >= _SHORTEST_PART) & (sizes.min(1) >= _THINNEST_PART))


def with_parts_grown(boxes: Boxes, viewpoint: Doubles) -> tuple[Boxes, NDArray[np.intp], NDArray[np.bool_]]:
    """Put whole boxes in the place of each partial one. Also returns each box's source, and whether it is new."""
    partial = is_partial(boxes.sizes)
    if not partial.any():
        return boxes, np.arange(len(boxes)), partial
    groups = [whole_boxes(boxes[[row]], viewpoint) if part else boxes[[row]] for row, part in enumerate(partial)]
    sources = np.repeat(np.arange(len(boxes)), [len(group) for group in groups])
    return Boxes.joined(groups), sources, partial[sources]


def whole_boxes(part: Boxes, viewpoint: Doubles) -> Boxes:
    """Grow one box away from the sensor, to a small car's size at least.

    A short one may hold an end of the vehicle or a piece of its side, so it gives two boxes, in that order.
    """
    sizes, rotations = np.stack([part.sizes[0], part.sizes[0, [1, 0, 2]]]), part.rotations @ _TURNS
    shorter, longer = np.argsort(sizes[:, 0], kind="stable")
    chosen = [shorter, longer] if sizes[longer, 0] < _WIDEST_VEHICLE else [longer]
    sizes, rotations = sizes[chosen], rotations[chosen]
    grown = np.maximum(sizes, _SMALL_CAR)
    away = np.sign((part.centres[0] - viewpoint) @ rotations) * (1, 1, 0)
    return Boxes(part.centres + np.einsum("bij,bj->bi", rotations, away * (grown - sizes) / 2), grown, rotations)
