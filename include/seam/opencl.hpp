#pragma once

/// @file
/// The OpenCL policies. `cl_svm` needs a CLHPP target version of 2.0 or later.

#include <seam/opencl/cl_buffer.hpp>
#include <seam/opencl/cl_channel.hpp>
#include <seam/opencl/cl_engine.hpp>
#include <seam/opencl/cl_svm.hpp>
#include <seam/opencl/set_arg.hpp>
#include <seam/seam.hpp>
