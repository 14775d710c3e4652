// One timed pass over a volume, for measure.py: on a GPU if nvcc compiled this, else on the host.
//
//   decode ZARR                    decodes every chunk of a uint16 array, on all cores
//   filter ZARR Z Y X              passes it through the Gaussian filter in such tiles, unsaved
//   copy IN.npy OUT.npy Z Y X      copies float32 through the device in such tiles
//
// Each prints its seconds, the sum of the voxels that it produced, and the chunks that it decoded.
#ifdef __CUDACC__
#include "support/portable/cuda.hpp"
#endif
#include "volume_filter/gaussian.hpp"
#include "volume_filter/stores.hpp"
#include "volume_filter/zarr_volume.hpp"

#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <numeric>
#include <string>
#include <thread>
#include <vector>

namespace {
using namespace seam;
using namespace seam::examples;
using voxel = std::uint16_t;

struct outcome {
  std::uint64_t sum = 0;
  std::size_t decoded = 0;
};

std::uint64_t sum_of(const voxel* first, std::size_t count) {
  return std::accumulate(first, first + count, std::uint64_t{0});
}

/// An output that only adds up what it is given.
struct adder {
  using element_type = voxel;
  [[maybe_unused]] static constexpr bool self_contained = true;

  [[nodiscard]] std::size_t size() const { return count; }
  static void read(const strided_box& /*box*/, std::byte* /*first*/) {
    throw std::logic_error{"the output is not read"};
  }
  void write(const strided_box& box, const std::byte* first) {
    std::uint64_t part = 0;
    for (std::size_t row = 0; row < box.rows; ++row) {
      part +=
          sum_of(reinterpret_cast<const voxel*>(first + row * box.slot_pitch), box.row_bytes / 2);
    }
    sum += part;
  }

  std::size_t count;
  std::atomic<std::uint64_t> sum{0};
};

/// The chunks divide the array evenly.
outcome decode_all(const zarr_reader& reader) {
  const tiling<3> chunks{reader.layout().extents, reader.layout().chunk};
  std::atomic<std::size_t> next{0};
  std::atomic<std::uint64_t> sum{0};
  std::vector<std::thread> threads(detail::usable_cpus());
  for (std::thread& each : threads) {
    each = std::thread{[&] {
      std::vector<voxel> whole(chunks.slot_size());
      for (std::size_t i = next++; i < chunks.count(); i = next++) {
        coordinates<3> index = chunks[i].origin();
        for (std::size_t d = 0; d < 3; ++d) index[d] /= chunks.tile_extents()[d];
        reader.read_chunk(index, std::as_writable_bytes(std::span{whole}));
        sum += sum_of(whole.data(), whole.size());
      }
    }};
  }
  for (std::thread& each : threads) each.join();
  return {sum, chunks.count()};
}

template <backend B>
outcome filter_all(const B& policy, const zarr_reader& reader, const coordinates<3>& tile) {
  const reading_store<voxel, zarr_reader> store{reader};
  const chunked_array input{store};
  adder output{input.size()};
  const tiling<3> tiles{input.extents(), tile};
  const sigmas sigma{1, 1, 1};
  gaussian_filter<B, voxel>(policy, {input, tiles.with_halo(halo_of(sigma), boundary::reflect)},
                            {output, tiles}, sigma);
  return {output.sum, input.stats().reads};
}

template <backend B>
outcome copy_all(const B& policy, const std::string& from, const std::string& to,
                 const coordinates<3>& tile) {
  const auto input = open_npy<const float, 3>(from);
  const auto output = create_npy<float>(to, input.extents());
  const tiling<3> tiles{input.extents(), tile};
  for_each_tile(policy, tile_input{input, tiles}, tile_output{output, tiles},
                [](auto& in, auto& out) { copy(lend(in, read_only), lend(out, overwrite)); });
  output.close();
  return {};
}

}  // namespace

int main(int count, char** words) try {
  const std::vector<std::string> given(words + 1, words + count);
  const auto tile_at = [&](std::size_t at) {
    return coordinates<3>{std::stoul(given.at(at)), std::stoul(given.at(at + 1)),
                          std::stoul(given.at(at + 2))};
  };
#ifdef __CUDACC__
  const auto policy = cuda_device::on_device(0);
  const buffer<float, cuda_device> first_use{1, policy};
#else
  const host policy;
#endif
  const auto start = std::chrono::steady_clock::now();
  const outcome done = given.at(0) == "decode" ? decode_all(zarr_reader{given.at(1)})
                       : given.at(0) == "filter"
                           ? filter_all(policy, zarr_reader{given.at(1)}, tile_at(2))
                           : copy_all(policy, given.at(1), given.at(2), tile_at(3));
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  std::printf("%f %s %zu\n", seconds.count(), std::to_string(done.sum).c_str(), done.decoded);
} catch (const std::exception& failure) {
  std::fprintf(stderr, "volume_rates: %s\n", failure.what());
  return 1;
}
