#include "cuda/scattered/by_hand.hpp"

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "cuda/scattered/chunk_crew.hpp"

namespace seam::bench {
namespace {

void enqueue_copy(const word* from, word* to, std::size_t words, direction way,
                  cudaStream_t stream) {
  const auto kind = way == direction::up ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost;
  check(cudaMemcpyAsync(to, from, words * sizeof(word), kind, stream));
}

/// The source and the target of one block.
std::pair<word*, word*> ends_of(const block_move& move, word* device, std::size_t block) {
  word* const on_host = &move.host[move.host_ids[block] * move.length];
  word* const on_device = device + move.device_ids[block] * move.length;
  return move.way == direction::up ? std::pair{on_host, on_device} : std::pair{on_device, on_host};
}

/// The indices lie behind the blocks, so that one DMA carries both.
void send_chunk(const block_move& chunk, word* device, const chunk_crew::slot& in, tuning style) {
  const std::size_t words = chunk.count() * chunk.length;
  stream_blocks({chunk.host.data(), chunk.host_ids.data()}, {in.pinned.get()}, chunk.count(),
                chunk.length, style);
  std::ranges::copy(chunk.device_ids, in.pinned.get() + words);
  enqueue_copy(in.pinned.get(), in.device.get(), words + chunk.count(), direction::up,
               in.stream.get());
  launch_block_copy({in.device.get()}, {device, in.device.get() + words}, chunk.count(),
                    chunk.length, grid::covering, in.stream.get());
}

/// The kernel reads the indices from pinned memory, which saves a driver call.
void fetch_chunk(const block_move& chunk, word* device, const chunk_crew::slot& in) {
  const std::size_t words = chunk.count() * chunk.length;
  std::ranges::copy(chunk.device_ids, in.pinned.get() + words);
  launch_block_copy({device, in.pinned.get() + words}, {in.device.get()}, chunk.count(),
                    chunk.length, grid::covering, in.stream.get());
  enqueue_copy(in.device.get(), in.pinned.get(), words, direction::down, in.stream.get());
}

}  // namespace

block_mover packing_pipeline(word* device, tuning style) {
  return [=, threads = std::make_shared<chunk_crew>(style)](const block_move& move) {
    using slot = const chunk_crew::slot&;
    const std::size_t each = chunk_words / move.length;
    const std::size_t chunks = (move.count() + each - 1) / each;
    const auto part = [&](std::size_t chunk) {
      return move.part(chunk * each, std::min(each, move.count() - chunk * each));
    };
    if (move.way == direction::up) {
      return threads->run(
          chunks, [&](slot in, std::size_t chunk) { send_chunk(part(chunk), device, in, style); });
    }
    threads->run(
        chunks, [&](slot in, std::size_t chunk) { fetch_chunk(part(chunk), device, in); },
        [&](slot in, std::size_t chunk) {
          const block_move blocks = part(chunk);
          stream_blocks({in.pinned.get()}, {move.host.data(), blocks.host_ids.data()},
                        blocks.count(), move.length, style);
        });
  };
}

block_mover copy_kernel(word* device, std::size_t most) {
  const std::shared_ptr<word[]> pinned = pinned_words{raw_pinned<word>(2 * most)};
  const std::shared_ptr<word[]> ids = device_words{raw_device<word>(2 * most)};
  const auto stream = std::make_shared<owned_stream>(raw_stream());
  return [=](const block_move& move) {
    std::ranges::copy(move.host_ids, pinned.get());
    std::ranges::copy(move.device_ids, pinned.get() + move.count());
    enqueue_copy(pinned.get(), ids.get(), 2 * move.count(), direction::up, stream->get());
    block_side from{move.host.data(), ids.get()};
    block_side to{device, ids.get() + move.count()};
    if (move.way == direction::down) std::swap(from, to);
    launch_block_copy(from, to, move.count(), move.length, grid::narrow, stream->get());
    check(cudaStreamSynchronize(stream->get()));
  };
}

block_mover memcpy_loop(word* device) {
  return [=, stream = std::make_shared<owned_stream>(raw_stream())](const block_move& move) {
    for (std::size_t block = 0; block < move.count(); ++block) {
      const auto [from, to] = ends_of(move, device, block);
      enqueue_copy(from, to, move.length, move.way, stream->get());
    }
    check(cudaStreamSynchronize(stream->get()));
  };
}

#if CUDART_VERSION >= 13000
block_mover memcpy_batch(word* device, cudaMemcpySrcAccessOrder order) {
  return [=, stream = std::make_shared<owned_stream>(raw_stream()),
          sources = std::vector<const void*>{}, targets = std::vector<void*>{},
          sizes = std::vector<std::size_t>{}](const block_move& move) mutable {
    sources.resize(move.count());
    targets.resize(move.count());
    sizes.assign(move.count(), move.block_bytes());
    for (std::size_t block = 0; block < move.count(); ++block) {
      const auto [from, to] = ends_of(move, device, block);
      sources[block] = from;
      targets[block] = to;
    }
    cudaMemcpyAttributes attributes{};
    attributes.srcAccessOrder = order;
    std::size_t first = 0;
    check(cudaMemcpyBatchAsync(targets.data(), sources.data(), sizes.data(), move.count(),
                               &attributes, &first, 1, stream->get()));
    check(cudaStreamSynchronize(stream->get()));
  };
}
#endif

}  // namespace seam::bench
