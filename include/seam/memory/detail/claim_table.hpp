#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include <seam/memory/detail/claim.hpp>
#include <seam/memory/detail/range_tree.hpp>
#include <seam/memory/detail/timeline.hpp>
#include <seam/shape/size.hpp>

namespace seam::detail {

/// The ownership table of one allocation: many readers or one writer for each range.
///
/// The claims that are held lie in a tree, so that there may be any number of them. Those that have
/// ended with work pending lie in a short list. Entries are reused, so a steady state allocates
/// nothing.
class claim_table {
 public:
  claim_table() = default;
  claim_table(const claim_table&) = delete;
  claim_table& operator=(const claim_table&) = delete;

  /// No claim may still be held.
  ~claim_table() {
    clear();
    while (spare_ != nullptr) delete std::exchange(spare_, spare_->next);
  }

  /// A held claim. Its range and its access must stay as they are.
  [[nodiscard]] claim& operator[](claim_id id) noexcept { return entry_of(id); }

  /// The work that `wanted` must come after, or nothing if it has to wait for another claim to end.
  /// @throws coherence_error if a held claim conflicts with it.
  [[nodiscard]] std::optional<ticket> work_before(const claim& wanted, bool splittable) const {
    bool waits = false;
    for_each_conflict(wanted, splittable, [&](const claim& other) {
      if (wanted.passes(other)) return;
      if (!wanted.waits_for(other)) throw_conflict(wanted, other);
      waits = true;
    });
    if (waits) return std::nullopt;
    return pending_work(wanted, splittable);
  }

  /// The same, whatever claims are held.
  [[nodiscard]] ticket pending_work(const claim& wanted, bool splittable) const noexcept {
    ticket work = busy_until_;
    for (const entry* other = pending_; other != nullptr; other = other->next) {
      if (wanted.conflicts_with(*other, splittable)) work = std::max(work, other->work);
    }
    return work;
  }

  /// Calls `visit(claim)` for the held claims that conflict with `wanted`.
  template <class Visit>
  void for_each_conflict(const claim& wanted, bool splittable, Visit visit) const {
    const std::size_t opposed = wanted.holder == side::host ? held_ - on_host_ : on_host_;
    // Without `splittable`, a claim also conflicts with ranges that it does not overlap: with any
    // claim of the other side, and with a last loan that is taking the whole allocation back.
    if (!splittable && (opposed != 0 || held_ == 1)) {
      return tree_.for_each([&](const claim& other) {
        if (other.returning || wanted.conflicts_with(other, false)) visit(other);
      });
    }
    tree_.for_each_overlap(wanted.begin(), wanted.end(), !wanted.writes(), [&](const claim& other) {
      if (wanted.shares_blocks_with(other)) visit(other);
    });
  }

  /// The first held claim that `accept` takes, or null.
  template <class Accept>
  const claim* find_held(Accept accept) const {
    return tree_.find(accept);
  }

  /// Holds `wanted`, and forgets the claims whose work is no later than `passed`.
  claim_id hold(const claim& wanted, ticket passed) {
    forget_pending([=](const claim& old) { return old.work <= passed; });
    entry& made = take_entry();
    static_cast<claim&>(made) = wanted;
    if (wanted.change.blocks != nullptr) made.blocks = wanted.change.blocks->shared_from_this();
    tree_.insert(made);
    ++held_;
    if (made.holder == side::host) ++on_host_;
    return address_of(&made);
  }

  /// Ends a held claim. Its range stays in use until `work` is over.
  void end(claim_id id, ticket work) noexcept {
    entry& ended = entry_of(id);
    tree_.erase(ended);
    --held_;
    if (ended.holder == side::host) --on_host_;
    if (work == 0) return recycle(ended);
    ended.work = work;
    absorb_into(ended);
    ended.next = std::exchange(pending_, &ended);
    ++pending_count_;
  }

  [[nodiscard]] std::size_t held() const noexcept { return held_; }

  /// The last work of the pending claims.
  [[nodiscard]] ticket last_work() const noexcept {
    ticket work = busy_until_;
    for (const entry* each = pending_; each != nullptr; each = each->next) {
      work = std::max(work, each->work);
    }
    return work;
  }

  /// Replaces the pending claims by `work`, which may be using all of the allocation.
  void reset_pending(ticket work) noexcept {
    forget_pending([](const claim& /*old*/) { return true; });
    busy_until_ = work;
  }

  /// Forgets the pending claims.
  void clear() noexcept { reset_pending(0); }

 private:
  struct entry : claim {
    tree_links<entry> links;                   // While it is held.
    entry* next = nullptr;                     // While it is pending or spare.
    std::shared_ptr<const block_list> blocks;  // Keeps those of `change` alive.
  };

  static constexpr std::uint8_t max_pending = 64;
  static constexpr std::uint8_t max_spare = 64;

  static entry& entry_of(claim_id id) noexcept {
    return *reinterpret_cast<entry*>(static_cast<std::uintptr_t>(id));
  }

  entry& take_entry() {
    if (spare_ == nullptr) return *new entry;
    --spare_count_;
    return *std::exchange(spare_, spare_->next);
  }

  void recycle(entry& unused) noexcept {
    if (spare_count_ == max_spare) return delete &unused;
    ++spare_count_;
    unused.blocks.reset();
    unused.next = std::exchange(spare_, &unused);
  }

  template <class Condition>
  void forget_pending(Condition condition) noexcept {
    for (entry** link = &pending_; *link != nullptr;) {
      if (condition(**link)) {
        recycle(*std::exchange(*link, (*link)->next));
        --pending_count_;
      } else {
        link = &(*link)->next;
      }
    }
  }

  // Merges older pending claims into `newest`, to keep the list short. That is safe, because a
  // wider range can only make a later map wait longer.
  void absorb_into(claim& newest) noexcept {
    forget_pending([&](const claim& other) {
      if (other.writes() && !newest.writes()) return false;
      if (set_of(newest.change).covers(set_of(other.change))) {
        newest.work = std::max(newest.work, other.work);
        return true;
      }
      // Neighbours that wait for the same work lose nothing by becoming one.
      const bool adjoins = other.end() == newest.begin() && other.work == newest.work &&
                           other.writes() == newest.writes() && other.change.blocks == nullptr &&
                           newest.change.blocks == nullptr;
      if (adjoins) merge(newest, other);
      return adjoins;
    });
    if (pending_count_ < max_pending) return;
    // The two oldest become one, because their work is the first to be over.
    entry* older = pending_;
    while (older->next->next != nullptr) older = older->next;
    merge(*older, *older->next);
    recycle(*std::exchange(older->next, nullptr));
    --pending_count_;
  }

  static void merge(claim& into, const claim& from) noexcept {
    const std::size_t end = std::max(into.end(), from.end());
    into.change.offset = std::min(into.begin(), from.begin());
    into.change.bytes = end - into.begin();
    into.change.blocks = nullptr;
    if (from.writes()) into.change.mode = access_mode::read_write;
    into.work = std::max(into.work, from.work);
  }

  range_tree<entry> tree_;
  entry* pending_ = nullptr;  // Newest first.
  entry* spare_ = nullptr;
  ticket busy_until_ = 0;
  std::size_t held_ = 0;
  std::size_t on_host_ = 0;  // How many of those that are held the host holds.
  std::uint8_t pending_count_ = 0;
  std::uint8_t spare_count_ = 0;
};

}  // namespace seam::detail
