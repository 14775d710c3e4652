#pragma once

#define CL_HPP_ENABLE_EXCEPTIONS
#include <seam/opencl.hpp>

using int_vector = seam::vector<int, seam::cl_buffer>;

/// A kernel that adds each element's index to it.
cl::Kernel add_index_kernel(const cl::CommandQueue& queue);

/// Allocates inside the library; the caller frees.
[[gnu::visibility("default")]] int_vector filled(int count, int value, seam::cl_buffer policy);

[[gnu::visibility("default")]] void add_index(int_vector& values, const cl::CommandQueue& queue);

/// The handler that the library's copy of seam would call.
[[gnu::visibility("default")]] seam::error_handler handler_in_library();
