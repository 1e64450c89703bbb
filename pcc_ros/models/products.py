"""The networks' matrix products. In float32, oneDNN's are twice as fast as torch's default ones on AMD processors."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from pcc_ros.ops import gpu
from pcc_ros.ops.dense import FITS_THE_CPU, dense
from pcc_ros.ops.simd import LANES

ACTIVATIONS = {
    None: lambda x: x,
    "relu": functional.relu,
    "leaky_relu": lambda x: functional.leaky_relu(x, 0.2),
    "gelu": functional.gelu,
}
# The same functions as oneDNN names them: operation, its parameters, its algorithm.
FUSED_ACTIVATIONS = {
    None: ("none", [], ""),
    "relu": ("relu", [], ""),
    "leaky_relu": ("leaky_relu", [0.2], ""),
    "gelu": ("gelu", [], "none"),
}
# Below this many multiply-adds, calling oneDNN, or our own kernel, costs more than it saves.
SMALL_PRODUCT, _TINY_PRODUCT = 1 << 21, 1 << 16
_MANY_TOKENS = 100
_HAS_ONEDNN = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")
_ONEDNN_TYPES = (
    (torch.float32, torch.bfloat16)
    if _HAS_ONEDNN and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    else (torch.float32,)
)


def has_bf16(device: torch.device) -> bool:
    """Where bf16 is only emulated, it is many times slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def suits_onednn(x: Tensor) -> bool:
    return _HAS_ONEDNN and x.is_cpu and x.dtype in _ONEDNN_TYPES and not torch.is_autocast_enabled("cpu")


def for_any_batch(weight: Tensor) -> Tensor:
    """Lay a small weight out for `ops.dense`. So laid out, it never goes to oneDNN, which compiles for each batch."""
    return weight.T.contiguous().T if len(weight) % LANES == 0 else weight


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None, activation: str | None = None) -> Tensor:
    """activation(x @ weight.T + bias)."""
    work, transposed = x.numel() * len(weight), _is_transposed(weight)
    if transposed and work >= _TINY_PRODUCT and _suits_dense(x, weight):
        product = dense(x, weight, bias, rectified=activation == "relu")
        return product if activation == "relu" else ACTIVATIONS[activation](product)
    if transposed or work < SMALL_PRODUCT or not suits_onednn(x):
        return ACTIVATIONS[activation](functional.linear(x, weight, bias))
    if torch.is_grad_enabled() and (x.requires_grad or weight.requires_grad):
        return ACTIVATIONS[activation](_Linear.apply(x, weight, bias))
    return _product(x, weight, bias, activation)


def convolve(volume: Tensor, kernel: Tensor, bias: Tensor) -> Tensor:
    """A 3 x 3 x 3 convolution that keeps the size. For a single small volume, torch would pass oneDNN over."""
    if suits_onednn(volume):
        return torch.mkldnn_convolution(volume, kernel, bias, (1, 1, 1), (1, 1, 1), (1, 1, 1), 1)
    return functional.conv3d(volume, kernel, bias, padding=1)


def attend(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """Scaled dot-product attention on (B, heads, tokens, channels)."""
    # The fused CPU kernel is several times slower in bf16, and does not repay its set-up on a few tokens.
    if queries.is_cpu and (queries.dtype == torch.bfloat16 or keys.shape[-2] < _MANY_TOKENS):
        return (queries * queries.shape[-1] ** -0.5 @ keys.mT).softmax(-1) @ values
    return functional.scaled_dot_product_attention(queries, keys, values)


def _is_transposed(weight: Tensor) -> bool:
    return weight.stride(0) == 1 and len(weight) % LANES == 0


def _suits_dense(x: Tensor, weight: Tensor) -> bool:
    plain = not (torch.is_grad_enabled() or torch.is_autocast_enabled("cpu"))
    return FITS_THE_CPU and plain and not gpu.serves(x) and x.dtype == weight.dtype == torch.float32


def _product(x: Tensor, weight: Tensor, bias: Tensor | None = None, activation: str | None = None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, *FUSED_ACTIVATIONS[activation])


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x, weight)
        return _product(x, weight, bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = ctx.saved_tensors
        for_x, for_weight, for_bias = ctx.needs_input_grad
        rows = gradient.flatten(0, -2).contiguous()
        return (
            _product(rows, weight.T).view(x.shape) if for_x else None,
            _product(rows.T, x.flatten(0, -2).contiguous().T) if for_weight else None,
            rows.sum(0) if for_bias else None,
        )
