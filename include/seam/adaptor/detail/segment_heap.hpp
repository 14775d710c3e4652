#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <new>
#include <utility>

#include <seam/memory/driver.hpp>
#include <seam/shape/size.hpp>

namespace seam::detail {

/// Best-fit bookkeeping over slabs, with splitting and coalescing. It knows a slab only by its
/// `bytes`, `alignment`, `home` and `address`, and never touches its memory.
template <class Slab>
class segment_heap {
 public:
  struct segment;

 private:
  /// Free segments, by the kind of their slab and then by size.
  using by_size = std::multimap<std::pair<std::size_t, std::size_t>, segment*>;

 public:
  struct segment {
    Slab* slab = nullptr;
    std::size_t offset = 0;
    std::size_t bytes = 0;
    segment* before = nullptr;  // The neighbours in the slab.
    segment* after = nullptr;
    typename by_size::iterator place{};
    bool free = false;
    bool listed = false;  // Whether `place` is valid.
  };

  /// The records of a new slab. They are made before it is bought, so that adding it cannot fail.
  struct slab_records {
    std::unique_ptr<segment> whole = std::make_unique<segment>();
    by_size entry{typename by_size::value_type{}};
  };

  /// Without `splits`, a request gets a whole slab.
  explicit segment_heap(bool splits) noexcept : splits_{splits} {}

  [[nodiscard]] static bool is_whole(const segment& part) noexcept {
    return part.before == nullptr && part.after == nullptr;
  }

  /// Takes over a slab, and returns the free segment that covers it.
  segment& add(std::unique_ptr<Slab> added, slab_records records) noexcept {
    segment& whole = *records.whole.release();
    whole.bytes = added->bytes;
    whole.slab = added.release();
    entries_of_busy_slabs_.merge(records.entry);
    list(whole);
    return whole;
  }

  /// The shortest free segment that holds the request, among the slabs of its side and alignment.
  /// Null if there is none.
  [[nodiscard]] segment* best_fit(const allocation_request& request) const noexcept {
    const std::size_t kind = kind_of(request.alignment, request.home);
    segment* const part = shortest(parts_, kind, request.bytes);
    segment* const whole = shortest(idle_, kind, request.bytes);
    return part == nullptr || (whole != nullptr && whole->bytes < part->bytes) ? whole : part;
  }

  /// A free segment of any slab that holds the request and the padding that aligns it, or null.
  [[nodiscard]] segment* any_fit(const allocation_request& request) const noexcept {
    for (const by_size* const free : {&parts_, &idle_}) {
      for (auto group = free->begin(); group != free->end();) {
        const std::size_t kind = group->first.first;
        for (const std::size_t bytes : {request.bytes, request.bytes + request.alignment}) {
          segment* const found = shortest(*free, kind, bytes);
          if (found != nullptr && padding(*found, request) + request.bytes <= found->bytes) {
            return found;
          }
        }
        group = free->lower_bound({kind + 1, 0});
      }
    }
    return nullptr;
  }

  /// Cuts the request from the start of a free segment that fits it.
  [[nodiscard]] segment& take(segment& from, const allocation_request& request) {
    const std::size_t skip = splits_ ? padding(from, request) : 0;
    const std::size_t cut = round_up(request.bytes, from.slab->alignment);
    auto aligned = skip != 0 ? std::make_unique<segment>() : nullptr;
    auto rest = splits_ && skip + cut < from.bytes ? std::make_unique<segment>() : nullptr;
    unlist(from);
    segment& taken = aligned ? split(from, skip, *aligned.release()) : from;
    if (rest) list(split(taken, cut, *rest.release()));
    if (&taken != &from) list(from);
    return taken;
  }

  void give_back(segment& freed) noexcept {
    segment* merged = &freed;
    if (freed.after != nullptr && freed.after->free) {
      unlist(*freed.after);
      swallow_next(freed);
    }
    if (freed.before != nullptr && freed.before->free) {
      merged = freed.before;
      unlist(*merged);
      swallow_next(*merged);
    }
    list(*merged);
  }

  /// Removes a slab that is wholly free and that `accept(slab)` takes, the largest of its kind.
  template <class Accept>
  [[nodiscard]] std::unique_ptr<Slab> take_idle_slab(Accept accept) noexcept {
    for (auto each = idle_.rbegin(); each != idle_.rend(); ++each) {
      if (!accept(*each->second->slab)) continue;
      const std::unique_ptr<segment> whole{each->second};
      idle_.erase(whole->place);
      idle_bytes_ -= whole->bytes;
      return std::unique_ptr<Slab>{whole->slab};
    }
    return nullptr;
  }

  /// The size of the slabs that are wholly free.
  [[nodiscard]] std::size_t idle_bytes() const noexcept { return idle_bytes_; }

 private:
  /// One number for an alignment and a side.
  static std::size_t kind_of(std::size_t alignment, side home) noexcept {
    return alignment + (home == side::device ? 1 : 0);
  }

  static segment* shortest(const by_size& free, std::size_t kind, std::size_t bytes) noexcept {
    const auto found = free.lower_bound({kind, bytes});
    return found != free.end() && found->first.first == kind ? found->second : nullptr;
  }

  static std::size_t padding(const segment& part, const allocation_request& request) noexcept {
    return (0 - (part.slab->address + part.offset)) & (request.alignment - 1);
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
    part.free = true;
    const std::pair key{kind_of(part.slab->alignment, part.slab->home), part.bytes};
    if (is_whole(part)) {
      part.place = reuse(entries_of_busy_slabs_.extract(entries_of_busy_slabs_.begin()), idle_,
                         {key, &part});
      idle_bytes_ += part.bytes;
    } else if (spare_entry_) {
      part.place = reuse(std::exchange(spare_entry_, {}), parts_, {key, &part});
    } else {
      try {
        part.place = parts_.emplace(key, &part);
      } catch (const std::bad_alloc&) {
        return;  // It is found again when it joins a neighbour.
      }
    }
    part.listed = true;
  }

  static typename by_size::iterator reuse(typename by_size::node_type entry, by_size& into,
                                          const typename by_size::value_type& value) noexcept {
    entry.key() = value.first;
    entry.mapped() = value.second;
    return into.insert(std::move(entry));
  }

  void unlist(segment& part) noexcept {
    part.free = false;
    if (!std::exchange(part.listed, false)) return;
    if (is_whole(part)) {
      entries_of_busy_slabs_.insert(idle_.extract(part.place));
      idle_bytes_ -= part.bytes;
    } else {
      spare_entry_ = parts_.extract(part.place);
    }
  }

  bool splits_;
  by_size parts_;                  // Free segments of slabs that are partly in use.
  by_size idle_;                   // Slabs that are wholly free.
  by_size entries_of_busy_slabs_;  // Kept, so that a slab can become idle with no allocation.
  typename by_size::node_type spare_entry_;
  std::size_t idle_bytes_ = 0;
};

}  // namespace seam::detail
