"""What the field network reads: where the points lie, and which space they hide from the sensor."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from pcc_ros.models.field_config import INPUT_CELLS, FieldConfig, Region
from pcc_ros.ops import splat_moments

EVIDENCE_CHANNELS = 6
_IMAGE_SIDE = 40


class FieldEvidence(nn.Module):
    centres: Tensor  # (3, cells) in the unit cube, less its middle

    def __init__(self, config: FieldConfig) -> None:
        super().__init__()
        self.side, self.full_density = config.side * INPUT_CELLS, config.full_density
        steps = (torch.arange(self.side) + 0.5) / self.side - 0.5
        self.register_buffer("centres", torch.cartesian_prod(steps, steps, steps).T.contiguous(), persistent=False)

    def tally(self, points: Tensor, owner: Tensor, offsets: Tensor, region: Region, eyes: Tensor) -> list[Tensor]:
        """Sum ragged points (T, 3) into a grid and a depth image for each object, and give each image's camera.

        The points are rounded to binary fractions. So the sums are exact, and the same in any order.
        """
        cameras = _cameras(region.extent.abs(), (eyes - region.corner) / region.extent - 0.5)
        rows = torch.cat([region.corner, region.extent, cameras.flatten(1)], 1).T.contiguous().index_select(1, owner)
        centred = (points.T - rows[:3]) / rows[3:6] - 0.5
        cells = _rounded((centred + 0.5) * self.side - 0.5, 16)
        grids = splat_moments(cells.T, offsets, (self.side,) * 3)
        camera = rows[6:].unflatten(0, (4, 4))
        seen = camera[:, 0] * centred[0] + camera[:, 1] * centred[1] + camera[:, 2] * centred[2] + camera[:, 3]
        pixels = _rounded((seen[:2] / seen[3].clamp_min(0.1) + 1) * (_IMAGE_SIDE / 2) - 0.5, 4)
        depths = _rounded((seen[2:3] + 1) / 2, 256).where(centred.abs().amax(0) < 0.5, -9)
        images = splat_moments(torch.cat([pixels, depths]).T, offsets, (_IMAGE_SIDE, _IMAGE_SIDE, 2))[..., 0]
        return [grids, images, cameras]

    def forward(self, grids: Tensor, images: Tensor, cameras: Tensor) -> Tensor:
        """From `tally` to (B, n, n, n, EVIDENCE_CHANNELS)."""
        total = images.sum((1, 2, 3), keepdim=True)
        thinning = self.full_density / total.clamp_min(self.full_density)
        grids = grids / (grids[..., :1] + 0.7 / thinning[..., None])
        # An image has two layers, at the nearest depth and the farthest. Their ratio gives the mean depth.
        images = torch.stack([images.sum(3), images[..., 1] - images[..., 0]], 1).mT
        images = images + 0.05 * functional.avg_pool2d(images, 5, 1, 2)  # fills the gaps of a sparse cloud
        seen = torch.baddbmm(cameras[..., 3:], cameras[..., :3], self.centres.expand(len(cameras), -1, -1))
        pixels = (seen[:, :2] / seen[:, 3:].clamp_min(0.1)).mT[:, None]
        weight, depth = functional.grid_sample(images, pixels, align_corners=False)[:, :, 0].unbind(1)
        covered = weight / (weight + total[:, 0, 0] / 4000 + 0.01)
        behind = covered * (12 * (seen[:, 2] - depth / (weight + 1e-6))).clamp(-1, 1)
        return torch.cat([2 * grids, torch.stack([covered, behind], 2).view(*grids.shape[:4], 2)], 4)


def half_turned(volumes: Tensor, axes: Tensor) -> Tensor:
    """Volumes (B, n, n, n, C), turned about upright axes through points (B, 2) of the unit square."""
    batch, side = volumes.shape[:2]
    centres = torch.arange(side, dtype=axes.dtype, device=axes.device) + 0.5
    along_x, along_y = (1 - (2 * side * axes.T[..., None, None] - centres - centres[:, None]).abs()).relu()
    turned = along_x @ volumes.flatten(2)
    return (along_y[:, None] @ turned.view(batch, side, side, -1)).view(volumes.shape)


def _cameras(extents: Tensor, eyes: Tensor) -> Tensor:
    """(B, 4, 4), from the centred unit cube to right, up and ahead, each within about 1, and a perspective divisor."""
    eyes = eyes * extents + 1e-6
    distance, radius = _length(eyes), 0.42 * _length(extents)
    ahead = -eyes / distance
    right = torch.stack([ahead[:, 1], -ahead[:, 0], 0 * ahead[:, 0]], 1)
    right = right / _length(right).clamp_min(1e-9)
    up = right.roll(-1, 1) * ahead.roll(1, 1) - right.roll(1, 1) * ahead.roll(-1, 1)
    rows = torch.stack([right / radius, up / radius, ahead / (1.2 * radius), ahead / distance], 1) * extents[:, None]
    return torch.cat([rows, functional.pad(torch.ones_like(distance), (3, 0))[..., None]], 2)


def _length(vectors: Tensor) -> Tensor:
    x, y, z = (vectors * vectors).split(1, 1)
    return (x + y + z).sqrt()


def _rounded(values: Tensor, steps: int) -> Tensor:
    return (values * steps).round() / steps
