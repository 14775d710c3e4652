#pragma once

#include <algorithm>
#include <cstddef>
#include <list>
#include <string>
#include <utility>

#include <seam/memory/buffer.hpp>
#include <seam/memory/detail/claim.hpp>
#include <seam/memory/error_handler.hpp>
#include <seam/transfer/copy.hpp>

namespace seam::detail {

/// Under `checked`: the device memory that the last few spilled buffers have left. It is filled
/// with 0xFF and kept out of use, so a stale address reads no buffer's data, and a write shows.
template <backend B>
class vacated_frames {
 public:
  vacated_frames() = default;
  vacated_frames(const vacated_frames&) = delete;
  vacated_frames& operator=(const vacated_frames&) = delete;

  /// A device that cannot be read any more is no finding.
  ~vacated_frames() {
    failure_of([this] { check(); });
  }

  /// `last_loan` is where the buffer was last lent.
  void add(buffer<std::byte, B>&& left, source_site last_loan) {
    seam::fill(left, untouched);
    frames_.push_back({std::move(left), last_loan});
  }

  /// Tells the error handler of each frame that has been written, and frees all but the last few.
  void check(std::size_t kept = 4) {
    frames_.remove_if([](const vacated& frame) {
      const auto bytes = frame.bytes.map(read_only);
      const auto stray = std::ranges::find_if(bytes, [](std::byte b) { return b != untouched; });
      if (stray == bytes.end()) return false;
      report(coherence_error{
          "byte " + std::to_string(stray - bytes.begin()) + " of a buffer that was lent at " +
          to_string(frame.last_loan) +
          " was written after that loan had ended and the buffer was spilled; take the address "
          "from each loan anew, and enqueue the work before the loan ends"});
      return true;
    });
    while (frames_.size() > kept) frames_.pop_front();
  }

  [[nodiscard]] bool empty() const noexcept { return frames_.empty(); }

 private:
  static constexpr std::byte untouched{0xFF};

  struct vacated {
    buffer<std::byte, B> bytes;
    source_site last_loan;
  };

  std::list<vacated> frames_;
};

}  // namespace seam::detail
