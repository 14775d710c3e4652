#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <utility>

#include <seam/core/size.hpp>

namespace seam::detail {

/// Best-fit bookkeeping over slabs, with splitting and coalescing. It knows a slab only as a size
/// and an `alignment`, and never touches its memory. Giving back allocates nothing.
template <class Slab>
class segment_heap {
 public:
  struct segment;

 private:
  using by_size = std::multimap<std::size_t, segment*>;

 public:
  struct segment {
    Slab* slab = nullptr;
    std::size_t offset = 0;
    std::size_t bytes = 0;
    segment* before = nullptr;  // The neighbours in the slab.
    segment* after = nullptr;
    typename by_size::node_type entry;  // Empty while the segment is free, and so in the map.
    typename by_size::iterator place;
  };

  /// Without `splits`, a request gets a whole slab of up to twice its size.
  explicit segment_heap(bool splits) noexcept : splits_{splits} {}

  /// A segment that is not free, for a slab that is still to be set.
  [[nodiscard]] static std::unique_ptr<segment> make_segment() {
    auto made = std::make_unique<segment>();
    by_size nursery;
    made->entry = nursery.extract(nursery.emplace(0, made.get()));
    return made;
  }

  [[nodiscard]] segment* best_fit(std::size_t bytes, std::size_t alignment) const noexcept {
    for (auto at = free_.lower_bound(bytes); at != free_.end(); ++at) {
      segment& candidate = *at->second;
      if (!splits_ && candidate.bytes / 2 > bytes) break;
      if (candidate.slab->alignment >= alignment &&
          padding(candidate, alignment) <= candidate.bytes - bytes) {
        return &candidate;
      }
    }
    return nullptr;
  }

  /// Takes the request out of the free segment that `best_fit` chose.
  [[nodiscard]] segment& take(segment& from, std::size_t bytes, std::size_t alignment) {
    const std::size_t lead = padding(from, alignment);
    auto aligned = lead != 0 ? make_segment() : nullptr;
    auto rest = splits_ && lead + bytes < from.bytes ? make_segment() : nullptr;
    unlist(from);
    segment* taken = &from;
    if (aligned) {
      taken = &split(from, lead, *aligned.release());
      list(from);
    }
    if (rest) list(split(*taken, bytes, *rest.release()));
    return *taken;
  }

  void give_back(segment& freed) noexcept {
    segment* merged = &freed;
    if (is_free(freed.after)) {
      unlist(*freed.after);
      swallow_next(freed);
    }
    if (is_free(freed.before)) {
      merged = freed.before;
      unlist(*merged);
      swallow_next(*merged);
    }
    list(*merged);
  }

  /// Removes the largest slab that is wholly free, if there is one.
  [[nodiscard]] std::unique_ptr<segment> take_idle_slab() noexcept {
    for (auto at = free_.rbegin(); idle_bytes_ != 0 && at != free_.rend(); ++at) {
      if (segment* const candidate = at->second; is_whole(*candidate)) {
        unlist(*candidate);
        return std::unique_ptr<segment>{candidate};
      }
    }
    return nullptr;
  }

  /// The size of the slabs that are wholly free.
  [[nodiscard]] std::size_t idle_bytes() const noexcept { return idle_bytes_; }

 private:
  static bool is_free(const segment* part) noexcept { return part != nullptr && !part->entry; }
  static bool is_whole(const segment& part) noexcept { return !part.before && !part.after; }

  static std::size_t padding(const segment& part, std::size_t alignment) noexcept {
    return round_up(part.offset, alignment) - part.offset;
  }

  static segment& split(segment& head, std::size_t bytes, segment& tail) noexcept {
    tail.slab = head.slab;
    tail.offset = head.offset + bytes;
    tail.bytes = std::exchange(head.bytes, bytes) - bytes;
    tail.before = &head;
    tail.after = std::exchange(head.after, &tail);
    if (tail.after != nullptr) tail.after->before = &tail;
    return tail;
  }

  static void swallow_next(segment& head) noexcept {
    const std::unique_ptr<segment> tail{head.after};
    head.bytes += tail->bytes;
    head.after = tail->after;
    if (head.after != nullptr) head.after->before = &head;
  }

  void list(segment& part) noexcept {
    part.entry.key() = part.bytes;
    part.place = free_.insert(std::exchange(part.entry, {}));
    if (is_whole(part)) idle_bytes_ += part.bytes;
  }

  void unlist(segment& part) noexcept {
    part.entry = free_.extract(part.place);
    if (is_whole(part)) idle_bytes_ -= part.bytes;
  }

  bool splits_;
  by_size free_;
  std::size_t idle_bytes_ = 0;
};

}  // namespace seam::detail
