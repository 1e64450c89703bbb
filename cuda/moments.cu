#include "voxels.cuh"

// A thread for each point.
extern "C" __global__ void splat_moments(Index threads, const Real* points, const Index* offsets, Real* grids,
                                         Index objects, Index nx, Index ny, Index nz) {
  const Index row = thread_number();
  const int owner = row < threads ? find_owner(offsets, objects, row) : -1;
  if (owner < 0) return;
  const Cell cell(points + 3 * row);
#pragma unroll
  for (int corner = 0; corner < 8; ++corner) {
    const Index vertex = cell.vertex(corner, nx, ny, nz);
    if (vertex < 0) continue;
    Real* moments = grids + 4 * (owner * nx * ny * nz + vertex);
    const Real weight = cell.weight(corner);
    atomicAdd(moments, weight);
    for (int axis = 0; axis < 3; ++axis) {
      atomicAdd(moments + 1 + axis, weight * (cell.fraction[axis] - step(corner, axis)));
    }
  }
}

// A thread for each place. Places are (B, 3, count), and results (B, 4, count).
extern "C" __global__ void gather_moments(Index threads, const Real* grids, const Real* places, Real* found,
                                          Index count, Index nx, Index ny, Index nz) {
  const Index number = thread_number();
  if (number >= threads) return;
  const Index item = number / count, row = number % count;
  Real place[3], sums[4] = {0, 0, 0, 0};
  for (int axis = 0; axis < 3; ++axis) place[axis] = places[(3 * item + axis) * count + row];
  const Cell cell(place);
#pragma unroll
  for (int corner = 0; corner < 8; ++corner) {
    const Index vertex = cell.vertex(corner, nx, ny, nz);
    if (vertex < 0) continue;
    const Real* moments = grids + 4 * (item * nx * ny * nz + vertex);
    const Real weight = cell.weight(corner);
    sums[0] += weight * moments[0];
    for (int axis = 0; axis < 3; ++axis) {
      sums[1 + axis] += weight * (moments[1 + axis] - moments[0] * (cell.fraction[axis] - step(corner, axis)));
    }
  }
  for (int channel = 0; channel < 4; ++channel) found[(4 * item + channel) * count + row] = sums[channel];
}
