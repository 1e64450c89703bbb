"""Vehicles from the compact network, which reads all that is near the box and bends one template."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import pad

from pcc_ros.completion import Mesh, Outcome
from pcc_ros.models.compact import CompactAnchorFormer
from pcc_ros.models.hints import Hints
from pcc_ros.models.rows import unit
from pcc_ros.models.template import moved
from pcc_ros.ops import Crops, Neighbours
from pcc_ros.shapers.shaper import PRESENCE_TO_REFINE, Shapes, confidence, within
from pcc_ros.shapers.snapping import snap

LARGEST_SECTION = 5.5  # metres: no vehicle is wider or taller, even with a strip of road
_LABEL_TRUST = 100  # in a label's heading, as a multiple of that in a detector's


class CompactShaper:
    lengthwise = True
    squares_up = False
    replayable = True
    smallest_share = 7

    def __init__(self, model: CompactAnchorFormer, exact_boxes: bool) -> None:
        self.model, self.clearance, self.exact_boxes = model, model.config.clearance, exact_boxes
        self.grows_parts = model.config.knows_parts and not exact_boxes

    def region(self, sizes: Tensor, segmented: bool) -> tuple[Tensor, Tensor]:
        return self.model.reach(sizes)

    def shape(self, crops: Crops, hints: Hints, segmented: bool) -> Shapes:
        if self.exact_boxes and not segmented:
            return _fitted(self._estimate(crops, hints._replace(headings=_LABEL_TRUST * hints.headings)), hints.sizes)
        return self._estimate(crops, hints)

    def _estimate(self, crops: Crops, hints: Hints) -> Shapes:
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


def _fitted(shapes: Shapes, sizes: Tensor) -> Shapes:
    """Give each shape the footprint of its given box. Its height stays, since the scan shows the road and the roof."""
    stretch = pad((sizes / shapes.sizes)[:, :2], (0, 1), value=1).diag_embed()
    lift = pad(shapes.centres[:, 2:], (2, 0))
    # A box that is wider than long has no heading, so its shape may still face either way.
    facing = pad(shapes.rotations[:, 0, :1].sign().expand(-1, 2), (0, 1), value=1).diag_embed()
    points, anchors = (moved(part, stretch, lift) for part in (shapes.points, shapes.anchors))
    return Shapes(torch.zeros_like(lift), sizes, facing, points, anchors, shapes.confidence)
