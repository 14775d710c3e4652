#pragma once

#include <cstddef>
#include <type_traits>

#include <seam/platform/anywhere.inc>

namespace seam {

/// Elements at a device address: what a CUDA or HIP kernel takes, by value. It is valid for work
/// enqueued during the loan that it came from, and checks nothing.
template <class T>
class device_view {
 public:
  using element_type = T;                  ///< `const` under `read_only`.
  using value_type = std::remove_cv_t<T>;  ///< The element without `const`.

  /// No elements.
  device_view() = default;

  /// `count` elements from `first`.
  SEAM_DETAIL_ANYWHERE constexpr device_view(T* first, std::size_t count) noexcept
      : data_{first}, size_{count} {}

  /// Adds `const`.
  template <class U>
    requires std::is_same_v<T, const U> && (!std::is_const_v<U>)
  SEAM_DETAIL_ANYWHERE constexpr device_view(device_view<U> other) noexcept
      : data_{other.data()}, size_{other.size()} {}

  /// The first element's address.
  [[nodiscard]] SEAM_DETAIL_ANYWHERE constexpr T* data() const noexcept { return data_; }
  /// The number of elements.
  [[nodiscard]] SEAM_DETAIL_ANYWHERE constexpr std::size_t size() const noexcept { return size_; }
  /// Whether there are none.
  [[nodiscard]] SEAM_DETAIL_ANYWHERE constexpr bool empty() const noexcept { return size_ == 0; }
  /// The first element.
  [[nodiscard]] SEAM_DETAIL_ANYWHERE constexpr T* begin() const noexcept { return data_; }
  /// Past the last element.
  [[nodiscard]] SEAM_DETAIL_ANYWHERE constexpr T* end() const noexcept { return data_ + size_; }

  /// An element; for device code.
  [[nodiscard]] SEAM_DETAIL_ANYWHERE constexpr T& operator[](std::size_t index) const noexcept {
    return data_[index];
  }

  /// `count` elements from `offset`.
  [[nodiscard]] SEAM_DETAIL_ANYWHERE constexpr device_view subspan(
      std::size_t offset, std::size_t count) const noexcept {
    return {data_ + offset, count};
  }

  /// The elements from `offset` on.
  [[nodiscard]] SEAM_DETAIL_ANYWHERE constexpr device_view subspan(
      std::size_t offset) const noexcept {
    return {data_ + offset, size_ - offset};
  }

 private:
  T* data_ = nullptr;
  std::size_t size_ = 0;
};

static_assert(std::is_trivially_copyable_v<device_view<int>>);

}  // namespace seam

#undef SEAM_DETAIL_ANYWHERE
