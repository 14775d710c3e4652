#pragma once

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
  list_links<eviction_entry> links;
};

/// Decides which buffer leaves the device next, by the rule LIRS (Jiang and Zhang, 2002). Every
/// call takes constant time, apart from the entries that it skips or demotes.
///
/// Most of the room is for *hot* entries, which came back soon after their last use. The others
/// pass through the rest of it, first in and first out. An entry turns hot when it returns sooner
/// than the least recently used hot one has. On a cycle that never happens, so the hot entries stay
/// and only the others move, whereas evicting the least recently used would move them all.
///
/// As in the rule 2Q, further uses of a passing entry do not make it hot. Two loans in a row, or a
/// prefetch and its loan, say nothing about when it will be needed next.
class eviction_order {
 public:
  /// Sets the bytes that the hot entries may have.
  void set_hot_room(std::size_t bytes) noexcept {
    hot_room_ = bytes;
    demote();
  }

  /// Whether an entry that is not in the order would be hot if it came in now.
  [[nodiscard]] bool would_be_hot(const eviction_entry& entry, std::size_t weight) const noexcept {
    if (weight > hot_room_) return false;
    return hot_bytes_ + weight <= hot_room_ || entry.last_use > hot_.front()->last_use;
  }

  void add(eviction_entry& entry, std::size_t weight, bool hot) noexcept {
    entry.weight = weight;
    entry.last_use = ++clock_;
    (hot ? hot_ : passing_).push(entry);
    if (hot) hot_bytes_ += weight;
    demote();
  }

  /// It does nothing for an entry that is not in the order.
  void remove(eviction_entry& entry) noexcept {
    if (hot_.remove(entry)) hot_bytes_ -= entry.weight;
    passing_.remove(entry);
  }

  /// Notes a use of an entry that is in the order.
  void touch(eviction_entry& entry) noexcept {
    entry.last_use = ++clock_;
    if (hot_.remove(entry)) hot_.push(entry);
  }

  [[nodiscard]] bool is_passing(const eviction_entry& entry) const noexcept {
    return entry.links.list == &passing_;
  }

  /// Whether no entry has been used since this one.
  [[nodiscard]] bool is_latest(const eviction_entry& entry) const noexcept {
    return entry.last_use == clock_;
  }

  /// The first entry that `accept` takes, in the order in which they should leave; or null.
  template <std::predicate<eviction_entry&> Accept>
  eviction_entry* find(Accept accept) const {
    for (eviction_entry* const first : {passing_.front(), hot_.front()}) {
      for (eviction_entry* each = first; each != nullptr; each = each->links.next) {
        if (accept(*each)) return each;
      }
    }
    return nullptr;
  }

 private:
  void demote() noexcept {
    while (hot_bytes_ > hot_room_) {
      eviction_entry& oldest = *hot_.pop();
      hot_bytes_ -= oldest.weight;
      passing_.push(oldest);
    }
  }

  intrusive_list<eviction_entry, &eviction_entry::links> hot_;  // The least recently used first.
  intrusive_list<eviction_entry, &eviction_entry::links> passing_;
  std::size_t hot_bytes_ = 0;
  std::size_t hot_room_ = 0;
  std::uint64_t clock_ = 0;
};

}  // namespace seam::detail
