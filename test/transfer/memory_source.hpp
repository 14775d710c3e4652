#pragma once

#include <atomic>
#include <cstddef>
#include <cstring>
#include <functional>
#include <future>
#include <memory>
#include <utility>
#include <vector>

#include <seam/seam.hpp>

namespace seam::test::transfers {

/// A `box_source` over a vector. It can be held, which keeps a copy pending on any policy.
class memory_source {
 public:
  using element_type = int;

  explicit memory_source(std::vector<int> values, bool broken = false)
      : values_{std::move(values)}, broken_{broken} {}

  [[nodiscard]] std::size_t size() const { return values_.size(); }
  [[nodiscard]] const std::vector<int>& values() const { return values_; }

  void read(const strided_box& box, std::byte* first) const {
    enter();
    const auto* const bytes = reinterpret_cast<const std::byte*>(values_.data()) + box.array_offset;
    for (std::size_t row = 0; row < box.rows; ++row) {
      std::memcpy(first + row * box.slot_pitch, bytes + row * box.array_pitch, box.row_bytes);
    }
  }

  void write(const strided_box& box, const std::byte* first) {
    enter();
    auto* const bytes = reinterpret_cast<std::byte*>(values_.data()) + box.array_offset;
    for (std::size_t row = 0; row < box.rows; ++row) {
      std::memcpy(bytes + row * box.array_pitch, first + row * box.slot_pitch, box.row_bytes);
    }
  }

  /// For a `stall`: reads and writes block until the result is called. No copy may be pending.
  [[nodiscard]] std::function<void()> hold() {
    const auto gate = std::make_shared<std::promise<void>>();
    opened_ = gate->get_future().share();
    return [gate] { gate->set_value(); };
  }

  /// Returns once a read or a write has begun.
  void wait_until_entered() const { entered_.wait(false); }

 private:
  void enter() const {
    entered_ = true;
    entered_.notify_all();
    if (opened_.valid()) opened_.wait();
    if (broken_) throw error{"an injected failure"};
  }

  std::vector<int> values_;
  bool broken_;
  std::shared_future<void> opened_;
  mutable std::atomic<bool> entered_{false};
};

static_assert(box_source<memory_source>);

}  // namespace seam::test::transfers
