"""One simulated frame and one Completer, shared by the tests in this folder."""

from functools import cache

import numpy as np
from scipy.spatial import KDTree

from pcc_ros import Completer
from pcc_ros.training.simulation.drive import simulated_drive
from pcc_ros.training.simulation.lidar import Lidar
from pcc_ros.training.simulation.scenery import turned
from pcc_ros.training.simulation.solids import Material
from pcc_ros.training.simulation.vehicles import vehicle


@cache
def completer(**settings):
    return Completer(device="cpu", **settings)


@cache
def street():
    """Points, and the boxes and labels of the vehicles among them."""
    frame = next(simulated_drive(1, seed=3))
    rows = [row for row, label in enumerate(frame.labels) if label != "Pedestrian"]
    return frame.points, frame.boxes[rows], [frame.labels[row] for row in rows]


@cache
def street_results():
    return completer().complete(*street())


def scan_of(solid, place=(11, 5), yaw=0.6, lidar=None):
    """What a sensor over the origin sees of a solid, with the road at z = 0, and where that sensor is."""
    lidar = lidar or Lidar()
    sensor = np.array([0, 0, lidar.height])
    azimuths = np.arctan2(place[1], place[0]) + np.radians(np.arange(-35, 35, lidar.azimuth_step))
    points = lidar.scan(turned(solid, place, yaw), sensor, np.eye(3), np.random.default_rng(0), azimuths).reshape(-1, 3)
    return points[np.isfinite(points[:, 0])], sensor


def sighting(body, place=(11, 5), yaw=0.6, lidar=None):
    """Points, the true box, the true surface with its normals, and the viewpoint."""
    rng = np.random.default_rng(5)
    solid = vehicle(body, rng)
    low, high = solid.bounds(Material.INSIDE)
    points, sensor = scan_of(solid, place, yaw, lidar)
    box = np.array([*place, (low[2] + high[2]) / 2, *(high - low), yaw])
    return points, box, turned(solid, place, yaw).outer_surface(20_000, rng), sensor


def chamfer(a, b):
    return (KDTree(a[:, :3]).query(b[::5, :3])[0].mean() + KDTree(b[:, :3]).query(a[::5, :3])[0].mean()) / 2


def assert_alike(results, expected, move=lambda points: points):
    assert [result.status for result in results] == [result.status for result in expected]
    for result, reference in zip(results, expected, strict=True):
        np.testing.assert_allclose(result.points, move(reference.points.astype(float)), atol=1e-3, rtol=0)
