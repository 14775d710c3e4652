#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include <hip/hip_runtime_api.h>
#include <hip/hip_version.h>

#include <seam/hip/detail/check.hpp>
#include <seam/hip/detail/hip_kernel_calls.hpp>
#include <seam/hip/detail/pinned_range.hpp>
#include <seam/hip/detail/platform_calls.hpp>
#include <seam/memory/error_handler.hpp>
#include <seam/runtime/detail/refusals.hpp>
#include <seam/runtime/detail/runtime_exit.hpp>
#include <seam/runtime/stream_api.hpp>
#include <seam/shape/size.hpp>

namespace seam {
/// The HIP runtime as a `stream_api`, which describes its members.
struct hip_api {
  /// Throws `out_of_memory`, `unsupported` or `error` unless `code` is `hipSuccess`. `call` has
  /// static storage duration, and `bytes` is the size asked for, if it allocates.
  static void check(hipError_t code, const char* call, std::size_t bytes = 0) {
    detail::check_hip(code, call, bytes);
  }

  /// @cond INTERNAL
  using stream = hipStream_t;
  using event = hipEvent_t;
  using graph = hipGraphExec_t;
  using kernel_calls = detail::hip_kernel_calls;

  struct place {
    int device = 0;

    bool operator==(const place&) const = default;
  };

  /// Makes a device current on this thread, and afterwards the one that was. With
  /// `relax_capture`, calls made meanwhile cannot invalidate another stream's capture.
  class scope {
   public:
    explicit scope(const place& where, bool relax_capture = true) : device_{where.device} {
      detail::require_open_runtimes();
      check(hipGetDevice(&previous_), "hipGetDevice");
      if (previous_ != device_) select(device_);
      relaxed_ = relax_capture && detail::exchange_capture_mode(mode_);
    }
    scope(const scope&) = delete;
    scope& operator=(const scope&) = delete;
    ~scope() {
      if (relaxed_) detail::exchange_capture_mode(mode_);
      if (previous_ != device_) detail::insist_on([this] { select(previous_); });
    }

   private:
    static void select(int device) { check(hipSetDevice(device), "hipSetDevice"); }

    int device_;
    int previous_ = 0;
    hipStreamCaptureMode mode_ = hipStreamCaptureModeRelaxed;
    bool relaxed_ = false;
  };

  static place place_of_device(int device) {
    int count = 0;
    check(hipGetDeviceCount(&count), "hipGetDeviceCount");
    if (count == 0) check(hipErrorNoDevice, "hipGetDeviceCount");
    detail::close_before_exit_of<hip_api>();
    detail::require_device(device, count, "HIP");
    return {device};
  }

  static place current_place() {
    place found = place_of_device(0);
    check(hipGetDevice(&found.device), "hipGetDevice");
    return found;
  }

  static place place_of_stream(stream queue) {
    if (queue == hipStreamPerThread) detail::throw_per_thread_stream();
#if defined(HIP_API_PER_THREAD_DEFAULT_STREAM) || defined(CUDA_API_PER_THREAD_DEFAULT_STREAM)
    if (queue == nullptr)
      detail::throw_per_thread_stream();  // Before HIP 6.1 the legacy stream has no name.
#endif
    const place current = current_place();
    return queue == nullptr ? current : place{detail::device_of_stream(queue, current.device)};
  }

  static hipDeviceProp_t properties(const place& where) {
    hipDeviceProp_t found{};
    check(hipGetDeviceProperties(&found, where.device), "hipGetDeviceProperties");
    return found;
  }
  static std::string device_name(const place& where) { return properties(where).name; }
  static std::size_t device_bytes(const place& where) { return properties(where).totalGlobalMem; }

  static bool has(const place& where, hipDeviceAttribute_t attribute) {
    int value = 0;
    check(hipDeviceGetAttribute(&value, attribute, where.device), "hipDeviceGetAttribute");
    return value != 0;
  }

  static std::size_t free_device_bytes() {
    std::size_t unused = 0;
    std::size_t total = 0;
    check(hipMemGetInfo(&unused, &total), "hipMemGetInfo");
    return unused;
  }

  /// Whether a watchdog ends kernels that run for long, as on a GPU that drives a display.
  static bool has_kernel_time_limit(const place& where) {
    return has(where, hipDeviceAttributeKernelExecTimeout);
  }

  /// Before HIP 6, an address that the runtime does not know is an error.
  static memory_kind kind_of(const void* address, std::size_t bytes) {
    hipPointerAttribute_t found{};
    const hipError_t code = hipPointerGetAttributes(&found, address);
    if (code == hipErrorInvalidValue) {
      if (hipPeekAtLastError() == code) detail::forget_hip_error();
      return memory_kind::pageable;
    }
    check(code, "hipPointerGetAttributes");
#if HIP_VERSION_MAJOR >= 6
    if (found.type == hipMemoryTypeUnregistered) return memory_kind::pageable;
    if (found.type != hipMemoryTypeHost) return memory_kind::device;
#else
    if (found.memoryType != hipMemoryTypeHost) return memory_kind::device;
#endif
    return bytes <= detail::pinned_bytes_from(found) ? memory_kind::pinned : memory_kind::mixed;
  }

  static bool is_capturing(const place& where, stream queue) {
    std::optional<scope> inside;
    if (queue == nullptr) inside.emplace(where);  // Each device has a null stream.
    hipStreamCaptureStatus status = hipStreamCaptureStatusNone;
    const hipError_t code = detail::query_capture(queue, status);
    if (code == hipErrorStreamCaptureImplicit) {  // The null stream, beside a blocking one.
      detail::forget_hip_error();
      return true;
    }
    check(code, "hipStreamIsCapturing");
    return status != hipStreamCaptureStatusNone;
  }

  static std::byte* allocate_device(std::size_t bytes) {
    void* memory = nullptr;
    check(hipMalloc(&memory, bytes), "hipMalloc", bytes);
    return static_cast<std::byte*>(memory);
  }
  static std::byte* allocate_pinned(std::size_t bytes) {
    void* memory = nullptr;
    check(hipHostMalloc(&memory, bytes, hipHostMallocPortable), "hipHostMalloc", bytes);
    return static_cast<std::byte*>(memory);
  }
  static void free_device(std::byte* memory) { check(hipFree(memory), "hipFree"); }
  static void free_pinned(std::byte* memory) { check(hipHostFree(memory), "hipHostFree"); }

  static bool register_host(std::byte* start, std::size_t bytes) {
    const hipError_t code = hipHostRegister(start, bytes, hipHostRegisterPortable);
    if (code != hipSuccess) detail::forget_hip_error();
    if (code == hipErrorHostMemoryAlreadyRegistered) return false;
    if (code == hipErrorInvalidValue) detail::throw_cannot_pin(bytes);
    check(code, "hipHostRegister", bytes);
    return true;
  }

  static bool register_read_only(std::byte* start, std::size_t bytes) {
    if (detail::read_only_flag == 0) return false;
    const hipError_t code =
        hipHostRegister(start, bytes, hipHostRegisterPortable | detail::read_only_flag);
    if (code != hipSuccess) detail::forget_hip_error();
    if (code == hipErrorHostMemoryAlreadyRegistered || code == hipErrorInvalidValue ||
        code == hipErrorOperatingSystem || code == hipErrorNotSupported) {
      return false;
    }
    check(code, "hipHostRegister", bytes);
    return true;
  }

  static void unregister_host(std::byte* start) {
    check(hipHostUnregister(start), "hipHostUnregister");
  }

  static stream create_stream() {
    stream made = nullptr;
    check(hipStreamCreateWithFlags(&made, hipStreamNonBlocking), "hipStreamCreateWithFlags");
    return made;
  }
  /// A stream that is ordered with the null stream, in both directions.
  static stream create_blocking_stream() {
    stream made = nullptr;
    check(hipStreamCreateWithFlags(&made, hipStreamDefault), "hipStreamCreateWithFlags");
    return made;
  }
  static stream per_thread_stream() noexcept { return hipStreamPerThread; }
  static void destroy_stream(stream queue) { check(hipStreamDestroy(queue), "hipStreamDestroy"); }
  static void synchronize(stream queue) {
    check(hipStreamSynchronize(queue), "hipStreamSynchronize");
  }
  static void follow(stream queue, event mark) {
    const hipError_t code = hipStreamWaitEvent(queue, mark, 0);
    if (code == hipErrorStreamCaptureIsolation) {
      detail::forget_hip_error();
      throw unsupported{"hipStreamWaitEvent", code, hipGetErrorName(code),
                        "work from before a capture cannot be followed during it; order the "
                        "streams before the capture begins, or after it"};
    }
    check(code, "hipStreamWaitEvent");
  }

  /// Without the release to the system, an event does not make coarse-grained data visible.
  static event create_event() {
    constexpr unsigned flags = hipEventDisableTiming | hipEventReleaseToSystem;
    event made = nullptr;
    check(hipEventCreateWithFlags(&made, flags), "hipEventCreateWithFlags");
    return made;
  }
  static void destroy_event(event mark) { check(hipEventDestroy(mark), "hipEventDestroy"); }
  static void record(event mark, stream queue) {
    detail::prepare_record(queue);
    check(hipEventRecord(mark, queue), "hipEventRecord");
  }
  static bool reached(event mark) {
    const hipError_t state = hipEventQuery(mark);
    if (state != hipErrorNotReady) {
      check(state, "hipEventQuery");
    } else if (hipPeekAtLastError() == state) {
      detail::forget_hip_error();
    }
    return state == hipSuccess;
  }
  static void wait(event mark) { check(hipEventSynchronize(mark), "hipEventSynchronize"); }

#if !defined(__HIP_PLATFORM_NVIDIA__) && !defined(__HIP_PLATFORM_NVCC__)
  /// ROCm takes every event of a stream that is being captured for a part of the capture, however
  /// old it is. A poll or a wait then fails, and invalidates the capture.
  static bool hides_events_of(stream queue) noexcept {
    if (!can_capture(queue)) return false;
    hipStreamCaptureStatus status = hipStreamCaptureStatusNone;
    // It fails if the user has destroyed the stream since.
    if (detail::query_capture(queue, status) != hipSuccess) detail::forget_hip_error();
    return status != hipStreamCaptureStatusNone;
  }
#endif

  static void copy(void* to, const void* from, std::size_t bytes, stream queue) {
    check(hipMemcpyAsync(to, from, bytes, hipMemcpyDefault, queue), "hipMemcpyAsync");
  }
  static void copy_2d(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch,
                      std::size_t row_bytes, std::size_t rows, stream queue) {
    check(
        hipMemcpy2DAsync(to, to_pitch, from, from_pitch, row_bytes, rows, hipMemcpyDefault, queue),
        "hipMemcpy2DAsync");
  }
  static bool has_peer_access(const place& where, const place& other) {
    int possible = 0;
    check(hipDeviceCanAccessPeer(&possible, where.device, other.device), "hipDeviceCanAccessPeer");
    return possible != 0;
  }

  /// Returns false if the devices cannot become peers after all.
  static bool enable_peer_access(const place& other) {
    const hipError_t code = detail::enable_peer(other.device);
    if (code != hipSuccess) detail::forget_hip_error();
    if (code == hipErrorPeerAccessUnsupported) return false;
    if (code != hipErrorPeerAccessAlreadyEnabled) check(code, "hipDeviceEnablePeerAccess");
    return true;
  }

  /// The null stream and the legacy stream are the handles 0 and 1.
  static bool can_capture(stream queue) noexcept { return detail::address_of(queue) > 1; }

  /// Relaxed, so that neither this thread nor any other is kept from allocating meanwhile.
  static void begin_capture(stream queue) {
    check(detail::begin_relaxed_capture(queue), "hipStreamBeginCapture");
  }

  static graph end_capture(stream queue) {
    hipGraph_t captured = nullptr;
    check(detail::end_capture(queue, captured), "hipStreamEndCapture");
    graph made = nullptr;
    const hipError_t code = detail::instantiate(made, captured);
    detail::report_failure_of([&] { check(detail::destroy_graph(captured), "hipGraphDestroy"); });
    check(code, "hipGraphInstantiate");
    return made;
  }

  static void launch(graph work, stream queue) {
    check(detail::launch_graph(work, queue), "hipGraphLaunch");
  }
  static void destroy_graph(graph work) {
    check(detail::destroy_graph(work), "hipGraphExecDestroy");
  }

  /// HIP 5.2 declares hipLaunchHostFunc and does not export it.
  template <void (*Function)(void*) noexcept>
  static void call(void* data, stream queue) {
    const auto callback = [](stream, hipError_t, void* given) { Function(given); };
    check(hipStreamAddCallback(queue, callback, data, 0), "hipStreamAddCallback");
  }
  static void set(void* to, std::byte value, std::size_t bytes, stream queue) {
    check(hipMemsetAsync(to, static_cast<int>(value), bytes, queue), "hipMemsetAsync");
  }
  /// @endcond
};

static_assert(graph_api<hip_api>);

}  // namespace seam
