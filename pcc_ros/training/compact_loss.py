"""What the compact model is trained to do. Distances are in hundredths of the object's mean side."""

import torch
from torch import Tensor
from torch.nn import functional

from pcc_ros.models.compact import CompactAnchorFormer, Estimate
from pcc_ros.models.rows import take_rows
from pcc_ros.models.template import normals_between
from pcc_ros.ops import nearest
from pcc_ros.training.task import Batch

WEIGHTS = {
    "surface": 1.0,
    "sketch": 0.35,
    "normals": 2.0,
    "evenness": 3.0,
    "smoothness": 0.2,
    "foresight": 0.2,
    "pose": 0.04,
    "box": 0.04,
    "heading": 0.5,
    "presence": 2.0,
    "error": 0.5,
}
_SAMPLES = 384


def compact_terms(model: CompactAnchorFormer, estimate: Estimate, batch: Batch) -> dict[str, Tensor]:
    """Each term for each object, (B,), but for "presence"."""
    template, (sketch, guesses) = model.template, model.drafts(estimate)
    unit = (100 / batch["body_size"].mean(1))[:, None, None]
    truth, truth_normals = batch["surface"] * unit, batch["normals"]
    control, sketch = estimate.control * unit, sketch * unit

    # A few hundred points of each side give nearly the same gradient as all of them. The truth is in random order.
    picked = torch.randperm(max(control.shape[1], _SAMPLES), device=control.device)[:_SAMPLES] % control.shape[1]
    outward = torch.cat([control[:, picked], sketch[:, picked[: _SAMPLES // 2]]], 1)
    matches = nearest(outward.detach(), truth).indices
    matched_normals = take_rows(truth_normals, matches)
    to_truth, off_truth = _distances(outward - take_rows(truth, matches), matched_normals)
    first = int(torch.randint(truth.shape[1] - _SAMPLES, ()))
    targets, target_normals = truth[:, first : first + _SAMPLES], truth_normals[:, first : first + _SAMPLES]
    parents = template.parents[:, nearest(targets, template.refined(control.detach())).indices]
    covering = (take_rows(control, parents[0]) + take_rows(control, parents[1])) / 2
    from_truth, off_surface = _distances(covering - targets, target_normals)
    # The sketch is so close to the final surface that the same matches serve.
    covering = (take_rows(sketch, parents[0]) + take_rows(sketch, parents[1])) / 2
    from_sketch, off_sketch = _distances(covering - targets, target_normals)
    # The truth's points are far apart, so the distance to their plane says more than the distance to them.
    accuracy = 0.7 * (off_truth + 0.3 * to_truth)
    chamfer = (off_truth[:, :_SAMPLES].mean(1) + from_truth.mean(1)) / 2

    edges = torch.randperm(len(template.edge_lengths), device=control.device)[: 2 * _SAMPLES]
    start, end = template.take(control, template.edges[:, edges])
    stretches = (_length(start - end) / template.edge_lengths[edges]).log()
    east, west, north, south = template.take(control, template.stencil[:, picked])
    normals = normals_between(east, west, north, south)
    coefficients = torch.stack([guess.coefficients for guess in guesses])
    poses = torch.stack([guess.pose for guess in guesses] + [estimate.pose])
    pose_units = (
        torch.cat(
            [
                estimate.spans,
                batch["body_size"],
                0.4 * batch["body_size"].roll(-1, 1).maximum(batch["body_size"].roll(1, 1)),
            ],
            1,
        )
        * unit[:, 0]
    )
    pose = _pose(batch["body_centre"], batch["body_size"], estimate.spans)
    box = _pose(batch["outline_centre"], batch["outline_size"], estimate.spans)
    headings = torch.stack([guess.heading for guess in guesses])
    return {
        "surface": (accuracy[:, :_SAMPLES].mean(1) + _coverage(from_truth, off_surface)) / 2,
        "sketch": (accuracy[:, _SAMPLES:].mean(1) + _coverage(from_sketch, off_sketch)) / 2,
        "normals": 1 - (normals * matched_normals[:, :_SAMPLES]).sum(2).mean(1),
        "evenness": stretches.var(1),
        "smoothness": _length((east + west + north + south) / 4 - outward[:, :_SAMPLES]).mean(1),
        "foresight": (coefficients - coefficients[-1].detach()).abs().sum(0).mean(1),
        "pose": ((poses - torch.cat([pose, batch["angles"]], 1)).abs() * pose_units).sum((0, 2)) / 2,
        "box": ((estimate.box - box).abs() * pose_units[:, :6]).sum(1),
        "heading": functional.softplus(-headings * batch["facing"]).sum(0),
        "error": (estimate.error - chamfer.detach().log()).abs(),
        "chamfer": chamfer.detach(),
    }


def _coverage(to_points: Tensor, to_planes: Tensor) -> Tensor:
    """Weighs more than accuracy: a part that is left out does more harm than one too many."""
    return (1.2 * to_points + 0.6 * to_planes).mean(1)


def _distances(offsets: Tensor, normals: Tensor) -> tuple[Tensor, Tensor]:
    return _length(offsets), (offsets * normals).sum(2).abs()


def _length(vectors: Tensor) -> Tensor:
    return torch.linalg.vector_norm(vectors, dim=-1).clamp_min(1e-4)


def _pose(centre: Tensor, size: Tensor, spans: Tensor) -> Tensor:
    return torch.cat([centre / spans, (size / spans).log()], 1)
