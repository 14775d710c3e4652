#pragma once

#include "support/portable/kernel.hpp"

// Each runs on a grid of one row, so `column` is the index. The solver's scalars stay on the
// device, in one small vector, so that an iteration never waits for the host. A denominator is zero
// only once the solution is exact, and the step is then zero too.
namespace seam::examples::cg {

PORTABLE_KERNEL(start,
                (GLOBAL const double* b, GLOBAL const double* diagonal, GLOBAL double* x,
                 GLOBAL double* r, GLOBAL double* z, GLOBAL double* p),
                {
                  x[column] = 0;
                  r[column] = b[column];
                  p[column] = z[column] = b[column] / diagonal[column];
                });

PORTABLE_KERNEL(multiply,
                (GLOBAL const int* offsets, GLOBAL const int* indices, GLOBAL const double* values,
                 GLOBAL const double* in, GLOBAL double* out),
                {
                  double sum = 0;
                  for (int k = offsets[column]; k < offsets[column + 1]; ++k) {
                    sum += values[k] * in[indices[k]];
                  }
                  out[column] = sum;
                });

// A dot product takes two kernels, which need neither barriers nor atomics.
PORTABLE_KERNEL(dot_in_lanes,
                (GLOBAL const double* a, GLOBAL const double* b, unsigned long size,
                 GLOBAL double* sums, unsigned long lanes),
                {
                  double sum = 0;
                  for (unsigned long i = column; i < size; i += lanes) sum += a[i] * b[i];
                  sums[column] = sum;
                });

PORTABLE_KERNEL(add_lanes,
                (GLOBAL const double* sums, unsigned long lanes, GLOBAL double* scalars,
                 unsigned long result),
                {
                  double sum = 0;
                  for (unsigned long i = 0; i < lanes; ++i) sum += sums[i];
                  scalars[result + column] = sum;
                });

PORTABLE_KERNEL(step,
                (GLOBAL const double* scalars, unsigned long rz, unsigned long pq,
                 GLOBAL const double* diagonal, GLOBAL const double* p, GLOBAL const double* q,
                 GLOBAL double* x, GLOBAL double* r, GLOBAL double* z),
                {
                  const double alpha = scalars[pq] != 0 ? scalars[rz] / scalars[pq] : 0;
                  x[column] += alpha * p[column];
                  r[column] -= alpha * q[column];
                  z[column] = r[column] / diagonal[column];
                });

PORTABLE_KERNEL(turn,
                (GLOBAL const double* scalars, unsigned long rz, unsigned long old_rz,
                 GLOBAL const double* z, GLOBAL double* p),
                {
                  const double beta = scalars[old_rz] != 0 ? scalars[rz] / scalars[old_rz] : 0;
                  p[column] = z[column] + beta * p[column];
                });

PORTABLE_KERNEL(subtract_from, (GLOBAL const double* b, GLOBAL double* q),
                { q[column] = b[column] - q[column]; });

}  // namespace seam::examples::cg
