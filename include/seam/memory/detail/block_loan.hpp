#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include <seam/memory/lend.hpp>
#include <seam/shape/detail/byte_set.hpp>

// A loan of only some blocks of an array.
namespace seam::detail {

/// Lends the blocks of `part`, as a span of all its range.
///
/// A buffer's blocks are one claim, so that its pending work keeps their gaps however many there
/// are. A container's bytes change sides run by run, so there each run is a loan of its own.
template <class T, backend B, access_tag A>
device_span<accessed_t<T, A>, B> lend_blocks(const device_part<driver_of<B>>& part,
                                             source_site where) {
  check_lendable<T, A>();
  struct lent_bytes {
    box_shape shape;  // It owns the list.
    byte_set bytes;
  };
  const auto held = part.span();
  const auto lent = std::make_shared<lent_bytes>(lent_bytes{part.shape, held.bytes_used()});
  block<driver_of<B>>& target = *held.target;
  loan<driver_of<B>> all;
  all.keep(lent);
  const auto take = [&](const handover& change) { all.add(begin_loan(target, change)); };
  const handover change = held.change(A::mode, where);
  target.home == side::device ? take(change) : for_each_run(change, take);
  auto whole = part.range;
  whole.only_lent = &lent->bytes;
  return internals::make<device_span<accessed_t<T, A>, B>>(std::move(all), whole,
                                                           whole.offset == 0);
}

/// @throws coherence_error if the part is of a loan of some blocks, and reaches beyond those.
template <driver D>
void refuse_unlent(const device_part<D>& part) {
  const byte_set* const lent = part.range.only_lent;
  if (lent == nullptr) return;
  part.shape.for_each_run(0, part.shape.bytes(), [&](std::size_t at, std::size_t, std::size_t n) {
    const std::size_t first = part.range.offset + at;
    if (lent->covers({first, first + n})) return;
    throw coherence_error{"this loan is of some blocks only, and does not have all of bytes [" +
                          std::to_string(first) + ", " + std::to_string(first + n) +
                          "); copy those through the buffer, or lend them too"};
  });
}

}  // namespace seam::detail
