// 1 GiB in, through a kernel and out again, from pageable and from pinned memory.
#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "cuda/streaming/methods.hpp"
#include "support/rows.hpp"

namespace pipelines {

using namespace seam::bench;

constexpr std::size_t small_tile_words = (std::size_t{64} << 10) / sizeof(word);

stream_pass copy_loop() {
  return [one = std::make_shared<lane>(tile_words)](const stream_data& data, word addend) {
    for (std::size_t at = 0; at < stream_words; at += tile_words) {
      check(cudaMemcpy(one->in.get(), &data.in[at], tile_bytes, cudaMemcpyHostToDevice));
      launch_add(one->in.get(), one->out.get(), tile_words, addend, nullptr);
      check(cudaMemcpy(&data.out[at], one->out.get(), tile_bytes, cudaMemcpyDeviceToHost));
    }
  };
}

/// A kernel for each tile, and a transfer each way for every `batch` tiles.
stream_pass four_streams(std::size_t tile, std::size_t batch) {
  const std::size_t words = tile * batch;
  const std::size_t bytes = words * sizeof(word);
  const auto lanes = std::make_shared<std::vector<lane>>();
  while (lanes->size() < 4) lanes->emplace_back(words);
  return [=](const stream_data& data, word addend) {
    for (std::size_t at = 0; at < stream_words; at += words) {
      const lane& next = (*lanes)[at / words % lanes->size()];
      cudaStream_t stream = next.stream.get();
      check(cudaMemcpyAsync(next.in.get(), &data.in[at], bytes, cudaMemcpyHostToDevice, stream));
      for (std::size_t first = 0; first < words; first += tile) {
        launch_add(&next.in[first], &next.out[first], tile, addend, stream);
      }
      check(cudaMemcpyAsync(&data.out[at], next.out.get(), bytes, cudaMemcpyDeviceToHost, stream));
    }
    check(cudaDeviceSynchronize());
  };
}

/// The link's ceiling: one copy each way at once, and no kernel.
passes both_ways() {
  const stream_data data = pinned_data();
  const auto device = std::make_shared<lane>(stream_words);
  const auto down = std::make_shared<owned_stream>(raw_stream());
  const auto addend = std::make_shared<word>();
  const auto prepare = [=] {
    *addend = new_addend();
    fill_on_device(device->in.get(), stream_words, *addend, device->stream.get());
    fill_on_device(device->out.get(), stream_words, *addend, device->stream.get());
  };
  const auto run = [=] {
    check(cudaMemcpyAsync(device->in.get(), data.in.data(), stream_bytes, cudaMemcpyHostToDevice,
                          device->stream.get()));
    check(cudaMemcpyAsync(data.out.data(), device->out.get(), stream_bytes, cudaMemcpyDeviceToHost,
                          down->get()));
    check(cudaDeviceSynchronize());
  };
  const auto correct = [=] {
    return holds_on_device(device->in.get(), stream_words, 0, device->stream.get()) &&
           data.holds_sum(*addend);
  };
  return {prepare, run, correct};
}

const rows added{[] {
  benchmark::AddCustomContext("streaming device", open_gpu().info().device);
  const auto in_large_tiles = [] { return by_seam(open_gpu()); };

  add_stream("stream_pageable/baseline", pageable_data, copy_loop);
  for (const hand_style& style : hand_styles) {
    add_stream(std::string{"stream_pageable/"} + style.method, pageable_data,
               [style] { return by_hand(style); });
  }
  add_stream("stream_pageable/seam_cuda_device", pageable_data, in_large_tiles);

  add_stream("stream_pinned/baseline", pinned_data, [] { return four_streams(tile_words, 1); });
  add_passes("stream_pinned/link", stream_bytes, both_ways);
  add_stream("stream_pinned/seam_cuda_device", pinned_data, in_large_tiles);

  add_stream("small_tiles/baseline", pinned_data, [] { return four_streams(small_tile_words, 1); });
  add_stream("small_tiles/batched", pinned_data, [] { return four_streams(small_tile_words, 64); });
  add_stream("small_tiles/seam_cuda_device", pinned_data,
             [] { return by_seam(open_gpu(), small_tile_words); });
}};

}  // namespace pipelines
