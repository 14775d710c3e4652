#pragma once

#include <cstddef>

#include <seam/cuda/cuda_api.hpp>
#include <seam/runtime/stream_link.hpp>
#include <seam/transfer/staging_engine.hpp>

namespace seam {

/// The default engine of `cuda_gdr` and `cuda_device`. Make one as `cuda_engine{stream, options}`.
using cuda_engine = staging_engine<stream_link<cuda_api>>;

static_assert(engine<cuda_engine, device_transfer<std::byte*, stream_fence<cuda_api>>>);

}  // namespace seam
