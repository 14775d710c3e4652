#pragma once

#include <cstddef>
#include <list>
#include <optional>
#include <utility>

#include <seam/adaptor/detail/eviction_order.hpp>
#include <seam/adaptor/detail/host_contents.hpp>
#include <seam/memory/buffer.hpp>
#include <seam/transfer/copy_async.hpp>

namespace seam::detail {

/// A buffer of the upstream, which holds the contents of one spillable buffer after another.
template <backend B>
struct spill_frame {
  buffer<std::byte, B> bytes;
  std::size_t alignment = 1;
};

/// What a buffer's frame holds.
enum class frame_state : unsigned char {
  empty,     ///< Nothing of use. A buffer with no frame is in this state too.
  arriving,  ///< A fetch has started, and may yet fail. The host still has the contents.
  current,   ///< The contents.
};

/// One spillable buffer, as its `spill_store` sees it. The store's lock guards it.
template <backend B>
struct spill_record : eviction_entry {
  explicit spill_record(const allocation_request& asked) noexcept : request{asked} {}

  [[nodiscard]] std::size_t frame_bytes() const noexcept { return frame ? frame->bytes.size() : 0; }
  [[nodiscard]] bool is_held() const noexcept { return guards != 0 || address_kept; }

  /// The state of the user's copies of it. Those may call seam, and their failures are for this
  /// buffer's next use. So no move may follow one, and nobody waits for one under the store's lock.
  [[nodiscard]] copies_state users_copies() {
    if (copies != 0) return copies_state::pending;
    if (!was_copied) return copies_state::over;
    const copies_state on_device = in_frame == frame_state::current
                                       ? state_of_copies(frame->bytes, read_write)
                                       : copies_state::over;
    const copies_state on_host =
        host.memory ? state_of_copies(host.memory->bytes(), read_write) : copies_state::over;
    if (on_device == copies_state::over && on_host == copies_state::over) was_copied = false;
    return on_device == copies_state::over || on_host == copies_state::pending ? on_host
                                                                               : on_device;
  }

  /// Starts a fetch or a write-back. Ending its handle would wait, so the handle is kept.
  template <class From, class To>
  void start_move(From&& from, To&& to) {
    std::list<pending_copy> one(1);
    one.front() = copy_async(std::forward<From>(from), std::forward<To>(to));
    moves.splice(moves.end(), one);
  }

  /// Lets go of the moves that are over, or with `wait` of all, and throws the first failure.
  void end_moves(bool wait = false) {
    // A write-back that could not start is over, though the fetch before it may not be.
    for (auto next = moves.begin(); next != moves.end();) {
      const auto move = next++;
      if (!wait && !move->ready()) continue;
      const pending_copy over = std::move(*move);
      moves.erase(move);
      over.wait();
    }
  }

  /// Waits for the moves, whatever becomes of them.
  void drop_moves() noexcept {
    while (!moves.empty()) failure_of([this] { end_moves(true); });
  }

  const allocation_request request;
  host_contents host;
  std::optional<spill_frame<B>> frame;
  frame_state in_frame = frame_state::empty;
  std::list<pending_copy> moves;
  source_site last_loan{};
  std::size_t guards = 0;     // Loans and maps.
  std::size_t copies = 0;     // Calls that are starting or making a copy of it just now.
  bool was_copied = false;    // By the user, since `users_copies` last found all of that over.
  bool address_kept = false;  // By a graph, so it never leaves again.
};

}  // namespace seam::detail
