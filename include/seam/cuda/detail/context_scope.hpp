#pragma once

#include <map>
#include <mutex>

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <seam/cuda/detail/check.hpp>
#include <seam/memory/error_handler.hpp>
#include <seam/runtime/detail/runtime_exit.hpp>

namespace seam::detail {

/// One function of the driver API, found through the runtime: a program that linked libcuda would
/// not start on a machine without the driver.
template <class... Args>
class driver_function {
 public:
  explicit driver_function(const char* name) : name_{name} {
    constexpr unsigned signature_version = 11000;
    void* address = nullptr;
#if CUDART_VERSION >= 12050
    check_cuda(
        cudaGetDriverEntryPointByVersion(name, &address, signature_version, cudaEnableDefault),
        "cudaGetDriverEntryPointByVersion");
#else
    static_assert(CUDART_VERSION >= signature_version);
    check_cuda(cudaGetDriverEntryPoint(name, &address, cudaEnableDefault),
               "cudaGetDriverEntryPoint");
#endif
    if (address == nullptr) check_cuda(cudaErrorNotSupported, name);
    function_ = reinterpret_cast<CUresult (*)(Args...)>(address);
  }

  /// The two APIs number their errors alike.
  void operator()(Args... args) const {
    check_cuda(static_cast<cudaError_t>(function_(args...)), name_);
  }

 private:
  const char* name_;
  CUresult (*function_)(Args...) = nullptr;
};

/// The runtime API cannot name a context, so it cannot put back one that the user made.
struct context_calls {
  driver_function<CUcontext*> get_current{"cuCtxGetCurrent"};
  driver_function<CUcontext> set_current{"cuCtxSetCurrent"};
  driver_function<CUstream, CUcontext*> of_stream{"cuStreamGetCtx"};
  driver_function<CUdeviceptr*, std::size_t*, CUdeviceptr> address_range{"cuMemGetAddressRange"};
  driver_function<CUcontext*, CUdevice> retain_primary{"cuDevicePrimaryCtxRetain"};

  static const context_calls& get() {
    static const context_calls calls;
    return calls;
  }
};

/// A device's primary context. It is retained once and for good, as the runtime does.
inline CUcontext primary_context(int device) {
  static std::mutex mutex;
  static std::map<int, CUcontext> retained;
  const std::lock_guard lock{mutex};
  CUcontext& context = retained[device];
  if (context == nullptr) context_calls::get().retain_primary(&context, device);
  return context;
}

/// A device and one context on it.
struct cuda_place {
  int device = 0;
  CUcontext context = nullptr;

  bool operator==(const cuda_place&) const = default;
};

/// Makes a context current on this thread, and afterwards the one that was, or none.
///
/// With `relax_capture`, it relaxes the thread's capture mode meanwhile. Otherwise a mere poll of
/// an event would invalidate a capture that any thread has begun on any stream.
class context_scope {
 public:
  explicit context_scope(const cuda_place& place, bool relax_capture = true) {
    require_open_runtimes();
    const context_calls& calls = context_calls::get();
    calls.get_current(&previous_);
    switched_ = previous_ != place.context;
    if (switched_) calls.set_current(place.context);
    relaxed_ = relax_capture && cudaThreadExchangeStreamCaptureMode(&mode_) == cudaSuccess;
  }

  context_scope(const context_scope&) = delete;
  context_scope& operator=(const context_scope&) = delete;

  ~context_scope() {
    if (relaxed_) static_cast<void>(cudaThreadExchangeStreamCaptureMode(&mode_));
    if (switched_) insist_on([this] { context_calls::get().set_current(previous_); });
  }

 private:
  CUcontext previous_ = nullptr;
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
  bool switched_ = false;
  bool relaxed_ = false;  // The exchange fails only if CUDA has, which the next call reports.
};

}  // namespace seam::detail
