"""Vehicles in their surroundings, seen by a LiDAR and boxed by a detector. Some boxes hold no vehicle."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from pcc_ros.boxes import Doubles, yaw_rotations
from pcc_ros.labels import VEHICLE_KINDS
from pcc_ros.training.simulation import scenery
from pcc_ros.training.simulation.detector import detect
from pcc_ros.training.simulation.lidar import Lidar
from pcc_ros.training.simulation.solids import Material, Solid, block, join
from pcc_ros.training.simulation.vehicles import BODIES, random_body, vehicle
from pcc_ros.training.simulation.views import MOST_POINTS, SURFACE_POINTS, Detection, View

_FLEET = 10_000  # each is stretched anew for every view
_MOST_RAYS = 9000
_PHANTOM_SHARE = 0.14


@lru_cache(maxsize=_FLEET)
def _fleet_member(number: int) -> tuple[str, Solid, NDArray[np.float32], Doubles, Doubles]:
    rng = np.random.default_rng([1, number])
    body = random_body(rng)
    solid = vehicle(body, rng)
    surface = solid.outer_surface(SURFACE_POINTS, rng)
    bare = solid.bounds(Material.INSIDE, Material.MIRROR)
    bare[1, 2] = np.quantile(surface[:, 2], 0.995) + 0.005  # without aerials
    return body, solid, surface, bare, solid.bounds(Material.INSIDE)


class Street:
    labels = VEHICLE_KINDS

    def view(self, rng: np.random.Generator) -> View:
        phantom, tight = rng.random() < _PHANTOM_SHARE, rng.random() < 0.55
        while True:
            body, solid, surface, bare, whole = _fleet_member(rng.integers(_FLEET))
            # Cars in tightly labelled data are smaller than their makers say, and their sizes vary more. A model
            # that expected catalogue sizes would overrule good boxes.
            smaller = tight and bare[1, 0] < 2.7
            stretch = np.exp(rng.normal((-0.07, -0.06, 0), (0.055, 0.035, 0.03)) if smaller else rng.normal(0, 0.02, 3))
            bare, whole = bare * stretch, whole * stretch
            subject = _impostors(whole, rng) if phantom else [replace(solid, vertices=solid.vertices * stretch)]
            alone = rng.random() < (0.2 if phantom else 0.045)
            around = [] if alone else _surroundings(whole, rng)
            points, viewpoint = _scan(join(*subject, *around), whole, alone or rng.random() < 0.07, rng)
            inside = ((points > whole[0] + (-0.05, -0.05, 0.25)) & (points < whole[1] + 0.05)).all(1).sum()
            if inside >= (rng.choice([0, 25], p=[0.1, 0.9]) if phantom else rng.integers(4, 20)):
                break
        if tight:  # a box holds for the scan's stamp, and the sensor has moved on by the time its beams get there
            points += rng.normal(0, (0.06, 0.05, 0.01)) * (rng.random() < 0.8)
        kind = VEHICLE_KINDS.index(rng.choice(BODIES[body][2]))
        surface = surface * np.concatenate([stretch, (1, 1, 1)], dtype=np.float32)
        around_noise = rng.uniform(0.01, 0.05) * np.array([(-1, -1, 0), (1, 1, 0)])
        outline = bare + around_noise if tight else whole
        return View(points, viewpoint, None if phantom else surface, bare, outline, kind, tight)

    def detect(self, view: View, rng: np.random.Generator) -> Detection:
        return detect(view, rng)

    def bank(self) -> tuple[str, NDArray[np.float32]]:
        rng = np.random.default_rng(2)
        solids = [vehicle(body, rng) for body in [*BODIES, *(random_body(rng) for _ in range(64 - len(BODIES)))]]
        shapes = [solid.outer_surface(2048, rng)[:, :3] - solid.bounds(Material.INSIDE).mean(0) for solid in solids]
        return "procedural-vehicles-64", np.array(shapes, np.float32)


def _surroundings(bounds: Doubles, rng: np.random.Generator) -> list[Solid]:
    """Things close to a vehicle that stands within `bounds`."""
    (rear, _, _), (front, half_width, _) = bounds
    things: list[Solid] = []
    if rng.random() < 0.3:
        return things
    side = rng.choice([-1, 1])
    if rng.random() < 0.4:
        kerb = block((-12, half_width + rng.uniform(0, 0.7), -0.1), (12, 6, rng.uniform(0.05, 0.2)), Material.SCENERY)
        things.append(scenery.turned(kerb, (0, 0), np.pi * (side < 0)))
    if rng.random() < 0.3:
        across = rng.random() < 0.3
        gap = rng.uniform(0.5, 1.3)
        offset = (side * (front + gap), 0) if across else (0, side * (half_width + gap))
        things.append(
            scenery.turned(scenery.pick(scenery.LINES, rng), offset, np.pi / 2 * across + rng.normal(0, 0.04))
        )
    for _ in range(rng.poisson(0.8)):
        thing = scenery.pick(scenery.SPOTS, rng)
        girth = np.abs(thing.vertices[thing.vertices[:, 2] < 1.5, :2]).max(initial=0) + rng.uniform(0.05, 1.2)
        beside = rng.uniform(rear, front), rng.choice([-1, 1]) * (half_width + girth)
        beyond = rng.choice([-1, 1]) * (front + girth), rng.uniform(-1.5, 1.5)
        thing = scenery.turned(thing, beside if rng.random() < 0.65 else beyond, rng.uniform(0, 2 * np.pi))
        things.append(thing)
    in_line = rng.random() < 0.6
    for end in (-1, 1):
        if rng.random() < 0.25:
            _, neighbour, _, _, (_, reach) = _fleet_member(rng.integers(_FLEET))
            ahead = end * (front + reach[0] + rng.uniform(0.25, 1.5)), rng.normal(0, 0.25)
            abreast = rng.normal(0, 0.5), end * (half_width + reach[1] + rng.uniform(0.15, 1))
            things.append(scenery.turned(neighbour, ahead if in_line else abreast, np.pi * (rng.random() < 0.3)))
    return things


def _impostors(bounds: Doubles, rng: np.random.Generator) -> list[Solid]:
    """Whatever stands in a box that holds no vehicle."""
    makers = (*scenery.LINES, *scenery.SPOTS, scenery.building, scenery.bank)
    things = [block((0, 0, -1), (1, 1, -0.5))]
    for _ in range(rng.choice(5, p=[0.04, 0.4, 0.3, 0.16, 0.1])):
        x, y = rng.normal(0, 0.55 * bounds[1, :2])
        yaw = rng.uniform(0, 2 * np.pi) if rng.random() < 0.75 else np.pi / 2 * rng.integers(4)
        things.append(scenery.turned(scenery.pick(makers, rng), (x, y), yaw))
    return things


def _scan(
    scene: Solid, bounds: Doubles, groundless: bool, rng: np.random.Generator
) -> tuple[NDArray[np.float32], Doubles]:
    """The returns around `bounds`, and where the sensor claims to be."""
    lidar, size = Lidar.random(rng), bounds[1] - bounds[0]
    # Traffic is mostly seen from ahead or behind.
    bearing = rng.uniform(-np.pi, np.pi) if rng.random() < 0.7 else rng.normal(np.pi * rng.integers(2), 0.25)
    away = np.array([np.cos(bearing), np.sin(bearing)])
    distance = np.abs(away) @ size[:2] / 2 + 1.2 + 60 * rng.beta(1.15, 2.4)
    position = np.array([*(distance * away), lidar.height + rng.normal(0, 0.008) * min(distance, 25)])
    position[2] = max(position[2], 0.4)
    rotation = yaw_rotations(bearing + np.pi) @ Rotation.from_rotvec(rng.normal(0, 0.012, 3)).as_matrix()

    low, high = bounds.mean(0) - size * (0.9, 1.05, 0.95), bounds.mean(0) + size * (0.9, 1.05, 1.15)
    if rng.random() < 0.3:  # someone has cut the scan to the box, with a margin
        margin = rng.uniform(0.1, 0.4) if rng.random() < 0.25 else rng.uniform(0.7, 1.2)
        low, high = np.maximum(low, bounds[0] - margin), np.minimum(high, bounds[1] + margin)
    corners = (np.array(np.meshgrid(*zip(low, high, strict=True))).reshape(3, -1).T - position) @ rotation
    angles = np.arctan2(corners[:, 1], corners[:, 0]).clip(-1.5, 1.5)
    nearest = max(corners[:, 0].min(), 1.0)
    elevations = lidar.elevations() + rng.normal(0, 0.0005, lidar.beams)
    elevations.sort()
    elevations = elevations[np.abs(np.tan(elevations)) < np.abs(corners[:, 2]).max() / nearest]
    step = max(np.radians(lidar.azimuth_step), np.ptp(angles) * len(elevations) / _MOST_RAYS)
    azimuths = np.arange(angles.min() - rng.uniform(0, step), angles.max(), step)
    returns = lidar.scan(scene, position, rotation, rng, azimuths, elevations)

    if rng.random() < 0.25:  # the vehicle moves while the beams sweep over it
        returns[..., 0] += azimuths * rng.normal(0, 10) * 0.1 / (2 * np.pi)
    width = np.abs(away[::-1]) @ size[:2] / 2 / distance
    if rng.random() < 0.4:  # something nearer hides a part, or the lower half of it
        edge, side = rng.uniform(-0.7, 0.7) * width, rng.choice([-1, 1])
        shadow = (side * (azimuths - edge) > 0) & (np.abs(azimuths - edge) < width * rng.uniform(0.1, 4))
        top = np.inf if rng.random() < 0.6 else rng.uniform(0.3, 0.9) * size[2]
        returns[shadow & (returns[..., 2] < top)] = np.nan
    if groundless:
        low[2] = rng.uniform(0.06, 0.35)
    points = returns.reshape(-1, 3).astype(np.float32)
    points = points[((points > low) & (points < high)).all(1)]
    strays = rng.poisson(0.004 * len(points) * (rng.random() < 0.4))
    points[rng.integers(0, max(len(points), 1), strays)] += rng.normal(0, 0.3, (strays, 3))
    if len(points) > MOST_POINTS:
        points = points[rng.choice(len(points), MOST_POINTS, replace=False)]
    if rng.random() < 0.06:  # the cloud is in the robot's frame, or a map's, and nobody said where the sensor is
        position = position + rng.normal(0, 1 if rng.random() < 0.7 else 300, 3) * (1, 1, 0) - (0, 0, lidar.height)
    return points, position
