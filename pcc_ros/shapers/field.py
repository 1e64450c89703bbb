"""Household objects from the field network. Their boxes are drawn around the surfaces."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from pcc_ros.completion import Mesh, Outcome
from pcc_ros.meshing import zero_surface
from pcc_ros.models.field import FieldNet
from pcc_ros.models.hints import Hints
from pcc_ros.ops import Crops, Neighbours
from pcc_ros.shapers.shaper import PRESENCE_TO_REFINE, Shapes, confidence, unturned, within


class FieldShaper:
    lengthwise = False
    squares_up = True
    grows_parts = False
    replayable = True
    smallest_share = 1

    def __init__(self, model: FieldNet) -> None:
        self.model, self.clearance = model, model.config.clearance

    def region(self, sizes: Tensor, segmented: bool) -> tuple[Tensor, Tensor]:
        return self.model.reach(sizes)

    def shape(self, crops: Crops, hints: Hints, segmented: bool) -> Shapes:
        found = self.model.estimate(crops.local, crops.owner, crops.offsets, hints, segmented)
        presence = found.presence.sigmoid() * within(hints.sizes, self.model.config.lengths)
        refined = (presence > PRESENCE_TO_REFINE)[:, None]
        centres = (found.low + found.high) / 2 * refined
        sizes = (found.high - found.low).clamp_min(1e-4).where(refined, hints.sizes)
        cell = found.lattice[:, 1:].abs().sum((1, 2)) / 3
        trust = confidence(presence, 100 * found.error.exp() * cell / sizes.mean(1))
        points = found.points - centres[:, None]
        lattice = torch.cat([found.lattice[:, :1] - centres[:, None], found.lattice[:, 1:]], 1)
        for_mesh = found.distances, lattice
        return Shapes(centres, sizes, unturned(sizes), points, points[:, :0], trust, found.normals, for_mesh)

    def finish(self, shapes: Shapes, observed: Crops, nearest: Neighbours) -> tuple[Tensor, Tensor]:
        assert shapes.normals is not None
        return shapes.points, shapes.normals

    def mesher(self, outcome: Outcome) -> Callable[[], Mesh]:
        distances, lattice = outcome.for_mesh
        turned = lattice @ outcome.rotation.T
        return partial(zero_surface, distances, outcome.centre + turned[0], turned[1:], outcome.points.dtype)
