"""How the CPU kernels are compiled."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import torch
from numpy.typing import NDArray

Array = NDArray[Any]
Function = Callable[..., Any]

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
# Numba's cache notices changes only to a kernel's own file, but these are compiled into the kernels of others.
_SHARED = zlib.crc32(
    b"".join(Path(__file__).with_stem(name).read_bytes() for name in ("jit", "simd", "tree", "voxels"))
)


def kernel(function: Function) -> Function:
    """Compile a function on first use, and keep the machine code on disk if there is a place for it."""
    function.__qualname__ += f"_{_SHARED:08x}"  # names the cache's files
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # both the package and the home folder are read-only
        return numba.njit(**_OPTIONS)(function)


def inline(function: Function) -> Function:
    """Compile a helper that only kernels call."""
    options: dict[str, Any] = _OPTIONS | {"forceinline": True, "no_cpython_wrapper": True}
    return numba.njit(**options)(function)


def arrays(*tensors: torch.Tensor) -> list[Array]:
    """Return NumPy views of CPU tensors."""
    return [tensor.numpy(force=True) for tensor in tensors]
