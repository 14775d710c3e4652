#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

/// What a test can ask of the stand-in runtimes and of the strict OpenCL layer.
///
/// A `pattern` is a call's name, a prefix that ends in `*`, or several of these joined by `|`.
namespace standin {

/// The simulated machine. Change it only while nothing is allocated.
struct machine {
  int devices = 2;                                  ///< 0 is a machine with no driver.
  std::size_t device_bytes = std::size_t{8} << 30;  ///< Memory of each device.
  /// How long work that nobody waits for is put off. If negative, it runs only once a blocking call
  /// needs it, and polling never helps it along.
  int latency_us = 5000;
  /// How many host functions may wait in one stream. On an H100, the call that enqueues the 57th
  /// blocks; here it breaks a rule. Tests also use them as kernels, so by default there is no
  /// limit.
  std::size_t most_waiting_host_functions = ~std::size_t{0};

  bool peers = true;             ///< The devices can reach each other's memory.
  int most_peers = 8;            ///< How many others one device can be opened to.
  bool integrated = false;       ///< The device attribute of that name.
  bool pageable_access = false;  ///< Kernels may touch `malloc` memory.
  bool pins_read_only = true;    ///< Whether `cudaHostRegisterReadOnly` is supported.
  /// Whether CUDA says that kernels know registered memory by the host's address, as on an H100.
  /// If so, seam maps and touches large pinned memory itself, which takes milliseconds a ring.
  bool registers_in_place = false;
  bool accepts_advice = true;  ///< Whether `hipMemAdvise` succeeds.
  /// Whether the device says that a watchdog ends long kernels. The stand-in ends none.
  bool kernel_time_limit = false;
  /// Whether CUDA says that a running kernel sees writes from across the bus in order.
  bool orders_mapped_writes = true;

  std::size_t atom = 64;                              ///< `nonCoherentAtomSize`.
  bool coherent = true;                               ///< If not, the host has its own copy.
  std::size_t mappable_bytes = std::size_t{8} << 30;  ///< 0 offers no mappable device memory.
  unsigned max_vulkan_allocations = 4096;             ///< `maxMemoryAllocationCount`.
  bool external_memory_extension = true;              ///< `VK_KHR_external_memory_fd`.
  bool exportable = true;                             ///< Whether buffers can be exported.
  bool dedicated_only = false;                        ///< Exports need a dedicated allocation.
  bool uuids_match = true;                            ///< Whether Vulkan sees CUDA's devices.

  /// The OpenCL device reports only those of its SVM capabilities that are among these bits.
  unsigned long svm_capabilities = ~0UL;
  /// The OpenCL device gives NVIDIA as its vendor, and what leaks there is reported: an SVM fill,
  /// and an SVM allocation during a free.
  bool nvidia_opencl = false;
};

/// The settings in force.
machine& settings() noexcept;

/// Installs settings for one test. Its end restores the old ones and a lost device, and disarms
/// `fail_call`.
class scoped_machine {
 public:
  explicit scoped_machine(const machine& wanted = {});
  scoped_machine(const scoped_machine&) = delete;
  scoped_machine& operator=(const scoped_machine&) = delete;
  ~scoped_machine();

 private:
  machine before_;
};

/// The matching calls, from any thread, since `reset_calls`.
std::size_t calls(std::string_view pattern = "*");
/// "name=count" for each call made since `reset_calls`, for failure messages.
std::string call_summary();
void reset_calls();

/// Makes the `nth` matching call from now fail, once, counting from 1.
///
/// A call that releases or waits does its work and then reports the failure, as real drivers do
/// with an earlier asynchronous error. Any other has no effect.
void fail_call(std::size_t nth, std::string_view pattern = "*");
/// Loses the device just before the `nth` call from now.
void lose_device_at_call(std::size_t nth);
/// Disarms either, and returns the name of the call that failed, or "" if none did.
std::string stop_failing();

/// The objects that were created and not yet released. Kinds are spelled as in `handle_summary`.
long live_handles(std::string_view pattern = "*");
/// "kind=count" for each kind of live object.
std::string handle_summary();

/// Returns and forgets the rules broken so far. Each is printed when it happens, and any that is
/// left when the program ends makes its exit status `violation_exit_status`.
std::vector<std::string> take_violations();
inline constexpr int violation_exit_status = 70;

/// Drops all queued work and fails every later call, as after a kernel's fault. Call it from a host
/// function to fault in the middle of a stream.
void lose_device() noexcept;
void restore_device() noexcept;

/// Held by whatever plays a kernel or a copy engine, and true unless the device is lost. A lost
/// device touches no memory, so `lose_device` lets the work that has begun end first.
class device_work {
 public:
  device_work() noexcept;
  device_work(const device_work&) = delete;
  device_work& operator=(const device_work&) = delete;
  ~device_work();

  explicit operator bool() const noexcept { return may_run_; }

 private:
  bool may_run_ = false;
};

/// Whether this thread is inside a driver call or is the driver's own, so that a test which fails
/// `operator new` can spare it.
bool inside_driver() noexcept;

/// While it lives, no call of this thread is made to fail or counts towards the one that is: a
/// test's own launches are not under test. It counts as being inside the driver.
class spared {
 public:
  spared() noexcept;
  spared(const spared&) = delete;
  spared& operator=(const spared&) = delete;
  ~spared();
};

/// What fills memory whose contents are undefined.
inline constexpr std::byte poison{0xDB};

}  // namespace standin
