#pragma once

#include <cstddef>

#include <seam/hip/hip_api.hpp>
#include <seam/runtime/stream_link.hpp>
#include <seam/transfer/staging_engine.hpp>

namespace seam {

/// The default engine of `hip_unified`. Make one as `hip_engine{stream, options}`.
using hip_engine = staging_engine<stream_link<hip_api>>;

static_assert(engine<hip_engine, device_transfer<std::byte*, stream_fence<hip_api>>>);

}  // namespace seam
