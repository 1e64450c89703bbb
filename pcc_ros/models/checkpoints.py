"""Model files. Ours are safetensors files that describe themselves in their metadata."""

import dataclasses
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn

from pcc_ros.errors import InputError
from pcc_ros.labels import VEHICLE_KINDS
from pcc_ros.models.anchorformer import AnchorFormer, AnchorFormerConfig
from pcc_ros.models.authors import read_authors
from pcc_ros.models.card import Card
from pcc_ros.models.compact import CompactAnchorFormer
from pcc_ros.models.compact_config import CompactConfig
from pcc_ros.models.configs import build_config
from pcc_ros.models.field import FieldNet
from pcc_ros.models.field_config import FieldConfig
from pcc_ros.models.grnet import GRNet, GRNetConfig
from pcc_ros.models.layers import Layer
from pcc_ros.models.norms import Foldable
from pcc_ros.models.products import for_any_batch
from pcc_ros.models.volumes import Down, Up

FORMAT_VERSION = 2
WEIGHTS = Path(__file__).parent / "weights"
SHIPPED = ("vehicle", "household")
# The name that a file gives its network -> the network's class and that of its config.
NETWORKS: dict[str, tuple[Any, Any]] = {
    "anchorformer": (AnchorFormer, AnchorFormerConfig),
    "grnet": (GRNet, GRNetConfig),
    "compact": (CompactAnchorFormer, CompactConfig),
    "field": (FieldNet, FieldConfig),
}
_BANK = "card.bank"


def load(
    name_or_path: str | Path,
    device: str | torch.device = "cpu",
    precision: str = "fp32",
    changes: Mapping[str, Any] | None = None,
) -> Any:
    """Return a network ready for inference, with its `.config` and `.card`. Inputs and outputs are always float32.

    `changes` are for values of the config on which no weight depends, such as `grid_side` and `coarse_points`.
    """
    if precision not in ("fp32", "bf16"):
        raise InputError(f"precision is {precision!r}; use 'fp32' or 'bf16'")
    model = read(name_or_path, changes).eval().requires_grad_(False)
    for module in model.modules():  # a layer comes before its context layer, which folding changes too
        if isinstance(module, Foldable):
            module.fold()
        if isinstance(module, Down | Up):
            module.weight.data = module.weight.data.to(memory_format=torch.channels_last_3d)
        if precision == "bf16" and (isinstance(module, Down | Up) or (isinstance(module, Layer) and not module.exact)):
            for parameter in module.parameters(recurse=False):
                parameter.data = parameter.data.bfloat16()
        if isinstance(model, CompactAnchorFormer) and isinstance(module, Layer):
            module.weight.data = for_any_batch(module.weight.data)
    return model.to(device)


def read(name_or_path: str | Path, changes: Mapping[str, Any] | None = None) -> Any:
    """Return a network as it was saved, on the CPU, for further training."""
    name = "vehicle" if name_or_path == "default" else name_or_path
    path = WEIGHTS / f"{name}.safetensors" if name in SHIPPED else Path(name).expanduser()
    if not path.is_file():
        raise InputError(f"there is no model file {path}; the shipped models are {' and '.join(SHIPPED)}")
    with path.open("rb") as file:
        is_ours = file.read(9)[8:] == b"{"  # a safetensors file starts with the length of its JSON header
    network, config, card, tensors = _read_ours(path) if is_ours else _read_published(path)
    if changes:
        config = build_config(type(config), dataclasses.asdict(config) | dict(changes), "model")
    if name not in SHIPPED or changes:
        with torch.device("meta"):  # so that nothing is allocated for a config that claims more than its file holds
            _check_tensors(network(config).state_dict(), tensors, path)
    with torch.random.fork_rng(devices=[]):
        model: Any = network(config).float()  # whatever torch's default type is
    model.load_state_dict(tensors)
    model.card = card
    return model


def save(model: Any, path: str | Path, card: Card | None = None, *, half: bool = False) -> None:
    """Write a network with a card, by default its own. `half` stores float16, which halves the file."""
    card = card or getattr(model, "card", Card())
    tensors = dict(model.state_dict()) | ({} if card.bank is None else {_BANK: card.bank})
    description = {
        "version": FORMAT_VERSION,
        "network": next(name for name, (network, _) in NETWORKS.items() if isinstance(model, network)),
        "config": dataclasses.asdict(model.config),
        "card": {name: value for name, value in vars(card).items() if name != "bank"},
    }
    stored = {name: _stored(tensor, half) for name, tensor in tensors.items()}
    Path(path).write_bytes(safetensors.torch.save(stored, {"pcc_ros": json.dumps(description)}))


def _stored(tensor: Tensor, half: bool) -> Tensor:
    tensor = tensor.detach().cpu().contiguous()
    if not tensor.is_floating_point():
        return tensor
    return tensor.half() if half and tensor.half().isfinite().all() else tensor.float()


def _read_ours(path: Path) -> tuple[type[nn.Module], Any, Card, dict[str, Tensor]]:
    try:
        with safe_open(path, "pt") as file:
            description = json.loads((file.metadata() or {})["pcc_ros"])
            if description["version"] > FORMAT_VERSION:
                raise InputError(f"{path} was written by a newer pcc_ros; upgrade to read it")
            network, config = NETWORKS[description["network"]]
            if description["version"] == 1 and config is CompactConfig:
                description["config"]["knows_parts"] = False
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        card = build_config(Card, description["card"], f"{path}: card")
        config = build_config(config, description["config"], f"{path}: config")
    except SafetensorError as error:
        raise InputError(f"{path} is cut off, or is not a model file ({error})") from None
    except (KeyError, TypeError, json.JSONDecodeError):
        raise InputError(f"{path} holds no network that pcc_ros knows") from None
    if _BANK in tensors:
        card = dataclasses.replace(card, bank=tensors.pop(_BANK).to(torch.float32, copy=True))
    return network, config, card, tensors


def _read_published(path: Path) -> tuple[type[nn.Module], Any, Card, dict[str, Tensor]]:
    name, tensors = read_authors(path)
    network, config = NETWORKS[name]
    return network, config(), Card(labels=VEHICLE_KINDS, notes={"format": "authors"}), tensors


def _check_tensors(expected: dict[str, Tensor], found: dict[str, Tensor], path: Path) -> None:
    for name in sorted(expected.keys() | found.keys()):
        if name not in found or name not in expected or expected[name].shape != found[name].shape:
            raise InputError(f"{path} does not fit its network: tensor {name} is missing, extra or of the wrong shape")
        if not found[name].sum(dtype=torch.float32).isfinite():
            raise InputError(f"{path} is damaged: tensor {name} holds NaN or infinity")
