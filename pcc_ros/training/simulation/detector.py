"""The boxes that a vehicle is given, from perfect labels to the bounds of a cluster. The model has to tell which."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from pcc_ros.boxes import Boxes, yaw_rotations
from pcc_ros.partial_boxes import whole_boxes
from pcc_ros.training.simulation.views import Detection, View

_MEAN_CAR = np.array([4.0, 1.68, 1.55])
_FARTHEST_TURN = 0.4  # radians; the network's turn is of first order, so it refuses a box that is farther off


def detect(view: View, rng: np.random.Generator) -> Detection:
    # Those who remove the ground often go on to cluster the rest.
    groundless, phantom = (view.points[:, 2] > 0.05).all(), view.surface is None
    clustered = rng.random() < (0.5 if groundless else 0.05) + 0.3 * phantom
    box = (_around_points(view, rng) if clustered else None) or _around_vehicle(view, rng)
    return replace(box, holds_object=abs(box.rotation[0, 0]) > np.cos(_FARTHEST_TURN))


def _around_vehicle(view: View, rng: np.random.Generator) -> Detection:
    centre, size = view.outline.mean(0), view.outline[1] - view.outline[0]
    levels = 0.0, rng.uniform(0.1, 0.6), rng.uniform(0.7, 1.3), rng.uniform(1.3, 2.2)
    level = rng.choice(levels, p=(0.34, 0.53, 0.12, 0.01) if view.tight else (0.33, 0.12, 0.52, 0.03))
    scale = size**0.5 * _MEAN_CAR**0.5
    # Such a data set's boxes have one size for a whole track, which is better known than the pose in any scan.
    size_level = min(level, 0.45) if view.tight and level < 1.3 else level
    drawn = size * np.exp(rng.normal(0, size_level * np.array([0.06, 0.048, 0.05])))
    shift = rng.normal(0, level * np.array([0.035, 0.045, 0.04])) * scale
    if level and rng.random() < (0.15 if view.tight else 0.08):
        # A learned detector puts the faces that it sees right, and takes the rest from the average car.
        if size[0] < 7:
            pull = rng.uniform(0, 0.9) * min(1, 1.5 * level) * np.array([1, 0.5, 0.5])
            drawn = size + pull * (_MEAN_CAR - size) + 0.5 * (drawn - size)
        near = np.append(np.sign(view.viewpoint[:2]), -1) * rng.uniform(0.3, 1, 3)
        shift = 0.5 * shift + near * (size - drawn) / 2
    yaw = rng.normal(0, 0.04 * level * min(1, 5 / size[0]))

    blunder = 1 if view.tight else rng.random()
    if blunder < 0.04:  # from a camera, or a tracker that lags
        shift = shift + rng.normal(0, (0.14, 0.15, 0.1)) * scale
        yaw += rng.normal(0, 0.12)
    elif blunder < 0.07:  # with a safety margin
        drawn = drawn + rng.uniform(0.15, 0.6) * rng.uniform(0.5, 1, 3)
    elif blunder < 0.09:
        yaw = rng.uniform(-np.pi / 2, np.pi / 2)

    claims_heading = rng.random() > 0.05
    backwards = rng.random() < (0.06 * (level > 0) if claims_heading else 0.5)
    return Detection(centre + shift, drawn, _rotation(yaw, backwards, rng), claims_heading)


def _around_points(view: View, rng: np.random.Generator) -> Detection | None:
    """A cluster's box, grown as the pipeline grows it."""
    low, high = view.body + np.array([(-0.1, -0.1, rng.uniform(0.1, 0.35)), (0.1, 0.1, 0.1)])
    if view.surface is None:  # scenery comes in any size
        floor = np.array([0, 0, low[2]])
        high = rng.uniform(0.4, 2, 3) * (high - floor) + floor
        low[:2] = -high[:2]
    own = view.points[((view.points > low) & (view.points < high)).all(1)]
    if len(own) < 5:
        return None
    yaw = rng.normal(0, rng.choice([0.03, 0.1, 0.35], p=[0.55, 0.25, 0.2]))
    if view.surface is None:
        (across, skew), (_, along) = np.cov(own[:, 1], own[:, 0])
        yaw = 0.3 * yaw + np.arctan2(2 * skew, along - across) / 2
    rotation = _rotation(yaw, rng.random() < 0.5, rng)
    local = own @ rotation
    low, high = local.min(0), local.max(0)
    if rng.random() < 0.3:  # drawn down to the road
        low[2] = 0
    whole = whole_boxes(Boxes((rotation @ (low + high) / 2)[None], (high - low)[None], rotation[None]), view.viewpoint)
    chosen = rng.integers(len(whole))
    return Detection(whole.centres[chosen], whole.sizes[chosen], whole.rotations[chosen], False, is_part=True)


def _rotation(yaw: float, backwards: bool, rng: np.random.Generator) -> np.ndarray:
    """The box is level for the sensor, and the road under the vehicle is not."""
    tilt = rng.normal(0, (0.016, 0.012)) * (rng.random() < 0.6) * (1 + (rng.random() < 0.15))
    return np.asarray(Rotation.from_rotvec((*tilt, yaw)).as_matrix() @ yaw_rotations(np.pi * backwards))
