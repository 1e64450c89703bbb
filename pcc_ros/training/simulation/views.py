"""One simulated sighting of an object, and the boxes that a detector might draw around it."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from pcc_ros.boxes import Doubles
from pcc_ros.training.simulation.solids import Solid

SURFACE_POINTS = 2048
MOST_POINTS = 5000  # the model's grid saturates long before


@dataclass(frozen=True, eq=False)
class View:
    """In the object's frame: x forward, z up. Bounds are (2, 3), the lowest and the highest corner."""

    points: NDArray[np.float32]  # (K, 3), with the ground and neighbours
    viewpoint: Doubles
    surface: NDArray[np.float32] | None  # (SURFACE_POINTS, 6), with normals; None if there is no such object
    body: Doubles  # its bounds
    outline: Doubles  # the bounds that a data set would label
    kind: int = 0
    tight: bool = False  # whether that data set draws its boxes on the points, and so leaves mirrors out
    parts: tuple[Solid, ...] = ()  # closed solids that make up the object, where its inside is known


@dataclass(frozen=True, eq=False)
class Detection:
    """A box in the object's frame."""

    centre: Doubles
    size: Doubles
    rotation: Doubles
    claims_heading: bool = True
    is_part: bool = False  # grown from the bounds of the visible points
    holds_object: bool = True  # False if it is too far off to be put right

    def local(self, places: Doubles) -> Doubles:
        """From the object's frame to the box's."""
        return (places - self.centre) @ self.rotation


class World(Protocol):
    """A family of objects, with the sensors and detectors that see them."""

    @property
    def labels(self) -> tuple[str, ...]: ...

    def view(self, rng: np.random.Generator) -> View: ...

    def detect(self, view: View, rng: np.random.Generator) -> Detection: ...

    def bank(self) -> tuple[str, NDArray[np.float32]]:
        """The name of the reference shapes for MMD, and their points (S, P, 3), each centred in its box."""
