#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <type_traits>
#include <utility>

#include "hip_kernels.hpp"
#include "simulator.hpp"

using namespace standin;
using namespace standin::gpu;

namespace {

using error_code = hipError_t;
using stream_t = hipStream_t;
using event_t = hipEvent_t;

struct code_entry {
  status meaning;
  error_code code;
  const char* name;
};

#define CODE(meaning, code) {status::meaning, code, #code}
constexpr code_entry codes[] = {
    CODE(ok, hipSuccess),
    CODE(invalid_value, hipErrorInvalidValue),
    CODE(out_of_memory, hipErrorOutOfMemory),
    CODE(not_ready, hipErrorNotReady),
    CODE(invalid_handle, hipErrorInvalidHandle),
    CODE(invalid_device, hipErrorInvalidDevice),
    CODE(no_device, hipErrorNoDevice),
    CODE(not_permitted, hipErrorIllegalState),
    CODE(not_supported, hipErrorNotSupported),
    CODE(not_found, hipErrorNotFound),
    CODE(already_registered, hipErrorHostMemoryAlreadyRegistered),
    CODE(not_registered, hipErrorHostMemoryNotRegistered),
    CODE(capture_invalidated, hipErrorStreamCaptureInvalidated),
    CODE(capture_unjoined, hipErrorStreamCaptureUnjoined),
    CODE(capture_isolation, hipErrorStreamCaptureIsolation),
    CODE(capture_implicit, hipErrorStreamCaptureImplicit),
    CODE(device_lost, hipErrorLaunchFailure),
    CODE(shut_down, hipErrorDeinitialized),
    CODE(injected, hipErrorUnknown),
    CODE(peer_already_enabled, hipErrorPeerAccessAlreadyEnabled),
    CODE(too_many_peers, hipErrorPeerAccessUnsupported),  // HIP has no code of its own for it.
};

constexpr bool free_synchronizes = true;
constexpr bool releases_to_system(unsigned flags) { return (flags & hipEventReleaseToSystem) != 0; }

}  // namespace

#define API(name) hip##name
#include "runtime_calls.inc"
#include "runtime_graphs.inc"
#include "runtime_ipc.inc"
// After the runtime's calls, whose helpers it uses.
#include "hip_modules.inc"

namespace {

/// Visits the grain of every page that a range touches: ROCm widens ranges so. Like the real ones,
/// these records know nothing of `free`.
void for_each_grain(const void* address, size_t bytes,
                    const std::function<void(hipMemRangeCoherencyMode&)>& visit) {
  constexpr std::uintptr_t page = 4096;
  static std::mutex mutex;
  static auto* const grains = new std::map<std::uintptr_t, hipMemRangeCoherencyMode>;
  const std::lock_guard lock{mutex};
  const auto start = reinterpret_cast<std::uintptr_t>(address);
  for (auto index = start / page; index * page < start + bytes; ++index) {
    visit(grains->try_emplace(index, hipMemRangeCoherencyModeFineGrain).first->second);
  }
}

}  // namespace

extern "C" {

hipError_t hipGraphInstantiate(hipGraphExec_t* made, hipGraph_t graph, hipGraphNode_t*, char*,
                               size_t) {
  return runtime(__func__, [&] { return instantiate_graph(untyped(made), graph); });
}

// Like hipStreamIsCapturing, it is neither counted nor failed. The graph and its nodes are only
// names here.
hipError_t hipStreamGetCaptureInfo_v2(hipStream_t stream, hipStreamCaptureStatus* found,
                                      unsigned long long*, hipGraph_t* graph,
                                      const hipGraphNode_t**, size_t* dependencies) {
  const driver_scope scope;
  capture_info info;
  const status result = query_capture(stream, info);
  *found = static_cast<hipStreamCaptureStatus>(info.state);
  if (graph != nullptr) *graph = reinterpret_cast<hipGraph_t>(stream);
  if (dependencies != nullptr) *dependencies = info.has_nodes ? 1 : 0;
  return entry_for(result).code;
}

hipError_t hipGraphAddEmptyNode(hipGraphNode_t* node, hipGraph_t graph, const hipGraphNode_t*,
                                size_t) {
  return runtime(__func__, [&] { *node = reinterpret_cast<hipGraphNode_t>(graph); });
}

hipError_t hipStreamUpdateCaptureDependencies(hipStream_t stream, hipGraphNode_t*, size_t count,
                                              unsigned flags) {
  return runtime(__func__, [&] {
    if (flags != hipStreamSetCaptureDependencies) return misuse("the stand-in lacks this flag");
    return set_capture_dependencies(stream, count != 0);
  });
}

hipError_t hipInit(unsigned) {
  return runtime(__func__, [] {});
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int device) {
  return runtime(__func__, [&] {
    if (!is_device(device)) return status::invalid_device;
    *properties = {};
    std::strcpy(properties->name, "stand-in HIP device");
    std::strcpy(properties->gcnArchName, "gfx90a");
    properties->multiProcessorCount = 2;
    properties->integrated = settings().integrated;
    properties->totalGlobalMem = settings().device_bytes;
    properties->pageableMemoryAccess = settings().pageable_access;
    return status::ok;
  });
}

hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute, int device) {
  return runtime(__func__, [&] {
    if (!is_device(device)) return status::invalid_device;
    switch (attribute) {
      case hipDeviceAttributeIntegrated:
        *value = settings().integrated;
        return status::ok;
      case hipDeviceAttributePageableMemoryAccess:
        *value = settings().pageable_access;
        return status::ok;
      case hipDeviceAttributeKernelExecTimeout:
        *value = settings().kernel_time_limit;
        return status::ok;
      case hipDeviceAttributeMultiprocessorCount:
        *value = 2;
        return status::ok;
      default:
        return misuse("the stand-in lacks this attribute");
    }
  });
}

int hipGetStreamDeviceId(hipStream_t stream) {
  const driver_scope scope;
  int device = -1;
  read_stream(stream, [&](const stream_info& info) { device = info.owner->device; });
  return device;
}

hipError_t hipHostMalloc(void** address, size_t bytes, unsigned) {
  return runtime(__func__, effect::allocates,
                 [&] { return allocate(address, bytes, space::pinned); });
}

hipError_t hipHostFree(void* address) {
  return runtime(__func__, effect::completes, [&] {
    synchronize_device();
    return release(address, space::pinned);
  });
}

// ROCm 5 fails for memory that it does not know, where CUDA reports it as unregistered.
hipError_t hipPointerGetAttributes(hipPointerAttribute_t* attributes, const void* address) {
  return runtime(__func__, [&] {
    const region found = locate(address);
    if (found.where == space::pageable) return status::invalid_value;
    void* same = const_cast<void*>(address);
    *attributes = {found.on_device() ? hipMemoryTypeDevice : hipMemoryTypeHost,
                   found.owner->device,
                   same,
                   found.on_device() ? nullptr : same,
                   0,
                   0};
    return status::ok;
  });
}

// ROCm gives no base for registered memory.
hipError_t hipMemGetAddressRange(hipDeviceptr_t* base, size_t* bytes, hipDeviceptr_t address) {
  const region found = locate(address);
  *base = found.where == space::registered ? nullptr : found.base;
  *bytes = found.bytes;
  return found.base != nullptr ? hipSuccess : hipErrorNotFound;
}

hipError_t hipPointerGetAttribute(void* value, hipPointer_attribute attribute,
                                  hipDeviceptr_t address) {
  if (attribute != HIP_POINTER_ATTRIBUTE_RANGE_START_ADDR) {
    return runtime(__func__, [] { return misuse("the stand-in lacks this attribute"); });
  }
  void* const base = *static_cast<void**>(value) = locate(address).base;
  return base != nullptr ? hipSuccess : hipErrorInvalidValue;
}

hipError_t hipMemAdvise(const void* address, size_t bytes, hipMemoryAdvise advice, int device) {
  return runtime(__func__, [&] {
    if (address == nullptr || bytes == 0 || !is_device(device)) return misuse("a bad argument");
    // A test's memory may outlive the machine that took the advice.
    const bool accepts = settings().accepts_advice && settings().pageable_access;
    if (!accepts && advice != hipMemAdviseUnsetCoarseGrain) return status::invalid_value;
    if (advice == hipMemAdviseSetCoarseGrain) note_coarse_grained_memory();
    for_each_grain(address, bytes, [&](hipMemRangeCoherencyMode& grain) {
      if (advice == hipMemAdviseSetCoarseGrain) grain = hipMemRangeCoherencyModeCoarseGrain;
      if (advice == hipMemAdviseUnsetCoarseGrain) grain = hipMemRangeCoherencyModeFineGrain;
    });
    return status::ok;
  });
}

hipError_t hipMemRangeGetAttribute(void* value, size_t value_bytes, hipMemRangeAttribute attribute,
                                   const void* address, size_t bytes) {
  return runtime(__func__, [&] {
    if (attribute != hipMemRangeAttributeCoherencyMode) {
      return misuse("the stand-in lacks this attribute");
    }
    if (value_bytes != sizeof(hipMemRangeCoherencyMode) || bytes == 0)
      return misuse("a bad argument");
    auto& all = *static_cast<hipMemRangeCoherencyMode*>(value);
    for_each_grain(address, 1, [&](hipMemRangeCoherencyMode grain) { all = grain; });
    for_each_grain(address, bytes, [&](hipMemRangeCoherencyMode grain) {
      if (grain != all) all = hipMemRangeCoherencyModeIndeterminate;
    });
    return status::ok;
  });
}

}  // extern "C"
