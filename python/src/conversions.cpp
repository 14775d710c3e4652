#include "conversions.hpp"

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>
#include <utility>

#include <seam/transfer/detail/converting_side.hpp>

#include "short_floats.hpp"

// A loop for each pair of types would take minutes to compile. So only the pairs that are common in
// large arrays have one, and the rest pass through `long double`, which holds every value exactly.
namespace seam::python {
namespace {

template <class T>
concept short_float = std::same_as<T, float16> || std::same_as<T, bfloat16>;

/// seam's own rules, extended to the 16-bit floats.
template <class To>
struct cast_to {
  template <class From>
  To operator()(From from) const noexcept {
    if constexpr (short_float<From>) {
      return (*this)(from.value());
    } else if constexpr (short_float<To> && sizeof(From) > sizeof(float)) {
      return To::of(rounded_to_odd(from));
    } else if constexpr (short_float<To>) {
      return To::of(from);
    } else {
      return detail::convert_value<To>(from);
    }
  }
};

using run_function = void (*)(std::byte* to, const std::byte* from, std::size_t count,
                              bool streams);

template <class To, class From>
void tuned_run(std::byte* to, const std::byte* from, std::size_t count, bool streams) {
  detail::convert_run<To, From>(to, from, count, cast_to<To>{}, streams);
}

template <class To, class From>
void plain_run(std::byte* to, const std::byte* from, std::size_t count, bool /*streams*/) {
  detail::convert_each<To, From>(to, from, count, cast_to<To>{});
}

struct real_type {
  std::string_view name;
  run_function widen;
  run_function narrow;

  template <class T>
  static constexpr real_type of(std::string_view name) noexcept {
    return {name, plain_run<long double, T>, plain_run<T, long double>};
  }
};

constexpr std::array real_types{
    real_type::of<bool>("bool"),
    real_type::of<std::int8_t>("int8"),
    real_type::of<std::int16_t>("int16"),
    real_type::of<std::int32_t>("int32"),
    real_type::of<std::int64_t>("int64"),
    real_type::of<std::uint8_t>("uint8"),
    real_type::of<std::uint16_t>("uint16"),
    real_type::of<std::uint32_t>("uint32"),
    real_type::of<std::uint64_t>("uint64"),
    real_type::of<float16>("float16"),
    real_type::of<bfloat16>("bfloat16"),
    real_type::of<float>("float32"),
    real_type::of<double>("float64"),
};

struct tuned_pair {
  std::string_view from;
  std::string_view to;
  run_function run;
};

constexpr std::array tuned_pairs{
    tuned_pair{"float64", "float32", tuned_run<float, double>},
    tuned_pair{"float64", "float16", tuned_run<float16, double>},
    tuned_pair{"float64", "bfloat16", tuned_run<bfloat16, double>},
    tuned_pair{"float32", "float64", tuned_run<double, float>},
    tuned_pair{"float32", "float16", tuned_run<float16, float>},
    tuned_pair{"float32", "bfloat16", tuned_run<bfloat16, float>},
    tuned_pair{"float16", "float32", tuned_run<float, float16>},
    tuned_pair{"float16", "bfloat16", tuned_run<bfloat16, float16>},
    tuned_pair{"bfloat16", "float32", tuned_run<float, bfloat16>},
    tuned_pair{"bfloat16", "float16", tuned_run<float16, bfloat16>},
    tuned_pair{"int64", "int32", tuned_run<std::int32_t, std::int64_t>},
    tuned_pair{"int32", "int64", tuned_run<std::int64_t, std::int32_t>},
    tuned_pair{"uint8", "float32", tuned_run<float, std::uint8_t>},
};

bool is_complex(const element_type& type) noexcept { return type.dlpack.code == kDLComplex; }

/// The type itself, or that of a complex number's two parts.
element_type real_part(const element_type& type) noexcept {
  if (!is_complex(type)) return type;
  return *find_type({kDLFloat, static_cast<std::uint8_t>(type.dlpack.bits / 2), 1});
}

const real_type* find_real(const element_type& type) noexcept {
  const auto* const found = std::ranges::find(real_types, real_part(type).name, &real_type::name);
  return found == real_types.end() ? nullptr : found;
}

/// Converts one way.
class converter {
 public:
  converter(const element_type& from, const element_type& to) noexcept
      : from_{*find_real(from)},
        to_{*find_real(to)},
        from_bytes_{real_part(from).bytes()},
        to_bytes_{real_part(to).bytes()},
        parts_{is_complex(from) ? 2U : 1U} {
    for (const tuned_pair& each : tuned_pairs) {
      if (each.from == from_.name && each.to == to_.name) tuned_ = each.run;
    }
  }

  void operator()(std::byte* to, const std::byte* from, std::size_t count, bool streams) const {
    count *= parts_;
    if (tuned_ != nullptr) return tuned_(to, from, count, streams);
    constexpr std::size_t block = 256;
    std::array<std::byte, block * sizeof(long double)> wide;
    for (std::size_t done = 0; done < count; done += block) {
      const std::size_t length = std::min(block, count - done);
      from_.widen(wide.data(), from + done * from_bytes_, length, false);
      to_.narrow(to + done * to_bytes_, wide.data(), length, false);
    }
  }

 private:
  const real_type& from_;
  const real_type& to_;
  std::size_t from_bytes_;
  std::size_t to_bytes_;
  std::size_t parts_;
  run_function tuned_ = nullptr;
};

struct converters {
  converter reading;
  converter writing;

  template <converter converters::* Way>
  static void run(const void* self, std::byte* to, const std::byte* from, std::size_t count,
                  bool streams) {
    (static_cast<const converters*>(self)->*Way)(to, from, count, streams);
  }

  static void read_part(const void* self, std::byte* to, const std::byte* from, std::size_t first,
                        std::size_t count) {
    std::array<std::byte, 2 * sizeof(double)> whole{};
    run<&converters::reading>(self, whole.data(), from, 1, false);
    std::memcpy(to, whole.data() + first, count);
  }
};

}  // namespace

bool converts(const element_type& from, const element_type& to) noexcept {
  return &from == &to || (is_complex(from) == is_complex(to) && find_real(from) != nullptr &&
                          find_real(to) != nullptr);
}

detail::host_part converted_part(const detail::host_part& end, const element_type& stored,
                                 const element_type& shown) {
  if (&stored == &shown) return end;
  auto both = std::make_shared<const converters>(converters{{stored, shown}, {shown, stored}});
  const detail::conversion how{.stored_bytes = stored.bytes(),
                               .bytes = shown.bytes(),
                               .function = both.get(),
                               .read = converters::run<&converters::reading>,
                               .write = converters::run<&converters::writing>,
                               .read_part = converters::read_part,
                               .never_throws = true};
  return {detail::converting_side::of(end, how, std::move(both)),
          {end.shape.bytes() / stored.bytes(), shown.bytes()}};
}

}  // namespace seam::python
