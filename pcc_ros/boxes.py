"""Oriented boxes, and the two array forms that users give them in."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.transform import Rotation

from pcc_ros.errors import InputError
from pcc_ros.limits import check_box_count

Doubles = NDArray[np.float64]

# Outside these sizes, in metres, a box is garbage and would overflow the float32 arithmetic behind it.
SMALLEST_SIDE, LARGEST_SIDE = 1e-6, 1e4
# The bottom face from rear left to front left, then the top face: the order of the KITTI cars data set.
UNIT_CORNERS = np.array([(x, y, z) for z in (-1, 1) for x, y in ((-1, 1), (-1, -1), (1, -1), (1, 1))]) / 2


def yaw_rotations(yaws: ArrayLike) -> Doubles:
    """Rotations (..., 3, 3) about z."""
    cos, sin = np.cos(yaws), np.sin(yaws)
    rotations = np.zeros((*np.shape(yaws), 3, 3))
    rotations[..., 0, 0], rotations[..., 0, 1] = cos, -sin
    rotations[..., 1, 0], rotations[..., 1, 1] = sin, cos
    rotations[..., 2, 2] = 1
    return rotations


@dataclass(frozen=True, eq=False)
class Boxes:
    centres: Doubles  # (B, 3)
    sizes: Doubles  # (B, 3): length, width, height
    rotations: Doubles  # (B, 3, 3), whose columns are the box's axes; NaN where the input's is not finite

    @classmethod
    def from_array(cls, boxes: ArrayLike) -> "Boxes":
        """Read (B, 7) rows with a yaw, or (B, 10) with a quaternion x, y, z, w of any length; zero means no turn."""
        rows = np.asarray(boxes, np.float64)
        if rows.size == 0:
            rows = rows.reshape(0, 7)
        if rows.ndim != 2 or rows.shape[1] not in (7, 10):
            raise InputError(f"boxes have shape {rows.shape}; give (B, 7) with a yaw or (B, 10) with a quaternion")
        check_box_count(len(rows))
        finite = np.asarray(np.isfinite(rows[:, 6:]).all(1))
        turns = np.where(finite[:, None], rows[:, 6:], 0)
        if rows.shape[1] == 7:
            rotations = yaw_rotations(turns[:, 0])
        else:
            turns[~turns.any(1), 3] = 1
            rotations = Rotation.from_quat(turns / np.abs(turns).max(1, keepdims=True)).as_matrix()
        rotations[~finite] = np.nan
        return cls(rows[:, :3], rows[:, 3:6], rotations)

    @classmethod
    def joined(cls, groups: Iterable["Boxes"]) -> "Boxes":
        return cls(*map(np.concatenate, zip(*((g.centres, g.sizes, g.rotations) for g in groups), strict=True)))

    def to_array(self, columns: int = 7) -> Doubles:
        """Rows of 7 (which lose any roll and pitch) or 10 values."""
        if columns == 7:
            turns = np.arctan2(self.rotations[:, 1, :1], self.rotations[:, 0, :1])
        else:
            turns = np.full((len(self), 4), np.nan)
            finite = np.isfinite(self.rotations).all((1, 2))
            if finite.any():
                turns[finite] = Rotation.from_matrix(self.rotations[finite]).as_quat(canonical=True)
        return np.concatenate([self.centres, self.sizes, turns], 1)

    def __len__(self) -> int:
        return len(self.centres)

    def __getitem__(self, rows: Any) -> "Boxes":
        return Boxes(self.centres[rows], self.sizes[rows], self.rotations[rows])

    @property
    def valid(self) -> NDArray[np.bool_]:
        sized = ((self.sizes >= SMALLEST_SIDE) & (self.sizes <= LARGEST_SIDE)).all(1)
        return np.asarray(sized & np.isfinite(self.centres).all(1) & np.isfinite(self.rotations).all((1, 2)))

    def corners(self) -> Doubles:
        """(B, 8, 3)"""
        return np.asarray((UNIT_CORNERS * self.sizes[:, None]) @ self.rotations.swapaxes(1, 2) + self.centres[:, None])

    def transformed(self, transform: Doubles) -> "Boxes":
        """The same boxes in another frame, given the 4 x 4 matrix that takes points there."""
        rotation = transform[:3, :3]
        return Boxes(self.centres @ rotation.T + transform[:3, 3], self.sizes, rotation @ self.rotations)
