#pragma once

/// @file
/// `to_dlpack` and `from_dlpack`, and everything in seam.hpp. It needs `<dlpack/dlpack.h>`, 1.0 or
/// later.

#include <seam/interop/from_dlpack.hpp>
#include <seam/interop/to_dlpack.hpp>
#include <seam/seam.hpp>
