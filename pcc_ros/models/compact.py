"""The shipped vehicle network: a box stage, then AnchorFormer at a size that takes about a millisecond an object."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from pcc_ros.frames import normalise
from pcc_ros.models.blocks import DecoderBlock, EncoderBlock, Morphing, Scattering
from pcc_ros.models.box_stage import POSE_VALUES, BoxStage, Guess, Sketch, output_layer
from pcc_ros.models.compact_config import CompactConfig
from pcc_ros.models.evidence import PROBE_CHANNELS
from pcc_ros.models.hints import CONTEXT_VALUES, Hints, context_of, mirror_signs, spans_of, with_guessed_hints
from pcc_ros.models.layers import FeedForward, Layer, Mlp, wide_matrices
from pcc_ros.models.prediction import Prediction
from pcc_ros.models.template import PATCH_POINTS, PATCH_SIDE, Template


class Estimate(NamedTuple):
    """In each box's frame. Poses are relative to `spans`, as in the box stage."""

    spans: Tensor  # (B, 3), metres
    control: Tensor  # (B, V, 3), metres; the template refines them to the dense surface
    anchors: Tensor  # (B, A, 3)
    pose: Tensor  # (B, 9), of the body
    box: Tensor  # (B, 6), as its detector would have drawn it, with or without mirrors
    forward: Tensor  # (B,), False if the box faces backwards
    presence: Tensor  # (B,), the log odds that the box holds such an object
    error: Tensor  # (B,), the logarithm of the expected Chamfer distance, in hundredths of the mean side
    signs: Tensor  # (B, 3), that mirrored each scene for the network
    sketch: Sketch  # the box stage's work, still mirrored


class CompactAnchorFormer(nn.Module):
    """The patches on the sensor's side are AnchorFormer's tokens, and its anchors become those on the hidden side."""

    typical_size: Tensor

    def __init__(self, config: CompactConfig | None = None) -> None:
        super().__init__()
        self.config = c = config or CompactConfig()
        self.template = Template(c.tiles)
        self.box_stage = BoxStage(c, self.template, context=CONTEXT_VALUES + c.kinds)
        width, patches = c.width, self.template.patches
        new = patches // 2 // c.encoder_blocks
        self.tokens = patches - new * c.encoder_blocks
        self.projection = Mlp((2 * PATCH_POINTS * PROBE_CHANNELS, width, width), context=c.state_width)
        self.places = nn.Parameter(0.3 * torch.randn(patches, width))
        self.encoder = nn.ModuleList(
            EncoderBlock(width, c.heads, 2 * width, self.tokens + i * new, new, (32,), (16,), batch_norm=False)
            for i in range(c.encoder_blocks)
        )
        self.scattering = Scattering(width, patches - self.tokens, width, (width,), batch_norm=False)
        self.decoder = nn.ModuleList(DecoderBlock(width, c.heads, 2 * width) for _ in range(c.decoder_blocks))
        self.morphing = Morphing(width, c.patch_widths, PATCH_SIDE, batch_norm=False)
        self.patch_shifts = output_layer(width, 3)
        self.gathering = Layer(2 * width, c.state_width)
        self.thinking = FeedForward(c.state_width, c.state_width)
        self.verdict = output_layer(c.state_width, POSE_VALUES + 6 + 2)
        self.register_buffer("typical_size", torch.tensor(c.typical_size), persistent=False)
        nn.init.zeros_(self.morphing.out.weight)

    def forward(self, points: Tensor) -> Prediction:
        """KITTI-normalised clouds (B, N, 3), padded with zeros, taken to be of typical size."""
        found = self.estimate(*with_guessed_hints(points, self.typical_size, height=0.5))
        parts = found.control, self.template.refined(found.control), found.anchors
        return Prediction(*(normalise(part, self.typical_size[0]) for part in parts))

    def reach(self, sizes: Tensor) -> tuple[Tensor, Tensor]:
        """The corners (B, 3) of the region around each box in which points count."""
        grid, spans = self.box_stage.grid, spans_of(sizes, self.config.thinnest)
        return (grid.low - grid.cell) * spans, (grid.high + grid.cell) * spans

    def estimate(self, points: Tensor, owner: Tensor, offsets: Tensor, hints: Hints) -> Estimate:
        """Complete ragged clouds (T, 3), each in its box's frame, with the ground and neighbours left in."""
        stage, template, spans = self.box_stage, self.template, spans_of(hints.sizes, self.config.thinnest)
        signs = mirror_signs(hints.viewpoints)
        setting = context_of(spans, hints.viewpoints * signs, self.typical_size, self.config.size_spread)
        kinds = hints.kinds[:, None] == torch.arange(self.config.kinds, device=spans.device)
        # The kind of a vehicle whose box says little comes with a minus sign.
        context = torch.cat([setting, kinds * (1 - 2 * self.config.knows_parts * hints.parts[:, None])], 1)
        sketch = stage(points * (signs / spans)[owner], offsets, spans, context, hints.headings * signs[:, 0])

        state = functional.layer_norm(sketch.state, sketch.state.shape[1:])
        patches = self.projection(sketch.evidence, state) + self.places
        centres = sketch.shape.detach().unflatten(1, (-1, PATCH_POINTS)).mean(2)
        tokens, coordinates = patches[:, : self.tokens], centres[:, : self.tokens]
        for block in self.encoder:
            tokens, coordinates = block(tokens, coordinates)
        queries, scattered = self.scattering(tokens, coordinates)
        queries = queries + patches
        for block in self.decoder:
            queries = block(queries, tokens)

        queries = functional.layer_norm(queries, queries.shape[2:])
        summary = queries.amax(1)
        # Anchors start from the box stage's coarse shape, and so do the patches.
        shifts = self.patch_shifts(queries) + functional.pad(scattered[:, self.tokens :], (0, 0, self.tokens, 0))
        offsets = self.morphing(summary, queries).flatten(1, 2)
        shape = stage.symmetric(sketch.shape + 0.02 * (template.spread(shifts) + offsets))

        state = sketch.state + self.gathering(torch.cat([summary, queries.mean(1)], 1))
        verdict = self.verdict(state + self.thinking(state))
        pose = sketch.guesses[-1].pose + 0.03 * verdict[:, :POSE_VALUES]
        box = pose[:, :6].detach() + 0.05 * verdict[:, POSE_VALUES:-2]

        surface = stage.posed(shape, pose, spans)
        pose_signs = _pose_signs(signs)
        return Estimate(
            spans,
            self._unmirrored(surface, signs),
            surface.unflatten(1, (-1, PATCH_POINTS))[:, self.tokens :].mean(2) * signs[:, None],
            pose * pose_signs,
            box * pose_signs[:, :6],
            sketch.forward == (signs[:, 0] > 0),
            2 * verdict[:, -2],
            0.3 * verdict[:, -1],
            signs,
            sketch,
        )

    def drafts(self, estimate: Estimate) -> tuple[Tensor, list[Guess]]:
        """The box stage's surface and guesses in each box's frame. Only training needs them."""
        sketch, signs, pose_signs = estimate.sketch, estimate.signs, _pose_signs(estimate.signs)
        surface = self.box_stage.posed(sketch.shape, sketch.guesses[-1].pose, estimate.spans)
        guesses = [Guess(pose * pose_signs, heading * signs[:, 0], shape) for pose, heading, shape in sketch.guesses]
        return self._unmirrored(surface, signs), guesses

    def hidden_weights(self) -> Iterator[Tensor]:
        return wide_matrices(self)

    def _unmirrored(self, surface: Tensor, signs: Tensor) -> Tensor:
        surface = surface * signs[:, None]
        return surface.where(signs.prod(1)[:, None, None] > 0, self.template.renumbered(surface, 1))


def _pose_signs(signs: Tensor) -> Tensor:
    return torch.cat([signs, signs.abs(), signs * signs.prod(1, keepdim=True)], 1)
