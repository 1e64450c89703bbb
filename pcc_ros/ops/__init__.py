"""Point cloud operators on torch tensors. Each has a numba kernel for the CPU, and one in cuda/ for the GPU."""

from pcc_ros.ops.cropping import Crops, crop_boxes, points_in_boxes
from pcc_ros.ops.cubic_sampling import cubic_feature_sampling
from pcc_ros.ops.fields import distance_bounds
from pcc_ros.ops.from_grid import gridding_reverse, gridding_reverse_cells
from pcc_ros.ops.moments import gather_moments, splat_moments
from pcc_ros.ops.neighbours import Neighbours, chamfer, knn, nearest, nearest_on_surface
from pcc_ros.ops.pairs import chamfer_sums
from pcc_ros.ops.sampling import farthest_point_sample
from pcc_ros.ops.spanning import spanning_tree
from pcc_ros.ops.to_grid import corner_gridding, gridding

__all__ = [
    "Crops",
    "Neighbours",
    "chamfer",
    "chamfer_sums",
    "corner_gridding",
    "crop_boxes",
    "cubic_feature_sampling",
    "distance_bounds",
    "farthest_point_sample",
    "gather_moments",
    "gridding",
    "gridding_reverse",
    "gridding_reverse_cells",
    "knn",
    "nearest",
    "nearest_on_surface",
    "points_in_boxes",
    "spanning_tree",
    "splat_moments",
]
