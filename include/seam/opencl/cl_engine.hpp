#pragma once

#include <cstddef>

#include <seam/opencl/detail/cl_link.hpp>
#include <seam/transfer/staging_engine.hpp>

namespace seam {

/// The default engine of `cl_buffer` and `cl_svm`. Make one as `cl_engine{queue, options}`.
///
/// It does not stage for a device that shares the host's memory. Elsewhere it stages every array,
/// since OpenCL cannot tell which are pinned: for those that are, set `staging_route::direct`.
using cl_engine = staging_engine<detail::cl_link>;

static_assert(engine<cl_engine, device_transfer<cl::Buffer, cl::Event>> &&
              engine<cl_engine, device_transfer<std::byte*, cl::Event>>);

}  // namespace seam
