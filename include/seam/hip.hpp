#pragma once

/// @file
/// The HIP policy, and everything in seam.hpp.

#include <seam/hip/hip_engine.hpp>
#include <seam/hip/hip_ipc.hpp>
#include <seam/hip/hip_unified.hpp>
#include <seam/seam.hpp>
