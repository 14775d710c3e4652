#pragma once

#include <cstddef>

#include <hip/hip_runtime_api.h>

#include <seam/hip/detail/check.hpp>
#include <seam/memory/error_handler.hpp>
#include <seam/shape/size.hpp>

// The calls that differ between HIP's platforms. NVIDIA's lacks some, or has them only under nvcc,
// so there they are CUDA's own. On AMD's, some need a way around a fault of ROCm.
namespace seam::detail {

#if defined(__HIP_PLATFORM_NVIDIA__) || defined(__HIP_PLATFORM_NVCC__)
inline constexpr unsigned read_only_flag = cudaHostRegisterReadOnly;

inline bool exchange_capture_mode(hipStreamCaptureMode& mode) noexcept {
  return cudaThreadExchangeStreamCaptureMode(&mode) == cudaSuccess;
}

inline hipError_t query_capture(hipStream_t queue, hipStreamCaptureStatus& status) noexcept {
  const cudaError_t code = cudaStreamIsCapturing(queue, &status);
  return code == cudaErrorStreamCaptureImplicit ? hipErrorStreamCaptureImplicit
                                                : hipCUDAErrorTohipError(code);
}

inline int device_of_stream(hipStream_t queue, int current) {
  if (queue == cudaStreamLegacy) return current;
  CUcontext context = nullptr;
  check_hip(hipCUResultTohipError(cuStreamGetCtx(queue, &context)), "cuStreamGetCtx");
  check_hip(hipCUResultTohipError(cuCtxPushCurrent(context)), "cuCtxPushCurrent");
  CUdevice device = 0;
  const CUresult asked = cuCtxGetDevice(&device);
  check_hip(hipCUResultTohipError(cuCtxPopCurrent(&context)), "cuCtxPopCurrent");
  check_hip(hipCUResultTohipError(asked), "cuCtxGetDevice");
  return device;
}

/// HIP has no code for a device with too many peers, and would report an unknown error.
inline hipError_t enable_peer(int device) noexcept {
  const cudaError_t code = cudaDeviceEnablePeerAccess(device, 0);
  return code == cudaErrorTooManyPeers ? hipErrorPeerAccessUnsupported
                                       : hipCUDAErrorTohipError(code);
}

inline void prepare_record(hipStream_t /*queue*/) noexcept {}

inline hipError_t begin_relaxed_capture(hipStream_t queue) {
  return hipCUDAErrorTohipError(cudaStreamBeginCapture(queue, hipStreamCaptureModeRelaxed));
}

inline hipError_t end_capture(hipStream_t queue, hipGraph_t& graph) {
  return hipCUDAErrorTohipError(cudaStreamEndCapture(queue, &graph));
}

inline hipError_t instantiate(hipGraphExec_t& made, hipGraph_t graph) {
  return hipCUDAErrorTohipError(cudaGraphInstantiateWithFlags(&made, graph, 0));
}

inline hipError_t launch_graph(hipGraphExec_t graph, hipStream_t queue) {
  return hipCUDAErrorTohipError(cudaGraphLaunch(graph, queue));
}

inline hipError_t destroy_graph(hipGraph_t graph) {
  return hipCUDAErrorTohipError(cudaGraphDestroy(graph));
}
inline hipError_t destroy_graph(hipGraphExec_t graph) {
  return hipCUDAErrorTohipError(cudaGraphExecDestroy(graph));
}

#else
#if defined(hipHostRegisterReadOnly)
inline constexpr unsigned read_only_flag = hipHostRegisterReadOnly;
#else
inline constexpr unsigned read_only_flag = 0;  // This release cannot pin read-only memory.
#endif

inline bool exchange_capture_mode(hipStreamCaptureMode& mode) noexcept {
  return hipThreadExchangeStreamCaptureMode(&mode) == hipSuccess;
}

inline hipError_t query_capture(hipStream_t queue, hipStreamCaptureStatus& status) noexcept {
  return hipStreamIsCapturing(queue, &status);
}

inline int device_of_stream(hipStream_t queue, int /*current*/) {
  const int device = hipGetStreamDeviceId(queue);
  if (device < 0) check_hip(hipErrorInvalidHandle, "hipGetStreamDeviceId");
  return device;
}

inline hipError_t enable_peer(int device) noexcept { return hipDeviceEnablePeerAccess(device, 0); }

/// Up to ROCm 6.3, an event that is recorded before a capture's first node keeps the nodes of the
/// last graph that it was in. So a capture that has no node yet gets an empty one.
inline void prepare_record(hipStream_t queue) {
  if (address_of(queue) <= 1) return;  // The null and legacy streams are never captured.
  hipStreamCaptureStatus status = hipStreamCaptureStatusNone;
  unsigned long long id = 0;
  hipGraph_t graph = nullptr;
  const hipGraphNode_t* last_nodes = nullptr;
  std::size_t count = 0;
  check_hip(hipStreamGetCaptureInfo_v2(queue, &status, &id, &graph, &last_nodes, &count),
            "hipStreamGetCaptureInfo_v2");
  if (status != hipStreamCaptureStatusActive || count != 0) return;
  hipGraphNode_t empty = nullptr;
  check_hip(hipGraphAddEmptyNode(&empty, graph, nullptr, 0), "hipGraphAddEmptyNode");
  check_hip(hipStreamUpdateCaptureDependencies(queue, &empty, 1, hipStreamSetCaptureDependencies),
            "hipStreamUpdateCaptureDependencies");
}

inline hipError_t begin_relaxed_capture(hipStream_t queue) {
  return hipStreamBeginCapture(queue, hipStreamCaptureModeRelaxed);
}

/// ROCm leaves the streams of an invalidated capture in it even after its end, where they take no
/// work. The end of a valid capture releases them, so this makes an empty one.
inline void leave_invalidated_capture(hipStream_t queue) {
  check_hip(begin_relaxed_capture(queue), "hipStreamBeginCapture");
  // The stream still names the last nodes of the graph that was thrown away.
  const hipError_t cleared =
      hipStreamUpdateCaptureDependencies(queue, nullptr, 0, hipStreamSetCaptureDependencies);
  hipGraph_t empty = nullptr;
  check_hip(hipStreamEndCapture(queue, &empty), "hipStreamEndCapture");
  check_hip(hipGraphDestroy(empty), "hipGraphDestroy");
  check_hip(cleared, "hipStreamUpdateCaptureDependencies");
}

inline hipError_t end_capture(hipStream_t queue, hipGraph_t& graph) {
  const hipError_t code = hipStreamEndCapture(queue, &graph);
  if (code == hipErrorStreamCaptureUnjoined) {
    // ROCm goes on capturing, with no call that ends it. A wait fails, and invalidates the capture.
    static_cast<void>(hipStreamSynchronize(queue));
  }
  if (code == hipErrorStreamCaptureInvalidated || code == hipErrorStreamCaptureUnjoined) {
    report_failure_of([&] { leave_invalidated_capture(queue); });
  }
  return code;
}

inline hipError_t instantiate(hipGraphExec_t& made, hipGraph_t graph) {
  return hipGraphInstantiate(&made, graph, nullptr, nullptr, 0);
}

inline hipError_t launch_graph(hipGraphExec_t graph, hipStream_t queue) {
  return hipGraphLaunch(graph, queue);
}

inline hipError_t destroy_graph(hipGraph_t graph) { return hipGraphDestroy(graph); }
inline hipError_t destroy_graph(hipGraphExec_t graph) { return hipGraphExecDestroy(graph); }

#endif

}  // namespace seam::detail
