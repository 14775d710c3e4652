#pragma once

#include <cstddef>
#include <memory>

#include <seam/cuda.hpp>

#include "cuda/streaming/by_hand.hpp"
#include "cuda/streaming/kernels.hpp"
#include "support/streaming.hpp"

/// The two passes that the streaming rows compare in one setting after another.
namespace seam::bench {

/// A new policy with default settings.
inline cuda_device open_gpu() { return cuda_device::on_device(0); }

/// Throws `unsupported` where there is no GPU, which leaves the caller's rows out.
inline void require_gpu() { static_cast<void>(open_gpu()); }

template <backend B>
stream_pass by_seam(const B& gpu, std::size_t tile = tile_words) {
  const auto launch = [gpu](const auto& in, const auto& out, word addend) {
    launch_add(in.data(), out.data(), in.size(), addend, gpu.queue());
  };
  return pipeline(gpu, launch, tile);
}

inline stream_pass by_hand(const hand_style& style) {
  const auto hand = std::make_shared<hand_pipeline>(style, allowed_cores());
  return [=](const stream_data& data, word addend) { hand->stream(data, addend); };
}

}  // namespace seam::bench
