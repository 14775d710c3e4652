// The 3x3 blur of a 1 GiB image in pageable memory, through tiles with a halo.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "support/portable/cuda.hpp"

#include "cuda/raw.hpp"
#include "support/rows.hpp"
#include "support/streaming.hpp"
#include "tiled_filter/blur.hpp"

namespace image_tiles {

using namespace seam::bench;
using pixel = std::uint8_t;
using seam::coordinates;

constexpr int side = 32768;
constexpr coordinates<2> image_size{side, side};

std::span<const pixel> input() {
  return {reinterpret_cast<const pixel*>(pageable_data().in.data()), stream_bytes};
}
std::span<pixel> output() {
  return {reinterpret_cast<pixel*>(pageable_data().out.data()), stream_bytes};
}

__host__ __device__ inline pixel blur_at(const pixel* in, int rows, int columns, int y, int x) {
  const int left = x > 0 ? x - 1 : x;
  const int right = x + 1 < columns ? x + 1 : x;
  const auto across = [&](int row) {
    const pixel* line = in + static_cast<std::ptrdiff_t>(row) * columns;
    return line[left] + 2 * line[x] + line[right];
  };
  const int sum = across(y > 0 ? y - 1 : y) + 2 * across(y) + across(y + 1 < rows ? y + 1 : y);
  return static_cast<pixel>((sum + 8) >> 4);
}

/// Also spoils the output, so that the next pass has to write all of it.
bool correct() {
  static const std::unique_ptr<pixel[]> expected = [] {
    std::unique_ptr<pixel[]> blurred{new pixel[stream_bytes]};
    all_of_indices(stream_bytes, [in = input().data(), out = blurred.get()](std::size_t i) {
      out[i] = blur_at(in, side, side, static_cast<int>(i / side), static_cast<int>(i % side));
      return true;
    });
    return blurred;
  }();
  return all_of_indices(stream_bytes,
                        [out = output().data(), wanted = expected.get()](std::size_t i) {
                          return std::exchange(out[i], static_cast<pixel>(~wanted[i])) == wanted[i];
                        });
}

__global__ void blur(const pixel* in, int rows, int columns, int top, int left, pixel* out) {
  const auto x = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  const auto y = static_cast<int>(blockIdx.y);
  out[blockIdx.y * gridDim.x * blockDim.x + static_cast<unsigned>(x)] =
      blur_at(in, rows, columns, top + y, left + x);
}

/// One rectangular copy each way for a tile. The kernel clamps, so the image's edges cost no copy.
void copy_loop(coordinates<2> tile) {
  static pixel* const in = raw_device<pixel>(2 * tile_bytes);
  static pixel* const out = raw_device<pixel>(tile_bytes);
  const auto halo = [](std::size_t from, std::size_t count) {
    const std::size_t first = from - (from > 0 ? 1 : 0);
    return std::pair{first, std::min<std::size_t>(from + count + 1, side) - first};
  };
  for (std::size_t y = 0; y < side; y += tile[0]) {
    for (std::size_t x = 0; x < side; x += tile[1]) {
      const auto [top, rows] = halo(y, tile[0]);
      const auto [left, columns] = halo(x, tile[1]);
      check(cudaMemcpy2D(in, columns, &input()[top * side + left], side, columns, rows,
                         cudaMemcpyHostToDevice));
      blur<<<dim3{static_cast<unsigned>(tile[1] / 256), static_cast<unsigned>(tile[0])}, 256>>>(
          in, static_cast<int>(rows), static_cast<int>(columns), static_cast<int>(y - top),
          static_cast<int>(x - left), out);
      check(cudaMemcpy2D(&output()[y * side + x], side, out, tile[1], tile[1], tile[0],
                         cudaMemcpyDeviceToHost));
    }
  }
}

const std::pair<std::string, coordinates<2>> shapes[]{
    {"image_tiles", {2048, 2048}}, {"tiled_filter", seam::examples::default_blur_tile(image_size)}};

template <seam::backend B>
void add_policy(const B& gpu) {
  for (const auto& shape : shapes) {
    const auto pass = [filter = seam::examples::tiled_blur{gpu}, tile = shape.second] {
      filter(input(), output(), seam::tiling<2>{image_size, tile});
    };
    add_pass(shape.first + "/seam_" + gpu.info().name, stream_bytes, pass, &correct);
  }
}

const rows added{[] {
  const auto gpu = seam::cuda_device::on_device(0);
  for (const auto& shape : shapes) {
    add_pass(
        shape.first + "/baseline", stream_bytes, [tile = shape.second] { copy_loop(tile); },
        &correct);
  }
  add_policy(gpu);
  add_policy(seam::cuda_gdr::on_device(0));
}};

}  // namespace image_tiles
