import numpy as np
import pytest
import torch
from completer.street_scene import assert_alike, completer, street, street_results
from models.test_checkpoints import small
from scipy.spatial import KDTree

from pcc_ros import Completer, Status
from pcc_ros.errors import InputError
from pcc_ros.labels import kind_of
from pcc_ros.limits import MAX_BOXES, MAX_POINTS
from pcc_ros.model_set import ModelSet
from pcc_ros.models import Card, save
from pcc_ros.self_check import run_sample_frame
from pcc_ros.settings import Settings
from pcc_ros.training.simulation.tabletop import simulated_tabletop


@pytest.mark.parametrize(("column", "value"), [(0, np.nan), (2, np.inf), (3, 0), (4, -1.7), (5, 1e30), (6, np.nan)])
def test_a_bad_box_gets_a_status_and_harms_no_other(column, value):
    points, boxes, labels = street()
    spoilt = boxes.copy()
    spoilt[1, column] = value
    results = completer().complete(points, spoilt, labels)
    assert results[1].status == Status.INVALID_BOX
    np.testing.assert_array_equal(results[1].box, spoilt[1])
    assert_alike(results[:1] + results[2:], street_results()[:1] + street_results()[2:])


@pytest.mark.parametrize("size", [(1e-5, 1e-5, 1e-5), (0.6, 0.6, 1.7), (5000, 5000, 5000), (4, 1e-5, 1.5), (20, 17, 3)])
def test_a_box_of_no_vehicles_size_is_not_completed(size):
    points, boxes, _ = street()
    (result,) = completer().complete(points, [(*boxes[0, :3], *size, 0)], "car")
    assert result.status in (Status.TOO_FEW_POINTS, Status.LOW_CONFIDENCE)


def test_a_pedestrian_is_never_turned_into_a_car():
    points, boxes, _ = street()
    results = completer().complete(points, boxes[:4], ["Pedestrian", "vehicle.bicycle", "", 3])
    assert {result.status for result in results} == {Status.UNSUPPORTED_LABEL}


@pytest.mark.parametrize(
    ("label", "kind"),
    [
        ("Car", "car"),
        (" van\r", "car"),
        ("vehicle.car", "car"),
        ("REGULAR_VEHICLE", "car"),
        ("TYPE_VEHICLE", "car"),
        ("BoxTruck", "truck"),
        ("vehicle.bus.rigid", "bus"),
        ("VEHICULAR_TRAILER", "trailer"),
        ("wine glass", "object"),
        ("vehicle.motorcycle", "vehicle_motorcycle"),
        ("DontCare", "dont_care"),
    ],
)
def test_class_names_are_recognised(label, kind):
    assert kind_of(label) == kind


def test_model_labels_replace_those_of_the_file():
    points, boxes, _ = street()
    results = Completer("vehicle", model_labels=["PKW"]).complete(points, boxes[:2], ["pkw", "car"])
    assert_alike(results[:1], street_results()[:1])
    assert results[1].status == Status.UNSUPPORTED_LABEL


@pytest.mark.parametrize("reach", [5, 10, 100])
@pytest.mark.parametrize("label", [None, "car"])
def test_no_part_of_a_street_is_taken_for_one_car(reach, label):
    points = street()[0]
    with pytest.raises(InputError, match="give its boxes"):
        completer().complete(points[np.abs(points[:, :2]).max(1) < reach], None, label)


def test_a_table_is_not_taken_for_a_car():
    with pytest.raises(InputError, match="give its boxes"):
        completer().complete(next(simulated_tabletop(1)).points)


def test_the_callers_autocast_and_kinds_of_value_change_nothing():
    points, boxes, labels = street()
    lenient = Completer("vehicle", device="cpu", min_points=np.int64(5), min_confidence=np.float32(0.1))
    with torch.autocast("cpu"):
        assert_alike(lenient.complete(points, boxes[:2], iter(labels[:2])), street_results()[:2])
    assert [result.label for result in lenient.complete(points, boxes[:2], 7)] == ["7", "7"]


@pytest.mark.parametrize("model", ["default", "anchorformer", "grnet"])
def test_the_callers_default_type_changes_nothing(model, tmp_path, request):
    if model != "default":
        save(small(model), model := tmp_path / model, Card(("car",), input_points=128))
    expected = run_sample_frame(ModelSet(Settings(str(model)), torch.device("cpu")))
    request.addfinalizer(lambda: torch.set_default_dtype(torch.float32))
    torch.set_default_dtype(torch.float64)
    found = run_sample_frame(ModelSet(Settings(str(model)), torch.device("cpu")))
    for outcome, reference in zip(found, expected, strict=True):
        assert outcome.points.dtype == reference.points.dtype
        assert np.median(KDTree(reference.points).query(outcome.points)[0]) < 1e-3


def test_no_boxes_and_no_points():
    points, boxes, labels = street()
    assert completer().complete(points, np.empty((0, 7)), []) == completer().complete(points, []) == []
    assert {result.status for result in completer().complete(points[:0], boxes, labels)} == {Status.TOO_FEW_POINTS}
    assert [result.status for result in completer().complete([])] == [Status.TOO_FEW_POINTS]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.zeros((5, 2)), []), r"\(N, 3 or more\)"),
        (([["a", "b", "c"]], []), "real numbers"),
        ((np.zeros((5, 3)), np.ones((2, 8))), r"\(B, 7\)"),
        ((np.zeros((5, 3)), np.ones((2, 7)), ["car"]), "2 boxes but 1 labels"),
        ((np.zeros((5, 3)), [], [], (0, np.nan, 0)), "viewpoint"),
        ((np.broadcast_to(np.int8(0), (MAX_POINTS + 1, 3)), []), "limit"),
        ((np.zeros((5, 3)), np.ones((MAX_BOXES + 1, 7))), "limit"),
    ],
)
def test_bad_arguments_get_a_clear_error(arguments, message):
    with pytest.raises(InputError, match=message):
        completer().complete(*arguments)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"device": "gpu"}, "device"),
        ({"min_points": "many"}, "min_points"),
        ({"treads": 2}, "no setting 'treads'"),
        ({"model": "missing.safetensors"}, "no model file"),
        ({"min_confidence": 2}, "from 0 to 1"),
    ],
)
def test_bad_settings_get_a_clear_error(settings, message):
    with pytest.raises(InputError, match=message):
        Completer(**settings)
