#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>

#include <seam/memory/detail/copy_claim.hpp>
#include <seam/memory/detail/pattern.hpp>
#include <seam/memory/device_slice.hpp>
#include <seam/shape/size.hpp>
#include <seam/transfer/detail/device_copy.hpp>

// Moves bytes to, from and between regions, in the order of the policy's queue.
namespace seam::detail {

/// How much passes through the host at a time where a driver cannot copy or fill by itself.
inline constexpr std::size_t bounce_bytes = std::size_t{8} << 20U;

template <driver D>
void copy_bytes(std::span<const std::byte> from, const region<D>& to, source_site where) {
  copy_claim<D> target{to, access_mode::overwrite, claim_kind::host_copy, where};
  target.write(0, from);
  target.finish();
}

template <driver D>
void copy_bytes(const region<D>& from, std::span<std::byte> to, source_site where) {
  copy_claim<D> source{from, access_mode::read_only, claim_kind::host_copy, where};
  source.read(0, to);
  source.finish();
}

[[noreturn]] inline void throw_overlap(std::size_t bytes, std::size_t from, std::size_t to) {
  throw std::invalid_argument{"seam::copy was given overlapping ranges, " + std::to_string(bytes) +
                              " bytes from byte " + std::to_string(from) + " and from byte " +
                              std::to_string(to) + "; go through another buffer"};
}

template <driver From, driver To>
void copy_through_host(const region<From>& from, const region<To>& to, source_site where) {
  copy_claim<From> source{from, access_mode::read_only, claim_kind::host_copy, where};
  copy_claim<To> target{to, access_mode::overwrite, claim_kind::host_copy, where};
  if constexpr (in_host_memory<From>) {
    target.write(0, {host_address(from), to.bytes});
  } else if constexpr (in_host_memory<To>) {
    source.read(0, {host_address(to), to.bytes});
  } else {
    const std::size_t step = std::min(to.bytes, bounce_bytes);
    const std::unique_ptr<std::byte[]> bounce{new std::byte[step]};
    for (std::size_t at = 0; at < to.bytes; at += step) {
      const std::span piece{bounce.get(), std::min(to.bytes - at, step)};
      source.read(at, piece);
      target.write(at, piece);
    }
  }
  target.finish();
  source.finish();
}

/// Claims both regions, and calls `enqueue()`, which copies between them on the device.
template <driver From, driver To, class Enqueue>
void copy_with_claims(const region<From>& from, const region<To>& to, source_site where,
                      Enqueue enqueue) {
  copy_claim<From> source{from, access_mode::read_only, claim_kind::copy, where};
  copy_claim<To> target{to, access_mode::overwrite, claim_kind::copy, where};
  record_both(from, to, where);
  source.enqueued();
  target.enqueued();
  enqueue();
  target.finish();
  source.finish();
}

template <driver From, driver To>
void copy_bytes(const region<From>& from, const region<To>& to, source_site where) {
  if (static_cast<const void*>(from.target) == to.target && from.offset < to.offset + to.bytes &&
      to.offset < from.offset + from.bytes) {
    throw_overlap(to.bytes, from.offset, to.offset);
  }
  if (route_between(from, to).route == copy_route::host) return copy_through_host(from, to, where);
  const box_copy whole{{}, {}, to.bytes};
  copy_with_claims(from, to, where, [&] { copy_on_device(from, to, {&whole, 1}); });
}

template <driver D>
void fill_bytes(const region<D>& to, std::span<const std::byte> pattern, source_site where) {
  copy_claim<D> target{to, access_mode::overwrite, claim_kind::fill, where};
  if constexpr (driver_traits<D>::fills) {
    target.device().fill(target.memory(), to.offset, to.bytes, pattern);
    target.enqueued();
  } else {
    const std::size_t step = std::min(to.bytes, round_up(bounce_bytes, pattern.size()));
    const std::unique_ptr<std::byte[]> bounce{new std::byte[step]};
    repeat_pattern({bounce.get(), step}, pattern);
    for (std::size_t at = 0; at < to.bytes; at += step) {
      target.write(at, {bounce.get(), std::min(to.bytes - at, step)});
    }
  }
  target.finish();
}

}  // namespace seam::detail
