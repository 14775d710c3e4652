#pragma once

#include <cstddef>
#include <map>
#include <mutex>

#include <seam/opencl/detail/cl_api.hpp>
#include <seam/opencl/detail/cl_flags.hpp>

namespace seam::detail {

/// Where a buffer object starts: a sub-buffer in its parent, and any other in itself.
struct cl_buffer_place {
  cl_mem whole = nullptr;
  std::size_t offset = 0;
};

/// The bytes that a policy's blocks stand for. Two blocks over the same ones would not know of each
/// other's guards.
class cl_buffer_register {
 public:
  /// @throws std::invalid_argument if some of the bytes are taken.
  void add(const cl_buffer_place& place, std::size_t bytes) {
    const std::lock_guard lock{mutex_};
    for (auto [each, last] = taken_.equal_range(place.whole); each != last; ++each) {
      require(each->second.end <= place.offset || place.offset + bytes <= each->second.offset,
              "this policy already has a buffer over that cl::Buffer's memory; use that one, or "
              "destroy it first");
    }
    taken_.emplace(place.whole, range{place.offset, place.offset + bytes});
  }

  void remove(const cl_buffer_place& place) noexcept {
    const std::lock_guard lock{mutex_};
    auto found = taken_.lower_bound(place.whole);
    while (found->second.offset != place.offset) ++found;
    taken_.erase(found);
  }

 private:
  struct range {
    std::size_t offset;
    std::size_t end;
  };

  std::mutex mutex_;
  std::multimap<cl_mem, range> taken_;
};

}  // namespace seam::detail
