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
#include "runtime_ipc.inc"

// The "code object" is the source itself, in which a kernel is then looked up by name.
struct _hiprtcProgram {  // NOLINT(bugprone-reserved-identifier): the header names it
  std::string source;
};

struct ihipModule_t {
  std::string source;
};

namespace {

template <class F>
hiprtcResult compiler(const char* name, effect kind, F body) {
  return run(name, kind, body) == status::ok ? HIPRTC_SUCCESS : HIPRTC_ERROR_INTERNAL_ERROR;
}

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

hipError_t hipMemGetAddressRange(hipDeviceptr_t* base, size_t* bytes, hipDeviceptr_t address) {
  const region found = locate(address);
  *base = found.base;
  *bytes = found.bytes;
  return found.base != nullptr ? hipSuccess : hipErrorNotFound;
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

hipError_t hipModuleLoadData(hipModule_t* module, const void* image) {
  return runtime(__func__, [&] {
    *module = new ihipModule_t{static_cast<const char*>(image)};
    count_handle("module", 1);
  });
}

hipError_t hipModuleUnload(hipModule_t module) {
  return runtime(__func__, effect::completes, [&] {
    delete module;
    count_handle("module", -1);
  });
}

hipError_t hipModuleGetFunction(hipFunction_t* function, hipModule_t module, const char* name) {
  return runtime(__func__, [&] {
    if (module->source.find(name) == std::string::npos) return status::not_found;
    const kernel found = find_kernel(name);
    *function = reinterpret_cast<hipFunction_t>(found);
    return found ? status::ok : misuse(std::string{"the stand-in lacks "} + name);
  });
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned grid_x, unsigned grid_y,
                                 unsigned grid_z, unsigned block_x, unsigned block_y,
                                 unsigned block_z, unsigned, hipStream_t stream, void** arguments,
                                 void**) {
  return runtime(__func__, [&] {
    const unsigned block = block_x * block_y * block_z;
    if (grid_x == 0 || grid_y == 0 || grid_z == 0 || block == 0 || block > 1024) {
      return misuse("an invalid launch configuration");
    }
    return launch(stream, [run = reinterpret_cast<kernel>(function)(arguments)] {
      if (const standin::device_work running; running) run();
    });
  });
}

const char* hiprtcGetErrorString(hiprtcResult result) {
  return result == HIPRTC_SUCCESS ? "HIPRTC_SUCCESS" : "HIPRTC_ERROR_INTERNAL_ERROR";
}

hiprtcResult hiprtcCreateProgram(hiprtcProgram* program, const char* source, const char*, int,
                                 const char**, const char**) {
  return compiler(__func__, effect::plain, [&] {
    *program = new _hiprtcProgram{source};
    count_handle("program", 1);
  });
}

hiprtcResult hiprtcDestroyProgram(hiprtcProgram* program) {
  return compiler(__func__, effect::completes, [&] {
    delete *program;
    count_handle("program", -1);
  });
}

hiprtcResult hiprtcCompileProgram(hiprtcProgram, int, const char**) {
  return compiler(__func__, effect::plain, [] {});
}

hiprtcResult hiprtcGetProgramLogSize(hiprtcProgram, size_t* bytes) {
  return compiler(__func__, effect::plain, [&] { *bytes = 1; });
}

hiprtcResult hiprtcGetProgramLog(hiprtcProgram, char* log) {
  return compiler(__func__, effect::plain, [&] { *log = '\0'; });
}

hiprtcResult hiprtcGetCodeSize(hiprtcProgram program, size_t* bytes) {
  return compiler(__func__, effect::plain, [&] { *bytes = program->source.size() + 1; });
}

hiprtcResult hiprtcGetCode(hiprtcProgram program, char* code) {
  return compiler(__func__, effect::plain,
                  [&] { std::memcpy(code, program->source.c_str(), program->source.size() + 1); });
}

}  // extern "C"
