#pragma once

#include "support/portable/kernel.hpp"

#include <seam/seam.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace seam::examples {

// `in` has a halo of one pixel, so the kernel knows nothing of the image's edges.
PORTABLE_KERNEL(blur_kernel,
                (GLOBAL const unsigned char* in, unsigned long in_pitch, GLOBAL unsigned char* out,
                 unsigned long out_pitch),
                {
                  GLOBAL const unsigned char* a = in + row * in_pitch + column;
                  GLOBAL const unsigned char* b = a + in_pitch;
                  GLOBAL const unsigned char* c = b + in_pitch;
                  const int sides = a[0] + a[2] + c[0] + c[2] + 2 * (b[0] + b[2]);
                  const int middle = 2 * (a[1] + c[1]) + 4 * b[1];
                  out[row * out_pitch + column] = (unsigned char)((sides + middle + 8) >> 4);
                });

/// Bands of whole rows, which read a file in order: up to 4 MiB each, and a small part of the
/// image.
inline coordinates<2> default_blur_tile(const coordinates<2>& image) {
  const std::size_t bytes = std::clamp<std::size_t>(image[0] * image[1] / 128, 16 << 10, 4 << 20);
  const std::size_t columns = std::clamp<std::size_t>(image[1], 1, 128 << 10);
  return {std::max<std::size_t>(bytes / columns, 1), columns};
}

/// The 3x3 binomial blur with clamped edges, on any policy. Include the policy's header from
/// support/portable first.
template <backend B>
class tiled_blur {
 public:
  explicit tiled_blur(const B& policy) : policy_{policy}, launch_{policy} {}

  /// `input` and `output` are any sources of `std::uint8_t`, and `tiles` has no halo.
  template <class Input, class Output, class... Engine>
  void operator()(Input&& input, Output&& output, const tiling<2>& tiles,
                  const pipeline_options& options = {}, const Engine&... engine) const {
    const auto step = [&](auto& in, auto& out) {
      const auto from = lend(in, read_only);
      const auto to = lend(out, overwrite);
      launch_(out.interior()[0], out.interior()[1], from, in.pitch(), to, out.pitch());
    };
    for_each_tile(policy_, tile_input{input, tiles.with_halo({1, 1}, boundary::clamp)},
                  tile_output{output, tiles}, step, options, engine...);
  }

 private:
  B policy_;
  launcher<blur_kernel, B> launch_;
};

}  // namespace seam::examples
