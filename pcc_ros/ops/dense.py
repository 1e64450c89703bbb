"""A small network's linear layers at inference, on a CPU with AVX-512.

On AMD processors torch's own products take twice as long. oneDNN's come close, but it compiles code for every new
number of rows and keeps it, which costs tens of milliseconds and megabytes for each number of objects in a frame.
"""

import numpy as np
import torch
from torch import Tensor

from pcc_ros.ops.jit import Array, inline, kernel
from pcc_ros.ops.simd import LANES, Lanes, load, maximum, multiply_add, splat, store

FITS_THE_CPU = torch.backends.cpu.get_cpu_capability() == "AVX512"  # the kernel needs its 32 wide registers
_ROWS = 8
_NO_BIAS = np.empty((0, LANES), np.float32)


def dense(x: Tensor, weight: Tensor, bias: Tensor | None, rectified: bool) -> Tensor:
    """Return x @ weight.T + bias, or its ReLU, in float32 and without gradients.

    `weight` (outputs, inputs) has a multiple of 16 outputs, and its transpose is contiguous.
    """
    outputs, inputs = weight.shape
    rows = np.ascontiguousarray(x.numpy(force=True))
    result = np.empty((*rows.shape[:-1], outputs), np.float32)
    _multiply(
        rows.reshape(rows.size // rows.shape[-1], inputs),
        weight.numpy(force=True).T.reshape(inputs, -1, LANES),
        _NO_BIAS if bias is None else bias.numpy(force=True).reshape(-1, LANES),
        np.float32(0 if rectified else -np.inf),
        result.reshape(-1, outputs // LANES, LANES),
    )
    return torch.from_numpy(result)


@inline
def _added(sums: tuple[Lanes, Lanes], factor: float, weights: tuple[Lanes, Lanes]) -> tuple[Lanes, Lanes]:
    return multiply_add(weights[0], factor, sums[0]), multiply_add(weights[1], factor, sums[1])


@kernel
def _multiply(x: Array, weights: Array, bias: Array, floor: float, result: Array) -> None:
    """Each tile of 8 rows and 32 columns stays in registers. At the edges, the last row or 16 columns repeat."""
    last, zero = len(x) - 1, splat(np.float32(0))
    for top in range(0, len(x), _ROWS):
        x0, x1, x2, x3 = x[top], x[min(top + 1, last)], x[min(top + 2, last)], x[min(top + 3, last)]
        x4, x5, x6, x7 = x[min(top + 4, last)], x[min(top + 5, last)], x[min(top + 6, last)], x[min(top + 7, last)]
        for left in range(0, weights.shape[1], 2):
            right = min(left + 1, weights.shape[1] - 1)
            a = b = c = d = e = f = g = h = (load(bias, left), load(bias, right)) if len(bias) else (zero, zero)
            for i in range(len(weights)):
                pair = load(weights, (i, left)), load(weights, (i, right))
                a, b = _added(a, x0[i], pair), _added(b, x1[i], pair)
                c, d = _added(c, x2[i], pair), _added(d, x3[i], pair)
                e, f = _added(e, x4[i], pair), _added(f, x5[i], pair)
                g, h = _added(g, x6[i], pair), _added(h, x7[i], pair)
            for step, sums in enumerate((a, b, c, d, e, f, g, h)):
                row = min(top + step, last)
                store(result, (row, left), maximum(splat(floor), sums[0]))
                store(result, (row, right), maximum(splat(floor), sums[1]))
