"""The one training loop."""

import math
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from pcc_ros.errors import InputError
from pcc_ros.models.checkpoints import read
from pcc_ros.models.products import has_bf16
from pcc_ros.training.batches import Track, quietly, training_batches, validation_batches
from pcc_ros.training.optimisers import Optimisers
from pcc_ros.training.processes import Processes, batch_norms
from pcc_ros.training.recipe import Recipe
from pcc_ros.training.run_folder import Figures, RunFolder
from pcc_ros.training.task import Batch, Task


class Trainer:
    """Trains a task's model into a folder. If that holds an earlier start of the same run, it goes on from there."""

    def __init__(self, task: Task, recipe: Recipe, folder: str | Path, processes: Processes) -> None:
        if recipe.batch_size % processes.count:
            raise InputError(f"batch_size ({recipe.batch_size}) must be a multiple of the {processes.count} processes")
        if len(task.training) < recipe.batch_size:
            raise InputError(f"batch_size is {recipe.batch_size}, but there are {len(task.training)} training samples")
        if not len(task.validation):
            raise InputError("there are no validation samples to pick the best epoch with")
        self.task, self.recipe, self.processes = task, recipe, processes
        self.steps_per_epoch = len(task.training) // recipe.batch_size
        self.folder = RunFolder(folder, recipe)
        wants_bf16 = recipe.precision == "bf16" or (recipe.precision == "auto" and processes.device.type == "cuda")
        self.bf16 = wants_bf16 and has_bf16(processes.device)

        torch.manual_seed(recipe.seed)
        self.model = task.build_model().to(processes.device)
        state = processes.first_only(self.folder.earlier_start)
        self.history: list[Figures] = state["history"] if state else []
        if state:
            self.model.load_state_dict(state["model"])
        elif recipe.start_from:
            self._take_weights(recipe.start_from)
        self.objective = processes.parallel(_Objective(task, self.model))
        self.optimisers = Optimisers(self.model, recipe.optimiser)
        if state:
            self.optimisers.load_state_dict(state["optimisers"])

    def run(self) -> list[Figures]:
        """Train to the last epoch, and return the figures of all epochs."""
        list(self.epochs())
        return self.history

    def epochs(self, track: Track = quietly) -> Iterator[Figures]:
        """Train, validate and save each remaining epoch, and yield its figures. `track` can show the progress."""
        if not self.history:
            self._save()
        with closing(self.folder):
            for epoch in range(len(self.history), self.recipe.epochs):
                start = time.monotonic()
                figures = {"epoch": epoch + 1, **self._train_epoch(epoch, track)}
                figures |= _under("validation", validate(self.task, self.model, self.recipe, self.processes))
                if not math.isfinite(figures["validation/score"]) or figures["skipped_steps"] == self.steps_per_epoch:
                    raise InputError(f"training diverged in epoch {epoch + 1}; check the data and the learning rate")
                self.history.append(figures | {"seconds": time.monotonic() - start})
                self._save()
                yield self.history[-1]

    def _train_epoch(self, epoch: int, track: Track) -> Figures:
        recipe = self.recipe
        self.objective.train()
        for norm in batch_norms(self.model) if recipe.freeze_batch_norm else ():
            norm.eval()
        means, skipped = _Means(), 0
        batches = track(
            training_batches(self.task, recipe, epoch, self.processes), f"Epoch {epoch + 1}/{recipe.epochs}"
        )
        for step, batch in enumerate(batches, epoch * self.steps_per_epoch):
            torch.manual_seed(np.random.SeedSequence([recipe.seed, step]).generate_state(1)[0])
            with torch.autocast(self.processes.device.type, torch.bfloat16, self.bf16):
                terms = self.objective(batch)
            terms["loss"].backward()
            share = recipe.schedule.share(step, self.steps_per_epoch, recipe.epochs)
            if self.optimisers.step(share):
                means.add(terms, 1)
            else:
                skipped += 1
        rate = share * recipe.optimiser.learning_rate
        return _under("train", means.over(self.processes)) | {"learning_rate": rate, "skipped_steps": skipped}

    def _save(self) -> None:
        state = self.optimisers.state_dict()
        self.processes.first_only(lambda: self.folder.save_epoch(self.model, self.task.card, state, self.history))

    def _take_weights(self, name: str) -> None:
        weights = read(name).state_dict()
        try:
            self.model.load_state_dict(weights)
        except RuntimeError:
            raise InputError(f"start_from is {name}, whose network is not of the recipe's kind and size") from None


@torch.no_grad()
def validate(task: Task, model: nn.Module, recipe: Recipe, processes: Processes, track: Track = quietly) -> Figures:
    """The means of the task's figures over its validation data."""
    processes.share_buffers(model.eval())
    torch.manual_seed(0)
    means = _Means()
    for size, batch in track(validation_batches(task, recipe, processes), "Validating"):
        means.add(task.validate(model, batch), size)
    return means.over(processes)


def _under(heading: str, figures: Figures) -> Figures:
    return {f"{heading}/{name}": value for name, value in figures.items()}


class _Objective(nn.Module):
    """Lets DistributedDataParallel wrap the whole objective, so that a task sees its own model."""

    def __init__(self, task: Task, model: nn.Module) -> None:
        super().__init__()
        self.task, self.model = task, model

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        return self.task.objective(self.model, batch)


class _Means:
    def __init__(self) -> None:
        self.sums: Counter[str] = Counter()
        self.weight = 0

    def add(self, terms: dict[str, Tensor], weight: int) -> None:
        self.sums.update({name: term.item() * weight for name, term in terms.items()})
        self.weight += weight

    def over(self, processes: Processes) -> Figures:
        total: Counter[str] = Counter()
        parts = processes.gather(self)
        for part in parts:
            total.update(part.sums)
        return {name: value / sum(part.weight for part in parts) for name, value in total.items()}
