#pragma once

#include <cstddef>
#include <exception>
#include <stdexcept>
#include <type_traits>
#include <utility>

#include <seam/memory/lend.hpp>
#include <seam/scratchpad/detail/pad_state.hpp>
#include <seam/transfer/detail/run_fill.hpp>

namespace seam::detail {

/// One hold on a job. It is all that a tile or a request consists of, besides the tile's shape.
template <class T, std::size_t Rank, backend B>
class job_handle {
 public:
  using state = pad_state<T, Rank, B>;

  job_handle() = default;
  job_handle(state& pad, tile_job& job) noexcept : pad_{&pad}, job_{&job} {}

  job_handle(job_handle&& other) noexcept
      : pad_{other.pad_},
        job_{std::exchange(other.job_, nullptr)},
        unsaved_since_{other.unsaved_since_},
        wrote_back_{other.wrote_back_},
        part_{other.part_} {}

  job_handle& operator=(job_handle&& other) noexcept {
    job_handle taken{std::move(other)};
    std::swap(pad_, taken.pad_);
    std::swap(job_, taken.job_);
    std::swap(unsaved_since_, taken.unsaved_since_);
    std::swap(wrote_back_, taken.wrote_back_);
    std::swap(part_, taken.part_);
    return *this;
  }

  ~job_handle() {
    if (job_ == nullptr || pad_->inherited()) return;
    const bool loses = unsaved_since_ != none && std::uncaught_exceptions() <= unsaved_since_;
    if (loses && !std::is_const_v<T> && job_->is_entry()) report_lost_write(job_->index, nullptr);
    release(loses, false);
  }

  [[nodiscard]] bool valid() const noexcept { return job_ != nullptr; }
  [[nodiscard]] state& pad() const noexcept { return *pad_; }

  [[nodiscard]] tile_job& job() const {
    if (job_ == nullptr) {
      throw std::invalid_argument{
          "this tile or request is empty, because it was used up or moved from; pull again"};
    }
    return *job_;
  }

  /// From now on, destroying this handle without `drop` is reported as a lost write, unless it is
  /// destroyed by the unwinding of an exception thrown after this call.
  void mark_unsaved() noexcept { unsaved_since_ = std::uncaught_exceptions(); }
  /// The same, even during unwinding.
  void mark_unsaved_always() noexcept { unsaved_since_ = always; }
  void mark_saved() noexcept {
    wrote_back_ = has_edited();
    unsaved_since_ = none;
  }

  /// Whether this holder has ever edited the tile, even if it has written that back since.
  [[nodiscard]] bool has_edited() const noexcept { return unsaved_since_ != none || wrote_back_; }

  void drop() noexcept {
    if (job_ != nullptr) release(false, true);
  }

  /// The hold has passed to a push.
  void forget() noexcept { job_ = nullptr; }

  /// Where a pipeline moves several tiles as one, this narrows the guards to one of them. `blank`
  /// says that it has not been fetched, and holds zeros.
  void narrow(std::size_t offset, std::size_t count, bool blank) noexcept {
    part_ = {offset, blank ? count : 0, false};
  }

  /// Whether a guard has written the tile that `narrow` chose.
  [[nodiscard]] bool wrote_part() const noexcept { return part_.written; }

  /// Copies elements of the slot, from `offset`, to the host on this thread.
  void read_slot(std::size_t offset, std::size_t count, std::byte* into) const {
    const auto [memory, start] = pad_->slot_memory[job().slot];
    const auto mapped = memory.map(read_only, start + offset, count, source_site{});
    std::memcpy(into, mapped.data(), mapped.size_bytes());
  }

  void wait() const {
    tile_job& awaited = job();
    pad_->wait(awaited);
    awaited.check();
  }

  template <access_tag A>
  auto map(A access, std::size_t count, source_site where) const {
    return guard<A>([&](auto& memory, std::size_t offset, bool blank) {
      // Elsewhere than on `host`, such a map may show what a map of another tile has left.
      if constexpr (A::mode == access_mode::overwrite) {
        if (blank || !traits::transparent) return map_zeroed(memory, offset, count, where);
      }
      return memory.map(access, offset, count, where);
    });
  }

  template <access_tag A>
  auto lend(A access, std::size_t count, source_site where) const {
    return guard<A>([&](auto& memory, std::size_t offset, bool blank) {
      internals::of(memory).target->changes_hands.store(true, std::memory_order_relaxed);
      auto held = seam::lend(memory, access, offset, count, where);
      if (blank && !(traits::poisons && traits::fills)) {
        constexpr std::byte zero{};
        fill_bytes<driver_of<B>>(internals::of(held), {&zero, 1}, where);
      }
      return held;
    });
  }

 private:
  using traits = driver_traits<driver_of<B>>;

  static constexpr int none = -1;
  static constexpr int always = 1 << 30;

  /// Returns `take(buffer, offset, blank)`, a guard of the entry's slot, once no push is reading
  /// it. The guard keeps the slot. What an earlier tile left there is never shown, so it cannot
  /// reach the array: a blank tile is fetched after all, unless it is to be overwritten, and then
  /// `take` clears it.
  template <access_tag A, class Take>
  auto guard(Take&& take) const {
    tile_job& entry = job();
    pad_->wait_for_pushes(entry);
    if (entry.blank) pad_->wait(entry);
    if (A::mode != access_mode::overwrite && entry.blank) pad_->fetch_blank(entry);
    if (A::mode != access_mode::overwrite && part_.blank_count != 0) {
      pad_->fetch_part(entry, part_.offset, part_.blank_count);
    }
    const auto [memory, offset] = pad_->slot_memory[entry.slot];
    auto held = take(memory, offset + part_.offset, entry.blank.load());
    part_.blank_count = 0;
    pad_->hold_for_guard(entry);
    internals::claim_of(held).keep(entry);
    if constexpr (A::mode != access_mode::read_only) {
      entry.blank.store(false, std::memory_order_relaxed);
      unsaved_since_ = std::uncaught_exceptions();
      part_.written = true;
    }
    return held;
  }

  void release(bool report_loss, bool dropped) noexcept {
    tile_job& held = *std::exchange(job_, nullptr);
    if (held.is_entry())
      return pad_->release_entry(held, unsaved_since_ != none,
                                 report_loss || (dropped && has_edited()));
    pad_->release_push(held, report_loss);
  }

  state* pad_ = nullptr;
  tile_job* job_ = nullptr;
  mutable int unsaved_since_ = none;  // Or the number of exceptions in flight at the edit.
  bool wrote_back_ = false;
  mutable struct {
    std::size_t offset = 0;
    std::size_t blank_count = 0;
    bool written = false;
  } part_;
};

}  // namespace seam::detail
