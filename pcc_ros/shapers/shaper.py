"""What the pipeline asks of a network."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from pcc_ros.completion import Mesh, Outcome
from pcc_ros.models.hints import Hints
from pcc_ros.ops import Crops, Neighbours

PRESENCE_TO_REFINE = 0.02  # nothing has taught a network what box to draw around a bush


class Shapes(NamedTuple):
    """The refined boxes in the frames of the given ones, and the shapes in the frames of the refined ones."""

    centres: Tensor  # (B, 3)
    sizes: Tensor  # (B, 3)
    rotations: Tensor  # (B, 3, 3)
    points: Tensor  # (B, M, 3)
    anchors: Tensor  # (B, A, 3)
    confidence: Tensor  # (B,)
    normals: Tensor | None = None  # (B, M, 3), if the network gives them
    for_mesh: tuple[Tensor, ...] = ()  # each (B, ...); the mesher gets its object's rows


class Shaper(Protocol):
    clearance: float  # of the ground, as a share of a box's mean side
    lengthwise: bool  # its objects are longer than they are wide
    squares_up: bool  # it wants each box turned to its object's sides
    grows_parts: bool  # it can judge the whole boxes that the box of a vehicle's part suggests
    replayable: bool  # it never waits for a GPU
    smallest_share: int  # the fewest objects that are worth a CPU thread; 0 if threads share each operator instead

    def region(self, sizes: Tensor, segmented: bool) -> tuple[Tensor, Tensor]:
        """The corners of what it wants to see around each box."""

    def shape(self, crops: Crops, hints: Hints, segmented: bool) -> Shapes: ...

    def finish(self, shapes: Shapes, observed: Crops, nearest: Neighbours) -> tuple[Tensor, Tensor]:
        """The final points and their normals."""

    def mesher(self, outcome: Outcome) -> Callable[[], Mesh]:
        """A function that makes the object's closed mesh, should anyone ask."""


def confidence(presence: Tensor, error: Tensor) -> Tensor:
    """From the chance that there is an object, and its expected error in hundredths of the mean side."""
    return presence / (1 + (error / 2.5) ** 2)


def within(sizes: Tensor, lengths: tuple[float, ...]) -> Tensor:
    """Whether each box's longest side is in a range."""
    longest = sizes.amax(1)
    return (longest >= lengths[0]) & (longest <= lengths[1])


def unturned(sizes: Tensor) -> Tensor:
    return torch.eye(3, dtype=sizes.dtype, device=sizes.device).expand(len(sizes), 3, 3)
