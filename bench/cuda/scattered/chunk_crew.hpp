#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

#include "cuda/scattered/cpu_loops.hpp"
#include "cuda/streaming/owned.hpp"
#include "support/crew.hpp"

namespace seam::bench {

inline constexpr std::size_t chunk_words = (std::size_t{1} << 20U) / sizeof(word);

/// The name of a hand-written row.
inline const char* method_name(tuning style) {
  return style == tuning::plain ? "baseline_by_hand" : "baseline_by_hand_tuned";
}

/// The threads of a hand-written pipeline, one for each core. Each has its own streams and
/// buffers, and takes chunks from a counter.
class chunk_crew {
 public:
  /// A stream and two buffers, which have room for a chunk and for the indices of its blocks.
  struct slot {
    static constexpr std::size_t words = chunk_words + chunk_words / 16;

    pinned_words pinned{raw_pinned<word>(words)};
    device_words device{raw_device<word>(words)};
    owned_stream stream{raw_stream()};
    std::optional<std::size_t> chunk;  ///< The one that is in flight.
  };
  using step = std::function<void(const slot&, std::size_t chunk)>;

  explicit chunk_crew(tuning style);

  /// `start` enqueues a chunk on the slot's stream. Once that has ended, `finish` is called, if
  /// there is one.
  void run(std::size_t chunks, const step& start, const step& finish = {});

 private:
  std::size_t depth_;
  std::vector<slot> slots_;
  crew crew_;
};

}  // namespace seam::bench
