#pragma once

#include <cstddef>

#include <seam/memory/basic_policy.hpp>
#include <seam/shape/size.hpp>

namespace seam {

/// The slots that a policy keeps from scratchpads and pipelines that have ended, so that a repeated
/// pass allocates nothing. It keeps up to 128 MiB in up to 64 allocations, and frees them if an
/// allocation runs out of memory. `host` and the adaptors keep none; a `pool` has its own `trim`.
/// The memory in which the boxes of copies are packed is kept here too.
template <backend B>
class slot_cache {
 public:
  /// A handle to the cache of `policy`.
  explicit slot_cache(const B& policy) noexcept : policy_{policy} {}

  /// The memory that it holds now.
  [[nodiscard]] std::size_t bytes() const noexcept {
    if constexpr (exists) {
      return cache().unused_bytes();
    } else {
      return 0;
    }
  }

  /// Frees all of it.
  void release() const noexcept {
    if constexpr (exists) detail::destroy_blocks(cache().flush());
  }

  /// Changes the most that it may hold. 0 turns it off.
  void set_limit([[maybe_unused]] size_arg most_bytes) const noexcept {
    if constexpr (exists) {
      cache().set_limit(most_bytes);
      detail::destroy_blocks(cache().surplus());
    }
  }

 private:
  static constexpr bool exists = requires(typename B::driver_type& d) { d.caches_slots(); };

  [[nodiscard]] auto& cache() const noexcept { return detail::internals::of(policy_).cache(); }

  B policy_;
};

}  // namespace seam
