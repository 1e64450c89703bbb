"""Completes the objects in a scan."""

import os
import threading
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
import torch

from pcc_ros.boxes import Boxes
from pcc_ros.completion import Completion, Floats, Outcome, Status
from pcc_ros.devices import choose_device, set_threads
from pcc_ros.enclosing import candidate_boxes
from pcc_ros.inputs import as_cloud, as_floats, as_labels, as_vector
from pcc_ros.model_set import ModelSet
from pcc_ros.pipeline import Pipeline
from pcc_ros.self_check import check_against_cpu, run_sample_frame
from pcc_ros.settings import Settings


class Completer:
    """Takes the fields of `Settings` as keywords. Threads may share one: their calls take turns."""

    def __init__(self, model: str | os.PathLike[str] = "default", **settings: Any) -> None:
        self.settings = Settings.from_keywords(model=model, **settings)
        set_threads(self.settings.threads)
        self._models = ModelSet(self.settings, torch.device("cpu"))
        self._lock = threading.Lock()
        self.device = choose_device(self.settings.device, self._move_if_sound)

    def serves(self, label: str) -> bool:
        return self._models.route(label) is not None

    def warm_up(self) -> None:
        """Compile and load all that the first frame would otherwise wait for."""
        with self._lock:
            run_sample_frame(self._models)

    def complete(
        self,
        points: Any,
        boxes: Any = None,
        labels: str | Sequence[Any] | None = None,
        viewpoint: Any = (0, 0, 0),
        up: Any = (0, 0, 1),
    ) -> list[Completion]:
        """Return one result for each box, in order.

        `points` is (N, 3 or more) and `boxes` (B, 7) or (B, 10), in NumPy or torch. With no boxes the cloud is one
        segmented object, which stands along `up`. With no labels, each object's size picks its model.
        """
        cloud, sensor = as_cloud(points), as_vector(viewpoint, "viewpoint")
        segmented = boxes is None
        if segmented:
            boxes, labels = candidate_boxes(cloud, labels, sensor, as_vector(up, "up"), self._models)
        given = as_floats(boxes, "boxes")
        parsed = Boxes.from_array(given)
        names = as_labels(labels, [self._models.label_by_size(size.max()) for size in parsed.sizes])

        readings: list[list[Completion]] = [[] for _ in given]
        work: dict[Pipeline, dict[int, int]] = defaultdict(dict)
        for index, (name, valid) in enumerate(zip(names, parsed.valid, strict=True)):
            route = self._models.route(name)
            if valid and route:
                work[route[0]][index] = route[1]
            else:
                status = Status.UNSUPPORTED_LABEL if valid else Status.INVALID_BOX
                readings[index].append(_declined(status, cloud, given[index], name, np.empty(0, np.int64)))
        with self._lock:
            for pipeline, kinds in work.items():
                indices = list(kinds)
                for row, outcome in pipeline.run(cloud, parsed[indices], list(kinds.values()), sensor, segmented):
                    index = indices[row]
                    readings[index].append(self._judge(outcome, pipeline, cloud, given[index], names[index], segmented))
        objects = [chain(*readings)] if segmented else readings
        return [max(ways, key=lambda way: way.confidence) for ways in objects]

    def _judge(
        self, outcome: Outcome, pipeline: Pipeline, cloud: Floats, box: Floats, label: str, segmented: bool
    ) -> Completion:
        if len(outcome.rows) < self.settings.min_points:
            return _declined(Status.TOO_FEW_POINTS, cloud, box, label, outcome.rows)
        confidence = float(outcome.confidence) if np.isfinite(outcome.fd + outcome.confidence) else 0.0
        if confidence < self.settings.min_confidence or confidence == 0:
            return _declined(Status.LOW_CONFIDENCE, cloud, box, label, outcome.rows, confidence)
        precision = np.result_type(box, cloud)
        if segmented or not self.settings.exact_boxes:
            box = Boxes(outcome.centre[None], outcome.size[None], outcome.rotation[None]).to_array(len(box))[0]
        return Completion(
            Status.OK,
            box.astype(precision),
            label,
            points=outcome.points,
            normals=outcome.normals,
            anchors=outcome.anchors,
            observed=cloud[outcome.rows],
            observed_rows=outcome.rows,
            fd=float(outcome.fd),
            mmd=float(outcome.mmd),
            mmd_bank=pipeline.bank.name,
            confidence=confidence,
            mesher=pipeline.shaper.mesher(outcome),
        )

    def _move_if_sound(self, device: torch.device) -> None:
        models = ModelSet(self.settings, device)
        check_against_cpu(models, self._models, self.settings.precision)
        self._models = models


def _declined(status: Status, cloud: Floats, box: Floats, label: str, rows: Any, confidence: float = 0) -> Completion:
    none = cloud[:0].copy()
    return Completion(status, box.copy(), label, none, none, none, cloud[rows], rows, confidence=float(confidence))
