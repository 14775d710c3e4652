#pragma once

#include <atomic>
#include <cstdlib>

#include <seam/memory/error.hpp>
#include <seam/platform/modules.hpp>
#include <seam/platform/process_wide.hpp>

// Keeps seam from calling CUDA or HIP once the process has begun to exit.
namespace seam::detail {

struct runtime_state {
  static constexpr const char* name = "GPU runtimes";
  std::atomic<bool> closed{false};
};

/// Whether the process is exiting, so that the vendor's libraries may be gone. Handles are then
/// left to the operating system.
inline bool runtimes_closed() noexcept {
  return process_wide<runtime_state>().closed.load(std::memory_order_relaxed);
}

/// Call after `Library` has started: exit handlers run in reverse, so this one precedes its own.
template <class Library>
void close_before_exit_of() noexcept {
  [[maybe_unused]] static const int once = [] {
    void (*const close)() = [] { process_wide<runtime_state>().closed = true; };
    // Unloading a plug-in runs its exit handlers, and would close the runtimes for everybody.
    keep_loaded(reinterpret_cast<const void*>(close));
    return std::atexit(close);
  }();
}

inline void require_open_runtimes() {
  if (!runtimes_closed()) return;
  throw error{
      "the process is exiting and the GPU runtime has shut down; finish with this memory "
      "before main returns"};
}

}  // namespace seam::detail
