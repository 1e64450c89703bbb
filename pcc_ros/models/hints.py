"""What the shipped networks are told about each object, beside its points."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from pcc_ros.frames import denormalise
from pcc_ros.models.rows import finite_rows, real_rows

CONTEXT_VALUES = 9
# With the sensor exactly ahead or abreast, rounding must not decide which way the scene is mirrored.
_OFF_AXIS = 0.0037


class Hints(NamedTuple):
    sizes: Tensor  # (B, 3), metres
    viewpoints: Tensor  # (B, 3), in each box's frame
    kinds: Tensor  # (B,), indices into the card's labels
    headings: Tensor  # (B,), 1 if the box claims to face forward and 0 if it makes no claim
    parts: Tensor  # (B,), 1 if the box was drawn around the visible points alone, and else 0


def spans_of(sizes: Tensor, thinnest: float) -> Tensor:
    """The sizes (B, 3), with no side under a share of the longest."""
    return sizes.maximum(thinnest * sizes.amax(1, keepdim=True))


def mirror_signs(viewpoints: Tensor) -> Tensor:
    """(B, 3) signs that put each sensor at +x, +y. A network then has a quarter as many views to learn."""
    sides = torch.where(viewpoints[:, :2] >= -_OFF_AXIS * viewpoints.norm(dim=1, keepdim=True), 1, -1)
    return functional.pad(sides.to(viewpoints.dtype), (0, 1), value=1)


def context_of(spans: Tensor, viewpoints: Tensor, typical_size: Tensor, size_spread: float) -> Tensor:
    """The size and the mirrored viewpoint as (B, CONTEXT_VALUES) numbers near 1."""
    distance = viewpoints.norm(dim=1, keepdim=True).clamp_min(1e-6)
    return torch.cat(
        [
            ((spans / typical_size).log() / size_spread).clamp(-5, 5),
            2 * viewpoints / distance,
            (distance / (4 * typical_size[0])).log().clamp(-2, 2),
            (viewpoints[:, 2:] / spans[:, 2:]).clamp(-2, 2),
            (viewpoints[:, 1:2] / spans[:, 1:2]).clamp(max=2),
        ],
        1,
    )


def with_guessed_hints(points: Tensor, typical_size: Tensor, height: float) -> tuple[Tensor, Tensor, Tensor, Hints]:
    """From KITTI-normalised clouds (B, N, 3), padded with zeros, to ragged points, their owners, offsets and hints.

    Each object is taken to be of typical size, and its sensor to be `height` times its own above its centre.
    """
    points = finite_rows(points)
    batch, count = points.shape[:2]
    length = typical_size[0]
    local = denormalise(points, length)
    # The points lie on the sensor's side.
    viewpoints = functional.normalize(local.sum(1) * local.new_tensor([1, 3, 0]), dim=1) * 4 * length
    viewpoints[:, 2] = height * typical_size[2]
    items = torch.arange(batch + 1, device=points.device)
    ones = torch.ones_like(local[:, 0, 0])
    hints = Hints(typical_size.expand(batch, 3), viewpoints, items[1:] * 0, ones, 0 * ones)
    far_away = 100 * length
    ragged = local.where(real_rows(points)[..., None], far_away).flatten(0, 1)
    return ragged, items[:-1].repeat_interleave(count), items * count, hints
