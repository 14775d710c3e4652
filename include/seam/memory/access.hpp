#pragma once

#include <type_traits>

namespace seam {

/// What the holder of a guard or a loan does with the memory.
enum class access_mode : unsigned char { read_only, read_write, overwrite };

/// The type of the three access tags.
template <access_mode Mode>
struct access_t {
  explicit access_t() = default;
  static constexpr access_mode mode = Mode;  ///< The tag as a run-time value.
};

using read_only_t = access_t<access_mode::read_only>;    ///< The type of `read_only`.
using read_write_t = access_t<access_mode::read_write>;  ///< The type of `read_write`.
using overwrite_t = access_t<access_mode::overwrite>;    ///< The type of `overwrite`.

inline constexpr read_only_t read_only{};    ///< Gives `const T`, and writes nothing back.
inline constexpr read_write_t read_write{};  ///< Fetches the contents, and writes them back.
inline constexpr overwrite_t overwrite{};    ///< Fetches nothing: write every element.

/// One of `read_only_t`, `read_write_t` and `overwrite_t`.
template <class A>
concept access_tag = std::is_same_v<A, read_only_t> || std::is_same_v<A, read_write_t> ||
                     std::is_same_v<A, overwrite_t>;

namespace detail {

/// The element type that access `A` gives to elements of type `T`.
template <class T, access_tag A>
using accessed_t = std::conditional_t<A::mode == access_mode::read_only, const T, T>;

}  // namespace detail
}  // namespace seam
