#include "cuda/streaming/by_hand.hpp"

#include <atomic>

#include "cuda/streaming/kernels.hpp"

namespace seam::bench {
namespace {

constexpr std::size_t chunk_bytes = std::size_t{1} << 20;
constexpr std::size_t chunk_words = chunk_bytes / sizeof(word);

void send_up(word* device, const word* pinned, cudaStream_t stream) {
  check(cudaMemcpyAsync(device, pinned, chunk_bytes, cudaMemcpyHostToDevice, stream));
}

void send_down(word* pinned, const word* device, cudaStream_t stream) {
  check(cudaMemcpyAsync(pinned, device, chunk_bytes, cudaMemcpyDeviceToHost, stream));
}

}  // namespace

hand_pipeline::slot::slot()
    : device{chunk_words}, in{raw_pinned<word>(chunk_words)}, out{raw_pinned<word>(chunk_words)} {}

hand_pipeline::hand_pipeline(const hand_style& style, std::size_t threads)
    : style_{style}, slots_(threads * style.depth), crew_{threads} {}

/// `start(slot, at)` enqueues a chunk. Once that has ended, the slot's result goes to `out`, if
/// any.
template <class Start>
void hand_pipeline::run(std::size_t words, word* out, const Start& start) {
  const auto finish = [&](slot& oldest) {
    if (!oldest.chunk) return;
    check(cudaStreamSynchronize(oldest.device.stream.get()));
    if (out != nullptr) style_.store(out + *oldest.chunk, oldest.out.get(), chunk_bytes);
    oldest.chunk.reset();
  };
  std::atomic<std::size_t> unclaimed{0};
  crew_.run([&](std::size_t member) {
    const std::span own = std::span{slots_}.subspan(member * style_.depth, style_.depth);
    std::size_t turn = 0;
    for (;; ++turn) {
      slot& next = own[turn % own.size()];
      finish(next);
      const std::size_t at = unclaimed.fetch_add(chunk_words);
      if (at >= words) break;
      start(next, at);
      next.chunk = at;
    }
    for (std::size_t later = 1; later < own.size(); ++later)
      finish(own[(turn + later) % own.size()]);
  });
}

void hand_pipeline::stream(const stream_data& data, word addend) {
  run(data.in.size(), data.out.data(), [&](const slot& next, std::size_t at) {
    const lane& device = next.device;
    style_.store(next.in.get(), &data.in[at], chunk_bytes);
    send_up(device.in.get(), next.in.get(), device.stream.get());
    launch_add(device.in.get(), device.out.get(), chunk_words, addend, device.stream.get());
    send_down(next.out.get(), device.out.get(), device.stream.get());
  });
}

void hand_pipeline::upload(std::span<const word> from, word* device) {
  run(from.size(), nullptr, [&](const slot& next, std::size_t at) {
    style_.store(next.in.get(), &from[at], chunk_bytes);
    send_up(device + at, next.in.get(), next.device.stream.get());
  });
}

void hand_pipeline::download(const word* device, std::span<word> to) {
  run(to.size(), to.data(), [&](const slot& next, std::size_t at) {
    send_down(next.out.get(), device + at, next.device.stream.get());
  });
}

}  // namespace seam::bench
