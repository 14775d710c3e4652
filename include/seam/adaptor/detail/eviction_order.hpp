#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>

#include <seam/memory/detail/intrusive_list.hpp>

namespace seam::detail {

/// What `eviction_order` keeps in each of its entries, for as long as that exists.
struct eviction_entry {
  std::uint64_t last_use = 0;  // 0 for none.
  std::size_t weight = 0;      // Its bytes, while it is in the order.
  std::uint64_t added_at = 0;  // The bytes that had been added before it.
  bool is_hot = false;
  list_links<eviction_entry> links;
};

/// Decides which buffer leaves the device next, by the rule LIRS (Jiang and Zhang, 2002). Every
/// call takes constant time on average.
///
/// Most of the room is for *hot* entries, which came back soon after their last use. The others
/// pass through the rest of it. An entry turns hot when it returns sooner than the least recently
/// used hot one has. On a cycle that never happens, so the hot entries stay and only the others
/// move, whereas evicting the least recently used would move them all.
///
/// Further uses of a passing entry do not make it hot: several loans in a row, or a prefetch and
/// its loan, say nothing about when it will be needed next. Such uses must find it still there. So
/// the passing room grows with each entry that returns soon after it left, and slowly shrinks with
/// the others. At its largest, the rule is that of the least recently used.
class eviction_order {
 public:
  /// `least_passing` is at most half of `room`.
  void set_room(std::size_t room, std::size_t least_passing) noexcept {
    room_ = room;
    least_passing_ = least_passing;
    set_passing_room(passing_room_);
  }

  /// Whether an entry that is not in the order would be hot if it came in now.
  [[nodiscard]] bool would_be_hot(const eviction_entry& entry, std::size_t weight) const noexcept {
    return weight <= hot_room() && (hot_bytes_ + weight <= hot_room() || returns_soon(entry));
  }

  void add(eviction_entry& entry, std::size_t weight, bool hot) noexcept {
    const bool left_too_soon = returns_soon(entry);
    entry = {++clock_, weight, added_bytes_, hot, {}};
    added_bytes_ += weight;
    push(entry);
    constexpr std::size_t slowly = 64;
    set_passing_room(left_too_soon ? passing_room_ + weight
                                   : passing_room_ - std::min(passing_room_, weight / slowly));
  }

  /// It does nothing for an entry that is not in the order.
  void remove(eviction_entry& entry) noexcept {
    if (hot_.remove(entry)) hot_bytes_ -= entry.weight;
    passing_.remove(entry);
    held_.remove(entry);
  }

  /// Notes a use of an entry that is in the order.
  void touch(eviction_entry& entry) noexcept {
    entry.last_use = ++clock_;
    if (entry.links.list == &held_) return;
    remove(entry);
    // One that is still in use after all the room has turned over is not passing.
    entry.is_hot = entry.is_hot || added_bytes_ - entry.added_at > room_;
    push(entry);
    set_passing_room(passing_room_);
  }

  /// Tells that an entry can leave again.
  void release(eviction_entry& entry) noexcept {
    if (!held_.remove(entry)) return;
    push(entry);
    set_passing_room(passing_room_);
  }

  /// Whether no entry has been used since this one.
  [[nodiscard]] bool is_latest(const eviction_entry& entry) const noexcept {
    return entry.last_use == clock_;
  }

  /// Calls `accept` for the entries in the order in which they should leave, until it is true.
  /// Those that `is_held` takes are set aside instead, until `release`, so that no search meets
  /// them twice.
  template <std::predicate<eviction_entry&> Held, std::predicate<eviction_entry&> Accept>
  void search(Held is_held, Accept accept) {
    for (const list* const each : {&passing_, &hot_}) {
      for (eviction_entry *next = each->front(), *at = next; at != nullptr; at = next) {
        next = at->links.next;
        if (!is_held(*at)) {
          if (accept(*at)) return;
        } else {
          remove(*at);
          held_.push(*at);
        }
      }
    }
  }

  /// The first of the entries that are set aside, which are linked through `links`.
  [[nodiscard]] const eviction_entry* first_held() const noexcept { return held_.front(); }

 private:
  using list = intrusive_list<eviction_entry, &eviction_entry::links>;

  [[nodiscard]] std::size_t hot_room() const noexcept { return room_ - passing_room_; }

  [[nodiscard]] bool returns_soon(const eviction_entry& entry) const noexcept {
    return !hot_.empty() && entry.last_use > hot_.front()->last_use;
  }

  void push(eviction_entry& entry) noexcept {
    (entry.is_hot ? hot_ : passing_).push(entry);
    if (entry.is_hot) hot_bytes_ += entry.weight;
  }

  void set_passing_room(std::size_t bytes) noexcept {
    passing_room_ = std::clamp(bytes, least_passing_, room_);
    while (hot_bytes_ > hot_room()) {
      eviction_entry& oldest = *hot_.front();
      remove(oldest);
      oldest.is_hot = false;
      push(oldest);
    }
  }

  list hot_;  // The least recently used first.
  list passing_;
  list held_;
  std::size_t hot_bytes_ = 0;
  std::size_t room_ = 0;
  std::size_t passing_room_ = 0;
  std::size_t least_passing_ = 0;
  std::uint64_t clock_ = 0;
  std::uint64_t added_bytes_ = 0;
};

}  // namespace seam::detail
