#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <utility>

#include <dlpack/dlpack.h>

namespace seam::python {

struct call_deleter {
  void operator()(DLManagedTensorVersioned* managed) const noexcept { managed->deleter(managed); }
};

using owned_tensor = std::unique_ptr<DLManagedTensorVersioned, call_deleter>;

/// A result of `seam::to_dlpack`. Any number of consumers share it, and the last frees it.
///
/// A consumer may use the memory on any stream, and drops its tensor without waiting for its
/// kernels. It may also destroy the stream that it named. So once there has been a consumer, only a
/// wait for the whole device covers its work. The exported tensor's deleter makes one itself.
class shared_memory {
 public:
  shared_memory(owned_tensor exported, std::function<void()> wait_for_device) noexcept
      : exported_{std::move(exported)}, wait_for_device_{std::move(wait_for_device)} {}

  shared_memory(const shared_memory&) = delete;
  shared_memory& operator=(const shared_memory&) = delete;

  [[nodiscard]] const DLTensor& layout() const noexcept { return exported_->dl_tensor; }

  void note_consumer() noexcept { consumed_ = true; }

  void wait_for_consumers() const {
    if (consumed_) wait_for_device_();
  }

 private:
  owned_tensor exported_;
  std::function<void()> wait_for_device_;
  std::atomic<bool> consumed_{false};
};

/// Python's `seam.Tensor`: dense, row-major, and complete by the time that anybody has it.
struct tensor {
  std::shared_ptr<shared_memory> memory;
  DLTensor layout = memory->layout();  ///< A view has its own `dtype`.
};

}  // namespace seam::python
