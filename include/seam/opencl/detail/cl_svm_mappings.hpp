#pragma once

#include <cstddef>
#include <mutex>
#include <vector>

#include <seam/core/driver.hpp>
#include <seam/core/error_handler.hpp>

namespace seam::detail {

/// The mapped pieces of one coarse-grained SVM allocation. An unmap names only an address, and
/// NVIDIA's runtime does not count the maps of one, so overlapping readers have to share pieces.
///
/// `map(handover)` and `unmap(handover)` make the calls for one piece.
class cl_svm_mappings {
 public:
  cl_svm_mappings() {
    guards_.reserve(4);
    pieces_.reserve(4);
  }

  template <class Map, class Unmap>
  void begin(const handover& guard, Map&& map, Unmap&& unmap) {
    const std::lock_guard lock{mutex_};
    guards_.push_back(guard);
    try {
      for (std::size_t at = guard.offset; at < end_of(guard);) at = cover(at, guard, map, unmap);
    } catch (...) {
      guards_.pop_back();
      insist_on([&] { unmap_unused(guard, unmap); });
      throw;
    }
  }

  /// If this throws, the guard still stands.
  template <class Unmap>
  void end(const handover& guard, Unmap&& unmap) {
    const std::lock_guard lock{mutex_};
    auto same = guards_.begin();
    while (same->offset != guard.offset || same->bytes != guard.bytes) ++same;
    guards_.erase(same);
    try {
      unmap_unused(guard, unmap);
    } catch (...) {
      guards_.push_back(guard);
      throw;
    }
  }

 private:
  static std::size_t end_of(const handover& range) noexcept { return range.offset + range.bytes; }

  /// Makes the byte `at` mapped, and returns the first one after it that may not be.
  template <class Map, class Unmap>
  std::size_t cover(std::size_t at, const handover& guard, Map& map, Unmap& unmap) {
    if (pieces_.size() == pieces_.capacity()) pieces_.reserve(2 * pieces_.size());
    auto next = pieces_.begin();
    while (next != pieces_.end() && end_of(*next) <= at) ++next;
    handover piece = guard;
    if (next == pieces_.end() || next->offset > at) {
      const bool last = next == pieces_.end() || next->offset > end_of(guard);
      piece.offset = at;
      piece.bytes = (last ? end_of(guard) : next->offset) - at;
    } else if (guard.mode == access_mode::read_only || next->mode != access_mode::read_only) {
      return end_of(*next);
    } else {
      // A reader keeps this piece for another part of it. It comes back at the same address.
      piece.offset = next->offset;
      piece.bytes = next->bytes;
      piece.contents = true;
      unmap(piece);
      next = pieces_.erase(next);
    }
    map(piece);
    pieces_.insert(next, piece);
    return end_of(piece);
  }

  template <class Unmap>
  void unmap_unused(const handover& guard, Unmap& unmap) {
    for (auto piece = pieces_.begin(); piece != pieces_.end();) {
      bool used = false;
      for (const handover& other : guards_) {
        used = used || (other.offset < end_of(*piece) && piece->offset < end_of(other));
      }
      if (used) {
        ++piece;
      } else {
        piece->wait = guard.wait;
        unmap(*piece);
        piece = pieces_.erase(piece);
      }
    }
  }

  std::mutex mutex_;
  std::vector<handover> guards_;
  std::vector<handover> pieces_;  // Disjoint, in the order of their addresses.
};

}  // namespace seam::detail
