#pragma once

#include <atomic>

#include <seam/platform/process_wide.hpp>

namespace seam::detail {

/// Where a launch goes that names no stream. That is a choice of each source file, and a loan may
/// be taken in one file and used in another, so it is noted for the whole process.
struct default_streams {
  static constexpr const char* name = "default streams";
  std::atomic<bool> per_thread{false};  // Some source that includes seam was compiled that way.
};

#if defined(CUDA_API_PER_THREAD_DEFAULT_STREAM) || defined(HIP_API_PER_THREAD_DEFAULT_STREAM)
[[gnu::visibility("hidden")]] inline const bool notes_per_thread_streams = [] {
  process_wide<default_streams>().per_thread = true;
  return true;
}();
#endif

}  // namespace seam::detail
