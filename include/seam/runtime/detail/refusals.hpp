#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>

#include <seam/memory/error.hpp>

// The errors that CUDA and HIP have in common.
namespace seam::detail {

inline constexpr const char* spoiled_capture_advice =
    "a graph cannot hold a wait, or work on the default stream. During a capture, give each "
    "launch and library the policy's queue(); if other threads use the default stream meanwhile, "
    "give the policy a non-blocking stream";

[[noreturn]] inline void throw_during_capture() {
  throw unsupported{
      "this cannot be done while its stream is being captured: a graph holds only loans of "
      "buffers, fills and copies on the device. Map, wait, copy to or from the host and lend "
      "containers before the capture or between launches; end a loan on the side of the capture "
      "where it began; and use seam::capture to copy between streams"};
}

inline void require_device(int device, int count, const char* runtime) {
  if (device >= 0 && device < count) return;
  throw std::invalid_argument{std::string{runtime} + " has no device " + std::to_string(device) +
                              "; name one from 0 to " + std::to_string(count - 1)};
}

[[noreturn]] inline void throw_per_thread_stream() {
  throw std::invalid_argument{
      "the per-thread default stream is another stream on every thread, so neither a policy nor a "
      "loan can follow it; create a stream, or use on_device"};
}

[[noreturn]] inline void throw_cannot_pin(std::size_t bytes) {
  throw unsupported{"the driver cannot pin these " + std::to_string(bytes) +
                    " bytes. It pins ordinary memory, and on most devices seam::pin also takes a "
                    "range that is read-only throughout; so map a file with PROT_READ alone, copy "
                    "the data into a vector, or leave it unpinned"};
}

}  // namespace seam::detail
