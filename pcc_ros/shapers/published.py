"""Surfaces from the published networks, which read a normalised and padded cloud."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from pcc_ros.completion import Mesh, Outcome
from pcc_ros.crop import own_region
from pcc_ros.frames import denormalise, normalise
from pcc_ros.labels import VEHICLE_KINDS, kind_of
from pcc_ros.meshing import wrap
from pcc_ros.models.hints import Hints
from pcc_ros.ops import Crops, Neighbours
from pcc_ros.shapers.normals import outward_normals
from pcc_ros.shapers.shaper import Shapes, unturned


class PublishedShaper:
    clearance = 0.075
    squares_up = False
    grows_parts = False
    replayable = False  # GRNet counts its cells on the host
    smallest_share = 0

    def __init__(self, model: Any) -> None:
        self.model, self.card = model, model.card
        self.lengthwise = all(kind_of(label) in VEHICLE_KINDS for label in self.card.labels)

    def region(self, sizes: Tensor, segmented: bool) -> tuple[Tensor, Tensor]:
        return own_region(sizes, self.clearance, segmented)

    def shape(self, crops: Crops, hints: Hints, segmented: bool) -> Shapes:
        sizes = hints.sizes
        reach = sizes[:, 0] if self.card.normalisation == "kitti" else sizes.norm(dim=1) / 2
        scale = (reach / self.card.scale)[:, None, None]
        found = self.model(normalise(self._padded(crops), scale))
        anchors = found.coarse[:, :0] if found.anchors is None else found.anchors
        # These networks do not judge themselves, so all that is known is how much they had to go on.
        counts = crops.offsets.diff()
        points, anchors = denormalise(found.dense, scale), denormalise(anchors, scale)
        return Shapes(torch.zeros_like(sizes), sizes, unturned(sizes), points, anchors, counts.float() / (counts + 40))

    def finish(self, shapes: Shapes, observed: Crops, nearest: Neighbours) -> tuple[Tensor, Tensor]:
        return shapes.points, outward_normals(shapes.points)

    def mesher(self, outcome: Outcome) -> Callable[[], Mesh]:
        return partial(wrap, outcome.points)

    def _padded(self, crops: Crops) -> Tensor:
        """(B, input_points, 3). Sorting along a skew line makes the rows independent of the scan's order."""
        order = (crops.local.double() @ crops.local.new_tensor([1, 0.618034, 0.414214]).double()).argsort()
        local = functional.pad(crops.local[order[crops.owner[order].argsort(stable=True)]], (0, 0, 0, 1))
        rows, counts = self.card.input_points, crops.offsets.diff()[:, None]
        slots = torch.arange(rows, device=counts.device)
        picks = torch.where(counts > rows, slots * counts // rows, slots % counts.clamp_min(1))
        real = counts > (slots if self.card.padding == "zeros" else 0)
        return local[(crops.offsets[:-1, None] + picks).where(real, len(local) - 1)]
