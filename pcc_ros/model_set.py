"""The models that the settings ask for, each with its MMD bank, and the label that picks one."""

from dataclasses import replace

import torch

from pcc_ros.bank import Bank
from pcc_ros.errors import InputError
from pcc_ros.labels import kind_of
from pcc_ros.models import load
from pcc_ros.models.checkpoints import SHIPPED
from pcc_ros.pipeline import Pipeline
from pcc_ros.settings import Settings


class ModelSet:
    def __init__(self, settings: Settings, device: torch.device) -> None:
        names = SHIPPED if settings.model == "default" else (settings.model,)
        if settings.model_labels and len(names) > 1:
            raise InputError(f"model_labels needs one model; set model to a file, {' or '.join(SHIPPED)}")
        users_bank = Bank.from_folder(settings.mmd_bank) if settings.mmd_bank else None
        # A kind of object -> its pipeline, and the number by which that model knows the kind.
        self.routes: dict[str, tuple[Pipeline, int]] = {}
        for name in names:
            model = load(name, device, settings.precision)
            known = [kind_of(label) for label in model.card.labels]
            if settings.model_labels:
                model.card = replace(model.card, labels=settings.model_labels)
            if not model.card.labels:
                raise InputError(f"{name} does not say which labels it serves; name them in model_labels")
            # The authors' files hold no bank, and were trained on cars.
            card = model.card if users_bank or model.card.bank is not None else load("vehicle").card
            pipeline = Pipeline(model, users_bank or Bank(card.bank_name, card.bank), device, settings.exact_boxes)
            for kind in map(kind_of, model.card.labels):
                self.routes[kind] = pipeline, known.index(kind) if kind in known else 0

    def route(self, label: str) -> tuple[Pipeline, int] | None:
        return self.routes.get(kind_of(label))

    def label_by_size(self, length: float) -> str:
        """For an object that came with no label: anything longer than a metre is no household thing."""
        guess = "car" if length > 1 else "object"
        return guess if guess in self.routes else next(iter(self.routes))
