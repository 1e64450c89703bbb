"""One model on one device: crop, network, FD and MMD, as a single function of tensors."""

import math
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pcc_ros.bank import Bank
from pcc_ros.boxes import Boxes, Doubles, yaw_rotations
from pcc_ros.completion import Floats, Outcome
from pcc_ros.crop import own_region
from pcc_ros.frames import normalise
from pcc_ros.metrics import PAPER_SCALE, fidelity
from pcc_ros.models.hints import Hints
from pcc_ros.ops import crop_boxes, nearest_on_surface
from pcc_ros.ops.graphs import Replay, bucket
from pcc_ros.ops.threads import spread
from pcc_ros.partial_boxes import with_parts_grown
from pcc_ros.shapers import shaper_for
from pcc_ros.squaring import squared_boxes

_BATCH, _GRAPH_BATCH = 32, 128  # objects at a time, which bounds the memory
_LARGE_NETWORK_BATCH = 8  # on a CPU more are no quicker, and oneDNN keeps 30 MB of code for each size
_MOST_THREADS = 4  # beyond this, threads only queue for the interpreter
_FIRST_CAPACITY = 1 << 16  # cropped points; a GPU needs the number in advance
_COLUMNS = len(Outcome._fields) - 2  # all but the first and the last
_QUARTER_TURN = yaw_rotations(-np.pi / 2)


class Pipeline:
    def __init__(self, model: Any, bank: Bank, device: torch.device, exact_boxes: bool) -> None:
        self.shaper, self.bank, self.device = shaper_for(model, exact_boxes), bank.to(device), device
        self._replay = Replay(self.frame, device) if self.shaper.replayable else None
        self._capacity = _FIRST_CAPACITY if device.type == "cuda" else None

    def run(
        self, cloud: Floats, boxes: Boxes, kinds: Sequence[int], viewpoint: Doubles, segmented: bool
    ) -> list[tuple[int, Outcome]]:
        """Complete valid boxes. Each outcome comes with its box's row, since a part may be read in two ways."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The given NumPy array is not writable")  # nothing writes to it
            scan = torch.from_numpy(cloud)
        sources, grown = np.arange(len(boxes)), np.zeros(len(boxes), bool)
        if self.shaper.squares_up:
            boxes = squared_boxes(scan, boxes)
        if self.shaper.grows_parts:
            boxes, sources, grown = with_parts_grown(boxes, viewpoint)
        # Some detectors give the length as the width, and then the heading says nothing.
        sideways = (boxes.sizes[:, 1] > boxes.sizes[:, 0]) & self.shaper.lengthwise
        sizes = np.where(sideways[:, None], boxes.sizes[:, [1, 0, 2]], boxes.sizes)
        rotations = np.where(sideways[:, None, None], boxes.rotations @ _QUARTER_TURN, boxes.rotations)
        viewpoints = np.einsum("bi,bij->bj", (viewpoint - boxes.centres).clip(-1e9, 1e9), rotations)
        parts = grown | segmented
        hints = sizes, viewpoints, np.take(kinds, sources), ~(sideways | parts), parts
        table = torch.from_numpy(np.column_stack([boxes.centres, rotations.reshape(-1, 9), *hints]))
        return list(zip(sources.tolist(), self._outcomes(scan, table, segmented), strict=True))

    def _outcomes(self, scan: Tensor, table: Tensor, segmented: bool) -> Iterator[Outcome]:
        for batch, outputs in self._run_batches(scan, table, segmented):
            rows, offsets, *columns = (tensor.numpy() for tensor in outputs)
            for index in range(len(batch)):
                fields: list[Any] = [column[index] for column in columns]
                own = rows[offsets[index] : offsets[index + 1]]
                yield Outcome._make([own, *fields[:_COLUMNS], fields[_COLUMNS:]])

    def _run_batches(self, scan: Tensor, table: Tensor, segmented: bool) -> Iterator[tuple[Tensor, list[Tensor]]]:
        size, shares, threads = _BATCH, 1, 1
        if self._replay and self.device.type == "cuda":
            size = _GRAPH_BATCH
        elif self.shaper.smallest_share:
            # The shipped networks' products are too small to share, so each thread takes its own objects. Threads
            # that are left without any help with the searches.
            threads = min(torch.get_num_threads(), _MOST_THREADS)
            shares = max(1, min(threads, len(table) // self.shaper.smallest_share))
        elif self.device.type == "cpu":
            size = _LARGE_NETWORK_BATCH
        batches = table.tensor_split(shares * math.ceil(len(table) / (shares * size)))
        done: dict[int, list[Tensor]] = {}

        def run(index: int) -> None:
            with torch.autocast(self.device.type, enabled=False):  # the caller's detector may have it on
                done[index] = self._run_batch(scan, batches[index], segmented)

        spread(run, len(batches), threads)
        return ((batch, done[index]) for index, batch in enumerate(batches))

    @torch.inference_mode()
    def _run_batch(self, scan: Tensor, table: Tensor, segmented: bool) -> list[Tensor]:
        if self._replay is None:
            *outputs, _ = self.frame(scan.to(self.device), table.to(self.device), None, segmented)
            return [tensor.cpu() for tensor in outputs]
        rows = bucket(len(scan), 1 << 15), bucket(len(table), 4)
        while True:
            *outputs, needed = self._replay(scan, table, rows=rows, capacity=self._capacity, segmented=segmented)
            if self._capacity is None or needed <= self._capacity:
                return outputs
            self._capacity = bucket(int(needed))

    def frame(self, scan: Tensor, table: Tensor, capacity: int | None, segmented: bool) -> list[Tensor]:
        """The rows, their offsets, the rest of Outcome, and the capacity needed. No step waits for a GPU."""
        centres, rotations, sizes, viewpoints, kinds, claims = table.split([3, 9, 3, 3, 1, 2], 1)
        rotations, padding = rotations.view(-1, 3, 3), sizes == 0
        centres, sizes = centres.masked_fill(padding, torch.nan), sizes.masked_fill(padding, 1).float()
        crops = crop_boxes(scan, centres, rotations, *self.shaper.region(sizes, segmented), capacity)
        hints = Hints(sizes, viewpoints.float(), kinds[:, 0].long(), *claims.float().unbind(1))
        shapes = self.shaper.shape(crops, hints, segmented)

        centres = centres + (rotations @ shapes.centres.double()[:, :, None])[:, :, 0]
        rotations = rotations @ shapes.rotations.double()
        region = own_region(shapes.sizes, self.shaper.clearance, segmented)
        observed = crop_boxes(scan, centres, rotations, *region, capacity)
        nearest = nearest_on_surface(observed.local, observed.offsets, shapes.points)
        lengths = shapes.sizes[:, 0]
        fd = fidelity(nearest.distances, observed, lengths)
        points, normals = self.shaper.finish(shapes, observed, nearest)
        mmd = PAPER_SCALE * self.bank.mmd(normalise(points, lengths[:, None, None]))

        turns, origins = rotations.mT.to(scan.dtype), centres[:, None].to(scan.dtype)
        return [
            observed.rows,
            observed.offsets,
            torch.baddbmm(origins, points.to(scan.dtype), turns),
            normals.to(scan.dtype) @ turns,
            torch.baddbmm(origins, shapes.anchors.to(scan.dtype), turns),
            centres,
            shapes.sizes.double(),
            rotations,
            fd,
            mmd,
            shapes.confidence,
            *shapes.for_mesh,
            crops.offsets[-1].maximum(observed.offsets[-1]),
        ]
