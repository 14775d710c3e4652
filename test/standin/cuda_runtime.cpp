#include <cuda.h>
#include <cuda_runtime_api.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <map>
#include <memory>
#include <string_view>
#include <type_traits>
#include <utility>

#include "simulator.hpp"

using namespace standin;
using namespace standin::gpu;

namespace {

using error_code = cudaError_t;
using stream_t = cudaStream_t;
using event_t = cudaEvent_t;

struct code_entry {
  status meaning;
  error_code code;
  const char* name;
};

#define CODE(meaning, code) {status::meaning, code, #code}
constexpr code_entry codes[] = {
    CODE(ok, cudaSuccess),
    CODE(invalid_value, cudaErrorInvalidValue),
    CODE(out_of_memory, cudaErrorMemoryAllocation),
    CODE(not_ready, cudaErrorNotReady),
    CODE(invalid_handle, cudaErrorInvalidResourceHandle),
    CODE(invalid_device, cudaErrorInvalidDevice),
    CODE(no_device, cudaErrorNoDevice),
    CODE(not_permitted, cudaErrorNotPermitted),
    CODE(not_supported, cudaErrorNotSupported),
    CODE(not_found, cudaErrorSymbolNotFound),
    CODE(already_registered, cudaErrorHostMemoryAlreadyRegistered),
    CODE(not_registered, cudaErrorHostMemoryNotRegistered),
    CODE(capture_invalidated, cudaErrorStreamCaptureInvalidated),
    CODE(capture_unjoined, cudaErrorStreamCaptureUnjoined),
    CODE(capture_isolation, cudaErrorStreamCaptureIsolation),
    CODE(capture_implicit, cudaErrorStreamCaptureImplicit),
    CODE(device_lost, cudaErrorLaunchFailure),
    CODE(shut_down, cudaErrorCudartUnloading),
    CODE(injected, cudaErrorUnknown),
    CODE(peer_already_enabled, cudaErrorPeerAccessAlreadyEnabled),
    CODE(too_many_peers, cudaErrorTooManyPeers),
};

constexpr bool free_synchronizes = false;
constexpr bool releases_to_system(unsigned) { return true; }

}  // namespace

#define API(name) cuda##name
#include "runtime_calls.inc"
#include "runtime_graphs.inc"
#include "runtime_ipc.inc"
// After the runtime's calls, whose helpers it uses.
#include "cuda_driver_calls.inc"

extern "C" {

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* made, cudaGraph_t graph,
                                          unsigned long long) {
  return runtime(__func__, [&] { return instantiate_graph(untyped(made), graph); });
}

cudaError_t cudaMemcpy3DAsync(const cudaMemcpy3DParms* shape, cudaStream_t stream) {
  return runtime(__func__, [&] {
    const cudaPitchedPtr& to = shape->dstPtr;
    const cudaPitchedPtr& from = shape->srcPtr;
    const auto [width, height, depth] = shape->extent;
    if (height > std::min(to.ysize, from.ysize)) return misuse("more rows than a plane has");
    return copy_planes({to.ptr, to.pitch, from.ptr, from.pitch, width, height}, to.pitch * to.ysize,
                       from.pitch * from.ysize, depth, static_cast<direction>(shape->kind), stream);
  });
}

/// The copies of a batch have no order, so they run backwards here.
cudaError_t cudaMemcpyBatchAsync(void* const* to, const void* const* from, const size_t* sizes,
                                 size_t count, cudaMemcpyAttributes* attributes, size_t* firsts,
                                 size_t kinds, cudaStream_t stream) {
  return runtime(__func__, [&] {
    if (stream == nullptr || stream == cudaStreamLegacy) return misuse("the legacy stream");
    if (count == 0 || kinds == 0 || kinds > count || firsts[0] != 0) {
      return misuse("every copy of a batch needs attributes");
    }
    if (kinds != 1 || attributes->srcAccessOrder != cudaMemcpySrcAccessOrderStream) {
      return misuse("the stand-in lacks these attributes");
    }
    for (size_t i = count; i-- != 0;) {
      if (sizes[i] == 0) return misuse("an empty copy in a batch");
      const status result = copy({to[i], sizes[i], from[i], sizes[i], sizes[i], 1},
                                 direction::inferred, stream, true);
      if (result != status::ok) return result;
    }
    return status::ok;
  });
}

cudaError_t cudaRuntimeGetVersion(int* version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int* version) {
  *version = settings().devices == 0 ? 0 : CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  return runtime("cudaGetDeviceProperties", [&] {
    if (!is_device(device)) return status::invalid_device;
    *properties = {};
    std::strcpy(properties->name, "stand-in CUDA device");
    std::memcpy(&properties->uuid, uuid(device).data(), sizeof properties->uuid);
    properties->totalGlobalMem = settings().device_bytes;
    properties->integrated = settings().integrated;
    properties->pageableMemoryAccess = settings().pageable_access;
    properties->concurrentManagedAccess = 1;
    properties->canMapHostMemory = properties->unifiedAddressing = 1;
    properties->asyncEngineCount = properties->multiProcessorCount = 2;
    return status::ok;
  });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  return runtime(__func__, [&] {
    const std::map<cudaDeviceAttr, int> known{
        {cudaDevAttrIntegrated, settings().integrated},
        {cudaDevAttrPageableMemoryAccess, settings().pageable_access},
        {cudaDevAttrGPUDirectRDMAWritesOrdering, settings().orders_mapped_writes ? 100 : 0},
        {cudaDevAttrKernelExecTimeout, settings().kernel_time_limit},
        {cudaDevAttrCanMapHostMemory, 1},
        {cudaDevAttrUnifiedAddressing, 1},
        {cudaDevAttrHostRegisterSupported, 1},
        {cudaDevAttrHostRegisterReadOnlySupported, settings().pins_read_only},
        {cudaDevAttrCanUseHostPointerForRegisteredMem, settings().registers_in_place},
        {cudaDevAttrAsyncEngineCount, 2},
        {cudaDevAttrMultiProcessorCount, 2},
        {cudaDevAttrMaxPitch, 0x7fffffff}};
    if (!is_device(device)) return status::invalid_device;
    if (!known.contains(attribute)) return misuse("the stand-in lacks this attribute");
    *value = known.at(attribute);
    return status::ok;
  });
}

cudaError_t cudaStreamGetDevice(cudaStream_t stream, int* device) {
  return runtime(__func__, [&] {
    return read_stream(stream, [&](const stream_info& info) { *device = info.owner->device; });
  });
}

/// The host can touch all of the stand-in's device memory, so managed memory is no different,
/// except that it cannot be exported.
cudaError_t cudaMallocManaged(void** address, size_t bytes, unsigned) {
  return runtime(__func__, effect::allocates,
                 [&] { return allocate(address, bytes, space::device, true); });
}

#if CUDART_VERSION >= 13000
cudaError_t cudaMemPrefetchAsync(const void* start, size_t bytes, cudaMemLocation, unsigned,
                                 cudaStream_t stream) {
#else
cudaError_t cudaMemPrefetchAsync(const void* start, size_t bytes, int, cudaStream_t stream) {
#endif
  return runtime(__func__, [&] {
    const region found = locate(start);
    if (!found.on_device() ||
        static_cast<const std::byte*>(start) + bytes > found.base + found.bytes) {
      return misuse("the range is not within one managed allocation");
    }
    return enqueue(stream, [] {});
  });
}

cudaError_t cudaMallocHost(void** address, size_t bytes) {
  return runtime(__func__, effect::allocates,
                 [&] { return allocate(address, bytes, space::pinned); });
}

cudaError_t cudaHostAlloc(void** address, size_t bytes, unsigned) {
  return runtime(__func__, effect::allocates,
                 [&] { return allocate(address, bytes, space::pinned); });
}

cudaError_t cudaFreeHost(void* address) {
  return runtime(__func__, effect::completes, [&] { return release(address, space::pinned); });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* address) {
  return runtime(__func__, [&] {
    const region found = locate(address);
    *attributes = {};
    attributes->device = cudaInvalidDeviceId;
    attributes->hostPointer = found.on_device() ? nullptr : const_cast<void*>(address);
    if (found.where == space::pageable) return;
    attributes->type = found.on_device() ? cudaMemoryTypeDevice : cudaMemoryTypeHost;
    attributes->device = found.owner->device;
    attributes->devicePointer = const_cast<void*>(address);
  });
}

cudaError_t cudaImportExternalMemory(cudaExternalMemory_t* memory,
                                     const cudaExternalMemoryHandleDesc* about) {
  return runtime(__func__, effect::allocates, [&] {
    if (about->type != cudaExternalMemoryHandleTypeOpaqueFd) return misuse("not an opaque fd");
    return import_memory(untyped(memory), about->handle.fd, about->size, about->flags != 0);
  });
}

cudaError_t cudaExternalMemoryGetMappedBuffer(void** address, cudaExternalMemory_t memory,
                                              const cudaExternalMemoryBufferDesc* about) {
  return runtime(__func__, effect::allocates,
                 [&] { return map_imported(address, memory, about->offset, about->size); });
}

cudaError_t cudaDestroyExternalMemory(cudaExternalMemory_t memory) {
  return runtime(__func__, effect::completes, [&] { return destroy_imported(memory); });
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned,
                                             unsigned long long,
                                             cudaDriverEntryPointQueryResult* outcome) {
  return runtime(__func__, [&] {
    *function = driver_entry_point(name);
    if (outcome != nullptr) {
      *outcome = *function ? cudaDriverEntryPointSuccess : cudaDriverEntryPointSymbolNotFound;
    }
    if (*function == nullptr) misuse(std::string{"the stand-in lacks "} + name);
  });
}

cudaError_t cudaGetDriverEntryPoint(const char* name, void** function, unsigned long long flags,
                                    cudaDriverEntryPointQueryResult* outcome) {
  return cudaGetDriverEntryPointByVersion(name, function, CUDART_VERSION, flags, outcome);
}

}  // extern "C"
