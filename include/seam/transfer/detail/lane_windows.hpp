#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>
#include <thread>

#include <seam/memory/detail/spin_lock.hpp>
#include <seam/platform/processor.hpp>
#include <seam/transfer/detail/piece_copy.hpp>
#include <seam/transfer/detail/ring_store.hpp>
#include <seam/transfer/detail/staging_part.hpp>
#include <seam/transfer/detail/staging_ring.hpp>
#include <seam/transfer/staging_link.hpp>

namespace seam::detail {

/// The host's half of a `staging_lane`: its ring, and the copies between the ring and the arrays.
///
/// The lock `state_` is never held during a driver call, and a thread that has taken on a piece
/// makes none until it has copied it. So `make_batch_ready` can finish even while the vendor's
/// driver blocks every other thread, as it may during a kernel's first launch.
template <staging_link Link>
class lane_windows {
 public:
  using part = staging_part<Link>;

  /// The pieces that threads could start on now.
  [[nodiscard]] std::size_t backlog() const noexcept {
    return backlog_.load(std::memory_order_relaxed);
  }

  /// Copies one piece between an array and the ring, if there is one to copy and it belongs to
  /// `only` or that is null. Small parts are copied a batch at a time.
  bool copy_piece(const transfer* only = nullptr) noexcept {
    if (backlog() == 0) return false;
    state_lock lock{state_};
    std::size_t pieces = 0;
    std::size_t bytes = 0;
    // Under the lock the backlog is exact.
    while (backlog() != 0 && (only == nullptr || ring_.claimable()->job == only)) {
      const bool is_small = ring_.claimable()->is_small;
      bytes += copy_from(*ring_.claimable(), lock);
      if (++pieces == longest_batch || bytes >= piece_of_small_parts || !is_small) break;
    }
    return pieces != 0;
  }

 protected:
  // It is held for nanoseconds, and sleeping on it would cost more than a piece.
  using state_lock = std::unique_lock<spin_lock>;

  /// An event costs as much as a small copy, so up to this many share one.
  static constexpr std::size_t longest_batch = 64;
  /// What a thread copies at a time of small parts. There are enough of those for all the threads,
  /// and shorter pieces would leave them waiting for the lock.
  static constexpr std::size_t piece_of_small_parts = std::size_t{256} << 10;

  lane_windows(bool uploads, std::size_t capacity, ring_store<Link>& store) noexcept
      : ring_{uploads, capacity}, store_{store} {}
  ~lane_windows() { return_memory(); }

  void advance() noexcept {
    ring_.advance();
    std::size_t pieces = ring_.backlog();
    if (pieces != 0 && ring_.claimable()->writes_file) {
      pieces = std::min(pieces, most_file_writers - std::min(copying_, most_file_writers));
    }
    backlog_.store(pieces, std::memory_order_relaxed);
  }

  /// Releases `lock` for a while, unless the ring has its memory already.
  void borrow_memory(const typename Link::endpoint& endpoint, state_lock& lock) {
    if (!memory_.empty()) return;
    lock.unlock();
    auto taken = store_.take(ring_.capacity(), endpoint);
    lock.lock();
    if (memory_.empty()) memory_.swap(taken);
    store_.put(taken);
  }

  void return_memory() noexcept { store_.put(memory_); }

  std::byte* window_of(const part& each) const noexcept {
    return each.bytes != 0 ? memory_.front().memory.get() + ring_.offset_of(each) : nullptr;
  }

  /// Runs in the link's order, just before a batch that was enqueued early. It helps to fill that
  /// batch's windows for an upload, and to empty them for a download. It must do so even if the
  /// batch has failed, because the device may still write over another transfer's windows.
  static void make_batch_ready(link_callback& callback) noexcept {
    const part& first = static_cast<part&>(callback);
    lane_windows& lane = *first.lane;
    state_lock lock{lane.state_};
    const std::uint64_t end = first.batch_end->position + first.batch_end->bytes;
    lane.ring_.arrive_before(first.position);
    lane.advance();
    while (!lane.ring_.ready_up_to(end)) {
      lock.unlock();
      if (!lane.copy_piece()) std::this_thread::yield();
      lock.lock();
    }
  }

  staging_ring<part> ring_;
  alignas(line_bytes) spin_lock state_;

 private:
  /// Linux lets one thread write to a file at a time, and the others spin. One waits its turn.
  static constexpr std::size_t most_file_writers = 2;

  /// Returns the size of the piece.
  std::size_t copy_from(part& from, state_lock& lock) noexcept {
    const std::size_t start = from.claimed;
    const std::span piece{window_of(from) + start, std::min(from.piece, from.bytes - start)};
    const bool failed = static_cast<bool>(from.last->failure);
    from.claimed += piece.size();
    from.last->begun = true;
    ++copying_;
    advance();
    lock.unlock();

    const auto failure = failed ? nullptr : move_piece(*from.job, from.offset + start, piece);
    lock.lock();
    from.fail(failure);
    from.copied += piece.size();
    --copying_;
    advance();
    return piece.size();
  }

  std::size_t copying_ = 0;  // The threads that have taken on a piece.
  ring_store<Link>& store_;
  typename ring_store<Link>::borrowed memory_;  // Empty while the lane is idle.
  // Idle threads watch this, so it keeps off the lines that busy ones write.
  alignas(line_bytes) std::atomic<std::size_t> backlog_{0};
};

}  // namespace seam::detail
