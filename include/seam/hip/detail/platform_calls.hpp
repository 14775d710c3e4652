#pragma once

#include <hip/hip_runtime_api.h>

#include <seam/hip/detail/check.hpp>

// The calls that HIP's NVIDIA platform lacks, or has only under nvcc. There they are CUDA's own.
namespace seam::detail {

#if defined(__HIP_PLATFORM_NVIDIA__) || defined(__HIP_PLATFORM_NVCC__)
inline bool exchange_capture_mode(hipStreamCaptureMode& mode) noexcept {
  return cudaThreadExchangeStreamCaptureMode(&mode) == cudaSuccess;
}

inline hipError_t query_capture(hipStream_t queue, hipStreamCaptureStatus& status) noexcept {
  const cudaError_t code = cudaStreamIsCapturing(queue, &status);
  return code == cudaErrorStreamCaptureImplicit ? hipErrorStreamCaptureImplicit
                                                : hipCUDAErrorTohipError(code);
}

inline int device_of_stream([[maybe_unused]] hipStream_t queue, int current) {
#if CUDART_VERSION >= 12080
  check_hip(hipCUDAErrorTohipError(cudaStreamGetDevice(queue, &current)), "cudaStreamGetDevice");
#endif
  return current;
}

/// HIP has no code for a device with too many peers, and would report an unknown error.
inline hipError_t enable_peer(int device) noexcept {
  const cudaError_t code = cudaDeviceEnablePeerAccess(device, 0);
  return code == cudaErrorTooManyPeers ? hipErrorPeerAccessUnsupported
                                       : hipCUDAErrorTohipError(code);
}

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

inline hipError_t begin_relaxed_capture(hipStream_t queue) {
  return hipStreamBeginCapture(queue, hipStreamCaptureModeRelaxed);
}

inline hipError_t end_capture(hipStream_t queue, hipGraph_t& graph) {
  return hipStreamEndCapture(queue, &graph);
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
