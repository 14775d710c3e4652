#pragma once

#include "support/portable/kernel.hpp"

#include <seam/seam.hpp>

#include <array>
#include <cmath>
#include <cstddef>
#include <type_traits>
#include <vector>

namespace seam::examples {

// Filters along the axis whose stride in `in` is `step`. The rows of all planes are numbered
// through. Each side holds `float`, or `unsigned short` if its element has 2 bytes.
PORTABLE_KERNEL(smooth_kernel,
                (GLOBAL const void* in, unsigned long in_element, unsigned long in_plane,
                 unsigned long in_pitch, unsigned long step, GLOBAL const float* weights,
                 unsigned long taps, GLOBAL void* out, unsigned long out_element,
                 unsigned long out_rows, unsigned long out_pitch),
                {
                  const unsigned long plane = row / out_rows;
                  unsigned long at =
                      plane * in_plane + (row - plane * out_rows) * in_pitch + column;
                  float sum = 0;
                  for (unsigned long i = 0; i < taps; ++i, at += step) {
                    sum += weights[i] * (in_element == 2
                                             ? (float)((GLOBAL const unsigned short*)in)[at]
                                             : ((GLOBAL const float*)in)[at]);
                  }
                  if (out_element == 2) {
                    const float raised = sum + 0.5F;
                    ((GLOBAL unsigned short*)out)[row * out_pitch + column] =
                        (unsigned short)(raised < 65535.0F ? raised : 65535.0F);
                  } else {
                    ((GLOBAL float*)out)[row * out_pitch + column] = sum;
                  }
                });

/// The standard deviation along each axis, in voxels.
using sigmas = std::array<double, 3>;

/// The filter ends at four standard deviations, as scipy's does.
inline std::size_t radius_of(double sigma) {
  return static_cast<std::size_t>(std::lround(4 * sigma));
}

inline coordinates<3> halo_of(const sigmas& sigma) {
  return {radius_of(sigma[0]), radius_of(sigma[1]), radius_of(sigma[2])};
}

inline std::vector<float> gaussian_weights(double sigma) {
  const std::size_t radius = radius_of(sigma);
  const auto height = [&](std::size_t i) {
    const double distance = static_cast<double>(i) - static_cast<double>(radius);
    return i == radius ? 1.0 : std::exp(-0.5 * distance * distance / (sigma * sigma));
  };
  std::vector<float> weights(2 * radius + 1);
  double total = 0;
  for (std::size_t i = 0; i < weights.size(); ++i) total += height(i);
  for (std::size_t i = 0; i < weights.size(); ++i)
    weights[i] = static_cast<float>(height(i) / total);
  return weights;
}

template <class Loan>
using element_of = typename std::remove_reference_t<Loan>::element_type;

/// Filters each tile along its three axes in turn. `input` has the halo of `halo_of(sigma)`, and
/// `T` is `std::uint16_t` or `float`. Include the policy's header from support/portable first.
template <backend B, class T>
void gaussian_filter(const B& policy, const tile_input<T, 3>& input,
                     const tile_output<T, 3>& output, const sigmas& sigma,
                     const pipeline_options& options = {}) {
  const launcher<smooth_kernel, B> launch{policy};
  const auto upload = [&](double each) {
    return buffer<float, B>{from_range, gaussian_weights(each), policy};
  };
  const std::array weights{upload(sigma[0]), upload(sigma[1]), upload(sigma[2])};
  buffer<float, B> first{input.tiles().slot_size(), policy};
  buffer<float, B> second{input.tiles().slot_size(), policy};

  const auto step = [&](auto& in, auto& out) {
    coordinates<3> extents = in.extents();
    // Each pass uses up the halo of its axis.
    const auto pass = [&](std::size_t axis, const auto& from, const auto& to) {
      const coordinates<3> strides{extents[1] * extents[2], extents[2], 1};
      extents[axis] = out.interior()[axis];
      launch(extents[0] * extents[1], extents[2], from, sizeof(element_of<decltype(from)>),
             strides[0], strides[1], strides[axis], lend(weights[axis], read_only),
             weights[axis].size(), to, sizeof(element_of<decltype(to)>), extents[1], extents[2]);
    };
    pass(0, lend(in, read_only), lend(first, overwrite));
    pass(1, lend(first, read_only), lend(second, overwrite));
    pass(2, lend(second, read_only), lend(out, overwrite));
  };
  for_each_tile(policy, input, output, step, options);
}

}  // namespace seam::examples
