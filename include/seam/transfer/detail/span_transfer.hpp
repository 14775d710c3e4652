#pragma once

#include <atomic>
#include <cstddef>
#include <exception>
#include <span>
#include <type_traits>
#include <utility>

#include <seam/shape/tiling.hpp>
#include <seam/transfer/detail/outside_bytes.hpp>
#include <seam/transfer/transfer.hpp>

namespace seam::detail {

/// A whole range of host memory as a transfer of one tile, so that `seam::copy` is staged by the
/// code that stages tiles. It has no slot to map, and cannot be `run`.
class span_transfer : public transfer {
 public:
  /// `host` is not empty. The transfer uploads if it is const.
  template <class Byte>
  explicit span_transfer(std::span<Byte> host) : span_transfer{host.size(), std::is_const_v<Byte>} {
    array_ = {.host = const_cast<std::byte*>(host.data()), .bytes = host.size()};
  }

  /// The same for bytes that lie in no memory.
  template <class Byte>
  explicit span_transfer(const outside_bytes<Byte>& outside)
      : span_transfer{outside.size(), std::is_const_v<Byte>} {
    using memory = typename outside_bytes<Byte>::memory;
    const auto move = [](void* kept, const strided_box& box, memory* first) {
      const auto& self = *static_cast<const outside_bytes<Byte>*>(kept);
      self.move(self.object, box.array_offset, {first, box.row_bytes});
    };
    array_ = {.stageable = true};
    if constexpr (std::is_const_v<Byte>) {
      array_.object = &(source_ = outside);
      array_.read = move;
    } else {
      array_.object = &(target_ = outside);
      array_.write = move;
    }
  }

  [[nodiscard]] bool done() const noexcept { return done_.load(std::memory_order_acquire); }

  /// Call once it is `done`.
  void rethrow_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  span_transfer(std::size_t bytes, bool upload) : transfer{table} {
    const tiling<1> whole{{bytes}, {bytes}};
    layout_.set_interior(whole[0], coordinates<1>{0}, coordinates<1>{1});
    is_pull_ = upload;
  }

  static void finish(transfer& job, std::exception_ptr&& failure) noexcept {
    auto& self = static_cast<span_transfer&>(job);
    self.failure_ = std::move(failure);
    self.done_.store(true, std::memory_order_release);
  }

  static constexpr steps table{nullptr, finish};

  outside_bytes<const std::byte> source_;
  outside_bytes<std::byte> target_;
  std::exception_ptr failure_;
  std::atomic<bool> done_{false};
};

}  // namespace seam::detail
