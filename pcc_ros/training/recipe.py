"""A training run's settings, read from a YAML file and changed by KEY=VALUE overrides."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pcc_ros.errors import InputError
from pcc_ros.io.config import match_keys, parse_yaml, plain_key, read_config
from pcc_ros.models.configs import build_config

RECIPES = Path(__file__).parent / "recipes"
DECAYS = {
    "linear": lambda done: 1 - done,
    "cosine": lambda done: (1 + math.cos(math.pi * done)) / 2,
    "step": lambda done: 0.0,
}


@dataclass(frozen=True)
class Schedule:
    """The learning rate rises, stays flat, and over the last `decay_epochs` falls to `final_share` of its peak."""

    warmup_epochs: float = 0.0
    decay_epochs: float = 0.0
    decay: str = "linear"
    final_share: float = 0.0
    per_epoch: bool = False  # change it once an epoch, not at every step

    def __post_init__(self) -> None:
        if self.decay not in DECAYS:
            raise InputError(f"schedule.decay is {self.decay!r}; use one of {', '.join(DECAYS)}")
        if min(self.warmup_epochs, self.decay_epochs, self.final_share) < 0:
            raise InputError("the schedule's numbers cannot be negative")

    def share(self, step: int, steps_per_epoch: int, epochs: int) -> float:
        """The share of the peak rate at a step of the run, counted from 0."""
        tick = steps_per_epoch if self.per_epoch else 1
        start = step // tick * tick
        rise = min(1.0, (start + tick) / steps_per_epoch / self.warmup_epochs) if self.warmup_epochs else 1.0
        decay_start = max(0.0, epochs - self.decay_epochs)
        if start / steps_per_epoch < decay_start:
            return rise
        done = (start / steps_per_epoch - decay_start) / (epochs - decay_start)
        return rise * (self.final_share + (1 - self.final_share) * DECAYS[self.decay](done))


@dataclass(frozen=True)
class Optimiser:
    """AdamW, and Muon for the hidden weight matrices if it is given a rate."""

    learning_rate: float = 1e-3
    weight_decay: float = 0.0
    betas: tuple[float, ...] = (0.9, 0.999)
    muon_learning_rate: float = 0.0
    muon_weight_decay: float = 0.0
    muon_momentum: float = 0.95
    clip_norm: float = 0.0  # 0 does not clip

    def __post_init__(self) -> None:
        if len(self.betas) != 2 or not all(0 <= beta < 1 for beta in self.betas):
            raise InputError("optimiser.betas must be two numbers from 0 to below 1")
        for name, value in vars(self).items():
            if name != "betas" and value < 0:
                raise InputError(f"optimiser.{name} cannot be negative")


@dataclass(frozen=True)
class Recipe:
    task: str
    epochs: int
    batch_size: int  # over all processes
    model: dict[str, Any] = field(default_factory=dict)  # the task reads these three
    data: dict[str, Any] = field(default_factory=dict)
    loss: dict[str, Any] = field(default_factory=dict)
    optimiser: Optimiser = Optimiser()
    schedule: Schedule = Schedule()
    seed: int = 0
    start_from: str = ""  # a model whose weights replace the random ones
    precision: str = "auto"  # "fp32", "bf16" where the hardware has it, or "auto": that on a GPU alone
    freeze_batch_norm: bool = False
    workers: int = 0  # processes that prepare batches, for each training process
    save_half: bool = False  # store the models as float16

    def __post_init__(self) -> None:
        if self.precision not in ("auto", "fp32", "bf16"):
            raise InputError(f"precision is {self.precision!r}; use 'auto', 'fp32' or 'bf16'")
        for name, least in (("epochs", 1), ("batch_size", 1), ("workers", 0), ("seed", 0)):
            if getattr(self, name) < least:
                raise InputError(f"{name} is {getattr(self, name)}; use {least} or more")


def read_recipe(name_or_path: str | Path, overrides: Sequence[str] = ()) -> Recipe:
    """Read a shipped recipe or a file. An override such as "optimiser.learning_rate=1e-3" changes one value."""
    return build_config(Recipe, overridden(_read_values(str(name_or_path), Path(), ()), overrides), "recipe")


def overridden(values: dict[str, Any], overrides: Sequence[str]) -> dict[str, Any]:
    for override in overrides:
        key, equals, text = override.partition("=")
        if not equals:
            raise InputError(f"{override!r} is not of the form KEY=VALUE")
        change = _parse(text, override)
        for part in reversed(key.strip().split(".")):
            change = {part: change}
        values = _merge(values, change)
    return values


def _read_values(name: str, folder: Path, children: tuple[Path, ...]) -> dict[str, Any]:
    shipped = {path.stem: path for path in sorted(RECIPES.glob("*.yaml"))}
    path = shipped.get(name, folder / Path(name).expanduser()).resolve()
    if not path.is_file():
        raise InputError(f"there is no recipe {name}; give a YAML file or one of {', '.join(shipped)}")
    if path in children:
        raise InputError(f"{path} extends itself")
    values = _merge({}, read_config(path))
    if "extends" not in values:
        return values
    return _merge(_read_values(str(values.pop("extends")), path.parent, (*children, path)), values)


def _parse(text: str, override: str) -> Any:
    try:
        return parse_yaml(text) if text.strip() else ""
    except InputError:
        raise InputError(f"the value in {override!r} is not valid YAML") from None


def _merge(base: Any, changes: Any) -> Any:
    """Nested mappings are merged, whatever the case and hyphens of their keys. Any other value is replaced."""
    if not isinstance(changes, dict):
        return changes
    base = base if isinstance(base, dict) else {}
    changes = match_keys(changes, [plain_key(key) for key in changes])
    return base | {name: _merge(base.get(name), value) for name, value in changes.items()}
