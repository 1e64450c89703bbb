"""The compact model's first stage: guess a pose and a coarse shape, compare them with the points, guess again."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from pcc_ros.models.compact_config import CompactConfig
from pcc_ros.models.evidence import PROBE_CHANNELS, Grid, GridEncoder
from pcc_ros.models.layers import FeedForward, Layer, Mlp
from pcc_ros.models.template import PATCH_POINTS, Template, moved

# The log odds that a detector's heading is right: about one box in twenty faces backwards.
HEADING_TRUST = 3.0
POSE_VALUES = 9  # the centre in box sizes, the logarithm of the size in box sizes, then roll, pitch and yaw
_PATCH_SUMMARY = 12


class Guess(NamedTuple):
    pose: Tensor  # (B, 9)
    heading: Tensor  # (B,), the log odds, from the points alone, that the front is at +x
    coefficients: Tensor  # (B, shape_rank)


class Sketch(NamedTuple):
    state: Tensor  # (B, state_width)
    guesses: list[Guess]
    forward: Tensor  # (B,), whether the last guess put the front at +x
    shape: Tensor  # (B, V, 3), within the unit box, before the pose
    evidence: Tensor  # (B, patches, channels), what the points say of that shape


class BoxStage(nn.Module):
    axis_turns: Tensor
    mirrors: Tensor

    def __init__(self, config: CompactConfig, template: Template, context: int) -> None:
        super().__init__()
        self.config, self.template, self.grid = config, template, Grid(config)
        width, patches = config.state_width, template.patches
        self.encoder = GridEncoder(config, context)
        self.context = Layer(context, width)
        self.thinking = nn.ModuleList(FeedForward(width, 2 * width) for _ in range(config.refinements + 1))
        self.patch_summaries = Mlp((PATCH_POINTS * PROBE_CHANNELS, 32, _PATCH_SUMMARY))
        self.corrections = nn.ModuleList(Layer(patches * _PATCH_SUMMARY, width) for _ in range(config.refinements))
        self.facing = nn.Parameter(0.1 * torch.randn(width))
        self.pose = output_layer(width, POSE_VALUES + 1)
        self.coefficients = Mlp((width, width // 2, config.shape_rank), "gelu")
        self.coarse_basis = output_layer(config.shape_rank, 3 * patches)
        self.fine_basis = output_layer(config.shape_rank, 3 * len(template.rest))
        turns = torch.linalg.cross(torch.eye(3)[:, None], torch.eye(3)[None]).flatten(1)
        self.register_buffer("axis_turns", turns, persistent=False)
        self.register_buffer("mirrors", 1 - 2 * torch.eye(3), persistent=False)

    def forward(self, points: Tensor, offsets: Tensor, spans: Tensor, context: Tensor, headings: Tensor) -> Sketch:
        """`points` are in units of `spans` (B, 3), and `headings` is the side of x where a box claims its front."""
        moments = self.grid.fill(points, offsets)
        state = self.encoder(moments, context) + self.context(context)
        guesses = []
        for step, think in enumerate(self.thinking):
            state = state + think(state)
            values = self.pose(state)
            pose, heading = 0.1 * values[:, :POSE_VALUES], 2 * values[:, POSE_VALUES]
            forward = heading.detach() + HEADING_TRUST * headings >= 0
            state = state + torch.where(forward, 1, -1)[:, None] * self.facing
            guesses.append(Guess(pose, heading, self.coefficients(functional.layer_norm(state, state.shape[1:]))))
            # Only the last shape is trained against the truth. The earlier ones learn to foresee it.
            with torch.set_grad_enabled(torch.is_grad_enabled() and step == self.config.refinements):
                shape = self._shape(guesses[-1].coefficients, forward)
            with torch.no_grad():
                places = self.posed(shape, pose, spans)
                found = self.grid.probe(moments, places / spans[:, None], self.template.normals(places))
            evidence = found.reshape(len(state), self.template.patches, -1)
            if step < self.config.refinements:
                state = state + self.corrections[step](self.patch_summaries(evidence).flatten(1))
        # What was seen on one side holds for the other.
        evidence = torch.cat([evidence, self.template.renumbered(found, 1).reshape(evidence.shape)], 2)
        return Sketch(state, guesses, forward, shape, evidence)

    def posed(self, shape: Tensor, pose: Tensor, spans: Tensor) -> Tensor:
        """Scale, turn and move a shape. The angles are small, so the turn is taken to first order."""
        turn = (pose[:, 6:] @ self.axis_turns).view(-1, 3, 3) + (1 - self.mirrors) / 2
        return moved(shape, (pose[:, 3:6].exp() * spans)[:, :, None] * turn, pose[:, :3] * spans)

    def symmetric(self, shape: Tensor) -> Tensor:
        return torch.lerp(shape, self.template.renumbered(shape, 1) * self.mirrors[1], 0.5)

    def _shape(self, coefficients: Tensor, forward: Tensor) -> Tensor:
        coarse = self.template.spread(self.coarse_basis(coefficients).unflatten(1, (-1, 3)))
        shape = self.symmetric(
            self.template.rest + 0.06 * coarse + 0.012 * self.fine_basis(coefficients).view(coarse.shape)
        )
        return torch.where(forward[:, None, None], shape, self.template.renumbered(shape, 0) * self.mirrors[0])


def output_layer(inputs: int, outputs: int) -> Layer:
    """A float32 layer that starts by changing nothing."""
    layer = Layer(inputs, outputs, exact=True)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer
