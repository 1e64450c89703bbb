from unittest import mock

import pytest
import torch
from ops.backends import needs_gpu

from pcc_ros import devices, ops
from pcc_ros.errors import DeviceError, InputError
from pcc_ros.ops.jit import kernel

CPU, GPU = torch.device("cpu"), torch.device("cuda", 0)


@pytest.fixture
def pretend_gpu(monkeypatch):
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    for name, value in {"is_available": True, "init": None, "current_device": 0, "device_count": 1}.items():
        monkeypatch.setattr(torch.cuda, name, lambda value=value: value)


def differs(device):
    raise DeviceError("its results differ from the CPU's")


def test_a_gpu_is_used_once_it_is_checked(pretend_gpu):
    check = mock.Mock()
    assert devices.choose_device("auto", check) == GPU
    check.assert_called_once_with(GPU)
    assert devices.choose_device("cpu", differs) == CPU


def test_wrong_results_make_auto_warn_and_cuda_fail(pretend_gpu):
    with pytest.warns(RuntimeWarning, match="results differ"):
        assert devices.choose_device("auto", differs) == CPU
    with pytest.raises(DeviceError, match="results differ"):
        devices.choose_device("cuda", differs)
    with pytest.raises(DeviceError, match="no cuda:3"):
        devices.choose_device("cuda:3")


@pytest.mark.parametrize("error", [TypeError("a binding has changed"), OSError("no libnvrtc"), AssertionError()])
def test_no_kind_of_failure_on_a_gpu_stops_auto(pretend_gpu, error):
    with pytest.warns(RuntimeWarning, match=str(error) or "AssertionError"):
        assert devices.choose_device("auto", mock.Mock(side_effect=error)) == CPU


def test_a_device_with_no_kernels_is_refused():
    with pytest.raises(InputError, match="on meta"):
        ops.farthest_point_sample(torch.empty(1, 8, 3, device="meta"), 4)


@pytest.mark.filterwarnings("error")
def test_auto_warns_only_if_a_gpu_goes_unused(monkeypatch):
    monkeypatch.setattr(torch.version, "cuda", None)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(devices, "has_nvidia_gpu", lambda: False)
    assert devices.choose_device("auto") == CPU
    monkeypatch.setattr(devices, "has_nvidia_gpu", lambda: True)
    with pytest.warns(RuntimeWarning, match="built without CUDA"):
        assert devices.choose_device("auto") == CPU


@pytest.mark.parametrize(
    ("vendor", "kind", "found"),
    [("0x10de", "0x030200", True), ("0x10de", "0x040300", False), ("0x8086", "0x030000", False)],
)
def test_a_gpu_with_no_driver_is_found_on_the_bus(tmp_path, monkeypatch, vendor, kind, found):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    slot = tmp_path / "sys/bus/pci/devices/0000:01:00.0"
    slot.mkdir(parents=True)
    (slot / "vendor").write_text(f"{vendor}\n")
    (slot / "class").write_text(f"{kind}\n")
    assert devices.has_nvidia_gpu(tmp_path) == found


@needs_gpu
def test_a_real_gpu_is_found():
    assert devices.choose_device("auto") == GPU


def test_a_kernel_runs_where_nothing_can_be_cached():
    with mock.patch("numba.core.caching._CacheLocator.ensure_cache_path", side_effect=PermissionError):
        doubled = kernel(lambda value: 2 * value)
    assert doubled(21) == 42
    assert doubled.stats.cache_path is None
