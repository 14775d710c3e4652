#include <catch2/catch_test_macros.hpp>

#include <seam/seam.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>
#include <vector>

namespace seam::test::conversion_rules {

template <class T>
using limits = std::numeric_limits<T>;

constexpr double infinity = limits<double>::infinity();

template <class To, class From>
To through_copy(From value) {
  std::array<To, 1> result{};
  copy(converted<To>(std::array{value}), result);
  return result[0];
}

/// The values of `From` next to 0, to every power of two, and to its own limits.
template <class From>
std::vector<From> edges() {
  std::vector<From> values{limits<From>::lowest(), limits<From>::min(), limits<From>::max()};
  if constexpr (limits<From>::is_integer) {
    for (int bit = 0; bit < 64; ++bit) {
      const std::uint64_t power = std::uint64_t{1} << bit;
      for (const std::uint64_t each : {power - 1, power, power + 1}) {
        values.insert(values.end(), {static_cast<From>(each), static_cast<From>(0 - each)});
      }
    }
  } else {
    values.insert(values.end(), {0, limits<From>::quiet_NaN(), limits<From>::infinity(),
                                 -limits<From>::infinity()});
    for (int bit = -1; bit <= 65; ++bit) {
      const From power = std::ldexp(From{1}, bit);
      for (const From each : {power - 1, std::nextafter(power, From{0}), power,
                              std::nextafter(power, 2 * power), power + 1}) {
        values.insert(values.end(), {each, -each});
      }
    }
  }
  return values;
}

/// The reference works in `long double`, which holds every value of both types.
template <class To, class From>
std::size_t wrongly_saturated() {
  std::size_t wrong = 0;
  for (const From value : edges<From>()) {
    const auto wide = static_cast<long double>(value);
    const long double expected =
        std::isnan(wide)
            ? 0
            : std::clamp<long double>(std::trunc(wide), limits<To>::min(), limits<To>::max());
    if (static_cast<long double>(detail::convert_value<To>(value)) != expected) ++wrong;
  }
  return wrong;
}

template <class... Integers>
void check_saturation() {
  const auto from = []<class From>(From /*type*/) {
    return (wrongly_saturated<Integers, From>() + ...);
  };
  CHECK(from(0.0F) == 0);
  CHECK(from(0.0) == 0);
  CHECK((from(Integers{}) + ...) == 0);
}

TEST_CASE("to an integer, values truncate and saturate", "[converted]") {
  CHECK(through_copy<std::uint8_t>(-0.99) == 0);
  CHECK(through_copy<std::uint8_t>(254.99) == 254);
  CHECK(through_copy<std::uint8_t>(1e300) == 255);
  CHECK(through_copy<std::uint8_t>(std::nan("")) == 0);
  if (limits<long double>::digits < 64) SKIP("the reference needs a long double of 64 bits");
  check_saturation<char, std::int8_t, std::uint8_t, std::int16_t, std::uint16_t, std::int32_t,
                   std::uint32_t, std::int64_t, std::uint64_t>();
}

TEST_CASE("to a floating type, values round to nearest and overflow to infinity", "[converted]") {
  CHECK(through_copy<float>(1 + 0x1p-24) == 1.0F);  // A tie goes to the even one.
  CHECK(through_copy<float>(1 + 0x1.1p-24) == 1 + 0x1p-23F);
  CHECK(through_copy<float>(0x1.fffffefp127) == limits<float>::max());
  CHECK(through_copy<float>(0x1.ffffffp127) == limits<float>::infinity());
  CHECK(through_copy<float>(-1e300) == -limits<float>::infinity());
  CHECK(through_copy<float>(1e-300) == 0);
  CHECK(std::isnan(through_copy<float>(std::nan(""))));
  CHECK(detail::convert_value<float>(limits<std::uint64_t>::max()) == 0x1p64F);
}

TEST_CASE("all but zero is true, in both directions", "[converted]") {
  for (const double value : {0.25, 256.0, -infinity, std::nan("")})
    CHECK(through_copy<bool>(value));
  CHECK_FALSE(through_copy<bool>(-0.0));
  CHECK(detail::convert_value<bool>(256));

  std::array<bool, 1> foreign{};
  std::memset(foreign.data(), 2, 1);
  std::array<double, 1> stored{};
  copy(foreign, converted<bool>(stored));
  CHECK(stored[0] == 1);
}

/// As a vendor's half type, but with no default constructor.
struct rounded {
  explicit rounded(float from) : value{from} {}
  explicit operator float() const { return value; }
  float value;
};

struct ticks {
  explicit ticks(std::int64_t from) : count{from} {}
  operator std::int64_t() const { return count; }
  std::int64_t count;
};

struct pixel {
  float red, green, blue;
};

enum plain_enum { first_value };

// A constructor that takes an integer would not saturate, and an aggregate has no conversion.
static_assert(!detail::converts<ticks, double> && !detail::converts<pixel, float>);
static_assert(!detail::converts<int, plain_enum> && !detail::converts<std::byte, int>);
static_assert(!detail::converts<ticks, plain_enum> && !detail::converts<bool, int*>);
static_assert(!detail::converts<float, std::complex<float>>);

TEST_CASE("classes convert by their own conversions, and saturate too", "[converted]") {
  std::vector<double> doubles{1.5, -1e300};
  std::vector<rounded> narrow(2, rounded{0});
  copy(converted<rounded>(doubles), narrow);
  CHECK(narrow[0].value == 1.5F);
  CHECK(through_copy<std::int16_t>(narrow[1]) == -32768);
  copy(narrow, converted<rounded>(doubles));
  CHECK(doubles == std::vector{1.5, -infinity});

  CHECK(detail::convert_value<std::int8_t>(ticks{300}) == 127);
  if (limits<long double>::digits >= 64) {
    CHECK(detail::convert_value<std::uint64_t>(ticks{(1LL << 62) + 1}) == (1ULL << 62) + 1);
  }
  CHECK(through_copy<std::complex<float>>(std::complex{1.5, -2.0}) == std::complex{1.5F, -2.0F});
  CHECK(detail::convert_value<std::complex<float>>(7) == std::complex{7.0F, 0.0F});
  STATIC_CHECK(std::is_const_v<decltype(converted<std::complex<float>>(doubles))::element_type>);
#if defined(__FLT16_MAX__) && defined(__x86_64__)
  __extension__ using half = _Float16;
  CHECK(static_cast<double>(through_copy<half>(1e5)) == infinity);
  CHECK(detail::convert_value<int>(through_copy<half>(1e5)) == limits<int>::max());
  CHECK(detail::convert_value<int>(through_copy<half>(-2.75)) == -2);
#endif
}

TEST_CASE("a function's result is converted by the same rules", "[converted]") {
  const std::vector<float> levels{-1, 0.5F, 2};
  std::vector<std::uint8_t> bytes(3);
  copy(converted<std::uint8_t>(levels, [](float level) { return level * 255; }), bytes);
  CHECK(bytes == std::vector<std::uint8_t>{0, 127, 255});
  copy(converted<std::uint8_t>(std::vector<pixel>(3, {1, 2, 3}), &pixel::green), bytes);
  CHECK(bytes == std::vector<std::uint8_t>{2, 2, 2});
}

}  // namespace seam::test::conversion_rules
