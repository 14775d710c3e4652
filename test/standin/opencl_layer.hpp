#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <dlfcn.h>

#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "ledger.hpp"

/// The real runtime's function of that name.
#define REAL(name)                                                                             \
  ([] {                                                                                        \
    static const auto function = reinterpret_cast<decltype(&(name))>(dlsym(RTLD_NEXT, #name)); \
    return function;                                                                           \
  }())

// The strict OpenCL layer: it sits between a program and the real runtime, and makes a forgiving
// CPU device take every liberty that the specification allows a discrete one.
//
// - A mapping is a separate copy at a new address, which is poisoned when it ends and by
//   `WRITE_INVALIDATE_REGION`. With `USE_HOST_PTR` the address stays, and the device has its own
//   copy.
// - A coarse-grained SVM block of up to 4 MiB holds poison unless it is mapped, or in use by a
//   command that declared it.
// - A command runs when something waits for it, or else 5 ms after its queue was flushed.
//
// These are reported as broken rules:
// - Arguments: invalid flags and host pointers, size 0, a zero extent, a fill pattern that is no
//   power of two, a misaligned sub-buffer, a missing SVM capability. As on NVIDIA, a rectangular
//   copy fails if its buffer cuts its last row or plane short.
// - Ownership: device work on partly mapped memory, overlapping maps, a write after the unmap, a
//   release while mapped, an undeclared SVM block.
// - Order: a map or a kernel that need not follow earlier work or an unmap, a wait for a queue that
//   was not flushed, `clSVMFree` or the release of `USE_HOST_PTR` storage before its work, a launch
//   with a freed argument, a command on a buffer while a kernel has the last reference to one of
//   its sub-buffers (PoCL 7.1 can crash there).
namespace standin::opencl {

struct command;
using command_ptr = std::shared_ptr<command>;

struct mapping {
  std::byte* address = nullptr;
  std::size_t offset = 0;
  std::size_t bytes = 0;
  cl_map_flags flags = 0;

  [[nodiscard]] bool writes() const { return flags != CL_MAP_READ; }
};

/// What buffers and SVM blocks have in common. Sub-buffers share their parent's.
struct allocation {
  virtual ~allocation() = default;
  /// Brackets the time during which a command may be running on it.
  virtual void begin_use() {}
  virtual void end_use() {}

  /// Checks a new mapping of memory that is `size` bytes long.
  cl_int admit(const mapping& wanted, std::size_t size);
  void add(const mapping& made);
  void remove(const mapping& ended);
  /// Forgets the mappings at the release, and reports any that the program could have ended.
  void drop_mappings();

  std::vector<mapping> mappings;
  std::vector<std::weak_ptr<command>> unmaps;
  /// Stands for each released sub-buffer that an unfinished kernel still uses.
  std::vector<std::weak_ptr<void>> dying_parts;
  int pending = 0;            ///< Unfinished commands that touch it.
  bool used = false;          ///< Until then, a failure is a late failure to allocate.
  bool unmap_failed = false;  ///< The program tried, so a mapping at the release is excused.
  bool needs_maps = true;     ///< False for fine-grained SVM.
};

enum class role { reads, writes, kernel, maps_to_read, maps_to_write, unmaps, frees };

struct touch {
  std::shared_ptr<allocation> memory;
  role how;
};

struct command {
  cl_command_queue queue = nullptr;
  cl_event gate = nullptr;  ///< A user event that holds the command back, until it is opened.
  cl_event event = nullptr;
  std::vector<command_ptr> after;
  std::vector<touch> touches;
  std::shared_ptr<void> payload;
  std::chrono::steady_clock::time_point due;
  bool flushed = false;
  bool done = false;
  int polls = 0;
};

enum class ordering { plain, marker, barrier };

/// The arguments that every clEnqueue call has, and what the layer must know about the command.
struct request {
  cl_command_queue queue;
  cl_uint wait_count;
  const cl_event* wait_list;
  cl_event* event;
  std::vector<touch> touches{};
  bool blocking = false;
  ordering order = ordering::plain;
  std::shared_ptr<void> payload{};  ///< Kept until the command is over.
};

/// The frame of an entry point: counts it, and holds the layer's lock.
class entry {
 public:
  explicit entry(const char* name, bool can_fail = true);
  entry(const entry&) = delete;
  entry& operator=(const entry&) = delete;
  ~entry();

  /// Whether this call must fail, by request or because the device is lost.
  [[nodiscard]] bool fails() const { return injected_ || device_lost(); }

  using real_call = std::function<cl_int(cl_uint, const cl_event*, cl_event*)>;
  /// Checks a command and enqueues it behind a gate. `submit` must not block; `accepted` runs
  /// before the lock is given up for a blocking command's wait.
  cl_int enqueue(const request& wanted, const real_call& submit,
                 const std::function<void()>& accepted = {});
  /// Runs a blocking call of the real runtime without the lock.
  cl_int unlocked(const std::function<cl_int()>& wait);

 private:
  driver_scope scope_;
  std::unique_lock<std::recursive_mutex> lock_;
  const char* outer_;
  bool injected_;
};

std::recursive_mutex& layer_mutex();
/// Reports a broken rule in the name of the current call, and returns `code`.
cl_int misuse(const std::string& rule, cl_int code = CL_INVALID_VALUE);
/// Retires the commands that are over.
void settle();
/// Starts everything on a queue, as its release does.
void start_all(cl_command_queue queue);

/// Null for a handle or an address that is not a live buffer or SVM block.
std::shared_ptr<allocation> find_buffer(cl_mem buffer);
std::shared_ptr<allocation> find_svm(const void* address);
/// For a kernel to hold while it is unfinished. Null unless `buffer` is a live sub-buffer.
std::shared_ptr<void> use_of_part(cl_mem buffer);
/// Whether a live SVM block starts at `address` and has that many bytes.
bool starts_svm(const void* address, std::size_t bytes);
/// The live SVM blocks that the words of a small fine-grained block point into.
std::vector<std::shared_ptr<allocation>> blocks_reached_from(const allocation& block);

/// A lost device may have refused the map that this unmap belongs to.
inline cl_int not_mapped() {
  return device_lost() ? CL_OUT_OF_RESOURCES : misuse("this address is not mapped");
}

inline cl_int check_pattern(std::size_t pattern, std::size_t offset, std::size_t bytes) {
  if (pattern == 0 || pattern > 128 || (pattern & (pattern - 1)) != 0) {
    return misuse("a fill pattern's size is a power of two up to 128");
  }
  if (bytes == 0) return misuse("size 0");
  return (offset | bytes) % pattern == 0 ? CL_SUCCESS : misuse("a fill is not whole patterns");
}

/// Ends a call that returns a handle and reports through a pointer.
template <class Handle>
Handle answer(Handle handle, cl_int code, cl_int* out) {
  if (out != nullptr) *out = code;
  return code == CL_SUCCESS ? handle : nullptr;
}

}  // namespace standin::opencl
