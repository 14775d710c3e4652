#pragma once

#include <cstddef>
#include <optional>
#include <type_traits>
#include <utility>

#include <seam/memory/detail/movable.hpp>
#include <seam/transfer/detail/operands.hpp>
#include <seam/transfer/detail/run_copy.hpp>

// A movable buffer's bytes lie now on the device, now on the host. So before a copy or a fill takes
// the path, such an end is replaced by the end that has its bytes at present.
namespace seam::detail {

template <class End>
inline constexpr bool may_move = false;
template <driver D>
inline constexpr bool may_move<device_part<D>> = driver_traits<D>::moves_memory;

/// The end of some bytes, with the elements and the shape of the end that it stands in for.
template <copy_operand Bytes>
auto end_in_shape(Bytes&& bytes, const box_shape& shape) {
  auto end = lasting_end_of(std::forward<Bytes>(bytes));
  end.shape = shape;
  return end;
}

/// Calls `use(end)`. The bytes stay where they are until that returns; after that, whatever moves
/// them follows the copies that `use` has started.
/// @throws coherence_error if a guard of a movable buffer conflicts.
template <transfer_end End, class Use>
void with_present_end(End& end, [[maybe_unused]] access_mode mode,
                      [[maybe_unused]] source_site where, Use use) {
  if constexpr (may_move<End>) {
    auto& target = *end.range.target;
    if (auto* const moving =
            end.range.lent ? nullptr : target.owner.driver.movable(target.memory)) {
      const announced_access for_pads{bytes_of_end(end), mode};
      block_lock lock{target.mutex};
      work_before(target, {end.span().change(mode, where), side::device, claim_kind::host_copy});
      lock.unlock();
      const bool keeps_some = mode == access_mode::overwrite &&
                              (!end.shape.dense() || end.shape.bytes() != end.range.bytes);
      const handover all = end.range.change(keeps_some ? access_mode::read_write : mode, where);
      return moving->with_contents(all, [&](auto&& bytes) {
        auto present = end_in_shape(std::forward<decltype(bytes)>(bytes), end.shape);
        with_present_end(present, mode, where, use);
      });
    }
  }
  use(end);
}

/// Calls `use(end)` with the end that has the bytes now. Unlike a copy, it meets no guard.
template <transfer_end End, class Use>
void with_end_at_rest(const End& end, Use use) {
  if constexpr (may_move<End>) {
    auto& target = *end.range.target;
    if (auto* const moving =
            end.range.lent ? nullptr : target.owner.driver.movable(target.memory)) {
      return moving->with_contents(end.range.change(access_mode::read_only, {}), [&](auto&& bytes) {
        with_end_at_rest(end_in_shape(std::forward<decltype(bytes)>(bytes), end.shape), use);
      });
    }
  }
  use(end);
}

/// Tells the adaptors over a movable buffer of a copy with the host, which they will not see.
template <transfer_end End, transfer_end Other>
void count_redirected([[maybe_unused]] const End& end, const Other& /*other*/,
                      [[maybe_unused]] side moves_to) noexcept {
  if constexpr (may_move<End> && !is_on_device<Other>) {
    auto& device = end.range.target->owner.driver;
    if (end.range.lent || device.movable(end.range.target->memory) == nullptr) return;
    driver_traits<std::remove_reference_t<decltype(device)>>::engine_copies(
        device, end.range.target->memory, moves_to, end.shape.bytes());
  }
}

/// Calls `use(from, to)` with both ends of a copy where they lie at present.
template <transfer_end From, transfer_end To, class Use>
void with_present_ends(From& from, To& to, source_site where, Use use) {
  if constexpr (may_move<From> || may_move<To>) {
    with_present_end(from, access_mode::read_only, where, [&](auto& source) {
      with_present_end(to, access_mode::overwrite, where,
                       [&](auto& target) { use(source, target); });
    });
    count_redirected(from, to, side::host);
    count_redirected(to, from, side::device);
  } else {
    use(from, to);
  }
}

}  // namespace seam::detail
