#pragma once

#include <cstddef>
#include <filesystem>
#include <iterator>
#include <thread>

namespace seam::test::transfers {

/// The threads that the process has now.
inline std::ptrdiff_t thread_count() {
  return std::distance(std::filesystem::directory_iterator{"/proc/self/task"}, {});
}

/// More threads than all of seam's workers together, whatever the number of copies.
inline std::ptrdiff_t too_many_threads() { return 2 * std::thread::hardware_concurrency() + 20; }

}  // namespace seam::test::transfers
