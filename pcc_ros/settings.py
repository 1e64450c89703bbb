"""The settings of a Completer. The node's parameters and the command line take their names and help from here."""

import os
import re
from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Any

from pcc_ros.errors import InputError


def setting(default: Any, description: str) -> Any:
    return field(default=default, metadata={"help": description})


@dataclass(frozen=True)
class Settings:
    model: str = setting("default", "'default' for all shipped models, the name of one, or the path of a model file")
    model_labels: tuple[str, ...] = setting((), "Labels that the model serves, in place of those that its file names")
    device: str = setting("auto", "'auto', 'cpu', 'cuda' or 'cuda:N'")
    precision: str = setting("fp32", "'fp32', or 'bf16' for the network's matrix products")
    threads: int = setting(0, "CPU threads of torch and numba together; 0 keeps torch's own number")
    mmd_bank: str = setting("", "A folder of reference clouds for MMD, in place of the model's own bank")
    exact_boxes: bool = setting(False, "The boxes are labels, not detections: keep them, and fit vehicles to them")
    min_points: int = setting(5, "An object with fewer measured points is not completed")
    min_confidence: float = setting(0.1, "An object with a lower confidence is not completed")

    @classmethod
    def from_keywords(cls, **given: Any) -> "Settings":
        """Also takes what Python callers have at hand: paths, a torch device, a list of labels, None for a default."""
        defaults = {entry.name: entry.default for entry in fields(cls)}
        values: dict[str, Any] = {}
        for name, value in given.items():
            if name not in defaults:
                raise InputError(f"there is no setting {name!r}; use {', '.join(defaults)}")
            if value is None:
                continue
            if name == "model_labels":
                value = (value,) if isinstance(value, str) else tuple(map(str, value))
            elif name == "device" or isinstance(value, os.PathLike):
                value = str(value)
            elif isinstance(value, Real) and hasattr(value, "item"):  # one of NumPy's numbers
                value = value.item()
            kind = type(defaults[name])
            if not isinstance(value, int | float if kind is float else kind):
                raise InputError(f"{name} is {value!r}; use a value of type {kind.__name__}")
            values[name] = value
        return cls(**values)

    def __post_init__(self) -> None:
        if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", self.device):
            raise InputError(f"device is {self.device!r}; use 'auto', 'cpu', 'cuda' or 'cuda:N'")
        if self.precision not in ("fp32", "bf16"):
            raise InputError(f"precision is {self.precision!r}; use 'fp32' or 'bf16'")
        if self.threads < 0:
            raise InputError(f"threads is {self.threads}; use 0 or more")
        if self.min_points < 1:
            raise InputError(f"min_points is {self.min_points}; use 1 or more")
        if not 0 <= self.min_confidence <= 1:
            raise InputError(f"min_confidence is {self.min_confidence}; use a value from 0 to 1")
