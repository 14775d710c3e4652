#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>

#include <seam/memory/detail/block_loan.hpp>
#include <seam/memory/detail/copy_claim.hpp>
#include <seam/transfer/detail/bounce_buffer.hpp>
#include <seam/transfer/detail/device_copy.hpp>
#include <seam/transfer/detail/open_ends.hpp>
#include <seam/transfer/detail/packed_box.hpp>

// The transfer path: from two ends, through their claims and a route, to the bytes. `copy` runs it
// on the user's thread, and `copy_async` on a worker unless an engine takes the copy whole.
namespace seam::detail {

template <class End>
inline constexpr bool is_on_device = false;
template <driver D>
inline constexpr bool is_on_device<device_part<D>> = true;

/// A `host_part` or a `device_part`.
template <class End>
concept transfer_end = is_on_device<End> || std::is_same_v<End, host_part>;

template <transfer_end End>
bool transforms([[maybe_unused]] const End& end) noexcept {
  if constexpr (is_on_device<End>) {
    return false;
  } else {
    return end.side.transforms;
  }
}

/// @throws coherence_error if the end lies in a container, and a loan has its elements.
template <transfer_end End>
void refuse_if_lent([[maybe_unused]] const End& end, [[maybe_unused]] access_mode mode,
                    [[maybe_unused]] source_site where) {
  if constexpr (!is_on_device<End>) {
    const auto [block, refuse] = end.side.container;
    if (block != nullptr) refuse(block, bytes_of_end(end), mode, where);
  }
}

/// @throws std::invalid_argument if the ends have other shapes or share a byte, or if the target
/// names a block twice.
/// @throws coherence_error if an end reaches beyond the blocks of its loan.
template <transfer_end From, transfer_end To>
void refuse_mismatch(const From& from, const To& to) {
  if constexpr (is_on_device<From>) refuse_unlent(from);
  if constexpr (is_on_device<To>) refuse_unlent(to);
  if (const block_list* const blocks = to.shape.blocks()) blocks->refuse_repeats();
  if (const block_list* const inner = transforms(to) ? bytes_of_end(to).blocks : nullptr) {
    inner->refuse_repeats();
  }
  refuse_other_shape(from.shape, to.shape);
  if constexpr (is_on_device<From> == is_on_device<To>) {
    const array_bytes read = bytes_of_end(from);
    const array_bytes written = bytes_of_end(to);
    if (!read.overlaps(written)) return;
    if (!transforms(from) && !transforms(to) &&
        !from.shape.overlaps(read.begin - from.shape.begin(), to.shape,
                             written.begin - to.shape.begin())) {
      return;
    }
    const auto apart = std::max(read.begin, written.begin) - std::min(read.begin, written.begin);
    throw std::invalid_argument{"seam::copy was given overlapping ranges of " +
                                std::to_string(to.shape.bytes()) + " bytes, which begin " +
                                std::to_string(apart) + " bytes apart; go through another buffer"};
  }
}

/// Lets a target that is stored in chunks keep room for those that the copy fills piece by piece.
template <transfer_end To>
void announce_copy([[maybe_unused]] const To& to) noexcept {
  if constexpr (!is_on_device<To>) {
    if (to.side.chunks != nullptr && bytes_of_end(to).blocks == nullptr) {
      to.side.chunks->expect_copy(to.shape.size());
    }
  }
}

/// @throws unsupported if the end's queue is being captured.
template <transfer_end End>
void refuse_capture([[maybe_unused]] const End& end) {
  if constexpr (is_on_device<End>) {
    auto& device = end.range.target->owner.driver;
    driver_traits<std::remove_reference_t<decltype(device)>>::check_queue(device);
  }
}

/// Lets an open end move all of the `other`, if the host can reach that. Should `other` be a
/// policy's memory, its driver is told of a copy to the side `moves_to`.
template <class Open, transfer_end Other>
bool exchange_whole(Open& open, const Other& other, [[maybe_unused]] side moves_to) {
  const std::optional<host_part> host = as_host_part(other);
  if (!host || !open.exchange(0, *host)) return false;
  if constexpr (is_on_device<Other>) {
    auto& device = other.range.target->owner.driver;
    using traits = driver_traits<std::remove_reference_t<decltype(device)>>;
    traits::engine_copies(device, other.range.target->memory, moves_to, other.shape.bytes());
  }
  return true;
}

/// Where a download into a file starts within a huge page of that file; nothing for other copies.
template <transfer_end From, transfer_end To>
std::optional<std::size_t> start_in_huge_page([[maybe_unused]] const From& from,
                                              [[maybe_unused]] const To& to) noexcept {
  if constexpr (is_on_device<From> && !is_on_device<To>) {
    if (to.side.writes_huge_pages && from.shape.dense() && to.shape.dense()) {
      return static_cast<std::size_t>(bytes_of_end(to).begin % huge_page_bytes);
    }
  }
  return std::nullopt;
}

/// Moves the bytes by way of the host: straight from one end into the other if that is possible,
/// and otherwise a piece at a time through a bounce buffer.
template <transfer_end From, transfer_end To>
void move_through_host(const From& from, const To& to, open_end<From>& source,
                       open_end<To>& target) {
  const auto source_moves_all = [&] { return exchange_whole(source, to, side::device); };
  const auto target_moves_all = [&] { return exchange_whole(target, from, side::host); };
  // A device's end goes first, because its driver or its engine must see the copy.
  if (is_on_device<From> ? source_moves_all() || target_moves_all()
                         : target_moves_all() || source_moves_all()) {
    return;
  }
  // A file is fastest with pieces that stay in the cache, and a device with long ones.
  constexpr std::size_t longest = std::size_t{is_on_device<From> && is_on_device<To> ? 8 : 1}
                                  << 20U;
  const std::size_t bytes = to.shape.bytes();
  const std::optional<std::size_t> page_offset = start_in_huge_page(from, to);
  const std::size_t step =
      page_offset ? huge_page_bytes : round_up(longest, to.shape.element_bytes());
  const bounce_buffer bounce = bounce_for(std::min(bytes, step), from, to);
  for (std::size_t at = 0, count = 0; at < bytes; at += count) {
    count = std::min(bytes - at, step - (page_offset.value_or(0) + at) % step);
    const host_part piece = host_part::of({bounce.get(), count});
    source.exchange(at, piece);
    target.exchange(at, piece);
  }
}

template <transfer_end From, transfer_end To>
void copy_through_host(const From& from, const To& to, source_site where) {
  open_end<From> source{from, access_mode::read_only, where};
  open_end<To> target{to, access_mode::overwrite, where};
  try {
    move_through_host(from, to, source, target);
  } catch (...) {
    if constexpr (!is_on_device<To>) to.side.note_failure(true);
    throw;
  }
  target.finish();
  source.finish();
}

template <driver From, driver To>
void copy_within_device(const device_part<From>& from, const device_part<To>& to,
                        source_site where) {
  if (to.range.already_claimed) return copy_on_device(from, to);
  copy_claim<From> source{from.span(), access_mode::read_only, claim_kind::copy, where};
  copy_claim<To> target{to.span(), access_mode::overwrite, claim_kind::copy, where};
  record_both(from.span(), to.span(), where);
  source.enqueued();
  target.enqueued();
  copy_on_device(from, to);
  target.finish();
  source.finish();
}

/// Chooses the route of a copy, and runs it. The ends have passed `refuse_mismatch`.
template <transfer_end From, transfer_end To>
void run_copy(const From& from, const To& to, source_site where) {
  if constexpr (is_on_device<From> && std::is_same_v<From, To>) {
    // Two boxes of one buffer may interleave, and a claim for each would then conflict.
    if (const auto both = covering(from.span(), to.span()); both && !to.range.already_claimed) {
      const bool on_device = stays_on_device(from.range, to.range);
      copy_claim held{*both, access_mode::read_write,
                      on_device ? claim_kind::copy : claim_kind::host_copy, where};
      held.enqueued();
      run_copy(from.under_claim(), to.under_claim(), where);
      return held.finish();
    }
  }
  if constexpr (is_on_device<From> && is_on_device<To>) {
    if (stays_on_device(from.range, to.range)) return copy_within_device(from, to, where);
  }
  // The engine moves a list of blocks as it crosses the link, so that is never packed first.
  if constexpr (is_on_device<From>) {
    if (from.shape.blocks() == nullptr && packing_pays(from)) {
      refuse_capture(from);
      const packed_box packed{from, where};
      copy_within_device(from, packed.part(), where);
      return run_copy(packed.part(), to, where);
    }
  }
  if constexpr (is_on_device<To>) {
    if (to.shape.blocks() == nullptr && packing_pays(to)) {
      refuse_capture(to);
      const packed_box packed{to, where};
      run_copy(from, packed.part(), where);
      return copy_within_device(packed.part(), to, where);
    }
  }
  copy_through_host(from, to, where);
}

}  // namespace seam::detail
