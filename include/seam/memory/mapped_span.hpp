#pragma once

#include <cstddef>
#include <span>
#include <type_traits>
#include <utility>

#include <seam/memory/basic_policy.hpp>
#include <seam/memory/detail/guard.hpp>
#include <seam/shape/size.hpp>

namespace seam {

/// The host's hold on a range of a buffer, whatever the policy. The device gets the range back,
/// with what was written, when this ends. It may outlive the buffer.
template <class T>
class mapped_span {
 public:
  using element_type = T;                  ///< `const` under `read_only`.
  using value_type = std::remove_cv_t<T>;  ///< The element without `const`.
  using size_type = std::size_t;           ///< Counts elements.
  using iterator = T*;                     ///< A plain pointer, so that loops compile as over one.

  /// Holds nothing.
  mapped_span() = default;

  /// Takes over the hold; `other` is left empty.
  mapped_span(mapped_span&& other) noexcept
      : guard_{std::move(other.guard_)}, elements_{std::exchange(other.elements_, {})} {}

  /// Takes over a hold that may write, and gives only reading from here on.
  template <class U>
    requires std::is_same_v<T, const U> && (!std::is_const_v<U>)
  mapped_span(mapped_span<U>&& other) noexcept
      : guard_{std::move(other.guard_)}, elements_{std::exchange(other.elements_, {})} {}

  /// Ends this hold as the destructor does, and takes over the other.
  mapped_span& operator=(mapped_span&& other) noexcept {
    guard_ = std::move(other.guard_);
    elements_ = std::exchange(other.elements_, {});
    return *this;
  }

  /// Unmaps. A failure is thrown by the buffer's next use, or else goes to the error handler.
  ~mapped_span() = default;

  /// Ends the hold early, and leaves this span empty.
  /// @throws error if the driver fails; the span is then unchanged, and this can be tried again.
  void unmap() {
    guard_.end();
    elements_ = {};
  }

  /// The first element's address.
  [[nodiscard]] T* data() const& noexcept { return elements_.data(); }
  /// Refused: the address would outlive the hold. Give the span a name.
  void data() const&& = delete;

  [[nodiscard]] std::size_t size() const noexcept { return elements_.size(); }  ///< In elements.
  [[nodiscard]] std::size_t size_bytes() const noexcept { return size() * sizeof(T); }  ///< Bytes.
  [[nodiscard]] bool empty() const noexcept { return elements_.empty(); }  ///< No elements?
  [[nodiscard]] T* begin() const noexcept { return elements_.data(); }     ///< The first element.
  [[nodiscard]] T* end() const noexcept { return begin() + size(); }       ///< Past the last one.
  [[nodiscard]] T& front() const noexcept { return elements_.front(); }    ///< Unchecked.
  [[nodiscard]] T& back() const noexcept { return elements_.back(); }      ///< Unchecked.

  /// An element, unchecked.
  [[nodiscard]] T& operator[](std::size_t index) const noexcept { return elements_[index]; }

  /// An element.
  /// @throws std::out_of_range
  [[nodiscard]] T& at(size_arg index) const { return subspan(index, 1).front(); }

  /// A plain view of a part, valid while this hold lasts.
  /// @throws std::out_of_range
  [[nodiscard]] std::span<T> subspan(size_arg offset, size_arg count) const& {
    detail::check_range(offset, count, size());
    return elements_.subspan(offset, count);
  }
  /// Refused: the view would outlive the hold. Give the span a name.
  void subspan(size_arg, size_arg) const&& = delete;

 private:
  template <class>
  friend class mapped_span;
  friend detail::internals;

  mapped_span(detail::guard&& claim, std::span<T> elements) noexcept
      : guard_{std::move(claim)}, elements_{elements} {}

  [[nodiscard]] detail::guard& claim() noexcept { return guard_; }

  detail::guard guard_;
  std::span<T> elements_;
};

}  // namespace seam
