#pragma once

#include <atomic>
#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <type_traits>

#include <seam/memory/detail/spin_lock.hpp>
#include <seam/platform/shared_by_key.hpp>
#include <seam/transfer/staging_link.hpp>

namespace seam::detail {

/// The pinned memory for the rings of all engines of one device. A lane borrows a ring only while
/// it has work. Unpinning waits for the whole device, so rings are kept until the last engine ends.
template <staging_link Link>
class ring_store {
  struct ring {
    typename Link::pinned_memory memory;
    std::size_t bytes = 0;
  };

 public:
  /// One ring or none. It is a list so that a ring changes hands without an allocation.
  using borrowed = std::list<ring>;

  [[nodiscard]] static std::shared_ptr<ring_store> of(const typename Link::endpoint& endpoint) {
    if constexpr (requires { endpoint.place(); }) {
      using place = std::remove_cvref_t<decltype(endpoint.place())>;
      return shared_by_key<ring_store, place>::get(endpoint.place());
    } else {
      return std::make_shared<ring_store>();
    }
  }

  [[nodiscard]] std::size_t pinned_bytes() const noexcept { return pinned_; }

  /// The spare ring of that size that was used last, or else a new one.
  [[nodiscard]] borrowed take(std::size_t bytes, const typename Link::endpoint& endpoint) {
    borrowed taken;
    std::unique_lock lock{lock_};
    for (auto each = spare_.begin(); each != spare_.end(); ++each) {
      if (each->bytes != bytes) continue;
      taken.splice(taken.begin(), spare_, each);
      return taken;
    }
    lock.unlock();
    taken.push_back({endpoint.allocate_pinned(bytes), bytes});
    pinned_ += bytes;
    return taken;
  }

  /// Leaves `unused` empty. The link must have finished with it.
  void put(borrowed& unused) noexcept {
    if (unused.empty()) return;
    const std::lock_guard lock{lock_};
    spare_.splice(spare_.begin(), unused);
  }

  /// Counts a copy that could do without a ring, and says whether it should have one. Pinning takes
  /// longer than the driver's own copy of twice as many bytes, so a program that copies less than
  /// that in all is better off without.
  [[nodiscard]] bool pays_for(std::size_t copy_bytes, std::size_t ring_bytes) noexcept {
    return pinned_ != 0 || (copied_without_ += copy_bytes) > 2 * ring_bytes;
  }

 private:
  spin_lock lock_;
  borrowed spare_;
  std::atomic<std::size_t> pinned_{0};
  std::atomic<std::size_t> copied_without_{0};
};

}  // namespace seam::detail
