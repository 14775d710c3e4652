#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <dlpack/dlpack.h>

#include <seam/memory/driver.hpp>

#include "tensor.hpp"

// All the work that seam does. Nothing here touches Python, so it all runs without the GIL.
// A device that this machine or this build lacks is a `seam::unsupported`.
namespace seam::python {

inline constexpr DLDevice cpu{kDLCPU, 0};

/// The device named "cpu", "cuda:N", or "cuda", which is the calling thread's current one.
DLDevice parse_device(std::string_view name);

/// The reverse.
std::string name_of(DLDevice device);

/// The policy that serves the device.
backend_info describe(DLDevice device);

/// That policy's stream, as `__dlpack__` takes it. The CPU has none.
std::optional<std::uintptr_t> stream_of(DLDevice device);

/// A copy of `source` on `target`. The work that fills it must be over, or on `stream_of` its
/// device.
tensor copy_tensor(const DLTensor& source, DLDevice target);

/// Every tensor of a safetensors file, with its name, in the order of the file.
std::vector<std::pair<std::string, tensor>> load_safetensors(const std::string& path,
                                                             DLDevice target);

}  // namespace seam::python
