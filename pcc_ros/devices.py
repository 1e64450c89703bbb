"""Chooses the device that frames run on, and how many threads the CPU lends."""

import warnings
from collections.abc import Callable
from pathlib import Path

import torch

from pcc_ros.errors import DeviceError, first_line

# What the driver makes on a PC, on a Jetson and under WSL.
_DEVICE_FILES = ("dev/nvidia[0-9]*", "dev/nvgpu", "dev/nvhost-gpu", "usr/lib/wsl/lib/libcuda.so*")
_NVIDIA, _DISPLAY_CONTROLLER = "0x10de", "0x03"


def has_nvidia_gpu(root: Path = Path("/")) -> bool:
    """Tell whether the machine has an NVIDIA GPU, be it usable or not."""
    if torch.cuda.is_available() or any(any(root.glob(pattern)) for pattern in _DEVICE_FILES):
        return True
    return any(
        vendor.read_text().strip() == _NVIDIA and vendor.with_name("class").read_text().startswith(_DISPLAY_CONTROLLER)
        for vendor in root.glob("sys/bus/pci/devices/*/vendor")
    )


def find_gpu(name: str = "cuda") -> torch.device:
    """Return the numbered device for "cuda" or "cuda:N", or raise a DeviceError that says why it cannot be used."""
    if torch.version.cuda is None:
        raise DeviceError(f"torch {torch.__version__} was built without CUDA; install a CUDA build of torch")
    try:
        torch.cuda.init()
    except RuntimeError as error:
        raise DeviceError(f"CUDA does not start: {first_line(error)}") from error
    number = name.partition(":")[2]
    index = int(number) if number else torch.cuda.current_device()
    if index >= torch.cuda.device_count():
        raise DeviceError(f"there is no {name}; the last GPU is cuda:{torch.cuda.device_count() - 1}")
    return torch.device("cuda", index)


def choose_device(requested: str, check: Callable[[torch.device], object] = lambda device: None) -> torch.device:
    """Return the device for "auto", "cpu", "cuda" or "cuda:N".

    `check` tries a GPU, and raises if its results are wrong. If a GPU that is there cannot be used, "auto" warns with
    the cause and gives the CPU, and the other names raise a DeviceError.
    """
    if requested == "cpu" or (requested == "auto" and not has_nvidia_gpu()):
        return torch.device("cpu")
    try:
        device = find_gpu("cuda" if requested == "auto" else requested)
        check(device)
    except Exception as error:  # the driver, NVRTC and torch each raise their own kinds
        if requested != "auto":
            raise DeviceError(f"{requested} cannot be used: {first_line(error)}") from error
        warnings.warn(f"using the CPU, since the GPU cannot be used: {first_line(error)}", RuntimeWarning, stacklevel=2)
        return torch.device("cpu")
    return device


def set_threads(count: int) -> None:
    """Bound torch and the numba kernels together; 0 keeps torch's own number.

    The kernels run on torch's threads (see `ops.threads`), so there is only one pool.
    """
    if count:
        torch.set_num_threads(count)
