// Kernels, whose arguments say what a launch touches, and the counts of all other handles.
#include <algorithm>
#include <cstring>
#include <map>

#include "opencl_layer.hpp"

using namespace standin;
using namespace standin::opencl;

namespace {

using weak_memory = std::weak_ptr<allocation>;

struct argument {
  cl_mem buffer = nullptr;
  const void* svm = nullptr;  ///< Outlives a later buffer argument, as in NVIDIA's runtime.
  weak_memory svm_block;
};

struct kernel_state {
  std::map<cl_uint, argument> arguments;
  std::vector<weak_memory> declared;
};

struct objects {
  std::map<cl_kernel, kernel_state> kernels;
  std::map<cl_command_queue, int> queue_references;
};

objects& state() {
  static auto* const instance = new objects;
  return *instance;
}

template <class F>
auto create(const char* name, const char* kind, cl_int* error, F real) {
  const entry call{name};
  if (call.fails()) return answer(decltype(real()){}, CL_OUT_OF_HOST_MEMORY, error);
  const auto made = real();
  if (made == nullptr) return made;
  count_handle(kind, 1);
  if constexpr (std::is_same_v<decltype(real()), cl_kernel>) state().kernels[made] = {};
  if constexpr (std::is_same_v<decltype(real()), cl_command_queue>) {
    state().queue_references[made] = 1;
  }
  return made;
}

template <class Handle>
cl_int recount(const char* name, const char* kind, int change, Handle handle,
               cl_int (*real)(Handle)) {
  const entry call{name, false};
  count_handle(kind, change);
  if constexpr (std::is_same_v<Handle, cl_command_queue>) {
    state().queue_references[handle] += change;
    if (state().queue_references[handle] == 0) start_all(handle);
  }
  return real(handle);
}

cl_int gather(const kernel_state& kernel, std::vector<touch>& touches) {
  const auto listed = [&](const std::shared_ptr<allocation>& memory) {
    return std::any_of(touches.begin(), touches.end(),
                       [&](const touch& use) { return use.memory == memory; });
  };
  const auto add = [&](const std::shared_ptr<allocation>& memory) {
    if (memory && !listed(memory)) touches.push_back({memory, role::kernel});
  };
  for (const auto& [index, given] : kernel.arguments) {
    const auto block = given.svm ? find_svm(given.svm) : nullptr;
    if ((given.svm && (!block || block != given.svm_block.lock())) ||
        (given.buffer && !find_buffer(given.buffer))) {
      return misuse("an argument of the kernel was freed", CL_INVALID_KERNEL_ARGS);
    }
    add(given.buffer ? find_buffer(given.buffer) : block);
  }
  for (const weak_memory& block : kernel.declared) add(block.lock());
  // An undeclared coarse-grained block is poison. A fine-grained one can only be looked for.
  if (kernel.declared.empty()) return CL_SUCCESS;
  for (const touch& use : touches) {
    const auto reached = blocks_reached_from(*use.memory);
    if (std::all_of(reached.begin(), reached.end(), listed)) continue;
    return misuse("a block that is reached through a pointer is not declared", CL_SUCCESS);
  }
  return CL_SUCCESS;
}

}  // namespace

#define REFERENCE_COUNTED(Object, type)                                   \
  cl_int clRetain##Object(type handle) {                                  \
    return recount(__func__, #type, 1, handle, REAL(clRetain##Object));   \
  }                                                                       \
  cl_int clRelease##Object(type handle) {                                 \
    return recount(__func__, #type, -1, handle, REAL(clRelease##Object)); \
  }

extern "C" {

REFERENCE_COUNTED(Context, cl_context)
REFERENCE_COUNTED(CommandQueue, cl_command_queue)
REFERENCE_COUNTED(Event, cl_event)
REFERENCE_COUNTED(Kernel, cl_kernel)

using context_callback = void (*)(const char*, const void*, size_t, void*);

cl_context clCreateContext(const cl_context_properties* properties, cl_uint count,
                           const cl_device_id* devices, context_callback notify, void* data,
                           cl_int* error) {
  return create(__func__, "cl_context", error, [&] {
    return REAL(clCreateContext)(properties, count, devices, notify, data, error);
  });
}

cl_context clCreateContextFromType(const cl_context_properties* properties, cl_device_type type,
                                   context_callback notify, void* data, cl_int* error) {
  return create(__func__, "cl_context", error, [&] {
    return REAL(clCreateContextFromType)(properties, type, notify, data, error);
  });
}

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device,
                                      cl_command_queue_properties properties, cl_int* error) {
  return create(__func__, "cl_command_queue", error,
                [&] { return REAL(clCreateCommandQueue)(context, device, properties, error); });
}

cl_command_queue clCreateCommandQueueWithProperties(cl_context context, cl_device_id device,
                                                    const cl_queue_properties* list,
                                                    cl_int* error) {
  return create(__func__, "cl_command_queue", error, [&] {
    return REAL(clCreateCommandQueueWithProperties)(context, device, list, error);
  });
}

cl_event clCreateUserEvent(cl_context context, cl_int* error) {
  return create(__func__, "cl_event", error,
                [&] { return REAL(clCreateUserEvent)(context, error); });
}

cl_kernel clCreateKernel(cl_program program, const char* name, cl_int* error) {
  return create(__func__, "cl_kernel", error,
                [&] { return REAL(clCreateKernel)(program, name, error); });
}

cl_int clGetCommandQueueInfo(cl_command_queue queue, cl_command_queue_info what, size_t bytes,
                             void* value, size_t* size) {
  const entry call{__func__};
  if (call.fails()) return CL_OUT_OF_RESOURCES;
  return REAL(clGetCommandQueueInfo)(queue, what, bytes, value, size);
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info what, size_t bytes, void* value,
                       size_t* size) {
  const entry call{__func__};
  if (call.fails()) return CL_OUT_OF_RESOURCES;
  const cl_int code = REAL(clGetDeviceInfo)(device, what, bytes, value, size);
  if (code == CL_SUCCESS && value != nullptr && what == CL_DEVICE_SVM_CAPABILITIES) {
    *static_cast<cl_device_svm_capabilities*>(value) &= settings().svm_capabilities;
  }
  if (code == CL_SUCCESS && value != nullptr && what == CL_DEVICE_VENDOR_ID) {
    *static_cast<cl_uint*>(value) = settings().nvidia_opencl ? 0x10DE : 0;
  }
  return code;
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t bytes, const void* value) {
  const entry call{__func__};
  if (call.fails()) return CL_OUT_OF_RESOURCES;
  cl_mem buffer = nullptr;
  if (value != nullptr && bytes == sizeof(void*)) buffer = *static_cast<const cl_mem*>(value);
  state().kernels[kernel].arguments[index].buffer = find_buffer(buffer) ? buffer : nullptr;
  return REAL(clSetKernelArg)(kernel, index, bytes, value);
}

cl_int clSetKernelArgSVMPointer(cl_kernel kernel, cl_uint index, const void* address) {
  const entry call{__func__};
  if (call.fails()) return CL_OUT_OF_RESOURCES;
  const auto block = find_svm(address);
  state().kernels[kernel].arguments[index] = {nullptr, block ? address : nullptr, block};
  return REAL(clSetKernelArgSVMPointer)(kernel, index, address);
}

cl_int clSetKernelExecInfo(cl_kernel kernel, cl_kernel_exec_info what, size_t bytes,
                           const void* value) {
  const entry call{__func__};
  if (call.fails()) return CL_OUT_OF_RESOURCES;
  if (what == CL_KERNEL_EXEC_INFO_SVM_PTRS) {
    auto& declared = state().kernels[kernel].declared;
    declared.clear();
    for (std::size_t i = 0; i < bytes / sizeof(void*); ++i) {
      declared.emplace_back(find_svm(static_cast<const void* const*>(value)[i]));
    }
  }
  return REAL(clSetKernelExecInfo)(kernel, what, bytes, value);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint rank,
                              const size_t* offset, const size_t* global, const size_t* local,
                              cl_uint count, const cl_event* list, cl_event* event) {
  entry call{__func__};
  request wanted{queue, count, list, event};
  if (const cl_int code = gather(state().kernels[kernel], wanted.touches)) return code;
  const auto parts = std::make_shared<std::vector<std::shared_ptr<void>>>();
  for (const auto& [index, given] : state().kernels[kernel].arguments) {
    parts->push_back(use_of_part(given.buffer));
  }
  wanted.payload = parts;
  return call.enqueue(wanted, [&](auto... sync) {
    return REAL(clEnqueueNDRangeKernel)(queue, kernel, rank, offset, global, local, sync...);
  });
}

}  // extern "C"
