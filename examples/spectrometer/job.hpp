#pragma once

#include "spectrometer/fft.hpp"
#include "spectrometer/filter_bank.hpp"
#include "spectrometer/sample_type.hpp"

#include <seam/seam.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

namespace seam::examples {

/// Turns samples into spectra.
struct job {
  /// Fills the start of the span with whole samples, and returns their number; 0 at the end.
  std::function<std::size_t(std::span<std::byte>, const pipeline_control&)> read{};
  spectra::device_format format{};
  spectra::settings bank{};
  std::function<void(std::span<const float>)> write{};
  std::uint64_t samples = 0;

  template <backend B>
  void run(const B& policy) {
    using spectra::device_format;
    if (format == device_format::cf32) return stream<std::array<float, 2>>(policy);
    if (format == device_format::cs16) return stream<std::array<std::int16_t, 2>>(policy);
    stream<std::array<std::uint8_t, 2>>(policy);
  }

  template <class Sample, backend B>
  void stream(const B& policy) {
    const std::size_t channels = bank.channels;
    // A chunk is about a tenth of a second of a cheap receiver.
    const std::size_t rows = std::max<std::size_t>(1, (1U << 18U) / (channels * bank.average));
    const std::size_t frames = rows * bank.average;
    const launcher<spectra::fold, B> fold{policy};
    const launcher<spectra::mean_power, B> mean_power{policy};
    spectra::frame_fft<B> fft{channels, frames, policy};
    const buffer weights{from_range, prototype_filter(bank), policy};
    buffer<float, B> sums{2 * frames * channels, policy};
    seam::fill(sums, 0.0F);
    const std::size_t is_unsigned = format == spectra::device_format::cu8 ? 1 : 0;

    const auto read_samples = [&](std::span<Sample> into, const pipeline_control& control) {
      return read(std::as_writable_bytes(into), control);
    };
    const auto step = [&](auto& in, auto& out) {
      const std::size_t whole = (in.size() - in.history()) / channels / bank.average;
      if (whole == 0) return;
      const std::size_t silent =
          (in.history() - std::min<std::uint64_t>(in.history(), in.position())) / channels;
      fold(whole * bank.average, 2 * channels, lend(in, read_only), sizeof(Sample) / 2, is_unsigned,
           lend(weights, read_only), channels, bank.taps, silent, lend(sums, read_write));
      fft(sums);
      mean_power(whole, channels, lend(sums, read_only), channels, bank.average,
                 lend(out, overwrite));
      out.keep(whole * channels);
    };
    samples = for_each_chunk(
        policy,
        chunk_input<Sample>(read_samples,
                            {.size = frames * channels, .history = (bank.taps - 1) * channels}),
        chunk_output<float>(write, {.size = rows * channels}), step);
  }
};

}  // namespace seam::examples
