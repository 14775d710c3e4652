#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <utility>

#include <seam/memory/detail/block.hpp>

namespace seam::detail {

/// Keeps freed blocks, with their records, for later requests. This version keeps only the slots
/// of scratchpads. A pool specialises it.
template <class D>
class block_cache {
 public:
  explicit block_cache(domain<D>& /*of*/) noexcept {}

  /// A spare block that serves the request, or null.
  block<D>* take(const allocation_request& request) noexcept {
    if (!request.for_slots) return nullptr;
    const std::lock_guard lock{mutex_};
    for (block<D>** link = &newest_; *link != nullptr; link = &(*link)->next) {
      if ((*link)->capacity != request.bytes || (*link)->size_class != class_of(request)) continue;
      bytes_ -= request.bytes;
      return std::exchange(*link, (*link)->next);
    }
    return nullptr;
  }

  /// Offers a freed block. Returns false if it is not wanted.
  bool put(block<D>& freed) noexcept {
    if (freed.size_class == 0) return false;
    const std::lock_guard lock{mutex_};
    if (freed.capacity > limit_) return false;
    freed.next = std::exchange(newest_, &freed);
    bytes_ += freed.capacity;
    return true;
  }

  /// The blocks that have to be freed to keep within the limits, as a list. The oldest go.
  block<D>* surplus() noexcept {
    const std::lock_guard lock{mutex_};
    return cut_to(limit_);
  }

  /// Called after `take` found nothing. A pool rounds `request` up, and returns a list of blocks to
  /// free first. Free them and call again, until it returns null.
  block<D>* make_room(allocation_request& /*request*/) noexcept { return nullptr; }

  /// Notes the block that was then made. `request` is as it stood before rounding.
  void note_new(block<D>& made, const allocation_request& request) noexcept {
    if (request.for_slots) made.size_class = class_of(request);
  }

  /// Gives up spare blocks as a list. Free them; repeat until null.
  block<D>* flush() noexcept {
    const std::lock_guard lock{mutex_};
    return cut_to(0);
  }

  [[nodiscard]] std::size_t unused_bytes() const noexcept {
    const std::lock_guard lock{mutex_};
    return bytes_;
  }

  /// False if ending the policy now would need a fence on a queue that is being captured.
  [[nodiscard]] static bool can_end() noexcept { return true; }

  /// Free the `surplus` afterwards.
  void set_limit(std::size_t bytes) noexcept {
    const std::lock_guard lock{mutex_};
    limit_ = bytes;
  }

 private:
  static constexpr std::size_t most_blocks = 64;

  /// `take` compares sizes itself, so the class only tells alignments apart. It is never 0, which
  /// marks a block that is not cached.
  static std::uint32_t class_of(const allocation_request& request) noexcept {
    return static_cast<std::uint32_t>(std::bit_width(request.alignment));
  }

  block<D>* cut_to(std::size_t limit) noexcept {
    block<D>** link = &newest_;
    bytes_ = 0;
    for (std::size_t kept = 0; *link != nullptr; link = &(*link)->next) {
      if (kept++ == most_blocks || (*link)->capacity > limit - bytes_) break;
      bytes_ += (*link)->capacity;
    }
    return std::exchange(*link, nullptr);
  }

  mutable std::mutex mutex_;
  block<D>* newest_ = nullptr;
  std::size_t bytes_ = 0;

  std::size_t limit_ = std::size_t{128} << 20U;
};

}  // namespace seam::detail
