#pragma once

#include <cstddef>

#include <seam/cuda/detail/cuda_api.hpp>
#include <seam/host/detail/stream_link.hpp>
#include <seam/host/staging_engine.hpp>

namespace seam {

/// The default engine of `cuda_gdr` and `cuda_device`. Make one as `cuda_engine{stream, options}`.
using cuda_engine = staging_engine<detail::stream_link<detail::cuda_api>>;

static_assert(
    engine<cuda_engine, device_transfer<std::byte*, detail::stream_fence<detail::cuda_api>>>);

}  // namespace seam
