#pragma once

#include <cstddef>
#include <type_traits>

#include <seam/memory/device_slice.hpp>
#include <seam/transfer/detail/device_copy.hpp>

namespace seam::detail {

/// Short rows cross the link several times faster once they are packed on the device. Packing uses
/// the user's queue and a second copy of the data, so an asynchronous copy does without.
template <driver D>
bool packing_pays(const device_part<D>& part) noexcept {
  constexpr std::size_t long_row = std::size_t{1} << 20U;
  if (part.shape.dense() || part.range.already_claimed) return false;
  auto& root = root_of(part.range);
  return driver_traits<D>::copies_boxes && part.shape.run_bytes() < long_row &&
         driver_traits<std::remove_reference_t<decltype(root)>>::caches_slots(root);
}

/// Device memory in which a box lies without gaps, for the time of one blocking copy or fill.
template <driver D>
class packed_box {
 public:
  packed_box(const device_part<D>& of, source_site where)
      : part_{{&acquire(of.range.target->owner, of.shape.bytes(), where), 0, of.shape.bytes()},
              of.shape.packed()} {}

  packed_box(const packed_box&) = delete;
  packed_box& operator=(const packed_box&) = delete;
  ~packed_box() { part_.range.target->owner.release(*part_.range.target); }

  [[nodiscard]] const device_part<D>& part() const noexcept { return part_; }

 private:
  static block<D>& acquire(domain<D>& owner, std::size_t bytes, source_site where) {
    block<D>& made = owner.acquire(
        {bytes, 1, side::device, where, driver_traits<D>::caches_slots(owner.driver)});
    made.live = false;  // So `find` and `lend_all` pass it over.
    return made;
  }

  device_part<D> part_;
};

}  // namespace seam::detail
