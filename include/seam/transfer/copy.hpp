#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>

#include <seam/platform/trace.hpp>
#include <seam/transfer/detail/operands.hpp>
#include <seam/transfer/detail/present_end.hpp>
#include <seam/transfer/detail/run_copy.hpp>
#include <seam/transfer/detail/run_fill.hpp>

namespace seam {

/// What `copy` and `copy_async` take on either side: a host range, a `strided_view`, a buffer, a
/// loan, a file, a slice or a box of one of those three, a `box_source`, or what `indexed` or
/// `converted` makes of one.
template <class R>
concept copy_end = detail::copy_operand<R>;

/// Copies between any two ends of the same size and element, in row-major order. The copy follows
/// the work that is enqueued on those elements, and their pending copies. Later work follows it. An
/// end that is not on a device is free again, or filled, on return. The other side of a box is any
/// dense range of the same size, or a box of the same extents, apart from axes of length 1. Two
/// boxes of one buffer may interleave if they share no element.
/// @throws std::invalid_argument if the sizes or two boxes' shapes differ, the ends overlap, or an
/// `indexed` target names a block twice.
/// @throws coherence_error if a guard that conflicts is held; copy through the loan.
/// @throws error; what a `box_source` throws; the failure of an earlier copy into either end.
template <copy_end From, copy_end To>
void copy(From&& from, To&& to, source_site where = source_site::here()) try {
  if (!detail::check_operands(from, to)) return;
  auto source = detail::end_of(from);
  auto target = detail::end_of(to);
  const detail::trace_range range{"copy", target.shape.bytes()};
  detail::refuse_mismatch(source, target);
  detail::refuse_if_lent(source, access_mode::read_only, where);
  detail::refuse_if_lent(target, access_mode::overwrite, where);
  detail::announce_copy(target);
  detail::with_present_ends(source, target, where, [&](const auto& read, const auto& written) {
    detail::run_copy(read, written, where);
  });
} catch (...) {
  detail::interrupt_target(to);
  throw;
}

/// Sets every element of a buffer, a loan, or a slice, a box or some blocks of either, to `value`.
/// It takes its turn as a copy does.
/// @throws coherence_error if a buffer is held by a guard that conflicts; fill through the loan.
/// @throws error
template <detail::device_elements To>
void fill(To&& to, const detail::operand_element_t<To>& value,
          source_site where = source_site::here()) {
  static_assert(!std::is_const_v<detail::operand_element_t<To>>,
                "seam: cannot fill const or read_only data");
  if (to.size() == 0) return;
  auto target = detail::end_of(to);
  const detail::trace_range range{"fill", target.shape.bytes()};
  detail::with_present_end(target, access_mode::overwrite, where, [&](const auto& present) {
    detail::run_fill(present, std::as_bytes(std::span{std::addressof(value), 1}), where);
  });
}

}  // namespace seam
