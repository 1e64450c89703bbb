"""One step of AdamW and, for the hidden weight matrices, of Muon."""

from typing import Any

import torch
from torch import nn

from pcc_ros.training.muon import Muon
from pcc_ros.training.recipe import Optimiser


class Optimisers:
    """A model may name Muon's weights with a method `hidden_weights()`. Otherwise they are all but narrow matrices."""

    def __init__(self, model: Any, settings: Optimiser) -> None:
        self.settings = settings
        self.parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
        hidden: list[nn.Parameter] = []
        if settings.muon_learning_rate:
            wide = [weight for weight in self.parameters if weight.ndim == 2 and min(weight.shape) >= 16]
            hidden = list(model.hidden_weights()) if hasattr(model, "hidden_weights") else wide
        taken = set(hidden)
        rest = [parameter for parameter in self.parameters if parameter not in taken]
        betas = (settings.betas[0], settings.betas[1])
        self.parts: list[torch.optim.Optimizer] = [
            torch.optim.AdamW(rest, settings.learning_rate, betas, weight_decay=settings.weight_decay, fused=True)
        ]
        if hidden:
            self.parts.append(
                Muon(hidden, settings.muon_learning_rate, settings.muon_weight_decay, settings.muon_momentum)
            )

    def step(self, rate_share: float) -> bool:
        """Use the gradients and clear them. If they are not finite, change no weight and return False."""
        norm = nn.utils.get_total_norm([p.grad for p in self.parameters if p.grad is not None], foreach=True)
        finite = bool(norm.isfinite())
        if finite and 0 < self.settings.clip_norm < norm:
            nn.utils.clip_grads_with_norm_(self.parameters, self.settings.clip_norm, norm, foreach=True)
        for part in self.parts:
            part.param_groups[0]["lr"] = part.defaults["lr"] * rate_share
            if finite:
                part.step()
            part.zero_grad()
        return finite

    def state_dict(self) -> list[dict[str, Any]]:
        return [part.state_dict() for part in self.parts]

    def load_state_dict(self, states: list[dict[str, Any]]) -> None:
        for part, state in zip(self.parts, states, strict=True):
            part.load_state_dict(state)
