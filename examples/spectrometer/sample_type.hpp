#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

namespace seam::examples::spectra {

/// The kinds of samples that the kernel reads. They are little-endian, with I before Q.
enum class device_format : std::uint8_t { cu8, cs8, cs16, cf32 };

/// How a number stands for a value between -1 and 1.
enum class coding : std::uint8_t {
  twos_complement,
  offset_binary,  ///< Unsigned, with silence at half the range: 128 in one byte.
  receiver_byte,  ///< One unsigned byte with silence at 127.5, as an RTL-SDR gives it.
  floating_point,
};

/// How each I and each Q is stored.
struct sample_type {
  coding code = coding::floating_point;
  std::size_t bytes = 4;
  bool big_endian = false;

  bool operator==(const sample_type&) const = default;

  /// The type of a SigMF name such as `ci16_le`, if it is one of complex samples.
  static std::optional<sample_type> of_datatype(std::string_view name) {
    using enum coding;
    constexpr std::pair<std::string_view, std::pair<coding, std::size_t>> types[] = {
        {"cu8", {receiver_byte, 1}},   {"ci8", {twos_complement, 1}},
        {"cu16", {offset_binary, 2}},  {"ci16", {twos_complement, 2}},
        {"cu32", {offset_binary, 4}},  {"ci32", {twos_complement, 4}},
        {"cf32", {floating_point, 4}}, {"cf64", {floating_point, 8}}};
    const bool big = name.ends_with("_be");
    const bool has_order = big || name.ends_with("_le");
    if (has_order) name.remove_suffix(3);
    for (const auto& [known, type] : types) {
      const auto [code, bytes] = type;
      if (name == known && (has_order || bytes == 1)) return {{code, bytes, big && bytes > 1}};
    }
    return std::nullopt;
  }

  /// The same, or the type of a raw file's extension such as `cs16`.
  static std::optional<sample_type> named(std::string_view name) {
    if (name == "cs8") return of_datatype("ci8");
    if (name == "cs16") return of_datatype("ci16_le");
    if (name == "cf32" || name == "cfile") return of_datatype("cf32_le");
    return of_datatype(name);
  }

  /// Empty if the kernel cannot read this type.
  [[nodiscard]] std::optional<device_format> on_device() const {
    if (*this == named("cu8")) return device_format::cu8;
    if (*this == named("cs8")) return device_format::cs8;
    if (*this == named("cs16")) return device_format::cs16;
    if (*this == named("cf32")) return device_format::cf32;
    return std::nullopt;
  }

  /// The value of the number that starts at `stored`.
  [[nodiscard]] float decode(const std::byte* stored) const {
    std::uint64_t bits = 0;
    for (std::size_t i = 0; i < bytes; ++i) {
      bits = bits << 8U | std::to_integer<std::uint64_t>(stored[big_endian ? i : bytes - 1 - i]);
    }
    if (code == coding::floating_point) {
      return bytes == 4 ? std::bit_cast<float>(static_cast<std::uint32_t>(bits))
                        : static_cast<float>(std::bit_cast<double>(bits));
    }
    if (code == coding::receiver_byte) return static_cast<float>(bits) / 127.5F - 1;
    const std::uint64_t half = std::uint64_t{1} << (8 * bytes - 1);
    // Two's complement and offset binary differ only in the top bit.
    if (code == coding::twos_complement) bits ^= half;
    return static_cast<float>(static_cast<double>(bits) / static_cast<double>(half) - 1);
  }
};

}  // namespace seam::examples::spectra
