#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "cuda/streaming/owned.hpp"
#include "cuda/streaming/stores.hpp"
#include "support/crew.hpp"
#include "support/stream_data.hpp"

/// The hand-written staging that seam has to beat. It uses nothing of the library.
namespace seam::bench {

struct hand_style {
  const char* method;  ///< The row's name.
  std::size_t depth;   ///< The chunks that a thread has in flight.
  void (*store)(void* to, const void* from, std::size_t bytes);
};

inline constexpr hand_style plain_style{"baseline_by_hand", 3, store_in_order};
inline constexpr hand_style tuned_style{"baseline_by_hand_tuned", 2, store_interleaved};
inline constexpr hand_style hand_styles[]{plain_style, tuned_style};

/// Every thread, the caller too, has its own streams and pinned buffers, and takes chunks of 1 MiB
/// from a counter. In turn it waits for its oldest stream, copies that result out, fills the
/// buffer and enqueues the next chunk. Sizes are multiples of 1 MiB.
class hand_pipeline {
 public:
  hand_pipeline(const hand_style& style, std::size_t threads);

  void stream(const stream_data& data, word addend);
  void upload(std::span<const word> from, word* device);
  void download(const word* device, std::span<word> to);

 private:
  struct slot {
    slot();

    lane device;
    pinned_words in;
    pinned_words out;
    std::optional<std::size_t> chunk;  ///< The first word of the chunk that is in flight.
  };

  template <class Start>
  void run(std::size_t words, word* out, const Start& start);

  hand_style style_;
  std::vector<slot> slots_;
  crew crew_;
};

}  // namespace seam::bench
