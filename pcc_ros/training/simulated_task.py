"""What the tasks of the shipped models share: they train on a simulated world, and read no data."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pcc_ros.errors import InputError
from pcc_ros.frames import normalise
from pcc_ros.models import Card
from pcc_ros.models.configs import build_config
from pcc_ros.models.hints import Hints
from pcc_ros.training.recipe import Recipe
from pcc_ros.training.simulation.views import SURFACE_POINTS, Detection, View, World
from pcc_ros.training.task import Batch

Sighting = tuple[View, Detection]
# Stands in for the surface of a box that holds no object. Its terms count for nothing.
_NO_SURFACE = np.random.default_rng(0).normal(size=(SURFACE_POINTS, 6)).astype(np.float32)


@dataclass(frozen=True)
class SimulatedData:
    views: int = 4096  # new ones in each epoch
    boxes_per_view: int = 4  # a view costs more than a box, so each is shown again with new errors
    validation_views: int = 1024


class _Sightings:
    def __init__(self, world: World, split: int, views: int, boxes_per_view: int) -> None:
        self.world, self.split, self.views, self.boxes_per_view = world, split, views, boxes_per_view
        self.seen: dict[int, tuple[tuple[int, int], View]] = {}

    def __len__(self) -> int:
        return self.views * self.boxes_per_view

    def sample(self, seed: int, epoch: int, index: int) -> Sighting:
        number = index % self.views
        if number not in self.seen or self.seen[number][0] != (seed, epoch):
            self.seen[number] = (
                (seed, epoch),
                self.world.view(np.random.default_rng([seed, self.split, epoch, number, 1])),
            )
        view = self.seen[number][1]
        return view, self.world.detect(view, np.random.default_rng([seed, self.split, epoch, index, 2]))


class SimulatedTask(ABC):
    def __init__(self, recipe: Recipe, world: World, weights: dict[str, float]) -> None:
        data = build_config(SimulatedData, recipe.data, "data")
        if unknown := recipe.loss.keys() - weights.keys():
            raise InputError(f"there is no loss term {min(unknown)!r}; use {', '.join(weights)}")
        self.world, self.weights = world, weights | recipe.loss
        self.training = _Sightings(world, 0, data.views, data.boxes_per_view)
        self.validation = _Sightings(world, 1, data.validation_views, 1)

    @abstractmethod
    def terms(self, model: Any, batch: Batch, hints: Hints) -> dict[str, Tensor]:
        """Each term of the loss for each object, (B,)."""

    @cached_property
    def card(self) -> Card:
        name, shapes = self.world.bank()
        lengths = torch.from_numpy(np.ptp(shapes[..., :1], axis=1, keepdims=True))
        return Card(self.world.labels, bank_name=name, bank=normalise(torch.from_numpy(shapes), lengths))

    def collate(self, samples: list[Sighting]) -> Batch:
        """Everything moves into its detection's frame."""
        views, boxes = zip(*samples, strict=True)
        surfaces = np.array([_NO_SURFACE if view.surface is None else view.surface for view in views])
        turns = np.array([box.rotation for box in boxes], np.float32)
        origins = np.array([box.centre for box in boxes], np.float32)
        counts = np.array([len(view.points) for view in views])
        return as_tensors(
            points=np.concatenate([(view.points - origins[i]) @ turns[i] for i, view in enumerate(views)]),
            sizes=[box.size for box in boxes],
            viewpoints=[box.local(view.viewpoint) for view, box in samples],
            headings=[box.claims_heading for box in boxes],
            parts=[box.is_part for box in boxes],
            present=[view.surface is not None and box.holds_object for view, box in samples],
            surface=surfaces[..., :3] @ turns - origins[:, None] @ turns,
            normals=surfaces[..., 3:] @ turns,
        ) | {
            "owner": torch.from_numpy(np.repeat(np.arange(len(views)), counts)),
            "offsets": torch.from_numpy(np.append(0, counts.cumsum())),
            "kinds": torch.tensor([view.kind for view in views]),
        }

    def objective(self, model: Any, batch: Batch) -> dict[str, Tensor]:
        terms = {name: term.mean() for name, term in self.terms(model, batch, hints_of(batch)).items()}
        return terms | {"loss": torch.stack([weight * terms[name] for name, weight in self.weights.items()]).sum()}

    def validate(self, model: Any, batch: Batch) -> dict[str, Tensor]:
        terms = self.objective(model, batch)
        return terms | {"score": terms["loss"]}


def hints_of(batch: Batch) -> Hints:
    return Hints(batch["sizes"], batch["viewpoints"], batch["kinds"], batch["headings"], batch["parts"])


def as_tensors(**columns: Any) -> Batch:
    return {name: torch.from_numpy(np.asarray(values, np.float32)) for name, values in columns.items()}


def with_presence(terms: dict[str, Tensor], log_odds: Tensor, present: Tensor) -> dict[str, Tensor]:
    """Where a box holds no object, all that counts is that the model says so."""
    doubt = torch.nn.functional.softplus(log_odds * (1 - 2 * present))
    return {name: term * present for name, term in terms.items()} | {"presence": doubt}
