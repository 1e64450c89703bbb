"""The box of a cloud that is one segmented object."""

from typing import Any

import numpy as np
import torch

from pcc_ros.boxes import Boxes, Doubles, yaw_rotations
from pcc_ros.completion import Floats
from pcc_ros.errors import InputError, SceneError
from pcc_ros.inputs import as_labels, measured
from pcc_ros.model_set import ModelSet
from pcc_ros.ops import knn
from pcc_ros.partial_boxes import whole_boxes
from pcc_ros.shapers.compact import LARGEST_SECTION
from pcc_ros.shapers.published import PublishedShaper
from pcc_ros.uprights import possible_ups

_LARGEST_OBJECT = 25.0  # metres across
_ROOMY = 1 + 1e-5  # or rounding decides whether the outermost points are in their box
_COMPANY = 10  # neighbours
_Y_UP = (-1, 0, 0, 1)  # a quaternion
_YAWS = yaw_rotations(np.radians(np.arange(0, 90, 1.0)))


def candidate_boxes(cloud: Floats, labels: Any, sensor: Doubles, up: Doubles, models: ModelSet) -> tuple[Doubles, str]:
    """One box, or several if it is not clear which way is up or ahead, and the object's label."""
    points = cloud[measured(cloud)].astype(np.float64)
    box = enclosing_box(points, up)
    (label,) = as_labels(labels, [models.label_by_size(box.sizes.max())])
    route = models.route(label)
    shaper = route[0].shaper if route else None
    if isinstance(shaper, PublishedShaper) and _is_normalised(points):
        side = 1 if shaper.card.normalisation == "kitti" else 2 / np.sqrt(3)
        return np.array([[0, 0, 0, side, side, side, *_Y_UP]]), label
    if shaper and shaper.lengthwise:
        if np.median(box.sizes) > LARGEST_SECTION or (labels is None and _fills_a_camera(points - sensor)):
            raise _scene(box.sizes.max())
        box = whole_boxes(box, sensor)
        if not shaper.grows_parts:
            box = box[:1]
    else:
        points = _without_strays(points)
        box = Boxes.joined(enclosing_box(points, way) for way in possible_ups(up, box.centres[0] - sensor))
        if len(box) > 1:
            return box.to_array(10), label
    return box.to_array(10 if up[:2].any() or up[2] < 0 else 7), label


def _without_strays(points: Doubles) -> Doubles:
    """A depth camera samples a surface densely, so lone points are flying pixels or what is left of the table."""
    if len(points) < 20 * _COMPANY:
        return points
    cloud = torch.from_numpy(points - points.mean(0)).float()[None]
    reach = knn(cloud, cloud, _COMPANY).distances[0, :, -1].sqrt().numpy()
    return np.asarray(points[reach <= 4 * np.median(reach)]) if np.median(reach) else points


def _scene(across: float) -> SceneError:
    return SceneError(f"the cloud is {across:.3g} m across, so it is a scene and not one object; give its boxes")


def _fills_a_camera(points: Doubles) -> bool:
    """Close by and along z, as a depth camera sees a table. In a LiDAR's frame, that would be overhead."""
    ranges = np.linalg.norm(points, axis=1)
    return bool(len(points) and (points[:, 2] > ranges / 2).mean() > 0.95 and np.median(ranges) < 4)


def _is_normalised(points: Doubles) -> bool:
    """Like the papers' data sets: of about unit size, and around the origin, where in a scan the sensor would be."""
    if not len(points):
        return False
    low, high = points.min(0), points.max(0)
    return bool(np.abs(points).max() <= 1.01 and (high - low).max() > 0.3 and np.maximum(low, -high).max() < 0.25)


def enclosing_box(points: Doubles, up: Doubles) -> Boxes:
    """The upright box whose sides the points (N, 3) hug best. Its length is its longer side."""
    if not up.any():
        raise InputError("up cannot be zero")
    points = points if len(points) else np.zeros((1, 3))
    across = np.ptp(points, axis=0).max()
    if across > _LARGEST_OBJECT:
        raise _scene(across)
    centre, up = points.mean(0), up / np.linalg.norm(up)
    level = (points - centre) - np.outer((points - centre) @ up, up)
    # Starting from the cloud's own main axis makes the box turn with the cloud.
    ahead = np.linalg.eigh(level.T @ level - np.outer(up, up))[1][:, 2]
    ahead = ahead if ((level @ ahead) ** 3).sum() >= 0 else -ahead
    frame = np.stack([ahead, np.cross(up, ahead), up], 1)
    flat = (level @ frame).astype(np.float32).T
    rotation = frame @ min(_YAWS, key=lambda yaw: _slack(yaw[:, :2].T.astype(np.float32) @ flat))
    if np.ptp(level @ rotation[:, 0]) < np.ptp(level @ rotation[:, 1]):
        rotation = rotation @ yaw_rotations(np.pi / 2)
    local = (points - centre) @ rotation
    low, high = local.min(0), local.max(0)
    size = np.maximum(_ROOMY * (high - low), 1e-3)
    return Boxes((centre + rotation @ (low + high) / 2)[None], size[None], rotation[None])


def _slack(flat: np.ndarray) -> float:
    """The mean distance from points (2, N) to the nearest side of their bounding rectangle."""
    return float(np.minimum(flat - flat.min(1, keepdims=True), flat.max(1, keepdims=True) - flat).min(0).mean())
