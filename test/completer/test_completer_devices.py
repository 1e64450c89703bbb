import numpy as np
import pytest
import torch
from completer.street_scene import assert_alike, street, street_results
from ops.backends import needs_gpu
from ops.emulator import emulated, emulated_replay

from pcc_ros import Completer
from pcc_ros.errors import DeviceError
from pcc_ros.model_set import ModelSet
from pcc_ros.self_check import check_against_cpu
from pcc_ros.settings import Settings


@pytest.mark.parametrize("exact_boxes", [False, True])
def test_the_frame_can_be_recorded_as_a_graph_and_outgrows_its_capacity(exact_boxes):
    points, boxes, _ = street()
    nearby = points[np.linalg.norm(points[:, :2] - boxes[0, :2], axis=1) < 6]
    on_emulator = Completer("vehicle", device="cpu", exact_boxes=exact_boxes)
    expected = on_emulator.complete(*street())[:1]
    pipeline, _ = on_emulator._models.route("car")
    pipeline._replay, pipeline._capacity = emulated_replay(pipeline.frame), 256
    with emulated():
        results = on_emulator.complete(nearby, boxes[:1], "car")
    assert pipeline._capacity > 256
    assert_alike(results, expected)
    np.testing.assert_array_equal(results[0].observed, expected[0].observed)
    assert results[0].fd == pytest.approx(expected[0].fd, rel=1e-3)
    assert results[0].mmd == pytest.approx(expected[0].mmd, rel=1e-2)


def test_the_self_check_notices_a_device_that_computes_something_else():
    good, bad = (ModelSet(Settings("vehicle"), torch.device("cpu")) for _ in range(2))
    check_against_cpu(bad, good, "fp32")
    bad.route("car")[0].shaper.model.box_stage.pose.bias[0] += 0.1
    with pytest.raises(DeviceError, match="differ"):
        check_against_cpu(bad, good, "fp32")


def test_the_self_check_allows_another_order_of_the_points():
    good, shifted = (ModelSet(Settings("vehicle"), torch.device("cpu")) for _ in range(2))
    shaper = shifted.route("car")[0].shaper
    finish = shaper.finish
    shaper.finish = lambda *arguments: [rows.roll(1000, 1) for rows in finish(*arguments)]
    check_against_cpu(shifted, good, "fp32")


@needs_gpu
def test_a_gpu_gives_the_results_of_the_cpu():
    on_gpu = Completer(device="cuda")
    for _ in range(2):  # recorded, then replayed
        assert_alike(on_gpu.complete(*street()), street_results())
