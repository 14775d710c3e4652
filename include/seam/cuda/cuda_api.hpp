#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>

#include <cuda_runtime_api.h>

#include <seam/cuda/detail/check.hpp>
#include <seam/cuda/detail/context_scope.hpp>
#include <seam/cuda/detail/cuda_kernel_calls.hpp>
#include <seam/cuda/detail/registered_pages.hpp>
#include <seam/runtime/detail/refusals.hpp>
#include <seam/runtime/detail/runtime_exit.hpp>
#include <seam/runtime/stream_api.hpp>
#include <seam/shape/box_copy.hpp>
#include <seam/shape/size.hpp>

namespace seam {

/// The CUDA runtime as a `stream_api`, which describes its members.
struct cuda_api {
  /// Throws `out_of_memory`, `unsupported` or `error` unless `code` is `cudaSuccess`. `call` has
  /// static storage duration, and `bytes` is the size asked for, if it allocates.
  static void check(cudaError_t code, const char* call, std::size_t bytes = 0) {
    detail::check_cuda(code, call, bytes);
  }

  /// Enqueues a move of managed pages to the device `target`, or to `cudaCpuDeviceId`.
  static void prefetch(const void* start, std::size_t bytes, int target, cudaStream_t queue) {
#if CUDART_VERSION >= 13000
    const cudaMemLocation where = target == cudaCpuDeviceId
                                      ? cudaMemLocation{cudaMemLocationTypeHost, 0}
                                      : cudaMemLocation{cudaMemLocationTypeDevice, target};
    check(cudaMemPrefetchAsync(start, bytes, where, 0, named(queue)), "cudaMemPrefetchAsync");
#else
    check(cudaMemPrefetchAsync(start, bytes, target, named(queue)), "cudaMemPrefetchAsync");
#endif
  }

  /// @cond INTERNAL
  using stream = cudaStream_t;
  using event = cudaEvent_t;
  using graph = cudaGraphExec_t;
  using place = detail::cuda_place;
  using scope = detail::context_scope;
  using kernel_calls = detail::cuda_kernel_calls;

  static place place_of_device(int device) {
    detail::require_device(device, start(), "CUDA");
    const place primary{device, detail::primary_context(device)};
    detail::close_before_exit_of<detail::cuda_place>();
    return primary;
  }

  /// The context that a kernel launched now would run in.
  static place current_place() {
    start();
    place current;
    check(cudaGetDevice(&current.device), "cudaGetDevice");
    detail::context_calls::get().get_current(&current.context);
    return current.context != nullptr ? current : place_of_device(current.device);
  }

  static place place_of_stream(stream queue) {
    if (queue == cudaStreamPerThread) detail::throw_per_thread_stream();
    if (queue == nullptr || queue == cudaStreamLegacy) return current_place();
    start();
    place found;
    detail::context_calls::get().of_stream(queue, &found.context);
    const scope inside{found};
    check(cudaGetDevice(&found.device), "cudaGetDevice");
    return found;
  }

  static cudaDeviceProp properties(const place& where) {
    cudaDeviceProp found{};
    check(cudaGetDeviceProperties(&found, where.device), "cudaGetDeviceProperties");
    return found;
  }
  static std::string device_name(const place& where) { return properties(where).name; }
  static std::size_t device_bytes(const place& where) { return properties(where).totalGlobalMem; }

  static std::size_t free_device_bytes() {
    std::size_t unused = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&unused, &total), "cudaMemGetInfo");
    return unused;
  }

  /// Whether a watchdog ends kernels that run for long, as on a GPU that drives a display.
  static bool has_kernel_time_limit(const place& where) {
    int limited = 0;
    check(cudaDeviceGetAttribute(&limited, cudaDevAttrKernelExecTimeout, where.device),
          "cudaDeviceGetAttribute");
    return limited != 0;
  }

  static memory_kind kind_of(const void* start, std::size_t bytes) {
    cudaPointerAttributes found{};
    check(cudaPointerGetAttributes(&found, start), "cudaPointerGetAttributes");
    if (found.type == cudaMemoryTypeUnregistered) return memory_kind::pageable;
    if (found.type != cudaMemoryTypeHost) return memory_kind::device;
    if (found.devicePointer == nullptr) return memory_kind::mixed;
    CUdeviceptr base = 0;
    std::size_t size = 0;
    const CUdeviceptr first = detail::address_of(found.devicePointer);
    detail::context_calls::get().address_range(&base, &size, first);
    return first + bytes <= base + size ? memory_kind::pinned : memory_kind::mixed;
  }

  /// Every loan asks, so it takes a scope only where it must: on a thread with no context, the
  /// query would make one current.
  static bool is_capturing(const place& where, stream queue) {
    CUcontext current = nullptr;
    detail::context_calls::get().get_current(&current);
    std::optional<scope> inside;
    if (current != where.context) inside.emplace(where);
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    const cudaError_t code = cudaStreamIsCapturing(named(queue), &status);
    if (code == cudaErrorStreamCaptureImplicit) {  // The null stream, beside a blocking one.
      static_cast<void>(cudaGetLastError());
      return true;
    }
    check(code, "cudaStreamIsCapturing");
    return status != cudaStreamCaptureStatusNone;
  }

  static std::byte* allocate_device(std::size_t bytes) {
    void* memory = nullptr;
    check(cudaMalloc(&memory, bytes), "cudaMalloc", bytes);
    return static_cast<std::byte*>(memory);
  }
  static std::byte* allocate_pinned(std::size_t bytes) {
    if (std::byte* const pages = detail::registered_pages::allocate(bytes)) return pages;
    void* memory = nullptr;
    check(cudaHostAlloc(&memory, bytes, cudaHostAllocPortable | cudaHostAllocMapped),
          "cudaHostAlloc", bytes);
    return static_cast<std::byte*>(memory);
  }
  static void free_device(std::byte* memory) { check(cudaFree(memory), "cudaFree"); }
  static void free_pinned(std::byte* memory) {
    if (!detail::registered_pages::free(memory)) check(cudaFreeHost(memory), "cudaFreeHost");
  }

  static bool register_host(std::byte* start, std::size_t bytes) {
    const cudaError_t code =
        cudaHostRegister(start, bytes, cudaHostRegisterPortable | cudaHostRegisterMapped);
    if (code != cudaSuccess) static_cast<void>(cudaGetLastError());
    if (code == cudaErrorHostMemoryAlreadyRegistered) return false;
    if (code == cudaErrorInvalidValue || code == cudaErrorOperatingSystem)
      detail::throw_cannot_pin(bytes);
    check(code, "cudaHostRegister", bytes);
    return true;
  }

  static bool register_read_only(std::byte* start, std::size_t bytes) {
    constexpr unsigned flags =
        cudaHostRegisterPortable | cudaHostRegisterMapped | cudaHostRegisterReadOnly;
    const cudaError_t code = cudaHostRegister(start, bytes, flags);
    if (code != cudaSuccess) static_cast<void>(cudaGetLastError());
    if (code == cudaErrorHostMemoryAlreadyRegistered || code == cudaErrorInvalidValue ||
        code == cudaErrorOperatingSystem || code == cudaErrorNotSupported ||
        code == cudaErrorNotPermitted) {
      return false;
    }
    check(code, "cudaHostRegister", bytes);
    return true;
  }

  static void unregister_host(std::byte* start) {
    check(cudaHostUnregister(start), "cudaHostUnregister");
  }

  static stream create_stream() {
    stream made = nullptr;
    check(cudaStreamCreateWithFlags(&made, cudaStreamNonBlocking), "cudaStreamCreateWithFlags");
    return made;
  }
  /// A stream that is ordered with the legacy default stream, in both directions.
  static stream create_blocking_stream() {
    stream made = nullptr;
    check(cudaStreamCreateWithFlags(&made, cudaStreamDefault), "cudaStreamCreateWithFlags");
    return made;
  }
  static stream per_thread_stream() noexcept { return cudaStreamPerThread; }
  static void destroy_stream(stream queue) { check(cudaStreamDestroy(queue), "cudaStreamDestroy"); }
  static void synchronize(stream queue) {
    check(cudaStreamSynchronize(named(queue)), "cudaStreamSynchronize");
  }
  static void follow(stream queue, event mark) {
    check(cudaStreamWaitEvent(named(queue), mark, 0), "cudaStreamWaitEvent");
  }

  static event create_event() {
    event made = nullptr;
    check(cudaEventCreateWithFlags(&made, cudaEventDisableTiming), "cudaEventCreateWithFlags");
    return made;
  }
  static void destroy_event(event mark) { check(cudaEventDestroy(mark), "cudaEventDestroy"); }
  static void record(event mark, stream queue) {
    check(cudaEventRecord(mark, named(queue)), "cudaEventRecord");
  }
  static bool reached(event mark) {
    const cudaError_t state = cudaEventQuery(mark);
    if (state != cudaErrorNotReady) check(state, "cudaEventQuery");
    return state == cudaSuccess;
  }
  static void wait(event mark) { check(cudaEventSynchronize(mark), "cudaEventSynchronize"); }

  static void copy(void* to, const void* from, std::size_t bytes, stream queue) {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, named(queue)), "cudaMemcpyAsync");
  }
  static void copy_2d(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch,
                      std::size_t row_bytes, std::size_t rows, stream queue) {
    check(cudaMemcpy2DAsync(to, to_pitch, from, from_pitch, row_bytes, rows, cudaMemcpyDefault,
                            named(queue)),
          "cudaMemcpy2DAsync");
  }
  static void copy_3d(std::byte* to, const std::byte* from, const box_copy& box, stream queue) {
    const auto pitched = [&](const std::byte* start, const box_place& side) {
      return cudaPitchedPtr{const_cast<std::byte*>(start) + side.offset, side.row_pitch,
                            box.row_bytes, side.plane_pitch / side.row_pitch};
    };
    cudaMemcpy3DParms shape{};
    shape.dstPtr = pitched(to, box.to);
    shape.srcPtr = pitched(from, box.from);
    shape.extent = {box.row_bytes, box.rows, box.planes};
    shape.kind = cudaMemcpyDefault;
    check(cudaMemcpy3DAsync(&shape, named(queue)), "cudaMemcpy3DAsync");
  }

#if CUDART_VERSION >= 13000
  /// `queue` is not the legacy default stream.
  static void copy_runs(std::byte* to, const std::byte* from, std::span<const box_copy> runs,
                        stream queue) {
    constexpr std::size_t most = 1024;
    std::array<void*, most> targets;
    std::array<const void*, most> sources;
    std::array<std::size_t, most> sizes;
    cudaMemcpyAttributes how{};
    how.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
    how.flags = cudaMemcpyFlagPreferOverlapWithCompute;
    std::size_t applies_from = 0;
    while (!runs.empty()) {
      const std::size_t count = std::min(runs.size(), most);
      for (std::size_t i = 0; i < count; ++i) {
        targets[i] = to + runs[i].to.offset;
        sources[i] = from + runs[i].from.offset;
        sizes[i] = runs[i].row_bytes;
      }
      check(cudaMemcpyBatchAsync(targets.data(), sources.data(), sizes.data(), count, &how,
                                 &applies_from, 1, queue),
            "cudaMemcpyBatchAsync");
      runs = runs.subspan(count);
    }
  }
#endif

  /// The runtime can open only a device's primary context to a peer.
  static bool has_peer_access(const place& where, const place& other) {
    int possible = 0;
    check(cudaDeviceCanAccessPeer(&possible, where.device, other.device),
          "cudaDeviceCanAccessPeer");
    return possible != 0 && other.context == detail::primary_context(other.device);
  }

  /// Returns false if the devices cannot become peers after all. Without an NVSwitch, a device has
  /// at most eight.
  static bool enable_peer_access(const place& other) {
    const cudaError_t code = cudaDeviceEnablePeerAccess(other.device, 0);
    if (code != cudaSuccess) static_cast<void>(cudaGetLastError());
    if (code == cudaErrorTooManyPeers || code == cudaErrorPeerAccessUnsupported) return false;
    if (code != cudaErrorPeerAccessAlreadyEnabled) check(code, "cudaDeviceEnablePeerAccess");
    return true;
  }

  static bool can_capture(stream queue) noexcept { return named(queue) != cudaStreamLegacy; }

  /// Relaxed, so that neither this thread nor any other is kept from allocating meanwhile.
  static void begin_capture(stream queue) {
    check(cudaStreamBeginCapture(queue, cudaStreamCaptureModeRelaxed), "cudaStreamBeginCapture");
  }

  static graph end_capture(stream queue) {
    cudaGraph_t captured = nullptr;
    check(cudaStreamEndCapture(queue, &captured), "cudaStreamEndCapture");
    graph made = nullptr;
    const cudaError_t code = cudaGraphInstantiateWithFlags(&made, captured, 0);
    detail::report_failure_of([&] { check(cudaGraphDestroy(captured), "cudaGraphDestroy"); });
    check(code, "cudaGraphInstantiateWithFlags");
    return made;
  }

  static void launch(graph work, stream queue) {
    check(cudaGraphLaunch(work, queue), "cudaGraphLaunch");
  }
  static void destroy_graph(graph work) {
    check(cudaGraphExecDestroy(work), "cudaGraphExecDestroy");
  }

  template <void (*Function)(void*) noexcept>
  static void call(void* data, stream queue) {
    check(cudaLaunchHostFunc(named(queue), Function, data), "cudaLaunchHostFunc");
  }
  static void set(void* to, std::byte value, std::size_t bytes, stream queue) {
    check(cudaMemsetAsync(to, static_cast<int>(value), bytes, named(queue)), "cudaMemsetAsync");
  }

  /// @endcond

 private:
  /// Under `--default-stream per-thread`, null means another stream on every thread. The legacy
  /// stream is the same on all, and is ordered with each of those.
  static stream named(stream queue) noexcept { return queue != nullptr ? queue : cudaStreamLegacy; }

  /// Returns the number of devices.
  static int start() {
    int count = 0;
    check(cudaGetDeviceCount(&count), "cudaGetDeviceCount");
    if (count == 0) check(cudaErrorNoDevice, "cudaGetDeviceCount");
    detail::close_before_exit_of<cuda_api>();
    return count;
  }
};

static_assert(graph_api<cuda_api>);

}  // namespace seam
