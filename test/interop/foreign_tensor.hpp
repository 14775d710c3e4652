#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include <seam/dlpack.hpp>

namespace seam::test {

/// Another library's tensor of `int` over the test's own memory. It counts its deleter's calls.
struct foreign_tensor : DLManagedTensorVersioned {
  foreign_tensor(void* data, std::vector<std::int64_t> extents, DLDevice device = {kDLCPU, 0})
      : DLManagedTensorVersioned{}, shape{std::move(extents)} {
    version = {1, 0};
    deleter = [](DLManagedTensorVersioned* self) { ++static_cast<foreign_tensor*>(self)->deleted; };
    dl_tensor = {data, device, static_cast<int>(shape.size()), {kDLInt, 32, 1}, shape.data(),
                 {},   0};
  }

  void set_strides(std::vector<std::int64_t> steps) {
    strides = std::move(steps);
    dl_tensor.strides = strides.data();
  }

  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> strides;
  std::atomic<int> deleted{0};
};

struct call_deleter {
  void operator()(DLManagedTensorVersioned* tensor) const noexcept { tensor->deleter(tensor); }
};

/// A consumer's hold on an exported tensor.
using consumed_tensor = std::unique_ptr<DLManagedTensorVersioned, call_deleter>;

}  // namespace seam::test
