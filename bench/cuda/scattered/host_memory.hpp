#pragma once

#include <memory>
#include <span>

#include "cuda/raw.hpp"
#include "cuda/streaming/methods.hpp"
#include "support/scattered.hpp"

/// The host memory that the rows of this program share.
namespace seam::bench {

inline std::span<word> pinned_store() {
  static const std::span<word> store = with_noise({raw_pinned<word>(store_words), store_words});
  return store;
}

struct named_store {
  const char* name;
  store_source store;
};

inline constexpr named_store both_stores[]{{"pageable", pageable_store}, {"pinned", pinned_store}};

/// The link's own rate: one `cudaMemcpy` of 2 GiB of pinned memory.
inline passes pinned_memcpy_passes() {
  const std::span<const word> from = pinned_store();
  const std::shared_ptr<word[]> to = device_words{raw_device<word>(store_words)};
  return {
      .prepare = [=] { fill_on_device(to.get(), store_words, new_addend(), nullptr); },
      .run =
          [=] { check(cudaMemcpy(to.get(), from.data(), from.size_bytes(), cudaMemcpyDefault)); },
      .correct = [=] { return holds_on_device(to.get(), store_words, 0, nullptr); }};
}

}  // namespace seam::bench
