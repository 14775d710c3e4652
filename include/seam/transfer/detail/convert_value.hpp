#pragma once

#include <limits>
#include <type_traits>

// How one value becomes a value of another type. No value makes that undefined.
namespace seam::detail {

/// An integer type of any width, or `bool`.
template <class T>
concept whole_number = !std::is_class_v<T> && std::numeric_limits<T>::is_integer;

/// A floating type of the language or the compiler, such as `_Float16`.
template <class T>
concept real_number = !whole_number<T> && !std::is_class_v<T> && !std::is_union_v<T> &&
                      !std::is_enum_v<T> && requires(double value) { static_cast<T>(value); };

template <class T>
concept number = whole_number<T> || real_number<T>;

/// Truncates toward zero and saturates. NaN gives 0.
template <whole_number To, number From>
To saturated(From value) noexcept {
  using limits = std::numeric_limits<To>;
  if constexpr (std::is_same_v<To, bool>) {
    return value != From{0};
  } else if constexpr (whole_number<From>) {
    using source = std::numeric_limits<From>;
    constexpr bool narrows = source::digits > limits::digits;
    if constexpr (source::is_signed && (narrows || !limits::is_signed)) {
      if (value < static_cast<From>(limits::min())) return limits::min();
    }
    if constexpr (narrows) {
      if (value > static_cast<From>(limits::max())) return limits::max();
    }
    return static_cast<To>(value);  // NOLINT(bugprone-signed-char-misuse)
  } else {
    using promoted = decltype(value + 0.0F);
    using real =
        std::conditional_t<std::numeric_limits<promoted>::is_specialized, promoted, long double>;
    // The largest integer may be rounded, but the power of two beyond it is exact, and so is the
    // last value below that.
    constexpr To half = limits::max() / 2 + 1;
    constexpr real highest = static_cast<real>(half) * (2 - std::numeric_limits<real>::epsilon());
    constexpr auto lowest = static_cast<real>(limits::min());
    // Each choice compiles to a minimum or a mask. Branches would mispredict where values saturate.
    const auto wide = static_cast<real>(value);
    const real known = wide == wide ? wide : real{0};  // NOLINT(misc-redundant-expression): NaN
    const real raised = known > lowest ? known : lowest;
    const auto result = static_cast<To>(raised < highest ? raised : highest);
    return limits::digits > std::numeric_limits<real>::digits && wide > highest ? limits::max()
                                                                                : result;
  }
}

/// A class is made in braces, because its constructor's own narrowing would not saturate.
template <class To, class From>
concept constructs_class = std::is_class_v<To> && !std::is_enum_v<From> &&
                           (!std::is_aggregate_v<To> || std::is_convertible_v<const From&, To>) &&
                           requires(const From& value) { To{value}; };

template <class To, class From>
concept converts_directly =
    std::is_same_v<To, From> || (number<To> && number<From>) || constructs_class<To, From> ||
    (real_number<To> && std::is_class_v<From> && std::is_constructible_v<To, const From&>);

template <class To, class From, class Through>
concept converts_through = converts_directly<Through, From> && converts_directly<To, Through>;

template <class To, class From>
concept converts = converts_directly<To, From> || converts_through<To, From, double> ||
                   converts_through<To, From, float>;

/// The floating type through which a class converts, if it has no conversion that fits.
template <class To, class From>
using converted_through = std::conditional_t<
    (whole_number<To> && sizeof(To) >= sizeof(double) && converts_through<To, From, long double>),
    long double, std::conditional_t<converts_through<To, From, double>, double, float>>;

template <class To, class From>
constexpr bool converts_without_throwing() noexcept {
  if constexpr (converts_directly<To, From>) {
    return std::is_nothrow_constructible_v<To, const From&>;
  } else {
    using through = converted_through<To, From>;
    return converts_without_throwing<through, From>() && converts_without_throwing<To, through>();
  }
}

template <class To, class From>
  requires converts<To, From>
To convert_value(const From& value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (!converts_directly<To, From>) {
    return convert_value<To>(convert_value<converted_through<To, From>>(value));
  } else if constexpr (whole_number<To>) {
    return saturated<To>(value);
  } else if constexpr (real_number<To>) {
    return static_cast<To>(value);  // IEEE 754 rounds to nearest, and overflows to infinity.
  } else {
    return To{value};
  }
}

}  // namespace seam::detail
