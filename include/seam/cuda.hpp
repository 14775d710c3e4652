#pragma once

/// @file
/// The CUDA policies, and everything in seam.hpp. `cuda_gdr` needs POSIX and Vulkan's headers.

#include <seam/cuda/cuda_device.hpp>
#include <seam/cuda/cuda_engine.hpp>
#include <seam/cuda/cuda_ipc.hpp>
#include <seam/cuda/cuda_managed.hpp>
#include <seam/cuda/cuda_pinned.hpp>
#include <seam/seam.hpp>

#if !defined(_WIN32) && __has_include(<vulkan/vulkan_core.h>)
#include <seam/cuda/cuda_gdr.hpp>
#endif
