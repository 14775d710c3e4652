#pragma once

#include "support/portable/kernel.hpp"

#include <cmath>
#include <cstddef>
#include <numbers>
#include <vector>

// A polyphase filter bank. A frame is `channels` samples. Each is weighted and summed with the
// frames before it, and the FFT of that sum gives channels that leak far less than a plain FFT's.
namespace seam::examples::spectra {

struct settings {
  std::size_t channels = 1024;
  std::size_t taps = 4;      ///< The frames in each sum.
  std::size_t average = 16;  ///< The frames in each spectrum.
};

/// A sinc one channel wide under a Hann window. A full-scale tone in mid-channel gets a power of 1.
inline std::vector<float> prototype_filter(const settings& bank) {
  using std::numbers::pi;
  const auto length = static_cast<double>(bank.channels * bank.taps);
  std::vector<float> weights;
  double sum = 0;
  for (std::size_t i = 0; i < bank.channels * bank.taps; ++i) {
    const double from_middle = static_cast<double>(i) - (length - 1) / 2;
    const double x = pi * from_middle / static_cast<double>(bank.channels);
    const double weight =
        (x == 0 ? 1 : std::sin(x) / x) * (1 + std::cos(2 * pi * from_middle / length));
    weights.push_back(static_cast<float>(weight));
    sum += weight;
  }
  for (float& weight : weights) weight /= static_cast<float>(sum);
  return weights;
}

/// A row is a frame, and a column one of its I or Q values, which are `width` bytes each. Only
/// cu8 is unsigned. The first `silent` frames lie before the input's start: their zero bytes would
/// not be silence in cu8.
PORTABLE_KERNEL(fold,
                (GLOBAL const void* samples, unsigned long width, unsigned long is_unsigned,
                 GLOBAL const float* weights, unsigned long channels, unsigned long taps,
                 unsigned long silent, GLOBAL float* frames),
                {
                  float sum = 0;
                  for (unsigned long tap = 0; tap < taps; ++tap) {
                    const unsigned long i = (row + tap) * 2 * channels + column;
                    const float value =
                        is_unsigned != 0
                            ? (float)((GLOBAL const unsigned char*)samples)[i] / 127.5F - 1
                        : width == 1 ? (float)((GLOBAL const signed char*)samples)[i] / 128
                        : width == 2 ? (float)((GLOBAL const short*)samples)[i] / 32768
                                     : ((GLOBAL const float*)samples)[i];
                    if (row + tap >= silent) sum += weights[tap * channels + column / 2] * value;
                  }
                  frames[row * 2 * channels + column] = sum;
                });

/// A row is a spectrum, which runs from the lowest frequency to the highest.
PORTABLE_KERNEL(mean_power,
                (GLOBAL const float* frames, unsigned long channels, unsigned long average,
                 GLOBAL float* spectra),
                {
                  const unsigned long bin = (column + (channels + 1) / 2) % channels;
                  float sum = 0;
                  for (unsigned long frame = row * average; frame < (row + 1) * average; ++frame) {
                    GLOBAL const float* value = frames + 2 * (frame * channels + bin);
                    sum += value[0] * value[0] + value[1] * value[1];
                  }
                  spectra[row * channels + column] = sum / (float)average;
                });

}  // namespace seam::examples::spectra
