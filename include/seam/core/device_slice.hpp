#pragma once

#include <cstddef>
#include <type_traits>

#include <seam/core/basic_policy.hpp>
#include <seam/core/size.hpp>

namespace seam {

namespace detail {

/// A range of bytes of a block. An empty one has no block.
template <driver D>
struct region {
  block<D>* target = nullptr;
  std::size_t offset = 0;
  std::size_t bytes = 0;
  bool lent = false;  // Part of a loan, whose claim covers it.

  template <class T>
  [[nodiscard]] region part(std::size_t first, std::size_t count) const {
    check_range(first, count, bytes / sizeof(T));
    if (count == 0) return {};
    return {target, offset + first * sizeof(T), count * sizeof(T), lent};
  }

  [[nodiscard]] handover change(access_mode mode, source_site where) const noexcept {
    return {.offset = offset, .bytes = bytes, .mode = mode, .where = where};
  }
};

}  // namespace detail

/// Names a part of a buffer or of a loan, for `copy` and `fill`. It owns and holds nothing, and
/// must not outlive what it was taken from.
template <class T, backend B>
class device_slice {
 public:
  using element_type = T;  ///< `const` if the part may only be read.
  using backend_type = B;  ///< The policy.

  /// The number of elements.
  [[nodiscard]] std::size_t size() const noexcept { return region_.bytes / sizeof(T); }

  /// A part of this part.
  /// @throws std::out_of_range
  [[nodiscard]] device_slice slice(size_arg offset, size_arg count) const {
    return device_slice{region_.template part<T>(offset, count)};
  }

 private:
  friend detail::internals;
  using region = detail::region<detail::driver_of<B>>;

  explicit device_slice(const region& part) noexcept : region_{part} {}
  [[nodiscard]] region internal() const noexcept { return region_; }

  region region_;
};

}  // namespace seam
