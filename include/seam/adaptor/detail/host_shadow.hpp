#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include <seam/adaptor/detail/address_translator.hpp>
#include <seam/adaptor/detail/lent_pattern.hpp>
#include <seam/adaptor/detail/watch_handle.hpp>

namespace seam::detail {

/// Calls `visit(offset, bytes)` for each stretch of `range` that none of `taken` covers. Those are
/// in the order of their offsets.
template <class Visit>
void for_each_gap(const handover& range, const std::vector<handover>& taken, Visit&& visit) {
  const std::size_t end = range.offset + range.bytes;
  std::size_t at = range.offset;
  for (const handover& other : taken) {
    if (other.offset >= end) break;
    if (other.offset > at) visit(at, other.offset - at);
    at = std::max(at, other.offset + other.bytes);
  }
  if (at < end) visit(at, end - at);
}

inline void insert_in_order(std::vector<handover>& ranges, const handover& added) {
  auto place = ranges.end();
  while (place != ranges.begin() && (place - 1)->offset > added.offset) --place;
  ranges.insert(place, added);
}

/// The host's copy of a container's block. The caller serialises the calls.
///
/// While bytes are lent their contents are set aside, and a pattern takes their place. Pages that
/// hold only such bytes fault. In a page that also holds others a read gives that pattern, and a
/// write shows when the loan ends.
template <class Lazy>
class host_shadow {
 public:
  /// @throws std::bad_alloc
  host_shadow(watch_handle<Lazy>& watched, address_translator<Lazy>& pointers)
      : watch_{watched}, pointers_{pointers}, saved_{new std::byte[view().size()]} {}

  host_shadow(const host_shadow&) = delete;
  host_shadow& operator=(const host_shadow&) = delete;
  ~host_shadow() { pointers_.remove(view().data()); }

  [[nodiscard]] std::span<std::byte> view() const noexcept { return watch_->pages.bytes(); }
  /// The upstream policy's host address of the block.
  [[nodiscard]] std::byte* upstream() const noexcept { return upstream_; }

  /// Starts with what the upstream's memory holds, which some policies initialise.
  void attach(std::byte* upstream, bool is_device_address) noexcept {
    upstream_ = upstream;
    std::memcpy(view().data(), upstream_, view().size());
    set_canaries({saved_.get(), view().size()});
    translated_ = is_device_address;
    if (is_device_address) pointers_.add(std::move(addresses_), view(), upstream);
  }

  /// Leaves the contents in the upstream's memory, which may be the user's.
  void detach() const noexcept {
    if (!watch_->loans.empty()) return;  // The device failed, and the loan could not end.
    watch_->pages.allow(0, view().size());
    watch_.check_bounds();
    std::memcpy(upstream_, view().data(), view().size());
  }

  /// Takes a range from the host, and puts its contents in the upstream's memory.
  /// @throws std::bad_alloc, and nothing has then changed.
  void take(const handover& change) {
    const handover loan = off_limits(change);
    const std::vector<handover> earlier = watch_->loans;
    if (earlier.empty()) watch_.check_bounds();
    watch_.edit([&](watch& watched) { insert_in_order(watched.loans, loan); });
    linked_ = linked_ || change.linked;
    for_each_gap(loan, earlier, [&](std::size_t at, std::size_t bytes) {
      std::memcpy(&saved_[at], &view()[at], bytes);
      set_lent_pattern(view().subspan(at, bytes));
      if (linked_) pointers_.translate({&saved_[at], bytes}, at, side::device);
      std::memcpy(upstream_ + at, &saved_[at], bytes);
    });
    watch_list<Lazy>::expect_faults();
    forbid_pages_around(loan);
  }

  /// Ends the program if the device changed a range that it had only to read. `loan_at(byte)` is
  /// the loan that covers a byte, or null.
  template <class LoanAt>
  void check_unchanged(std::size_t at, std::size_t bytes, LoanAt&& loan_at) const noexcept {
    if (std::memcmp(upstream_ + at, &saved_[at], bytes) == 0) return;
    while (upstream_[at] == saved_[at]) ++at;
    const handover* const loan = loan_at(at);
    abort_with(loan != nullptr ? watch_->describe(bugs::read_only_written, at, *loan)
                               : watch_->describe(bugs::kernel_out_of_bounds, at, watch_->last));
  }

  /// Whether kernels can follow pointers into this block under `lend_all`.
  [[nodiscard]] bool translated() const noexcept { return translated_; }

  /// Ends the program if `found`, the device's bytes from `at`, have changed where nothing is lent.
  void check_unlent(std::size_t at, std::span<const std::byte> found,
                    const handover& loan) const noexcept {
    for_each_gap({.offset = at, .bytes = found.size()}, watch_->loans,
                 [&](std::size_t gap, std::size_t bytes) {
                   for (std::size_t byte = gap; byte < gap + bytes; ++byte) {
                     if (found[byte - at] != saved_[byte])
                       abort_with(watch_->describe(bugs::kernel_out_of_bounds, byte, loan));
                   }
                 });
  }

  /// Accepts what the device left in the upstream's memory.
  void fetch(const handover& change) noexcept {
    std::memcpy(&saved_[change.offset], upstream_ + change.offset, change.bytes);
  }

  /// Undoes `take`, for the bytes that no other loan covers.
  void restore(const handover& change) noexcept {
    const handover loan = off_limits(change);
    watch_.edit([&](watch& watched) { forget(watched.loans, loan); });
    for_each_gap(loan, watch_->loans, [&](std::size_t at, std::size_t bytes) {
      const auto part = view().subspan(at, bytes);
      watch_->pages.allow(at, at + bytes);
      if (const std::byte* const stray = first_touched(part)) {
        const auto byte = static_cast<std::size_t>(stray - view().data());
        abort_with(watch_->describe(bugs::touched_while_lent, byte, loan));
      }
      std::memcpy(part.data(), &saved_[at], bytes);
      if (linked_) pointers_.translate(part, at, side::host);
    });
    if (watch_->loans.empty()) linked_ = false;
    if (watch_->freed) watch_->pages.forbid(0, view().size());
  }

 private:
  [[nodiscard]] handover off_limits(handover change) const noexcept {
    if (change.whole && change.offset == 0) change.bytes = view().size();
    return change;
  }

  // If several loans have this range, it removes the one that was taken at the same source line, so
  // that later reports name the loans that are still held.
  static void forget(std::vector<handover>& loans, const handover& ended) noexcept {
    auto found = loans.end();
    for (auto loan = loans.begin(); loan != loans.end(); ++loan) {
      if (loan->offset != ended.offset || loan->bytes != ended.bytes) continue;
      if (found == loans.end() || loan->where.line == ended.where.line) found = loan;
    }
    if (found != loans.end()) loans.erase(found);
  }

  /// Makes the pages of `loan` fault. A page at its edge does too, if other loans cover the rest of
  /// it.
  void forbid_pages_around(const handover& loan) const noexcept {
    std::size_t first = 0;
    std::size_t last = view().size();
    for_each_gap({.bytes = last}, watch_->loans, [&](std::size_t at, std::size_t bytes) {
      if (at < loan.offset) first = at + bytes;
      if (at > loan.offset) last = std::min(last, at);
    });
    watch_->pages.forbid(first, last);
  }

  watch_handle<Lazy>& watch_;
  address_translator<Lazy>& pointers_;
  std::unique_ptr<std::byte[]> saved_;  // Each byte as the device was last given it, or left it.
  typename address_translator<Lazy>::entry addresses_;  // Made early, so that `attach` cannot fail.
  std::byte* upstream_ = nullptr;
  bool translated_ = false;
  bool linked_ = false;  // Whether the pointers in `saved_` are the device's.
};

}  // namespace seam::detail
