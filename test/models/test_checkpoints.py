import json
from dataclasses import replace
from fractions import Fraction

import pytest
import safetensors.torch
import torch
from ops.backends import needs_compiler
from ops.emulator import emulated, emulated_replay
from training.toy_task import SMALL_ANCHORFORMER, SMALL_GRNET

from pcc_ros.errors import InputError
from pcc_ros.models import Card, load, save
from pcc_ros.models.checkpoints import FORMAT_VERSION, NETWORKS, read
from pcc_ros.models.configs import build_config
from pcc_ros.models.hints import with_guessed_hints

SMALL = {
    "anchorformer": ("anchorformer", SMALL_ANCHORFORMER),
    "no_anchors": ("anchorformer", SMALL_ANCHORFORMER | {"use_anchors": False}),
    "folding": ("anchorformer", SMALL_ANCHORFORMER | {"generator": "folding"}),
    "style_folding": ("anchorformer", SMALL_ANCHORFORMER | {"generator": "style_folding"}),
    "grnet": ("grnet", SMALL_GRNET),
}


def small(kind):
    """A network whose BatchNorms have seen data."""
    torch.manual_seed(0)
    network, config = NETWORKS[SMALL[kind][0]]
    model = network(build_config(config, SMALL[kind][1], "model"))
    with torch.no_grad():
        model(clouds())
    return model.eval()


def clouds(count=100):
    return torch.rand(2, count, 3, generator=torch.Generator().manual_seed(1)) - 0.5


def rewrite(path, change):
    with safetensors.safe_open(path, "pt") as file:
        description = json.loads(file.metadata()["pcc_ros"])
    tensors = safetensors.torch.load(path.read_bytes())
    change(description, tensors)
    path.write_bytes(safetensors.torch.save(tensors, {"pcc_ros": json.dumps(description)}))


@pytest.mark.parametrize("kind", SMALL)
def test_a_file_gives_back_the_network_and_its_card(kind, tmp_path):
    model, card = small(kind), Card(("mug",), "unit_sphere", 0.9, 100, "repeat", "mugs", clouds(), {"a": "b"})
    save(model, tmp_path / "first", card)
    save(load(tmp_path / "first"), tmp_path / "again")  # its norms are folded by now
    loaded = load(tmp_path / "again")
    assert (loaded.config, repr(loaded.card), loaded.training) == (model.config, repr(card), False)
    assert torch.equal(loaded.card.bank, card.bank)
    torch.testing.assert_close(loaded(clouds()).dense, model(clouds()).dense, rtol=0, atol=1e-5)
    rounded = load(tmp_path / "first", precision="bf16")(clouds()).dense
    assert (rounded.dtype, rounded.shape) == (torch.float32, model(clouds()).dense.shape)


def test_a_vehicle_model_of_version_1_opens_whole_and_is_told_nothing_of_parts(tmp_path):
    def as_version_1(about, _):
        about["version"] = 1
        del about["config"]["knows_parts"]

    shipped = read("vehicle")
    save(shipped, tmp_path / "old")
    rewrite(tmp_path / "old", as_version_1)
    old = read(tmp_path / "old")
    assert old.config == replace(shipped.config, knows_parts=False)
    torch.testing.assert_close(old.state_dict(), shipped.state_dict(), rtol=0, atol=0)
    *cloud, hints = with_guessed_hints(clouds(), old.typical_size, 0.5)
    as_parts = hints._replace(parts=torch.ones(2))
    assert torch.equal(old.estimate(*cloud, as_parts).control, shipped.estimate(*cloud, hints).control)
    assert not torch.equal(shipped.estimate(*cloud, as_parts).control, shipped.estimate(*cloud, hints).control)


def test_float16_halves_the_file_and_keeps_what_would_overflow(tmp_path):
    model = small("grnet")
    model.down[0].norm.running_var[0] = 1e6
    save(model, tmp_path / "full")
    save(model, tmp_path / "half", half=True)
    assert (tmp_path / "half").stat().st_size < 0.55 * (tmp_path / "full").stat().st_size
    torch.testing.assert_close(read(tmp_path / "half").state_dict(), model.state_dict(), rtol=1e-3, atol=1e-6)


@pytest.mark.parametrize("kind", ["anchorformer", "grnet"])
@pytest.mark.parametrize("count", [0, 1, 9, 100])
def test_tiny_clouds_and_holes_are_safe_and_repeatable(kind, count):
    model, points = small(kind), clouds(count)
    points[1, 1::4], points[1, 2::4, 0], points[1, 3::4] = torch.nan, torch.inf, 7.0
    prediction = model(points)
    assert prediction.dense.isfinite().all() and prediction.coarse.isfinite().all()
    assert torch.equal(model(points).dense, prediction.dense)
    torch.testing.assert_close(model(points[:1]).dense, prediction.dense[:1], rtol=0, atol=1e-5)


@needs_compiler
@pytest.mark.parametrize("kind", ["anchorformer", "grnet"])
def test_the_gpu_path_agrees_and_can_be_recorded_as_a_graph(kind):
    model = small(kind)
    with emulated():
        (dense,) = emulated_replay(lambda points: [model(points).dense])(clouds(), rows=(2,))
    assert ((dense - model(clouds()).dense).abs() < 1e-5).float().mean() > 0.99


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda about, _: about.update(version=FORMAT_VERSION + 1), "newer pcc_ros"),
        (lambda about, _: about.update(network="pointr"), "no network that pcc_ros knows"),
        (lambda about, _: about["config"].update(width="wide"), "width is 'wide'"),
        (lambda about, _: about["config"].update(width=-2), "width"),
        (lambda about, _: about["config"].update(width=64), "does not fit"),
        (lambda about, _: about["config"].update(width=2**24), "does not fit"),
        (lambda about, _: about["card"].update(scale=0), "scale"),
        (lambda _, tensors: tensors.pop("patch_feature.bias"), "patch_feature.bias is missing"),
        (lambda _, tensors: tensors["patch_feature.bias"].fill_(torch.nan), "NaN"),
        (lambda _, tensors: tensors.update({"card.bank": torch.zeros(3)}), "bank"),
    ],
)
def test_a_file_that_is_wrong_inside_gets_one_line(tmp_path, change, message):
    save(small("anchorformer"), tmp_path / "model")
    rewrite(tmp_path / "model", change)
    with pytest.raises(InputError, match=message) as error:
        load(tmp_path / "model")
    assert "\n" not in str(error.value)


def test_cut_off_and_foreign_files_get_one_line(tmp_path):
    path, weights = tmp_path / "model", {"weight": torch.zeros(100)}
    writers = [
        lambda: save(small("grnet"), path),
        lambda: torch.save(weights, path),
        lambda: torch.save(weights, path, _use_new_zipfile_serialization=False),
        lambda: torch.save({"grnet": weights, "not_a_tensor": Fraction(1, 2)}, path),
        lambda: torch.save([1, 2], path),
        lambda: path.write_bytes(safetensors.torch.save(weights)),
        lambda: path.write_text("<html>Quota exceeded</html>"),
    ]
    for index, write in enumerate(writers):
        write()
        whole = path.read_bytes()
        for size in (0, 5, 20, len(whole) // 2, len(whole) - (index == 0)):
            path.write_bytes(whole[:size])
            with pytest.raises(InputError, match=r"cut off|neither|no network") as error:
                load(path)
            assert str(path) in str(error.value) and "\n" not in str(error.value)
    with pytest.raises(InputError, match="no model file"):
        load(tmp_path)
