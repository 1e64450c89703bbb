"""A run's output folder. Every file in it is replaced atomically, so a kill at any moment leaves a run that resumes."""

import dataclasses
import importlib.util
import json
import logging
import pickle
from pathlib import Path
from typing import Any

import torch
import yaml

from pcc_ros.errors import InputError
from pcc_ros.io.atomic import atomic_output
from pcc_ros.models import Card, save
from pcc_ros.training.recipe import Recipe, read_recipe

CHECKPOINT_VERSION = 2
MAY_CHANGE_ON_RESUME = ("epochs", "schedule", "workers")
Figures = dict[str, float]


class RunFolder:
    def __init__(self, path: str | Path, recipe: Recipe) -> None:
        self.path, self.recipe = Path(path), recipe
        self.best = self.path / "best.safetensors"
        self.checkpoint = self.path / "checkpoint.pt"
        self.recipe_file = self.path / "recipe.yaml"
        self._board: Any = None

    def earlier_start(self) -> dict[str, Any] | None:
        """The checkpoint of the same run, if it has finished an epoch here. Anyone else's folder is refused."""
        if not self.checkpoint.exists():
            if self.path.is_file() or self.recipe_file.exists() or any(self.path.glob("*.safetensors")):
                raise InputError(f"{self.path} is in use and holds no run to resume; choose a new folder")
            return None
        state = self._read_checkpoint()
        if not state["history"]:
            return None
        earlier = vars(read_recipe(self.recipe_file))
        changed = [k for k, v in vars(self.recipe).items() if v != earlier[k] and k not in MAY_CHANGE_ON_RESUME]
        if changed:
            raise InputError(f"{self.path} holds a run with another {' and '.join(changed)}; choose a new folder")
        return state

    def save_epoch(self, model: Any, card: Card, optimisers: list[dict[str, Any]], history: list[Figures]) -> None:
        """With no history yet, this claims the folder. Models come before the checkpoint that counts their epoch."""
        figures = history[-1] if history else None
        if figures:
            self._log(figures)
            notes = {"epoch": f"{figures['epoch']:g}", "validation_score": f"{figures['validation/score']:.6g}"}
            card = dataclasses.replace(card, notes=card.notes | notes)
            for path in [self.path / "last.safetensors"] + [self.best] * (best_epoch(history) is figures):
                with atomic_output(path, overwrite=True) as draft:
                    save(model, draft, card, half=self.recipe.save_half)
            with atomic_output(self.path / "history.json", overwrite=True) as draft:
                draft.write_text(json.dumps(history, indent=1))
        state = {"model": model.state_dict(), "optimisers": optimisers, "history": history}
        with atomic_output(self.checkpoint, overwrite=True) as draft:
            torch.save({"version": CHECKPOINT_VERSION, **state}, draft)
        with atomic_output(self.recipe_file, overwrite=True) as draft:
            draft.write_text(yaml.safe_dump(dataclasses.asdict(self.recipe), sort_keys=False), encoding="utf-8")

    def close(self) -> None:
        if self._board:
            self._board.close()

    def _read_checkpoint(self) -> dict[str, Any]:
        try:
            state = torch.load(self.checkpoint, "cpu", weights_only=True)
            newer = state["version"] > CHECKPOINT_VERSION
        except (RuntimeError, OSError, EOFError, pickle.UnpicklingError, LookupError, TypeError):
            raise InputError(f"{self.checkpoint} is damaged, or is not a checkpoint of pcc train") from None
        if newer:
            raise InputError(f"{self.checkpoint} was written by a newer pcc_ros; upgrade to resume it")
        if state["version"] == 1 and self.recipe.task == "compact":  # scored on easier boxes, by another loss
            state["history"] = [figures | {"outdated": 1} for figures in state["history"]]
        return state

    def _log(self, figures: Figures) -> None:
        if importlib.util.find_spec("tensorboard"):
            from torch.utils.tensorboard import SummaryWriter

            epoch = int(figures["epoch"])
            # Purging hides what a killed run logged for this epoch.
            self._board = self._board or SummaryWriter(str(self.path / "tensorboard"), purge_step=epoch)
            for name in figures.keys() - {"epoch"}:
                self._board.add_scalar(name, figures[name], epoch)
            self._board.flush()
        elif figures["epoch"] == 1:
            logging.getLogger(__name__).warning("tensorboard is not installed, so only history.json is written")


def best_epoch(history: list[Figures]) -> Figures:
    return min(history, key=lambda figures: (figures.get("outdated", 0), figures["validation/score"]))
