#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include <seam/shape/size.hpp>

// What a channel asks of a driver: `channel_memory allocate_channel(const channel_layout&)`.
//
// Each side has an *inbox*, which it reads and the other side writes. An inbox is a header and then
// a ring of slots. The header starts with the writer's status word.
namespace seam::detail {

/// Inboxes are aligned to this, which is a GPU's cache line and two of a CPU's.
inline constexpr std::size_t inbox_alignment = 128;
/// Where the device's inbox has the word by which one thread takes the device end for itself.
inline constexpr std::size_t inbox_owner_offset = inbox_alignment;
/// Where the device's inbox has the kernel's counts, which it notes after every message. A kernel
/// can return without publishing them, so the host reads them here once it has gone.
inline constexpr std::size_t inbox_progress_offset = inbox_owner_offset + 8;
inline constexpr std::size_t inbox_header_bytes = 2 * inbox_alignment;
/// A slot is a whole number of these, so that no two share a CPU's cache line.
inline constexpr std::size_t slot_alignment = 64;

constexpr std::size_t slot_bytes(std::size_t message_bytes) noexcept {
  return round_up(message_bytes, slot_alignment);
}

/// The same as a constant, which kernels may use too.
template <class Message>
inline constexpr std::size_t slot_bytes_of = slot_bytes(sizeof(Message));

struct channel_layout {
  std::uint32_t depth = 0;
  std::uint32_t slot_count = 0;  // The depth, rounded up to a power of two.
  std::uint64_t request_bytes = 0;
  std::uint64_t reply_bytes = 0;
  std::uint64_t kernel_timeout_ns = 0;

  [[nodiscard]] std::size_t device_inbox_bytes() const noexcept { return inbox_for(request_bytes); }
  [[nodiscard]] std::size_t host_inbox_bytes() const noexcept { return inbox_for(reply_bytes); }
  [[nodiscard]] std::size_t total_bytes() const noexcept {
    return device_inbox_bytes() + host_inbox_bytes();
  }

 private:
  [[nodiscard]] std::size_t inbox_for(std::size_t message_bytes) const noexcept {
    return inbox_header_bytes + round_up(slot_bytes(message_bytes) * slot_count, inbox_alignment);
  }
};

/// The two inboxes, at the addresses by which one side knows them.
struct inbox_pair {
  std::byte* requests = nullptr;
  std::byte* replies = nullptr;
};

struct channel_memory {
  std::shared_ptr<const void> owner;
  inbox_pair on_host;
  inbox_pair on_device;
  /// Whether the host's stores to the requests are write-combined.
  bool write_combined = false;
  /// Whether this API's frees wait for every kernel. See `release_hold`.
  bool frees_wait = false;
  /// If given: whether the process is exiting, and the API has taken the memory away.
  bool (*unmapped)() noexcept = nullptr;

  [[nodiscard]] bool is_unmapped() const noexcept { return unmapped != nullptr && unmapped(); }

  /// Both inboxes in one allocation, which has the same address on both sides.
  static channel_memory at(std::byte* start, const channel_layout& layout,
                           std::shared_ptr<const void> owner) noexcept {
    const inbox_pair both{start, start + layout.device_inbox_bytes()};
    return {std::move(owner), both, both};
  }
};

}  // namespace seam::detail
