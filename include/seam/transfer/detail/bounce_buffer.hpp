#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include <seam/memory/device_slice.hpp>
#include <seam/transfer/detail/engine_transfer.hpp>

namespace seam::detail {

/// Host memory through which a copy passes when its ends cannot reach each other.
using bounce_buffer = std::unique_ptr<std::byte, std::function<void(std::byte*)>>;

inline bounce_buffer bounce_for(std::size_t bytes) {
  return {new std::byte[bytes], std::default_delete<std::byte[]>{}};
}

/// It is pinned if one of the ends has an engine, so that the device reaches it without staging.
template <class End, class... Others>
bounce_buffer bounce_for(std::size_t bytes, const End& /*end*/, const Others&... others) {
  return bounce_for(bytes, others...);
}

template <staged_driver D, class... Others>
bounce_buffer bounce_for(std::size_t bytes, const device_part<D>& end, const Others&... /*rest*/) {
  const auto engine = root_of(end.range).default_engine();
  bounce_buffer::deleter_type put = [engine](std::byte* used) {
    internals::of(engine).store().put(used);
  };
  return {internals::of(engine).store().take(bytes), std::move(put)};
}

}  // namespace seam::detail
