#include "device.hpp"

#include <map>
#include <mutex>
#include <stdexcept>
#include <utility>

#include <seam/runtime/detail/device_wait.hpp>

namespace seam::python {
namespace {

/// The per-thread default stream is another one on each of seam's threads. The legacy default
/// stream serves in its place, because CUDA orders the two with each other.
cudaStream_t as_stream(std::uintptr_t number) noexcept {
  auto* const stream = reinterpret_cast<cudaStream_t>(number);
  return stream == nullptr || stream == cudaStreamPerThread ? cudaStreamLegacy : stream;
}

}  // namespace

const host& host_policy() {
  static const host& policy = *new host;
  return policy;
}

const cuda_device& gpu_policy(int ordinal, std::optional<std::uintptr_t> stream) {
  static std::mutex mutex;
  static auto& policies = *new std::map<std::pair<int, cudaStream_t>, cuda_device>;
  const std::pair key{ordinal, stream ? as_stream(*stream) : nullptr};
  const std::lock_guard lock{mutex};
  if (const auto found = policies.find(key); found != policies.end()) return found->second;

  const cuda_api::scope inside{cuda_api::place_of_device(ordinal)};
  const cuda_device opened{stream ? key.second : cuda_api::create_stream()};
  if (opened.device() != ordinal) {
    throw std::invalid_argument{"the stream is of cuda:" + std::to_string(opened.device()) +
                                ", but the array is on cuda:" + std::to_string(ordinal) +
                                "; give a stream of the array's device, or none"};
  }
  return policies.emplace(key, opened).first->second;
}

int current_gpu() { return cuda_api::current_place().device; }

std::uintptr_t create_stream(int ordinal) {
  const cuda_api::scope inside{cuda_api::place_of_device(ordinal)};
  return reinterpret_cast<std::uintptr_t>(cuda_api::create_stream());
}

void wait_for_stream(std::uintptr_t stream) {
  gpu_policy(cuda_api::place_of_stream(as_stream(stream)).device, stream).finish();
}

void wait_for_gpu(int ordinal) {
  const detail::device_wait<cuda_api> waits_as_it_ends{cuda_api::place_of_device(ordinal)};
}

std::string name_of(DLDevice device) {
  return device.device_type == kDLCPU ? "cpu" : "cuda:" + std::to_string(device.device_id);
}

}  // namespace seam::python
