#pragma once

#include <cstddef>
#include <span>
#include <type_traits>

namespace seam::detail {

/// The far side of a copy that lies in no memory, such as a part of a file. Like a span, it is only
/// read if `Byte` is const.
template <class Byte>
struct outside_bytes {
  using element_type = Byte;
  /// The memory that its bytes pass through.
  using memory = std::conditional_t<std::is_const_v<Byte>, std::byte, const std::byte>;

  const void* object = nullptr;
  std::size_t bytes = 0;
  /// Reads or writes the bytes from `offset`. It blocks, and several threads may call it at once.
  void (*move)(const void* object, std::size_t offset, std::span<memory> part) = nullptr;

  [[nodiscard]] std::size_t size() const noexcept { return bytes; }
};

template <class Host>
inline constexpr bool is_outside = false;

template <class Byte>
inline constexpr bool is_outside<outside_bytes<Byte>> = true;

}  // namespace seam::detail
