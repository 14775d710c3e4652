// Sweeps over a 256^3 array on the GPU, in tiles of 64 x 64 x 128. Each tile goes to a slot, by a
// copy on the device to a second slot, and from there to another array.
#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "cuda/async/batches.hpp"
#include "cuda/streaming/methods.hpp"
#include "cuda/streaming/owned.hpp"
#include "support/rows.hpp"

namespace device_tiles {

using namespace seam::bench;

constexpr std::size_t edge = 256;
constexpr std::size_t words = edge * edge * edge;
constexpr std::size_t depth = 64;
constexpr std::size_t height = 64;
constexpr std::size_t width = 128;
constexpr std::size_t slot_words = depth * height * width;
constexpr std::size_t sweeps = 10;

struct arrays {
  void prepare() {
    addend = new_addend();
    fill_on_device(seam::lend(source, seam::overwrite).data(), words, addend, gpu.queue());
  }

  bool correct() {
    return holds_on_device(seam::lend(target, seam::read_only).data(), words, addend, gpu.queue());
  }

  seam::cuda_device gpu = open_gpu();
  seam::buffer<word, seam::cuda_device> source{words, gpu};
  seam::buffer<word, seam::cuda_device> target{words, gpu};
  word* raw_source = seam::lend(source, seam::read_write).data();  ///< For the baselines.
  word* raw_target = seam::lend(target, seam::read_write).data();
  word addend = 0;
};

/// One sweep, to its completion.
using sweep = std::function<void(arrays&)>;

cudaPitchedPtr in_array(word* corner) {
  return {corner, edge * sizeof(word), edge * sizeof(word), edge};
}
cudaPitchedPtr in_slot(word* start) {
  return {start, width * sizeof(word), width * sizeof(word), height};
}

void copy_tile(cudaPitchedPtr to, cudaPitchedPtr from, cudaStream_t stream) {
  cudaMemcpy3DParms copy{};
  copy.srcPtr = from;
  copy.dstPtr = to;
  copy.extent = {width * sizeof(word), height, depth};
  copy.kind = cudaMemcpyDeviceToDevice;
  check(cudaMemcpy3DAsync(&copy, stream));
}

/// What the output's slot holds before a step. A pipeline zeroes it.
enum class blank_slot { stale, zeroed };

void step_by_hand(word* from, word* to, const lane& on, blank_slot blank) {
  copy_tile(in_slot(on.in.get()), in_array(from), on.stream.get());
  if (blank == blank_slot::zeroed) {
    check(cudaMemsetAsync(on.out.get(), 0, slot_words * sizeof(word), on.stream.get()));
  }
  check(cudaMemcpyAsync(on.out.get(), on.in.get(), slot_words * sizeof(word),
                        cudaMemcpyDeviceToDevice, on.stream.get()));
  copy_tile(in_array(to), in_slot(on.out.get()), on.stream.get());
}

/// The streams take the tiles in turn.
sweep on_streams(std::size_t streams, blank_slot blank = blank_slot::stale) {
  const auto lanes = std::make_shared<std::vector<lane>>();
  while (lanes->size() < streams) lanes->emplace_back(slot_words);
  return [=](arrays& data) {
    std::size_t tile = 0;
    for (std::size_t z = 0; z < edge; z += depth) {
      for (std::size_t y = 0; y < edge; y += height) {
        for (std::size_t x = 0; x < edge; x += width) {
          const std::size_t corner = (z * edge + y) * edge + x;
          step_by_hand(data.raw_source + corner, data.raw_target + corner,
                       (*lanes)[tile++ % streams], blank);
        }
      }
    }
    for (const lane& each : *lanes) check(cudaStreamSynchronize(each.stream.get()));
  };
}

template <seam::backend B>
sweep with_slots_of(const B& policy) {
  return [=](arrays& data) {
    const seam::tiling<3> tiles{{edge, edge, edge}, {depth, height, width}};
    seam::for_each_tile(policy, seam::tile_input{data.source, tiles},
                        seam::tile_output{data.target, tiles}, [](auto& in, auto& out) {
                          seam::copy(seam::lend(in, seam::read_only),
                                     seam::lend(out, seam::overwrite));
                        });
    data.gpu.finish();
  };
}

void add(const std::string& method, sweep (*open)(const seam::cuda_device&)) {
  add_batches("device_tiles/" + method, sweeps, [=] {
    const auto data = std::make_shared<arrays>();
    return passes{.prepare = [=] { data->prepare(); },
                  .run =
                      [=, once = open(data->gpu)] {
                        for (std::size_t i = 0; i < sweeps; ++i) once(*data);
                      },
                  .correct = [=] { return data->correct(); }};
  });
}

const rows added{[] {
  using seam::cuda_device;
  require_gpu();
  add("baseline_one_stream", [](const cuda_device& /*gpu*/) { return on_streams(1); });
  add("baseline_four_streams", [](const cuda_device& /*gpu*/) { return on_streams(4); });
  add("by_hand_with_zeros",
      [](const cuda_device& /*gpu*/) { return on_streams(1, blank_slot::zeroed); });
  add("seam", [](const cuda_device& gpu) { return with_slots_of(gpu); });
  add("seam_pool", [](const cuda_device& gpu) { return with_slots_of(seam::pool{gpu}); });
}};

}  // namespace device_tiles
