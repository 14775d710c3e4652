#pragma once

#include <algorithm>
#include <cstddef>

namespace seam::detail {

/// How many chunks a cache may hold beyond its limit, because writes on their way will fill them.
/// Evicting such a chunk would write it twice. The cache's lock guards this too.
class write_room {
 public:
  /// The cache's limit and this room together stay within `ceiling` chunks.
  explicit write_room(std::size_t ceiling) noexcept : ceiling_{ceiling} {}

  /// Pushes on their way have begun so many chunks.
  void expect_pushes(double chunks) noexcept {
    const auto room = static_cast<std::size_t>(std::min(chunks, static_cast<double>(ceiling_)));
    for_pushes_ = std::max(for_pushes_, room);
  }

  /// A copy may fill so many chunks. Their room lasts until its bytes have been written.
  void expect_copy(std::size_t bytes, std::size_t chunks) noexcept {
    awaited_bytes_ += bytes;
    for_copies_ = std::min(for_copies_ + chunks, ceiling_);
  }

  void expect_no_copy() noexcept { awaited_bytes_ = for_copies_ = 0; }

  void note_written(std::size_t bytes) noexcept {
    awaited_bytes_ -= std::min(awaited_bytes_, bytes);
    if (awaited_bytes_ == 0) for_copies_ = 0;
  }

  /// How many dirty chunks do not count against the cache's `limit`.
  [[nodiscard]] std::size_t beyond(std::size_t limit) const noexcept {
    return std::min(for_pushes_ + for_copies_, ceiling_ - std::min(ceiling_, limit));
  }

 private:
  std::size_t ceiling_;
  std::size_t for_pushes_ = 0;
  std::size_t for_copies_ = 0;
  std::size_t awaited_bytes_ = 0;  // What the copies on their way have yet to write.
};

}  // namespace seam::detail
