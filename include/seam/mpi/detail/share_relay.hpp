#pragma once

#include <algorithm>
#include <cstdint>

#include <seam/memory/detail/array_watch.hpp>
#include <seam/shape/size.hpp>

namespace seam::detail {

/// A rank's share has two names: it is a part of the distributed array, and it is host memory. This
/// tells the pads of each about the accesses that are made under the other.
class share_relay {
 public:
  /// The two have one size.
  share_relay(const array_bytes& in_array, const array_bytes& in_memory) noexcept {
    array_.start(in_array, in_memory, memory_);
    memory_.start(in_memory, in_array, array_);
  }

  share_relay(const share_relay&) = delete;
  share_relay& operator=(const share_relay&) = delete;

  ~share_relay() {
    array_.stop();
    memory_.stop();
  }

 private:
  class name final : public array_watch {
   public:
    void start(const array_bytes& bytes, const array_bytes& there, const name& other) noexcept {
      there_ = there;
      other_ = &other;
      start_watching(bytes, true);
    }

    void stop() noexcept { stop_watching(); }

   private:
    bool on_access(const access_notice& notice) noexcept override {
      const array_bytes& own = watched();
      const std::uint64_t begin = std::max(notice.bytes.begin, own.begin) - own.begin;
      const std::uint64_t end = std::min(notice.bytes.end, own.end) - own.begin;
      const array_bytes renamed{there_.id, there_.begin + begin, there_.begin + end};
      return tell_all({renamed, notice.writes, notice.waits}, other_);
    }

    array_bytes there_;
    const name* other_ = nullptr;  // It must not pass the notice back.
  };

  name array_;
  name memory_;
};

}  // namespace seam::detail
