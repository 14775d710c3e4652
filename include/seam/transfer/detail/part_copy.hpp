#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

#include <seam/memory/device_slice.hpp>
#include <seam/shape/detail/box_shape.hpp>
#include <seam/transfer/detail/device_copy.hpp>
#include <seam/transfer/detail/outside_bytes.hpp>
#include <seam/transfer/detail/region_copy.hpp>

// Moves bytes to, from and between parts of regions that may have gaps.
namespace seam::detail {

/// Device memory in which a part lies without gaps, so that it crosses the link in one copy.
template <driver D>
class packed_copy {
 public:
  /// Whether the policy can pack on the device, and allocate for that.
  static bool possible(const region<D>& of) noexcept {
    auto& root = root_of(of);
    return driver_traits<D>::copies_boxes &&
           driver_traits<std::remove_reference_t<decltype(root)>>::caches_slots(root);
  }

  packed_copy(const device_part<D>& of, source_site where)
      : owner_{of.range.target->owner.shared_from_this()},
        part_{{&owner_->acquire({of.shape.bytes(), 1, side::device, where,
                                 driver_traits<D>::caches_slots(owner_->driver)}),
               0, of.shape.bytes()},
              of.shape.packed()} {}

  packed_copy(const packed_copy&) = delete;
  packed_copy& operator=(const packed_copy&) = delete;
  ~packed_copy() { owner_->release(*part_.range.target); }

  [[nodiscard]] const device_part<D>& part() const noexcept { return part_; }

 private:
  std::shared_ptr<domain<D>> owner_;
  device_part<D> part_;
};

/// Short rows are packed on the device, because each row would be a copy of its own.
template <driver D>
bool worth_packing(const device_part<D>& part, const std::vector<box_copy>& boxes) noexcept {
  constexpr std::size_t long_row = std::size_t{1} << 20U;
  return boxes[0].row_bytes < long_row && packed_copy<D>::possible(part.range);
}

/// @throws std::invalid_argument if the two share a byte.
template <driver From, driver To>
void refuse_overlap(const device_part<From>& from, const device_part<To>& to) {
  if (static_cast<const void*>(from.range.target) == to.range.target &&
      from.shape.overlaps(from.range.offset, to.shape, to.range.offset)) {
    throw_overlap(to.shape.bytes(), from.span().offset, to.span().offset);
  }
}

/// One region that holds both of two in the same block. Boxes may interleave without overlapping,
/// and a claim for each would then conflict.
template <driver D>
region<D> covering(const region<D>& a, const region<D>& b) noexcept {
  const std::size_t begin = std::min(a.offset, b.offset);
  return {a.target, begin, std::max(a.offset + a.bytes, b.offset + b.bytes) - begin, a.lent,
          a.idle};
}

template <driver D>
bool interleave(const region<D>& a, const region<D>& b) noexcept {
  return a.target == b.target && a.lent == b.lent && covering(a, b).bytes < a.bytes + b.bytes;
}

template <driver From, driver To>
void copy_part_on_device(const device_part<From>& from, const device_part<To>& to,
                         source_site where) {
  const std::vector<box_copy> boxes = plan_copy(from.shape, to.shape);
  const auto enqueue = [&] { copy_on_device(from.range, to.range, boxes); };
  if constexpr (std::is_same_v<From, To>) {
    if (interleave(from.span(), to.span())) {
      copy_claim<To> both{covering(from.span(), to.span()), access_mode::read_write,
                          claim_kind::copy, where};
      record_both(from.span(), to.span(), where);
      both.enqueued();
      enqueue();
      return both.finish();
    }
  }
  copy_with_claims(from.span(), to.span(), where, enqueue);
}

template <driver D>
void copy_part(std::span<const std::byte> from, const device_part<D>& to, source_site where) {
  if (to.shape.dense()) return copy_bytes(from, to.span(), where);
  const std::vector<box_copy> boxes = plan_copy(to.shape.packed(), to.shape);
  if (worth_packing(to, boxes)) {
    driver_traits<D>::check_queue(to.range.target->owner.driver);
    const packed_copy<D> packed{to, where};
    copy_bytes(from, packed.part().range, where);
    return copy_part_on_device(packed.part(), to, where);
  }
  copy_claim<D> target{to.span(), access_mode::read_write, claim_kind::host_copy, where};
  for (const box_copy& each : boxes) {
    each.for_each_row([&](std::size_t at, std::size_t source) {
      target.write(at - to.shape.begin(), from.subspan(source, each.row_bytes));
    });
  }
  target.finish();
}

template <driver D>
void copy_part(const device_part<D>& from, std::span<std::byte> to, source_site where) {
  if (from.shape.dense()) return copy_bytes(from.span(), to, where);
  const std::vector<box_copy> boxes = plan_copy(from.shape, from.shape.packed());
  if (worth_packing(from, boxes)) {
    driver_traits<D>::check_queue(from.range.target->owner.driver);
    const packed_copy<D> packed{from, where};
    copy_part_on_device(from, packed.part(), where);
    return copy_bytes(packed.part().range, to, where);
  }
  copy_claim<D> source{from.span(), access_mode::read_only, claim_kind::host_copy, where};
  for (const box_copy& each : boxes) {
    each.for_each_row([&](std::size_t target, std::size_t at) {
      source.read(at - from.shape.begin(), to.subspan(target, each.row_bytes));
    });
  }
  source.finish();
}

template <driver From, driver To>
void copy_part(const device_part<From>& from, const device_part<To>& to, source_site where) {
  if (from.shape.dense() && to.shape.dense()) return copy_bytes(from.span(), to.span(), where);
  refuse_overlap(from, to);
  if (route_between(from.range, to.range).route != copy_route::host) {
    return copy_part_on_device(from, to, where);
  }
  refuse_other_shape(from.shape, to.shape);
  const std::unique_ptr<std::byte[]> bounce{new std::byte[to.shape.bytes()]};
  const std::span whole{bounce.get(), to.shape.bytes()};
  copy_part(from, whole, where);
  copy_part(std::span<const std::byte>{whole}, to, where);
}

/// Copies between a part and bytes that lie in no memory, a piece at a time if it has no gaps.
template <driver D, class Byte>
void copy_outside(const device_part<D>& part, const outside_bytes<Byte>& outside,
                  source_site where) {
  constexpr bool upload = std::is_const_v<Byte>;
  if constexpr (in_host_memory<D>) {
    if (part.shape.dense()) {
      copy_claim<D> held{part.span(), upload ? access_mode::overwrite : access_mode::read_only,
                         claim_kind::host_copy, where};
      outside.move(outside.object, 0, {host_address(part.span()), outside.size()});
      return held.finish();
    }
  }
  const std::size_t step =
      part.shape.dense() ? std::min(outside.size(), bounce_bytes) : outside.size();
  const std::unique_ptr<std::byte[]> bounce{new std::byte[step]};
  for (std::size_t at = 0; at < outside.size(); at += step) {
    const std::span piece{bounce.get(), std::min(outside.size() - at, step)};
    device_part<D> inside = part;
    if (part.shape.dense()) {
      inside = {part.span().template part<std::byte>(at, piece.size()), {piece.size(), 1}};
    }
    if constexpr (!upload) copy_part(inside, piece, where);
    outside.move(outside.object, at, piece);
    if constexpr (upload) copy_part(std::span<const std::byte>{piece}, inside, where);
  }
}

template <driver D>
void copy_part(const outside_bytes<const std::byte>& from, const device_part<D>& to,
               source_site where) {
  copy_outside(to, from, where);
}

template <driver D>
void copy_part(const device_part<D>& from, const outside_bytes<std::byte>& to, source_site where) {
  copy_outside(from, to, where);
}

template <driver D>
void fill_part(const device_part<D>& to, std::span<const std::byte> pattern, source_site where) {
  if (to.shape.dense()) return fill_bytes(to.span(), pattern, where);
  const std::vector<box_copy> boxes = plan_copy(to.shape.packed(), to.shape);
  if (worth_packing(to, boxes)) {
    const packed_copy<D> packed{to, where};
    fill_bytes(packed.part().range, pattern, where);
    return copy_part_on_device(packed.part(), to, where);
  }
  // A conflict must be found before the first row is written.
  copy_claim<D>{to.span(), access_mode::read_write, claim_kind::fill, where}.release(true);
  for (const box_copy& each : boxes) {
    each.for_each_row([&](std::size_t at, std::size_t /*source*/) {
      fill_bytes(to.range.template part<std::byte>(at, each.row_bytes), pattern, where);
    });
  }
}

}  // namespace seam::detail
