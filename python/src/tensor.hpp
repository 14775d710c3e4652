#pragma once

#include <atomic>
#include <memory>
#include <utility>

#include "array.hpp"

namespace seam::python {

/// Python's `seam.Tensor`: dense, row-major, and complete by the time that anybody has it. Any
/// number of views and consumers share its memory, and the last of them frees that.
class tensor {
 public:
  /// Elements that lie in the memory of `owner`, which several tensors may share. For a GPU, that
  /// comes from `freed_by_reaper`.
  tensor(std::shared_ptr<void> owner, array elements)
      : shared_{std::make_shared<state>(std::move(owner))}, layout_{std::move(elements)} {}

  /// New memory, not initialised.
  /// @throws out_of_memory, unsupported, std::invalid_argument
  static tensor allocate(DLDevice device, const element_type& type, integers shape);

  [[nodiscard]] const array& layout() const noexcept { return layout_; }

  /// The same memory as another type of the same size.
  [[nodiscard]] tensor view(const element_type& type) const {
    tensor made = *this;
    made.layout_.type = &type;
    return made;
  }

  /// Says that work on it may be enqueued from now on, on streams that seam cannot keep track of.
  void note_consumer() const noexcept { shared_->consumed = true; }

  /// Waits for that work. It may wait for the whole GPU, so release the GIL first.
  void wait_for_consumers() const;

  /// Waits for its asynchronous copies. Release the GIL first.
  void wait_for_copies() const;

 private:
  struct state {
    explicit state(std::shared_ptr<void> memory) noexcept : owner{std::move(memory)} {}

    std::shared_ptr<void> owner;
    std::atomic<bool> consumed{false};
  };

  std::shared_ptr<state> shared_;
  array layout_;
};

}  // namespace seam::python
