#pragma once

#include <atomic>
#include <cstdint>

#include <seam/memory/detail/timeline.hpp>

namespace seam::detail {

/// How one buffer has been used lately. Its block's lock guards it.
struct usage_history {
  ticket asked = 0;              // The last loan that asked for a fence, until a map comes.
  std::uint64_t loans_seen = 0;  // The queue's count of loans when this buffer's last one ended.
  std::uint16_t unused_fences = 0;
  std::uint16_t patience = 4;
  std::uint8_t turns = 0;  // Maps in a row that came straight after the buffer's own loan.
  bool lent_since_map = false;
};

/// Decides when a loan gets a fence. A map can wait for one loan only if a fence follows it, but a
/// fence is a driver call, which a loop of loans must not pay. So:
///
/// - the first loan after a map gets its fence as it ends;
/// - a later one gets it when another buffer is lent, just before unrelated work is enqueued;
/// - a buffer stops asking after `patience` unused fences; a map that finds none raises that limit;
/// - a buffer that host and device take turns on, alone, needs none: its map waits for the queue.
template <driver D>
class fence_pacer {
 public:
  explicit fence_pacer(timeline<D>& line) noexcept : line_{line} {}

  void loan_begins(usage_history& history) {
    const void* const waiting = waiting_.load(std::memory_order_relaxed);
    if (waiting != nullptr && waiting != &history) {
      line_.mark(waiting_for_.load(std::memory_order_relaxed));
      waiting_.store(nullptr, std::memory_order_relaxed);
    }
    if (history.asked != 0 && line_.marked(history.asked)) ++history.unused_fences;
    history.asked = 0;
    loans_.fetch_add(1, std::memory_order_relaxed);
  }

  /// `work` is the loan's ticket. `eager` is false for loans that must stay free of driver calls.
  void loan_ends(usage_history& history, ticket work, bool eager) {
    if (history.unused_fences < history.patience) {
      if (eager && !history.lent_since_map && !takes_turns(history)) {
        line_.mark(work);
      } else {
        leave_request(history, work);
      }
      history.asked = work;
    }
    history.lent_since_map = true;
    history.loans_seen = loans_.load(std::memory_order_relaxed);
  }

  /// `work` is what the map has to wait for.
  void map_begins(usage_history& history, ticket work, bool blocking) noexcept {
    const bool alone = history.loans_seen == loans_.load(std::memory_order_relaxed);
    if (!alone || !blocking) {
      history.turns = 0;
      if (!line_.marked(work) && history.patience < max_patience) history.patience *= 4;
    } else if (history.lent_since_map && !takes_turns(history)) {
      ++history.turns;
    }
    history.asked = 0;
    history.unused_fences = 0;
    history.lent_since_map = false;
  }

  [[nodiscard]] static bool takes_turns(const usage_history& history) noexcept {
    return history.turns >= turns_to_trust;
  }

 private:
  static constexpr std::uint8_t turns_to_trust = 8;
  static constexpr std::uint16_t max_patience = 4096;

  void leave_request(const usage_history& history, ticket work) noexcept {
    const void* const waiting = waiting_.load(std::memory_order_relaxed);
    const bool others = waiting != nullptr && waiting != &history &&
                        !line_.marked(waiting_for_.load(std::memory_order_relaxed));
    waiting_for_.store(work, std::memory_order_relaxed);
    waiting_.store(others ? static_cast<const void*>(this) : &history, std::memory_order_relaxed);
  }

  // Races between threads can cost or save a fence, and never change a result.
  timeline<D>& line_;
  std::atomic<const void*> waiting_{nullptr};  // The one history that asks, or `this` for several.
  std::atomic<ticket> waiting_for_{0};
  std::atomic<std::uint64_t> loans_{0};
};

}  // namespace seam::detail
