#pragma once

#include <memory>

#include <dlpack/dlpack.h>

// A consumer may use a tensor on any stream, and drops it without waiting for its kernels. So
// freeing GPU memory has to wait for the whole device. Whoever drops a tensor may hold the GIL or a
// framework's lock, which that work may need. So a thread of seam's own, the reaper, does both.
namespace seam::python {

/// An owner of the same memory that any thread may drop at any time. If the device is idle, the
/// memory is free again once that has happened.
std::shared_ptr<void> freed_by_reaper(std::shared_ptr<void> memory, DLDevice device);

/// Waits until all that has been dropped is free.
void wait_for_reaper();

/// The same before the process exits. What is dropped afterwards is left to the operating system.
void stop_reaper();

}  // namespace seam::python
