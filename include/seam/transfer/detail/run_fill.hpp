#pragma once

#include <cstddef>
#include <span>

#include <seam/memory/detail/copy_claim.hpp>
#include <seam/memory/detail/pattern.hpp>
#include <seam/transfer/detail/run_copy.hpp>

namespace seam::detail {

/// Fills a region, whose size is a multiple of the pattern's, in the order of the policy's queue.
template <driver D>
void fill_bytes(const region<D>& to, std::span<const std::byte> pattern, source_site where) {
  copy_claim<D> target{to, access_mode::overwrite, claim_kind::fill, where};
  if constexpr (driver_traits<D>::fills) {
    target.device().fill(target.memory(), to.offset, to.bytes, pattern);
  } else {
    // A driver that cannot fill is sent a source that repeats the pattern.
    const auto repeat = [](void* value, const strided_box& box, std::byte* first) {
      repeat_pattern({first, box.row_bytes}, *static_cast<std::span<const std::byte>*>(value));
    };
    const box_shape all{to.bytes / pattern.size(), pattern.size()};
    driver_traits<D>::check_queue(target.device());
    copy_through_host(host_part{{.object = &pattern, .read = repeat}, all, true},
                      device_part<D>{to, all}.under_claim(), where);
  }
  target.enqueued();
  target.finish();
}

template <driver D>
void run_fill(const device_part<D>& to, std::span<const std::byte> pattern, source_site where) {
  refuse_unlent(to);
  if (const block_list* const blocks = to.shape.blocks()) blocks->refuse_repeats();
  if (to.shape.dense()) return fill_bytes(to.span(), pattern, where);
  if (packing_pays(to)) {
    const packed_box packed{to, where};
    fill_bytes(packed.part().range, pattern, where);
    return copy_within_device(packed.part(), to, where);
  }
  copy_claim<D> all{to.span(), access_mode::read_write, claim_kind::fill, where};
  all.enqueued();
  const region<D> held = to.under_claim().range;
  to.shape.for_each_run(0, to.shape.bytes(), [&](std::size_t at, std::size_t, std::size_t bytes) {
    fill_bytes(held.template part<std::byte>(at, bytes), pattern, where);
  });
  all.finish();
}

/// For a movable buffer whose contents lie in host memory.
inline void run_fill(const host_part& to, std::span<const std::byte> pattern,
                     source_site /*where*/) {
  const announced_access writing{bytes_of_end(to), access_mode::overwrite};
  to.shape.for_each_run(0, to.shape.bytes(), [&](std::size_t at, std::size_t, std::size_t bytes) {
    repeat_pattern({to.side.host + at, bytes}, pattern);
  });
}

}  // namespace seam::detail
