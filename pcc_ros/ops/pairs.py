"""Chamfer distances from each cloud to a few chosen shapes of a bank, with no copies of either."""

from torch import Tensor

from pcc_ros.ops import gpu
from pcc_ros.ops.checks import check_shape
from pcc_ros.ops.jit import arrays
from pcc_ros.ops.neighbours import QUERIES_A_WARP
from pcc_ros.ops.search import sum_both_ways
from pcc_ros.ops.threads import for_each_cloud


def chamfer_sums(clouds: Tensor, shapes: Tensor, choices: Tensor) -> Tensor:
    """Return the summed squared distances (B, L, 2) from `clouds[b]` to `shapes[choices[b, l]]`, and back.

    Clouds are (B, M, 3) and shapes (S, P, 3), padded with NaN. A choice that is no shape, such as -1, costs no time and
    gives zeros. There are no gradients.
    """
    check_shape("clouds", clouds, "B", "M", 3)
    check_shape("shapes", shapes, "S", "P", 3, like=clouds)
    check_shape("choices", choices, len(clouds), "L", like=clouds)
    clouds, shapes, choices = clouds.float().contiguous(), shapes.float().contiguous(), choices.long().contiguous()
    sums = clouds.new_zeros(*choices.shape, 2)
    if gpu.serves(clouds):
        warps = choices.numel() * sum(-(-points.shape[1] // QUERIES_A_WARP) for points in (clouds, shapes))
        sizes = (choices.shape[1], clouds.shape[1], *shapes.shape[:2])
        gpu.launch_each("neighbours.chamfer_sums", warps * gpu.WARP, clouds, shapes, choices, sums, *sizes)
    else:
        for_each_cloud(sum_both_ways, clouds, *arrays(shapes), choices, sums)
    return sums
