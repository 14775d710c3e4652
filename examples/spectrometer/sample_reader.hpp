#pragma once

#include "spectrometer/byte_input.hpp"
#include "spectrometer/sample_layout.hpp"
#include "spectrometer/wav_header.hpp"

#include <seam/seam.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace seam::examples::spectra {

/// The input is wrong from some point on. The spectra before that point are right.
struct damaged_input : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Gives the samples of one signal. Those that the kernel can read stay as they are, so that they
/// cross the link at their own size. All others are converted to cf32.
class sample_reader {
 public:
  /// `signal` counts from 0.
  sample_reader(byte_input& input, sample_layout layout, std::size_t signal)
      : input_{input},
        layout_{std::move(layout)},
        signal_{signal},
        unconverted_{layout_.signals == 1 ? layout_.type.on_device() : std::nullopt},
        stored_(std::max<std::size_t>(1U << 16U, layout_.frame_bytes())) {}

  [[nodiscard]] device_format format() const { return unconverted_.value_or(device_format::cf32); }

  /// Fills the start of `into` with whole samples, and returns their number; 0 at the end.
  /// @throws damaged_input if the input is shorter or longer than it should be.
  std::size_t operator()(std::span<std::byte> into, const pipeline_control& control) {
    if (unconverted_) return read_frames(into, control);
    using sample = std::array<float, 2>;
    const sample_type& type = layout_.type;
    const std::size_t frame = layout_.frame_bytes();
    const std::size_t room = std::min(into.size() / sizeof(sample), stored_.size() / frame);
    const std::size_t count = read_frames(std::span{stored_}.first(room * frame), control);
    for (std::size_t i = 0; i < count; ++i) {
      const std::byte* const pair = &stored_[i * frame + signal_ * 2 * type.bytes];
      const sample value{type.decode(pair), type.decode(pair + type.bytes)};
      std::memcpy(&into[i * sizeof(sample)], value.data(), sizeof(sample));
    }
    return count;
  }

 private:
  /// `into` holds a whole number of frames. Returns how many were read.
  std::size_t read_frames(std::span<std::byte> into, const pipeline_control& control) {
    const std::size_t frame = layout_.frame_bytes();
    std::size_t done = 0;
    if (segment* const now = skip_to_samples(control)) {
      into = into.first(std::min<std::uint64_t>(into.size(), now->bytes.value_or(into.size())));
      while (const std::size_t count = input_.read(into.subspan(done), control)) {
        done += count;
        if (done % frame == 0) break;
      }
      if (now->bytes) *now->bytes -= done;
      stray_bytes_ += done % frame;
    }
    if (done < frame && !interrupted && !control.stop_requested()) check_the_end(control);
    return done / frame;
  }

  /// The segment that the next byte belongs to; null if the segments or the input have ended.
  segment* skip_to_samples(const pipeline_control& control) {
    for (; next_ < layout_.segments.size(); ++next_) {
      segment& now = layout_.segments[next_];
      while (now.header_bytes != 0) {
        const std::size_t most = std::min<std::uint64_t>(now.header_bytes, stored_.size());
        const std::size_t count = input_.read(std::span{stored_}.first(most), control);
        if (count == 0) return nullptr;
        now.header_bytes -= count;
      }
      if (now.bytes != 0U) return &now;
    }
    return nullptr;
  }

  void check_the_end(const pipeline_control& control) {
    const auto fail = [&](const std::string& what) {
      throw damaged_input{input_.name() + ": " + what};
    };
    if (next_ < layout_.segments.size()) {
      const segment& now = layout_.segments[next_];
      if (const std::uint64_t missing = now.header_bytes + now.bytes.value_or(0)) {
        fail("it is cut short, by " + std::to_string(missing) + " bytes or more");
      }
    }
    if (stray_bytes_ != 0) {
      fail("it ends inside a sample of " + std::to_string(layout_.frame_bytes()) +
           " bytes; it is cut short, or is of another format");
    }
    if (layout_.chunks_follow && !is_wav_trailer(input_.peek(wav_trailer_bytes, control))) {
      fail("more samples follow than its header says; repair it with sox --ignore-length");
    }
  }

  byte_input& input_;
  sample_layout layout_;  // Its segments count down as they are read.
  std::size_t signal_;
  std::optional<device_format> unconverted_;
  std::vector<std::byte> stored_;
  std::size_t next_ = 0;
  std::size_t stray_bytes_ = 0;
};

}  // namespace seam::examples::spectra
