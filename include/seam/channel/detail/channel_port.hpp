#pragma once

#include <cstddef>
#include <cstdint>

#include <seam/channel/detail/channel_memory.hpp>
#include <seam/platform/polling.hpp>

#include <seam/platform/anywhere.inc>

// The protocol, which is the same for both sides. opencl/cl_channel.hpp repeats it in OpenCL C.
//
// Each side has an inbox, where the other side writes a status word and a ring of slots. The word
// is 8 bytes, and holds the writer's state and its counts of messages sent and received.
//
// 1. The sender fills a slot, and then stores its word with release order.
// 2. The receiver loads that word with acquire order. If the count has moved, the slot's bytes were
//    written before, so it reads all of them.
// 3. The receiver's next release tells the sender that the slot is empty. The sender reuses a slot
//    only after it has acquired that count, so it never overwrites one that is being read.
//
// In a block, the first thread acquires and releases, and a barrier lies between that and the other
// threads' copies. Counts are compared by their difference, which is at most the depth.
//
// A kernel can return without a last release. So after each message it also notes its counts in its
// own inbox, with a store that orders nothing. The host reads them once the kernel has gone.
//
// No word has two writers at a time, so nothing needs an atomic read-modify-write across the bus,
// which PCIe links often lack. The one exchange, by which a thread takes the end, is among the
// device's own threads.
namespace seam::detail {

/// The host is `open` and then `closed`. The kernel is `absent`, then `open`, and may give up.
enum class port_state : std::uint32_t { absent, open, closed, no_request, no_room, wrong_size };

enum class awaited { message, room };

inline constexpr unsigned count_bits = 24;
inline constexpr std::uint32_t count_mask = (1U << count_bits) - 1;
/// Counts start just short of their wrap, so that every program and every test crosses it early.
inline constexpr std::uint32_t first_count = count_mask - 99;

/// How many messages lie between two counts.
constexpr std::uint32_t count_between(std::uint32_t earlier, std::uint32_t later) noexcept {
  return (later - earlier) & count_mask;
}

/// All that one side tells the other. It travels as one word, so it is never seen half written.
struct port_status {
  std::uint32_t sent = first_count;
  std::uint32_t received = first_count;
  port_state state = port_state::absent;

  [[nodiscard]] SEAM_DETAIL_ANYWHERE std::uint64_t word() const noexcept {
    return sent | std::uint64_t{received} << count_bits |
           static_cast<std::uint64_t>(state) << 2 * count_bits;
  }

  [[nodiscard]] SEAM_DETAIL_ANYWHERE static port_status of(std::uint64_t word) noexcept {
    return {static_cast<std::uint32_t>(word) & count_mask,
            static_cast<std::uint32_t>(word >> count_bits) & count_mask,
            static_cast<port_state>(word >> 2 * count_bits)};
  }
};

/// One side's position in both rings. It only reads its own inbox, and only writes the other's.
///
/// `publish` releases the slots that this side has filled or emptied, and the other side's
/// `refresh` acquires them.
template <class In, class Out>
class channel_port {
 public:
  channel_port(std::byte* inbox, std::byte* outbox, const channel_layout& layout) noexcept
      : inbox_{inbox}, outbox_{outbox}, depth_{layout.depth}, slot_mask_{layout.slot_count - 1} {}

  SEAM_DETAIL_ANYWHERE void refresh() noexcept { other_ = port_status::of(load_acquire(inbox_)); }
  SEAM_DETAIL_ANYWHERE void publish() const noexcept { store_release(outbox_, own_.word()); }

  /// As of the last `refresh`, like `has`.
  [[nodiscard]] SEAM_DETAIL_ANYWHERE const port_status& other() const noexcept { return other_; }

  template <awaited What>
  [[nodiscard]] SEAM_DETAIL_ANYWHERE bool has() const noexcept {
    return What == awaited::message ? other_.sent != own_.received
                                    : ((own_.sent - other_.received) & count_mask) < depth_;
  }

  /// Polls a few times in a row, because the caller's look at the clock takes longer than a poll.
  template <awaited What>
  [[nodiscard]] SEAM_DETAIL_ANYWHERE bool poll() noexcept {
#if defined(__CUDA_ARCH__)
#pragma unroll 1  // Unrolled, the loops would crowd a message's path out of the instruction cache.
#endif
    for (int left = 32; left > 0; --left) {
      refresh();
      if (has<What>()) return true;
    }
    return false;
  }

  /// The slot of the next message, which counts as received. Read it before the next `publish`.
  [[nodiscard]] SEAM_DETAIL_ANYWHERE const std::byte* take_message() noexcept {
    return take_slot<In>(inbox_, own_.received);
  }
  /// The next free slot, which counts as sent. Fill it before the next `publish`.
  [[nodiscard]] SEAM_DETAIL_ANYWHERE std::byte* take_room() noexcept {
    return take_slot<Out>(outbox_, own_.sent);
  }

  [[nodiscard]] SEAM_DETAIL_ANYWHERE port_state state() const noexcept { return own_.state; }
  SEAM_DETAIL_ANYWHERE void announce(port_state state) noexcept {
    own_.state = state;
    publish();
  }

  [[nodiscard]] const std::byte* inbox() const noexcept { return inbox_; }

  /// For the device's side. It orders nothing, and so waits for no trip across the bus.
  SEAM_DETAIL_ANYWHERE void note_progress() const noexcept {
    store_relaxed(inbox_ + inbox_progress_offset, own_.word());
  }

  /// For the device's side: true for the first caller among all copies of this port.
  [[nodiscard]] SEAM_DETAIL_ANYWHERE bool become_owner() const noexcept {
    return set_first(inbox_ + inbox_owner_offset);
  }

 private:
  template <class T>
  SEAM_DETAIL_ANYWHERE std::byte* take_slot(std::byte* box, std::uint32_t& count) const noexcept {
    const std::size_t index = count & slot_mask_;
    count = (count + 1) & count_mask;
    return box + inbox_header_bytes + index * slot_bytes_of<T>;
  }

  std::byte* inbox_;
  std::byte* outbox_;
  std::uint32_t depth_;
  std::uint32_t slot_mask_;
  port_status own_;
  port_status other_;
};

}  // namespace seam::detail

#undef SEAM_DETAIL_ANYWHERE
