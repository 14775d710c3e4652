#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <new>
#include <stdexcept>
#include <string>
#include <type_traits>

namespace seam {

namespace detail {

/// Any integer type but `bool`.
template <class I>
concept integer = std::integral<I> && !std::same_as<std::remove_cv_t<I>, bool>;

}  // namespace detail

/// A size, offset or index given as any integer type.
class size_arg {
 public:
  /// @throws std::invalid_argument if `value` is negative or does not fit `std::size_t`.
  template <detail::integer I>
  constexpr size_arg(I value) : value_{static_cast<std::size_t>(value)} {
    if constexpr (std::is_signed_v<I>) {
      if (value < 0) {
        throw std::invalid_argument{"a size, offset or index is " +
                                    std::to_string(static_cast<long long>(value)) +
                                    ", but cannot be negative; check how it was computed"};
      }
    }
    if constexpr (sizeof(I) > sizeof(std::size_t)) {
      if (static_cast<I>(value_) != value) {
        throw std::invalid_argument{"a size, offset or index must fit std::size_t"};
      }
    }
  }

  /// The checked value.
  constexpr operator std::size_t() const noexcept { return value_; }

 private:
  std::size_t value_;
};

namespace detail {

inline constexpr auto max_bytes =
    static_cast<std::size_t>(std::numeric_limits<std::ptrdiff_t>::max());

inline constexpr std::size_t huge_page_bytes = std::size_t{2} << 20U;

/// A `std::bad_array_new_length` with a message.
class too_many_bytes : public std::bad_array_new_length {
 public:
  too_many_bytes(std::size_t count, std::size_t each)
      : message_{"count is " + std::to_string(count) + ", but at " + std::to_string(each) +
                 " bytes each the limit is " + std::to_string(max_bytes / each) +
                 " (PTRDIFF_MAX bytes); check how the count was computed"} {}

  [[nodiscard]] const char* what() const noexcept override { return message_.what(); }

 private:
  std::runtime_error message_;  // The standard's one string whose copy cannot throw.
};

template <class T>
constexpr std::size_t bytes_of(std::size_t count) {
  if (count > max_bytes / sizeof(T)) throw too_many_bytes{count, sizeof(T)};
  return count * sizeof(T);
}

/// Returns `value`. `name` says whose argument it is, as in "thread_engine's threads".
/// @throws std::invalid_argument unless it lies between `least` and `most`.
inline std::size_t checked_count(const char* name, std::size_t value, std::size_t least,
                                 std::size_t most) {
  if (value >= least && value <= most) return value;
  throw std::invalid_argument{std::string{name} + " is " + std::to_string(value) +
                              "; give a value from " + std::to_string(least) + " to " +
                              std::to_string(most)};
}

constexpr std::size_t round_up(std::size_t value, std::size_t multiple) noexcept {
  return (value + multiple - 1) / multiple * multiple;
}

inline std::uintptr_t address_of(const void* pointer) noexcept {
  return reinterpret_cast<std::uintptr_t>(pointer);
}

inline std::byte* aligned_up(void* address, std::size_t alignment) noexcept {
  return static_cast<std::byte*>(address) +
         (round_up(address_of(address), alignment) - address_of(address));
}

/// The largest power of two that divides `value`, which is not 0.
constexpr std::size_t alignment_within(std::size_t value) noexcept { return value & (0 - value); }

inline void check_alignment(std::size_t alignment) {
  if (alignment == 0 || alignment_within(alignment) != alignment) {
    throw std::invalid_argument{"an alignment must be a power of two, and " +
                                std::to_string(alignment) + " is not"};
  }
  checked_count("alignment", alignment, 1, max_bytes / 4 + 1);
}

[[noreturn]] inline void throw_out_of_range(std::size_t offset, std::size_t count,
                                            std::size_t size) {
  throw std::out_of_range{std::to_string(count) + " elements from offset " +
                          std::to_string(offset) + " do not fit in " + std::to_string(size) +
                          "; keep offset + count within the size"};
}

inline void check_range(std::size_t offset, std::size_t count, std::size_t size) {
  if (offset > size || count > size - offset) throw_out_of_range(offset, count, size);
}

}  // namespace detail
}  // namespace seam
