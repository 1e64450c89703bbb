"""The published networks on one thread, with random weights, beside a stand-in for the authors' code."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from pcc_ros import models, ops
from pcc_ros.bench.inputs import partial_cars
from pcc_ros.bench.timing import AUTHORS_COST, Options, Row, fastest_ms, stand_in_ms
from pcc_ros.models.products import has_bf16

BATCH = 8
_TARGETS = {("AnchorFormer", "fp32"): "1.4x", ("AnchorFormer", "bf16"): "3.5x", ("GRNet", "bf16"): "2x"}
_BF16_TOLERANCE = 0.01  # of the object's length


def published(name: str, device: torch.device) -> dict[str, Any]:
    """Return one network at its published size, loaded as a user's file is, in each precision."""
    with tempfile.TemporaryDirectory() as folder, torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        path = Path(folder, "network.safetensors")
        models.save(getattr(models, name)(), path)
        return {precision: models.load(path, device, precision) for precision in ("fp32", "bf16")}


def same_surfaces(found: Tensor, expected: Tensor) -> bool:
    """Rounding changes which points GRNet samples, so clouds are compared as wholes."""
    return all(bool(distances.sqrt().median() < _BF16_TOLERANCE) for distances in ops.chamfer(found, expected))


def network_rows(options: Options) -> Iterator[Row]:
    clouds, product = partial_cars(BATCH), stand_in_ms(options.seconds)
    for name, cost in AUTHORS_COST.items():
        networks = published(name, clouds.device)
        expected = networks["fp32"](clouds[:1]).dense
        if not has_bf16(clouds.device):
            del networks["bf16"]
        for precision, network in networks.items():
            with torch.inference_mode():
                (ours,) = fastest_ms(options.seconds, partial(network, clouds))
            yield Row(
                f"Published {name} in {precision}, a cloud in a batch of {BATCH}",
                ours / BATCH,
                f"the authors' code in fp32, as {cost} matrix products",
                cost * product,
                _TARGETS.get((name, precision), ""),
                same_surfaces(network(clouds[:1]).dense, expected) if precision == "bf16" else None,
            )
