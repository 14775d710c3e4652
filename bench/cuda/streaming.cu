// 1 GiB in, through a kernel and out again.
#include <array>
#include <cstddef>

#include <seam/cuda.hpp>

#include "cuda/raw.hpp"
#include "support/rows.hpp"
#include "support/streaming.hpp"

namespace streaming {

using namespace seam::bench;

__global__ void add(const uint4* in, uint4* out, word addend) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = {in[i].x + addend, in[i].y + addend, in[i].z + addend, in[i].w + addend};
}

void launch(const word* in, word* out, word addend, cudaStream_t stream) {
  add<<<tile_words / 4 / 256, 256, 0, stream>>>(reinterpret_cast<const uint4*>(in),
                                                reinterpret_cast<uint4*>(out), addend);
}

/// What a baseline needs for one tile. It is set up once, outside the timing.
struct lane {
  word* in = raw_device<word>(tile_words);
  word* out = raw_device<word>(tile_words);
  cudaStream_t stream = raw_stream();
};

const std::array<lane, 4>& lanes() {
  static const std::array<lane, 4> all;
  return all;
}

void copy_loop(const stream_data& data, word addend) {
  const lane& one = lanes()[0];
  for (std::size_t at = 0; at < stream_words; at += tile_words) {
    check(cudaMemcpy(one.in, &data.in[at], tile_bytes, cudaMemcpyHostToDevice));
    launch(one.in, one.out, addend, nullptr);
    check(cudaMemcpy(&data.out[at], one.out, tile_bytes, cudaMemcpyDeviceToHost));
  }
}

void four_streams(const stream_data& data, word addend) {
  for (std::size_t at = 0; at < stream_words; at += tile_words) {
    const lane& next = lanes()[at / tile_words % lanes().size()];
    check(cudaMemcpyAsync(next.in, &data.in[at], tile_bytes, cudaMemcpyHostToDevice, next.stream));
    launch(next.in, next.out, addend, next.stream);
    check(
        cudaMemcpyAsync(&data.out[at], next.out, tile_bytes, cudaMemcpyDeviceToHost, next.stream));
  }
  check(cudaDeviceSynchronize());
}

/// The link's ceiling: one copy each way at once, and no kernel.
void add_both_ways() {
  const auto pass = [] {
    static word* const sink = raw_device<word>(stream_words);
    static word* const source = [] {
      word* const filled = raw_device<word>(stream_words);
      check(cudaMemcpy(filled, pinned_data().in.data(), stream_bytes, cudaMemcpyHostToDevice));
      return filled;
    }();
    const stream_data& data = pinned_data();
    check(cudaMemcpyAsync(sink, data.in.data(), stream_bytes, cudaMemcpyHostToDevice,
                          lanes()[0].stream));
    check(cudaMemcpyAsync(data.out.data(), source, stream_bytes, cudaMemcpyDeviceToHost,
                          lanes()[1].stream));
    check(cudaDeviceSynchronize());
  };
  add_pass("stream_pinned/link", stream_bytes, pass, [] {
    return all_of_indices(
        stream_words, [&data = pinned_data()](std::size_t i) { return data.out[i] == data.in[i]; });
  });
}

template <seam::backend B>
void add_policy(const B& gpu) {
  const auto on_queue = [gpu](const auto& in, const auto& out, word addend) {
    launch(in.data(), out.data(), addend, gpu.queue());
  };
  add_pipeline("stream_pageable/seam_" + gpu.info().name, pageable_data, gpu, on_queue);
  add_pipeline("stream_pinned/seam_" + gpu.info().name, pinned_data, gpu, on_queue);
}

const rows added{[] {
  const auto gpu = seam::cuda_device::on_device(0);
  benchmark::AddCustomContext("streaming device", gpu.info().device);
  add_stream("stream_pageable/baseline", pageable_data, &copy_loop);
  add_stream("stream_pinned/baseline", pinned_data, &four_streams);
  add_both_ways();
  add_policy(gpu);
  const auto mapped = seam::cuda_gdr::on_device(0);
  add_policy(mapped);
  add_policy(seam::pool{mapped});  // Shows what allocating the slots costs.
}};

}  // namespace streaming
