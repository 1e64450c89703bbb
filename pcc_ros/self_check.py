"""A small frame that warms the kernels up, and tells whether a GPU computes what the CPU does."""

import numpy as np
from scipy.spatial import KDTree

from pcc_ros.boxes import Boxes
from pcc_ros.completion import Outcome
from pcc_ros.errors import DeviceError
from pcc_ros.model_set import ModelSet

# As shares of the box's length. A sampler's near-tie can move a few points, so the median counts.
_TOLERANCES = {"fp32": 1e-3, "bf16": 2e-2}


def run_sample_frame(models: ModelSet) -> list[Outcome]:
    """Three rough shells for each model, in both of the precisions that scans come in."""
    rng = np.random.default_rng(0)
    outcomes: list[Outcome] = []
    for pipeline, kind in {pipeline: kind for kind, (pipeline, _) in reversed(models.routes.items())}.items():
        scale = 0.04 if kind == "object" else 1.0
        rows = [
            (x * scale, y * scale, -scale, 4.3 * scale, 1.8 * scale, 1.5 * scale, x)
            for x, y in ((9, 4), (14, -3), (-8, 5))
        ]
        boxes = Boxes.from_array(rows)
        shell = rng.normal(size=(3, 600, 3))
        shell /= 2 * np.linalg.norm(shell, 4, axis=2, keepdims=True)
        cloud = ((shell * boxes.sizes[:, None]) @ boxes.rotations.swapaxes(1, 2) + boxes.centres[:, None]).reshape(
            -1, 3
        )
        for precision in (np.float32, np.float64)[: 1 + pipeline.shaper.replayable]:
            readings = pipeline.run(cloud.astype(precision), boxes, [0] * 3, np.zeros(3), segmented=False)
            outcomes += [outcome for _, outcome in readings]
    return outcomes


def check_against_cpu(models: ModelSet, on_cpu: ModelSet, precision: str) -> None:
    tolerance = _TOLERANCES[precision]
    for found, expected in zip(run_sample_frame(models), run_sample_frame(on_cpu), strict=True):
        # Not row by row: if rounding empties one of GRNet's cells, all later rows shift.
        apart, twins = KDTree(expected.points).query(np.nan_to_num(found.points))
        gaps = {
            "points": np.median(apart) / expected.size[0],
            "normals": np.median(np.linalg.norm(found.normals - expected.normals[twins], axis=1)) / 20,
            "boxes": np.abs([found.centre - expected.centre, found.size - expected.size]).max() / expected.size[0],
            "crops": abs(len(found.rows) / max(len(expected.rows), 1) - 1) / 20,
            "FD": abs(found.fd - expected.fd) / (expected.fd + 1e-6) / 50,
            "MMD": abs(found.mmd - expected.mmd) / (expected.mmd + 1e-6) / 50,
            "confidences": abs(found.confidence - expected.confidence) / 20,
        }
        for name, gap in gaps.items():
            if not gap <= tolerance:
                raise DeviceError(f"on a test frame, the {name} computed there and on the CPU differ")
