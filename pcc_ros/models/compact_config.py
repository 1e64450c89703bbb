"""The compact model's size."""

from dataclasses import dataclass

from pcc_ros.errors import InputError


@dataclass(frozen=True)
class CompactConfig:
    """The defaults are the shipped vehicle model."""

    kinds: int = 4  # how many labels it tells apart
    typical_size: tuple[float, ...] = (4.4, 1.85, 1.6)  # metres
    size_spread: float = 0.25  # of the logarithm
    lengths: tuple[float, ...] = (1.5, 25.0)  # a box whose longest side is outside these is not its business
    knows_parts: bool = True  # it was trained on boxes around a vehicle's visible points, too
    thinnest: float = 0.12  # a thinner box is seen as this share of its longest side
    clearance: float = 0.075  # points this near the bottom, as a share of the mean side, are the ground
    grid: tuple[int, ...] = (32, 16, 12)
    low: tuple[float, ...] = (-0.8, -0.9, -0.8)  # the grid's corners, in box sizes
    high: tuple[float, ...] = (0.8, 0.9, 0.95)
    grid_widths: tuple[int, ...] = (96, 128, 160)
    state_width: int = 256
    shape_rank: int = 48
    refinements: int = 2
    tiles: tuple[int, ...] = (8, 3, 2)
    width: int = 64
    heads: int = 2
    encoder_blocks: int = 2
    decoder_blocks: int = 1
    patch_widths: tuple[int, ...] = (16, 16)
    snap_reach: float = 0.045  # of the mean side: farther points hardly pull the surface
    snap_passes: int = 0  # of smoothing over the control points: each gives a thinner surface, and less detail
    snap_doubt: float = 0.05  # this many points near a control point pull it half of the way
    snap_mirror: float = 0.5  # the pull of a vehicle's other side

    def __post_init__(self) -> None:
        if any(len(triple) != 3 for triple in (self.typical_size, self.grid, self.low, self.high, self.tiles)):
            raise InputError("typical_size, grid, low, high and tiles must be three numbers each")
        if any(side % 2 ** len(self.grid_widths) for side in self.grid[:2]):
            raise InputError(f"the grid's first two sides must be multiples of {2 ** len(self.grid_widths)}")
        if self.heads < 1 or self.width % self.heads:
            raise InputError(f"width ({self.width}) must be a multiple of heads ({self.heads})")
