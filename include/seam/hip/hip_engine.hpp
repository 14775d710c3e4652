#pragma once

#include <cstddef>

#include <seam/hip/detail/hip_api.hpp>
#include <seam/host/detail/stream_link.hpp>
#include <seam/host/staging_engine.hpp>

namespace seam {

/// The default engine of `hip_unified`. Make one as `hip_engine{stream, options}`.
using hip_engine = staging_engine<detail::stream_link<detail::hip_api>>;

static_assert(
    engine<hip_engine, device_transfer<std::byte*, detail::stream_fence<detail::hip_api>>>);

}  // namespace seam
