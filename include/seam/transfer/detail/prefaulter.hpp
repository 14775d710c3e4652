#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>

#include <seam/memory/detail/spin_lock.hpp>
#include <seam/platform/pages.hpp>
#include <seam/shape/size.hpp>

namespace seam::detail {

/// Faults in the untouched pages of an array ahead of the downloads into it. One call for many
/// pages is cheaper than a fault for each, and threads that fault on the same huge page would each
/// clear one. It changes no byte, so it does not matter if it is late or is left out.
class prefaulter {
 public:
  /// Notes that `range` of `array` is about to be written.
  void expect(std::span<std::byte> array, std::span<std::byte> range) noexcept {
    if (range.size() < smallest_range) return;
    const std::uintptr_t begin = address_of(range.data());
    const std::uintptr_t end = begin + range.size();
    const bool sequential =
        expected_end_.load(std::memory_order_relaxed) == begin && range.data() != array.data();
    if (!sequential && !is_untouched(&range[range.size() / 2])) return;

    const std::lock_guard lock{lock_};
    expected_end_.store(end, std::memory_order_relaxed);
    if (!sequential) next_ = begin;
    end_ = sequential ? std::min(round_up(end + lookahead, huge_page_bytes),
                                 address_of(array.data()) + array.size())
                      : end;
    pending_.store(next_ < end_, std::memory_order_relaxed);
  }

  /// Faults in up to one huge page's worth. Returns false if nothing was left.
  bool step() noexcept {
    if (!pending_.load(std::memory_order_relaxed)) return false;
    std::unique_lock lock{lock_};
    if (next_ >= end_) return false;
    const std::uintptr_t begin = next_;
    const std::uintptr_t end = next_ = std::min(round_up(begin + 1, huge_page_bytes), end_);
    pending_.store(next_ < end_, std::memory_order_relaxed);
    lock.unlock();
    commit_pages(reinterpret_cast<void*>(begin), end - begin);
    return true;
  }

 private:
  static constexpr std::size_t smallest_range = std::size_t{512} << 10;
  static constexpr std::size_t lookahead = std::size_t{32} << 20;

  spin_lock lock_;
  std::uintptr_t next_ = 0;
  std::uintptr_t end_ = 0;
  std::atomic<std::uintptr_t> expected_end_{0};  // Of the last untouched range.
  std::atomic<bool> pending_{false};
};

}  // namespace seam::detail
