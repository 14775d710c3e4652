#pragma once

// CLHPP's settings belong to the user. Without any, the program should also run on 1.2 platforms,
// and Debian's CLHPP compiles that choice at run time only for a minimum below 1.2.
#if !defined(CL_HPP_TARGET_OPENCL_VERSION)
#if defined(CL_TARGET_OPENCL_VERSION)
#define CL_HPP_TARGET_OPENCL_VERSION CL_TARGET_OPENCL_VERSION
#else
#define CL_HPP_TARGET_OPENCL_VERSION 300
#endif
#if !defined(CL_HPP_MINIMUM_OPENCL_VERSION)
#define CL_HPP_MINIMUM_OPENCL_VERSION 110
#endif
#endif

#include <CL/opencl.hpp>

#include <cstddef>
#include <stdexcept>
#include <string>

#include <seam/memory/error.hpp>

// The library calls the C API, so that it behaves alike with CLHPP's exceptions on and off.
namespace seam::detail {

inline const char* cl_code_name(cl_int code) noexcept {
  // Indexed by the negated code; the specification leaves 20 to 29 unused.
  static constexpr const char* runtime[] = {"CL_SUCCESS",
                                            "CL_DEVICE_NOT_FOUND",
                                            "CL_DEVICE_NOT_AVAILABLE",
                                            "CL_COMPILER_NOT_AVAILABLE",
                                            "CL_MEM_OBJECT_ALLOCATION_FAILURE",
                                            "CL_OUT_OF_RESOURCES",
                                            "CL_OUT_OF_HOST_MEMORY",
                                            "CL_PROFILING_INFO_NOT_AVAILABLE",
                                            "CL_MEM_COPY_OVERLAP",
                                            "CL_IMAGE_FORMAT_MISMATCH",
                                            "CL_IMAGE_FORMAT_NOT_SUPPORTED",
                                            "CL_BUILD_PROGRAM_FAILURE",
                                            "CL_MAP_FAILURE",
                                            "CL_MISALIGNED_SUB_BUFFER_OFFSET",
                                            "CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST"};
  if (code <= 0 && code > -static_cast<cl_int>(std::size(runtime))) return runtime[-code];
  switch (code) {
    case CL_INVALID_VALUE:
      return "CL_INVALID_VALUE";
    case CL_INVALID_DEVICE:
      return "CL_INVALID_DEVICE";
    case CL_INVALID_CONTEXT:
      return "CL_INVALID_CONTEXT";
    case CL_INVALID_QUEUE_PROPERTIES:
      return "CL_INVALID_QUEUE_PROPERTIES";
    case CL_INVALID_COMMAND_QUEUE:
      return "CL_INVALID_COMMAND_QUEUE";
    case CL_INVALID_HOST_PTR:
      return "CL_INVALID_HOST_PTR";
    case CL_INVALID_MEM_OBJECT:
      return "CL_INVALID_MEM_OBJECT";
    case CL_INVALID_KERNEL:
      return "CL_INVALID_KERNEL";
    case CL_INVALID_ARG_INDEX:
      return "CL_INVALID_ARG_INDEX";
    case CL_INVALID_ARG_VALUE:
      return "CL_INVALID_ARG_VALUE";
    case CL_INVALID_ARG_SIZE:
      return "CL_INVALID_ARG_SIZE";
    case CL_INVALID_KERNEL_ARGS:
      return "CL_INVALID_KERNEL_ARGS";
    case CL_INVALID_EVENT_WAIT_LIST:
      return "CL_INVALID_EVENT_WAIT_LIST";
    case CL_INVALID_EVENT:
      return "CL_INVALID_EVENT";
    case CL_INVALID_OPERATION:
      return "CL_INVALID_OPERATION";
    case CL_INVALID_BUFFER_SIZE:
      return "CL_INVALID_BUFFER_SIZE";
    default:
      return "an OpenCL error";
  }
}

[[noreturn, gnu::noinline]] inline void throw_cl_error(cl_int code, const char* call) {
  const char* const name = cl_code_name(code);
  // A runtime may put off an allocation until its first use, so any call can run out of memory.
  if (code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_HOST_MEMORY) {
    throw out_of_memory{error{call, code, name, "free some memory or ask for less"}.what()};
  }
  throw error{call, code, name,
              code > CL_INVALID_VALUE
                  ? "earlier work may have failed; check the kernels, then make a new context"
                  : "check that queue, kernel and memory are valid and of one context"};
}

/// @throws out_of_memory, error
inline void cl_check(cl_int code, const char* call) {
  if (code != CL_SUCCESS) throw_cl_error(code, call);
}

/// A fixed-size property, through one of the `clGet*Info` calls.
template <class T, class Query, class Object>
T cl_info(Query query, const char* call, Object object, cl_uint name) {
  T value{};
  cl_check(query(object, name, sizeof(T), &value, nullptr), call);
  return value;
}

template <class T>
T cl_device_property(cl_device_id device, cl_device_info name) {
  return cl_info<T>(clGetDeviceInfo, "clGetDeviceInfo", device, name);
}

template <class T>
T cl_queue_property(cl_command_queue queue, cl_command_queue_info name) {
  return cl_info<T>(clGetCommandQueueInfo, "clGetCommandQueueInfo", queue, name);
}

template <class T>
T cl_memory_property(cl_mem memory, cl_mem_info name) {
  return cl_info<T>(clGetMemObjectInfo, "clGetMemObjectInfo", memory, name);
}

inline std::string cl_device_text(cl_device_id device, cl_device_info name) {
  std::size_t bytes = 0;
  cl_check(clGetDeviceInfo(device, name, 0, nullptr, &bytes), "clGetDeviceInfo");
  std::string text(bytes, '\0');
  cl_check(clGetDeviceInfo(device, name, bytes, text.data(), nullptr), "clGetDeviceInfo");
  text.resize(std::char_traits<char>::length(text.c_str()));
  return text;
}

/// The alignment of buffers and of sub-buffer origins, in bytes; the API reports bits.
inline std::size_t cl_base_alignment(cl_device_id device) {
  return cl_device_property<cl_uint>(device, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8;
}

/// One more reference to a queue. A null one stays null.
inline cl::CommandQueue cl_retained(cl_command_queue queue) {
  if (queue != nullptr) cl_check(clRetainCommandQueue(queue), "clRetainCommandQueue");
  return cl::CommandQueue{queue};
}

/// A kernel as either API names it, for the length of one call.
struct cl_kernel_ref {
  cl_kernel_ref(const cl::Kernel& kernel) noexcept : handle{kernel()} {}
  cl_kernel_ref(cl_kernel kernel) noexcept : handle{kernel} {}

  cl_kernel handle;
};

inline cl::CommandQueue cl_checked(const cl::CommandQueue& queue) {
  if (queue() != nullptr) return queue;
  throw std::invalid_argument{
      "this cl::CommandQueue is null; create it from a context, and check that OpenCL finds a "
      "device (clinfo lists them)"};
}

inline bool cl_is_out_of_order(cl_command_queue queue) {
  return (cl_queue_property<cl_command_queue_properties>(queue, CL_QUEUE_PROPERTIES) &
          CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0;
}

/// Puts a queue's later commands behind `event`, and returns the driver's code. On an out-of-order
/// queue PoCL lets a barrier with a wait list cancel the barrier before it, so there a marker takes
/// the event and a full barrier follows.
[[nodiscard]] inline cl_int cl_follow(cl_command_queue queue, bool out_of_order,
                                      cl_event event) noexcept {
  if (!out_of_order) return clEnqueueBarrierWithWaitList(queue, 1, &event, nullptr);
  const cl_int code = clEnqueueMarkerWithWaitList(queue, 1, &event, nullptr);
  return code != CL_SUCCESS ? code : clEnqueueBarrierWithWaitList(queue, 0, nullptr, nullptr);
}

/// The same for a queue of either kind.
inline void cl_follow(cl_command_queue queue, cl_event event) {
  cl_check(cl_follow(queue, cl_is_out_of_order(queue), event), "clEnqueueBarrierWithWaitList");
}

/// Polls an event whose queue has been flushed.
inline bool cl_reached(cl_event event) {
  const auto status =
      cl_info<cl_int>(clGetEventInfo, "clGetEventInfo", event, CL_EVENT_COMMAND_EXECUTION_STATUS);
  if (status < 0) throw_cl_error(status, "a command on the queue");
  if (status != CL_COMPLETE) return false;
  // A query is no synchronisation point: only a wait makes the command's writes visible.
  cl_check(clWaitForEvents(1, &event), "clWaitForEvents");
  return true;
}

/// An in-order queue.
inline cl::CommandQueue cl_make_queue(cl_context context, cl_device_id device) {
  cl_int code = CL_SUCCESS;
#if CL_HPP_MINIMUM_OPENCL_VERSION >= 200
  cl::CommandQueue made{clCreateCommandQueueWithProperties(context, device, nullptr, &code)};
#else
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  cl::CommandQueue made{clCreateCommandQueue(context, device, 0, &code)};
#pragma GCC diagnostic pop
#endif
  cl_check(code, "clCreateCommandQueue");
  return made;
}

}  // namespace seam::detail
