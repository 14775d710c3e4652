#include "cuda/spilling/by_hand.hpp"

#include <algorithm>
#include <utility>

#include "support/cores.hpp"

namespace seam::bench {
namespace {

void upload(model_part part, word* to, cudaStream_t stream) {
  check(cudaMemcpyAsync(to, &pinned_model::shared().words[part.first], part.bytes(),
                        cudaMemcpyHostToDevice, stream));
}

void download(model_part part, const word* from, cudaStream_t stream) {
  check(cudaMemcpyAsync(&pinned_model::shared().words[part.first], from, part.bytes(),
                        cudaMemcpyDeviceToHost, stream));
}

}  // namespace

pinned_model& pinned_model::shared() {
  static pinned_model only = [] {
    word* const words = raw_pinned<word>(model_words);
    all_of_indices(model_words, [words](std::size_t i) { return words[i] = noise(i), true; });
    return pinned_model{{words, model_words}};
  }();
  return only;
}

streamed_by_hand::streamed_by_hand(std::vector<model_part> parts, std::size_t lanes)
    : parts_{std::move(parts)} {
  const std::size_t most = std::ranges::max(parts_, {}, &model_part::words).words;
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    slots_.emplace_back(raw_device<word>(most));
    streams_.emplace_back(raw_stream());
  }
}

void streamed_by_hand::pass(action what) {
  pinned_model& host = pinned_model::shared();
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    word* const slot = slots_[i % slots_.size()].get();
    cudaStream_t stream = streams_[i % slots_.size()].get();
    upload(parts_[i], slot, stream);
    kernels.launch(slot, parts_[i], host.addend, what, stream);
    if (what == action::raise) download(parts_[i], slot, stream);
  }
  for (const owned_stream& stream : streams_) check(cudaStreamSynchronize(stream.get()));
  if (what == action::raise) ++host.addend;
}

least_recently_used::least_recently_used(std::size_t parts) : parts_{equal_parts(parts)} {
  // No part has the index `parts`, so each slot starts empty.
  for (std::size_t i = 0; i < parts / 2; ++i)
    slots_.push_back({memory_.get() + parts_[i].first, parts});
}

void least_recently_used::read(std::span<const std::size_t> indices) {
  bytes_in = 0;
  for (const std::size_t index : indices) {
    auto used = std::ranges::find(slots_, index, &slot::index);
    if (used == slots_.end()) {
      used = slots_.begin();
      used->index = index;
      upload(parts_[index], used->memory, stream_.get());
      bytes_in += parts_[index].bytes();
    }
    slots_.splice(slots_.end(), slots_, used);
    kernels.launch(used->memory, parts_[index], pinned_model::shared().addend, action::read,
                   stream_.get());
  }
  check(cudaStreamSynchronize(stream_.get()));
}

resident_by_hand::resident_by_hand() : addend_{pinned_model::shared().addend} {
  for (const model_part& part : parts_) memory_.emplace_back(raw_device<word>(part.words));
  pass(action::fill);
}

void resident_by_hand::pass(action what) {
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    kernels.launch(memory_[i].get(), parts_[i], addend_, what, stream_.get());
  }
  check(cudaStreamSynchronize(stream_.get()));
  if (what == action::raise) ++addend_;
}

void resident_by_hand::out_and_back(bool frees) {
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    download(parts_[i], memory_[i].get(), stream_.get());
  }
  check(cudaStreamSynchronize(stream_.get()));
  pinned_model::shared().addend = addend_;
  if (frees) std::ranges::fill(memory_, nullptr);
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    if (frees) memory_[i].reset(raw_device<word>(parts_[i].words));
    upload(parts_[i], memory_[i].get(), stream_.get());
  }
  check(cudaStreamSynchronize(stream_.get()));
}

}  // namespace seam::bench
