// A model's 16 layers of 64 MiB pass through a GPU that has room for two: one arrives while the
// kernels work on the other. They take about as long as the link does, so a row in which the two
// do not overlap takes twice as long as the baseline, whose layers are pinned.
#include <array>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <fcntl.h>

#include "cuda/files/scratch_file.hpp"
#include "cuda/streaming/methods.hpp"
#include "cuda/streaming/owned.hpp"
#include "support/passes.hpp"
#include "support/rows.hpp"

namespace layers {

using namespace seam::bench;

constexpr std::size_t count = 16;
constexpr std::size_t layer_bytes = stream_bytes / count;
constexpr std::size_t layer_words = layer_bytes / sizeof(word);
constexpr int kernels_a_layer = 24;

/// The layers on the host, and the kernels' result on the GPU.
struct model {
  void compute(std::size_t layer, const word* weights, cudaStream_t stream) const {
    for (int i = 0; i < kernels_a_layer; ++i) {
      launch_add(weights, result.get() + layer * layer_words, layer_words, addend, stream);
    }
  }

  std::span<const word> host = pageable_data().in;
  seam::cuda_device gpu = open_gpu();
  device_words result{raw_device<word>(stream_words)};
  word addend = 0;
};

using pass = std::function<void()>;

/// Each of two streams uploads a layer into its own memory and computes it, in turns.
pass by_hand_from_pinned(const model& net) {
  struct resources {
    std::unique_ptr<void, released_by<cudaHostUnregister>> pinned;
    std::array<lane, 2> lanes{lane{layer_words}, lane{layer_words}};
  };
  const auto held = std::make_shared<resources>();
  void* const first = const_cast<word*>(net.host.data());
  check(cudaHostRegister(first, stream_bytes, cudaHostRegisterDefault));
  held->pinned.reset(first);
  return [held, &net] {
    for (std::size_t layer = 0; layer < count; ++layer) {
      const lane& next = held->lanes[layer % 2];
      check(cudaMemcpyAsync(next.in.get(), &net.host[layer * layer_words], layer_bytes,
                            cudaMemcpyHostToDevice, next.stream.get()));
      net.compute(layer, next.in.get(), next.stream.get());
    }
    for (const lane& each : held->lanes) check(cudaStreamSynchronize(each.stream.get()));
  };
}

/// Each layer gets a new buffer from a pool that may hold two. `part` gives a layer's source.
template <class Part>
pass by_seam_from(const model& net, Part part) {
  using budget = seam::pool<seam::cuda_device>;
  return [&net, part, memory = budget{net.gpu, {.limit = 2 * layer_bytes}}] {
    std::vector<seam::pending_copy> uploads;
    const auto fetch = [&](std::size_t layer) {
      seam::buffer<word, budget> weights{layer_words, memory};
      uploads.push_back(seam::copy_async(part(layer * layer_words), weights));
      return weights;
    };
    auto next = fetch(0);
    for (std::size_t layer = 0; layer < count; ++layer) {
      const auto current = std::move(next);
      next = layer + 1 < count ? fetch(layer + 1) : seam::buffer<word, budget>{memory};
      const auto loan = seam::lend(current, seam::read_only);
      net.compute(layer, loan.data(), memory.queue());
    }
    for (seam::pending_copy& each : uploads) each.wait();
    memory.finish();
  };
}

pass by_seam_from_memory(const model& net) {
  return by_seam_from(net, [&net](std::size_t at) { return net.host.subspan(at, layer_words); });
}

pass by_seam_from_file(const model& net) {
  const auto saved = std::make_shared<scratch_file>();
  descriptor{saved->path(), O_WRONLY | O_CREAT}.write(0, net.host);
  return by_seam_from(net, [saved, file = seam::file_array<const word>{saved->path()}](
                               std::size_t at) { return file.slice(at, layer_words); });
}

void add(const std::string& name, pass (*method)(const model&)) {
  add_passes("stream_layers/" + name, stream_bytes, [=] {
    const auto net = std::make_shared<model>();
    return passes{.prepare = [=] { net->addend = new_addend(); },
                  .run = [net, run = method(*net)] { run(); },
                  .correct =
                      [=] {
                        return holds_on_device(net->result.get(), stream_words, net->addend, 0,
                                               net->gpu.queue());
                      }};
  });
}

const rows added{[] {
  require_gpu();
  add("baseline_pinned", by_hand_from_pinned);
  add("seam_from_memory", by_seam_from_memory);
  add("seam_from_file", by_seam_from_file);
}};

}  // namespace layers
