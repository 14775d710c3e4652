#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <dlpack/dlpack.h>

#include <seam/cuda/cuda_device.hpp>
#include <seam/host/host.hpp>

// The policies. Each is opened once and never closed, because it keeps threads and staging buffers.
// Without a GPU or its driver, whatever needs one throws `seam::unsupported`.
namespace seam::python {

const host& host_policy();

/// The policy that works on that stream of a GPU. Without a stream, it has one of its own that
/// never waits for a framework's work, so a copy on it is held up by nothing unrelated.
/// @throws std::invalid_argument if there is no such GPU, or the stream is another's.
const cuda_device& gpu_policy(int ordinal, std::optional<std::uintptr_t> stream = {});

/// Returns `work(policy)` for the device's policy.
template <class Work>
auto with_policy(DLDevice device, Work work) {
  return device.device_type == kDLCPU ? work(host_policy()) : work(gpu_policy(device.device_id));
}

/// The calling thread's current GPU.
int current_gpu();

/// A new stream that is not ordered with the default stream. It is never destroyed.
std::uintptr_t create_stream(int ordinal);

void wait_for_stream(std::uintptr_t stream);

/// Waits for every stream of a GPU, in a way that leaves a graph capture intact.
void wait_for_gpu(int ordinal);

/// "cpu" or "cuda:N".
std::string name_of(DLDevice device);

}  // namespace seam::python
