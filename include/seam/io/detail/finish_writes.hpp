#pragma once

#include <exception>

#include <seam/memory/detail/array_watch.hpp>
#include <seam/memory/error_handler.hpp>

namespace seam::detail {

/// Waits for all the copies and pushes that write these bytes, and returns the first failure.
inline std::exception_ptr finish_writes(const array_bytes& bytes) noexcept {
  std::exception_ptr failure = failure_of([&] { follow_copies(bytes, access_mode::read_only); });
  if (failure) copies().part_with(bytes, nullptr);  // Those behind the one that failed.
  wait_for_pads(bytes, access_mode::read_only);
  return failure;
}

}  // namespace seam::detail
