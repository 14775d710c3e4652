#pragma once

#include <cstddef>
#include <span>
#include <type_traits>

#include <seam/memory/detail/block_handle.hpp>

namespace seam {

/// Makes an existing host array lendable without owning it. Like a vector's elements, the array
/// belongs to the host until it is lent. It must outlive this object and its loans.
template <class T, adopting_backend B>
class shared_array {
  static_assert(!std::is_const_v<T>,
                "seam: a driver may write to any memory it shares; copy const data into a buffer");

 public:
  using value_type = T;    ///< The element.
  using backend_type = B;  ///< The policy.

  /// Shares `elements` through `from`.
  /// @throws std::invalid_argument if the policy already shares any of them.
  /// @throws unsupported, out_of_memory, error
  shared_array(std::span<T> elements, const B& from, source_site where = source_site::here())
      : handle_{from, {elements.size_bytes(), alignof(T), side::host, where}, elements.data()} {}

  /// The first element's address; null if there is none, as after a move.
  [[nodiscard]] T* data() const noexcept {
    const auto* const target = handle_.whole().target;
    return target == nullptr ? nullptr : reinterpret_cast<T*>(target->host);
  }

  /// The number of elements.
  [[nodiscard]] std::size_t size() const noexcept { return handle_.whole().bytes / sizeof(T); }
  /// The first element.
  [[nodiscard]] T* begin() const noexcept { return data(); }
  /// Past the last element.
  [[nodiscard]] T* end() const noexcept { return data() + size(); }
  /// An element, unchecked.
  [[nodiscard]] T& operator[](std::size_t index) const noexcept { return data()[index]; }
  /// The policy that shares it.
  [[nodiscard]] const B& policy() const noexcept { return handle_.policy(); }

 private:
  detail::block_handle<B> handle_;
};

/// Deduces the element from a span of any extent.
template <class T, std::size_t Extent, class B>
shared_array(std::span<T, Extent>, B) -> shared_array<T, B>;

}  // namespace seam
