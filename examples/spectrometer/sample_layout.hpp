#pragma once

#include "spectrometer/sample_type.hpp"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace seam::examples::spectra {

/// Samples that lie side by side, and the bytes before them that are not samples.
struct segment {
  std::uint64_t header_bytes = 0;
  std::optional<std::uint64_t> bytes{};  ///< If this is empty, they last until the input ends.
};

/// Where an input's samples are, and how they are stored.
struct sample_layout {
  sample_type type{};
  std::size_t signals = 1;  ///< A frame has one I and one Q of each signal in turn.
  std::vector<segment> segments{segment{}};
  bool chunks_follow = false;  ///< Whether only the chunks of a WAV file may follow the samples.

  [[nodiscard]] std::size_t frame_bytes() const { return 2 * type.bytes * signals; }
};

}  // namespace seam::examples::spectra
