#pragma once

#include <algorithm>
#include <cstddef>
#include <mutex>
#include <span>
#include <vector>

#include <seam/memory/driver.hpp>
#include <seam/memory/error_handler.hpp>

namespace seam::detail {

/// The mapped pieces of one coarse-grained SVM allocation. An unmap names only an address, and
/// NVIDIA's runtime does not count the maps of one, so overlapping readers have to share pieces.
///
/// `map(handover)` and `unmap(handover)` make the calls for one piece.
class cl_svm_mappings {
 public:
  cl_svm_mappings() { pieces_.reserve(4); }

  template <class Map, class Unmap>
  void begin(const handover& guard, Map&& map, Unmap&& unmap) {
    const std::lock_guard lock{mutex_};
    try {
      for (std::size_t at = guard.offset; at < end_of(guard);) at = cover(at, guard, map, unmap);
    } catch (...) {
      insist_on([&] { unmap_unused(guard, unmap); });
      throw;
    }
    count(guard, 1);
  }

  /// If this throws, the guard still stands.
  template <class Unmap>
  void end(const handover& guard, Unmap&& unmap) {
    const std::lock_guard lock{mutex_};
    count(guard, -1);
    try {
      unmap_unused(guard, unmap);
    } catch (...) {
      count(guard, 1);
      throw;
    }
  }

 private:
  struct mapped_piece : handover {
    long guards = 0;     // Those that overlap it.
    bool mapped = true;  // False only after a call has failed part way.
  };

  static std::size_t end_of(const handover& range) noexcept { return range.offset + range.bytes; }

  /// The first piece that ends after the byte `at`.
  std::vector<mapped_piece>::iterator first_reaching(std::size_t at) noexcept {
    return std::partition_point(pieces_.begin(), pieces_.end(),
                                [=](const handover& piece) { return end_of(piece) <= at; });
  }

  std::span<mapped_piece> overlapping(const handover& guard) noexcept {
    const auto first = first_reaching(guard.offset);
    return {first, std::partition_point(first, pieces_.end(), [&](const handover& piece) {
              return piece.offset < end_of(guard);
            })};
  }

  void count(const handover& guard, long change) noexcept {
    for (mapped_piece& piece : overlapping(guard)) piece.guards += change;
  }

  /// Makes the byte `at` mapped, and returns the first one after it that may not be.
  template <class Map, class Unmap>
  std::size_t cover(std::size_t at, const handover& guard, Map& map, Unmap& unmap) {
    if (pieces_.size() == pieces_.capacity()) pieces_.reserve(2 * pieces_.size());
    const auto next = first_reaching(at);
    mapped_piece piece{guard};
    if (next == pieces_.end() || next->offset > at) {
      const bool last = next == pieces_.end() || next->offset > end_of(guard);
      piece.offset = at;
      piece.bytes = (last ? end_of(guard) : next->offset) - at;
      map(piece);
      return end_of(*pieces_.insert(next, piece));
    }
    const bool writes = guard.mode != access_mode::read_only;
    if (!next->mapped || (writes && next->mode == access_mode::read_only)) {
      // A reader keeps this piece for another part of it. It comes back at the same address.
      piece.offset = next->offset;
      piece.bytes = next->bytes;
      piece.contents = true;
      piece.guards = next->guards;
      if (next->mapped) unmap(piece);
      next->mapped = false;
      map(piece);
      *next = piece;
    }
    return end_of(*next);
  }

  template <class Unmap>
  void unmap_unused(const handover& guard, Unmap& unmap) {
    for (mapped_piece& piece : overlapping(guard)) {
      if (piece.guards != 0 || !piece.mapped) continue;
      piece.wait = guard.wait;
      unmap(piece);
      piece.mapped = false;
    }
    std::erase_if(pieces_,
                  [](const mapped_piece& piece) { return !piece.mapped && piece.guards == 0; });
  }

  // Held across the calls, which must not overlap for one piece. They wait for kernels only if the
  // guard is on the whole allocation, and then so would every other guard on it.
  std::mutex mutex_;
  std::vector<mapped_piece> pieces_;  // Disjoint, in the order of their addresses.
};

}  // namespace seam::detail
