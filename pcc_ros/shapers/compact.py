"""Vehicles from the compact network, which reads all that is near the box and bends one template."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from pcc_ros.completion import Mesh, Outcome
from pcc_ros.models.compact import CompactAnchorFormer
from pcc_ros.models.hints import Hints
from pcc_ros.models.rows import unit
from pcc_ros.models.template import moved
from pcc_ros.ops import Crops, Neighbours
from pcc_ros.shapers.shaper import PRESENCE_TO_REFINE, Shapes, confidence, within
from pcc_ros.shapers.snapping import snap

LARGEST_SECTION = 5.5  # metres: no vehicle is wider or taller, even with a strip of road


class CompactShaper:
    lengthwise = True
    squares_up = False
    replayable = True
    smallest_share = 7

    def __init__(self, model: CompactAnchorFormer) -> None:
        self.model, self.clearance = model, model.config.clearance
        self.grows_parts = model.config.knows_parts

    def region(self, sizes: Tensor, segmented: bool) -> tuple[Tensor, Tensor]:
        return self.model.reach(sizes)

    def shape(self, crops: Crops, hints: Hints, segmented: bool) -> Shapes:
        found, lengths = self.model.estimate(crops.local, crops.owner, crops.offsets, hints), self.model.config.lengths
        # No vehicle is a thin slab, or as wide as a house.
        bulky = (hints.sizes.amin(1) >= lengths[0] / 2) & (hints.sizes[:, 1:].amax(1) <= LARGEST_SECTION)
        presence = found.presence.sigmoid() * (within(hints.sizes, lengths) & bulky)
        refined = (presence > PRESENCE_TO_REFINE)[:, None]
        centres = found.box[:, :3] * found.spans * refined
        sizes = (found.box[:, 3:].exp() * found.spans).where(refined, hints.sizes)
        yaws = found.pose[:, 8].add(~found.forward, alpha=torch.pi) * refined[:, 0]
        cos, sin, zero = yaws.cos(), yaws.sin(), torch.zeros_like(yaws)
        rotations = torch.stack([cos, -sin, zero, sin, cos, zero, zero, zero, zero + 1], 1).view(-1, 3, 3)
        back = -(centres[:, None] @ rotations)[:, 0]
        control, anchors = (moved(points, rotations, back) for points in (found.control, found.anchors))
        points = self.model.template.refined(control)
        return Shapes(centres, sizes, rotations, points, anchors, confidence(presence, found.error.exp()))

    def finish(self, shapes: Shapes, observed: Crops, nearest: Neighbours) -> tuple[Tensor, Tensor]:
        template = self.model.template
        control = shapes.points[:, : len(template.rest)]
        control = snap(template, self.model.config, control, shapes.sizes, observed, nearest)
        control[..., 2] = control[..., 2].maximum(-shapes.sizes[:, 2:] / 2)  # nothing is under the ground
        return template.refined(control), unit(template.refined(template.normals(control)))

    def mesher(self, outcome: Outcome) -> Callable[[], Mesh]:
        return partial(Mesh, outcome.points, self.model.template.triangles)
