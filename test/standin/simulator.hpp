#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <string>

#include "ledger.hpp"

// One simulated GPU runtime, in neutral terms. The CUDA and HIP front ends only translate.
//
// - Each stream is a thread. Work runs when something waits for it, or else 5 ms late. A wait runs
//   only the work that it depends on, so a missing dependency gives stale data.
// - Work and events on a blocking stream follow the legacy stream's earlier work. As on an H100,
//   synchronizing a blocking stream does not, even after such an event.
// - There are two devices, each with its contexts. Vulkan lists them in another order, behind a
//   third, so only the UUID finds the right one.
// - Device memory is separate, and aligned to 256 bytes and no better. `hipFree` waits for the
//   device. `cudaFree` waits only for an allocation of one byte, which is how a DLPack deleter asks
//   for that wait, so that nothing else relies on it.
// - Pages that the host cannot write are registered only with the read-only flag.
// - Vulkan memory is shared with CUDA through a real file descriptor, at a different address. On
//   the non-coherent heap the host has a copy of its own, which only flushes and invalidates
//   synchronise.
// - HIP has the faults of all ROCm versions at once. Interprocess events order nothing, a failed
//   capture keeps its streams, a capture claims its streams' older events, a reused event keeps an
//   old graph's nodes, and registered memory has no base.
// - A batch of copies runs backwards. One process plays both sides of IPC.
//
// These are reported as broken rules:
// - Memory: a copy out of bounds, work on freed memory, a memset of `malloc` memory, a write to
//   memory that is registered as read-only.
// - The copy kernel: a block outside device or pinned memory, a misaligned word, a launch in
//   another context or after its module was unloaded.
// - Batched copies: the legacy stream, an empty copy, missing attributes.
// - Streams: a stale handle, an event of another context, a call from a host function or after the
//   runtime has shut down.
// - Sharing with Vulkan: a range not rounded to the atom, tear-down out of order or in another
//   context, a descriptor closed after its import, a missing dedicated allocation, more than the
//   heap or the allocation limit.
// - IPC: a handle of the middle of an allocation or of an ordinary event, and a release of either
//   while an importer has it open.
// - HIP: a wait for coarse-grained data by an event without `hipEventReleaseToSystem`.
namespace standin::gpu {

enum class status {
  ok,
  invalid_value,
  out_of_memory,
  not_ready,
  invalid_handle,
  invalid_device,
  no_device,
  not_permitted,
  not_supported,
  not_found,
  already_registered,
  not_registered,
  capture_invalidated,
  capture_unjoined,
  capture_isolation,
  capture_implicit,
  device_lost,
  shut_down,
  injected,
  peer_already_enabled,
  too_many_peers,
};

/// What a call does when it is made to fail, or when the device is lost.
enum class effect {
  plain,      ///< Nothing.
  allocates,  ///< Nothing, and an injected failure is "out of memory".
  completes,  ///< Its work all the same: it releases something, or waits.
  selects,    ///< Nothing, but a lost device is no obstacle: it only concerns what is current.
};

/// The frame of every entry point: counts it, injects faults and applies the rules common to all.
status call(const char* name, effect kind, const std::function<status()>& body);
/// Reports a broken rule in the name of the current call, and returns `result`.
status misuse(const std::string& rule, status result = status::invalid_value);
/// Whether the current call is HIP's. It then meets the faults of ROCm, of all versions at once.
bool is_rocm();
/// The calling thread's last error, as `cudaGetLastError` sees it.
status& last_error();

// Devices and contexts

struct context {
  int device = 0;
};

bool is_device(int device);
std::array<unsigned char, 16> uuid(int device);
context* primary_context(int device);
/// The top of this thread's stack, or null.
context* current_context();
/// The same, after binding device 0 if there is none, as runtime calls do.
context* bound_context();
void set_context(context* wanted);
void push_context(context* wanted);
context* pop_context();

// Streams and events. A stream handle may be null, 1 (legacy) or 2 (per thread).

using work = std::function<void()>;

struct stream_info {
  context* owner = nullptr;
  bool non_blocking = false;
  unsigned long long id = 0;
};

status create_stream(void** handle, bool non_blocking);
status destroy_stream(void* handle);
status describe_stream(void* handle, stream_info& info);
status synchronize_stream(void* handle);
status query_stream(void* handle);
status synchronize_device();
/// Queues the driver's own work, which a lost device drops.
status enqueue(void* stream, work job);
/// Queues the user's code, which may not call the API. A lost device drops it, unless `always`.
status launch(void* stream, work job, bool always = false);
/// Returns a test for whether all the work queued so far, on any stream, is over.
std::function<bool()> all_work_so_far();

// A graph runs its work in the order of the capture, whichever stream that was enqueued on.
status begin_capture(void* stream, bool relaxed);
status end_capture(void* stream, void** graph);
status instantiate_graph(void** executable, void* graph);
status launch_graph(void* executable, void* stream);
status destroy_graph(void* handle);

struct capture_info {
  /// The values of `cudaStreamCaptureStatus` and `hipStreamCaptureStatus`.
  enum { none, active, invalidated } state = none;
  bool has_nodes = false;  ///< Whether the stream's next node would depend on any.
};

/// Fails for the legacy stream while a blocking stream is captured, and leaves that capture valid.
status query_capture(void* stream, capture_info& info);
/// Makes the stream's next node depend on a node of its capture, or on none.
status set_capture_dependencies(void* stream, bool any);
/// The calling thread's capture mode, as a `cudaStreamCaptureMode`.
int& capture_mode();
/// A wait, a poll or an allocation invalidates every capture, unless that or its thread is relaxed.
void unsafe_during_capture();

status create_event(void** handle, bool releases_to_system, bool interprocess = false);
bool is_interprocess(void* handle);
/// A new event that marks what `handle` marks now. ROCm's marks nothing.
void* duplicate_event(void* handle);
status destroy_event(void* handle);
status record_event(void* handle, void* stream);
status synchronize_event(void* handle);
status query_event(void* handle);
status wait_for_event(void* stream, void* handle);
/// From now on the host sees a kernel's writes after an event only if it releases to the system.
void note_coarse_grained_memory();

// Memory

enum class space { pageable, device, imported, pinned, registered };

struct region {
  space where = space::pageable;
  std::byte* base = nullptr;
  std::size_t bytes = 0;
  context* owner = nullptr;
  bool managed = false;
  bool read_only = false;

  [[nodiscard]] bool on_device() const {
    return where == space::device || where == space::imported;
  }
};

/// The values of `cudaMemcpyKind` and `hipMemcpyKind`.
enum class direction { host_to_host, host_to_device, device_to_host, device_to_device, inferred };

struct rectangle {
  void* to;
  std::size_t to_pitch;
  const void* from;
  std::size_t from_pitch;
  std::size_t width;
  std::size_t height;
};

region locate(const void* address);
std::size_t free_device_bytes();
status allocate(void** address, std::size_t bytes, space where, bool managed = false);
/// Memory that the host cannot write can be registered only as `read_only`.
status register_host(void* address, std::size_t bytes, bool read_only);
/// Frees or unregisters, without waiting. Work that touches the memory afterwards is reported.
status release(void* address, space where);
/// Reports writes to released memory by work that has ended since.
void inspect_released_memory();
status copy(const rectangle& shape, direction way, void* stream, bool asynchronous);
status copy_planes(const rectangle& first, std::size_t to_pitch, std::size_t from_pitch,
                   std::size_t planes, direction way, void* stream);
/// Lets the current device reach another's memory. A copy between two devices needs that.
status enable_peer(int device);
status fill(void* address, int value, std::size_t bytes, void* stream);

/// Reports a range that a kernel of the current device may not use so. When the kernel runs, the
/// result says whether it may go ahead, and reports memory that has been released.
std::function<bool()> kernel_access(const void* address, std::size_t bytes, bool written);
/// Reads the argument of the library's kernel for scattered blocks, and returns its work.
work block_kernel(void** arguments, unsigned groups, unsigned threads);

// Memory shared with Vulkan, which is known by the file behind its descriptor

void offer_export(int descriptor, int device, std::size_t bytes, bool dedicated);
/// Returns false if CUDA still has the memory imported.
bool withdraw_export(int descriptor);
status import_memory(void** handle, int descriptor, std::size_t bytes, bool dedicated);
status map_imported(void** address, void* handle, std::size_t offset, std::size_t bytes);
status destroy_imported(void* handle);
bool has_shut_down();

// Memory and events shared between processes. A `handle` has 64 bytes.

status export_memory(char* handle, void* base);
status open_memory(void** base, const char* handle);
status close_memory(void* base);
status export_event(char* handle, void* event);
status open_event(void** event, const char* handle);
/// For memory or an event that is being released. It is reported if an importer still has it open.
void forget_export(void* object);

}  // namespace standin::gpu
