#pragma once

/// @file
/// A channel's device end. A file of kernels needs no other header of seam.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>

#include <seam/channel/detail/channel_memory.hpp>
#include <seam/channel/detail/channel_port.hpp>
#include <seam/channel/detail/slot_copy.hpp>
#include <seam/memory/detail/internals.hpp>
#include <seam/platform/polling.hpp>

#include <seam/platform/anywhere.inc>

namespace seam {

namespace detail {

/// What a channel can carry. Wrap an array in a struct.
template <class T>
concept channel_message =
    std::is_trivially_copyable_v<T> && std::is_same_v<T, std::decay_t<T>> && sizeof(T) <= 1U << 30U;

struct owns_nothing {
  explicit owns_nothing(const std::shared_ptr<const void>& /*memory*/) noexcept {}
};

}  // namespace detail

/// The kernel's end of a `channel`, which the kernel takes by value.
///
/// It holds its position in both queues, so hand it on by reference. The first thread to use it
/// owns the channel: in every other thread, and in any later kernel, each call returns false.
/// So it does once a wait has passed `channel_options::kernel_timeout`, or a send has failed.
/// A CUDA kernel that uses it must be compiled for sm_70 or later.
template <detail::channel_message Request, detail::channel_message Reply,
          class Owner = detail::owns_nothing>
class channel_end {
 public:
  using request_type = Request;  ///< What it receives.
  using reply_type = Reply;      ///< What it sends.

  /// Waits for the next request. False if the channel is closed and has none left.
  [[nodiscard]] SEAM_DETAIL_ANYWHERE bool receive(Request& request) noexcept {
    const std::byte* const slot = wait_for_request();
    if (slot == nullptr) return false;
    detail::read_slot(request, slot);
    port_.note_progress();
    return true;
  }

  /// Waits for room, and sends. False if the channel is closed and has no room left.
  SEAM_DETAIL_ANYWHERE bool send(const Reply& reply) noexcept {
    if (!write_reply(reply)) return false;
    publish();
    port_.note_progress();
    return true;
  }

  /// `send`, but the host sees the reply only once the kernel runs out of requests or of room,
  /// calls `send`, or returns. A backlog then costs one trip across the bus, and not one for each
  /// reply.
  SEAM_DETAIL_ANYWHERE bool send_batched(const Reply& reply) noexcept {
    if (!write_reply(reply)) return false;
    port_.note_progress();
    return true;
  }

#if defined(__CUDACC__) || defined(__HIP__)
  /// `receive` by all threads of a block together, into one object in shared or global memory.
  /// It is a barrier, and all get the same result. The block's first thread is the owner.
  [[nodiscard]] __device__ bool block_receive(Request& request) noexcept {
    __shared__ const std::byte* found;
    if (rank() == 0) found = wait_for_request();
    __syncthreads();
    const std::byte* const slot = found;
    if (slot != nullptr) detail::read_slot(request, slot, rank(), block_size());
    __syncthreads();
    if (slot != nullptr && rank() == 0) port_.note_progress();
    return slot != nullptr;
  }

  /// `send` by all threads of a block together, likewise. It sends what all of them wrote before.
  __device__ bool block_send(const Reply& reply) noexcept {
    __shared__ std::byte* found;
    if (rank() == 0) found = wait_for_room();
    __syncthreads();
    std::byte* const slot = found;
    if (slot != nullptr) detail::write_slot(slot, reply, rank(), block_size());
    __syncthreads();
    if (slot != nullptr && rank() == 0) {
      publish();
      port_.note_progress();
    }
    return slot != nullptr;
  }
#endif

 private:
  friend detail::internals;
  using awaited = detail::awaited;
  using port_state = detail::port_state;

  channel_end(const detail::channel_memory& memory, const detail::channel_layout& layout) noexcept
      : port_{memory.on_device.requests, memory.on_device.replies, layout},
        timeout_ns_{layout.kernel_timeout_ns},
        owner_{memory.owner} {}

  [[nodiscard]] const std::byte* internal() const noexcept { return port_.inbox(); }

#if defined(__CUDACC__) || defined(__HIP__)
  __device__ static unsigned rank() noexcept {
    return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
  }
  __device__ static unsigned block_size() noexcept { return blockDim.x * blockDim.y * blockDim.z; }
#endif

  SEAM_DETAIL_ANYWHERE const std::byte* wait_for_request() noexcept {
    return wait_for<awaited::message>() ? port_.take_message() : nullptr;
  }

  SEAM_DETAIL_ANYWHERE std::byte* wait_for_room() noexcept {
    return wait_for<awaited::room>() ? port_.take_room() : nullptr;
  }

  SEAM_DETAIL_ANYWHERE bool write_reply(const Reply& reply) noexcept {
    std::byte* const slot = wait_for_room();
    if (slot != nullptr) detail::write_slot(slot, reply);
    return slot != nullptr;
  }

  SEAM_DETAIL_ANYWHERE void publish() noexcept {
    port_.publish();
    has_news_ = false;
  }

  /// The first call takes the channel, and tells the host that the kernel has started.
  SEAM_DETAIL_ANYWHERE bool is_open() noexcept {
    if (port_.state() == port_state::absent && port_.become_owner()) {
      port_.announce(port_state::open);
    }
    return port_.state() == port_state::open;
  }

  [[nodiscard]] SEAM_DETAIL_ANYWHERE bool is_closed() const noexcept {
    return port_.other().state == port_state::closed;
  }

  /// A release takes a trip across the bus, so emptied slots are given back with the next reply,
  /// or else here, when there is nothing to do but wait. The caller takes a slot if this is true.
  template <awaited What>
  SEAM_DETAIL_ANYWHERE bool wait_for() noexcept {
    // One branch for the usual case, since each costs a GPU's lone thread tens of cycles.
    const bool ready = port_.template has<What>();
    if (port_.state() != port_state::open || !ready) [[unlikely]] {
      if (!is_open()) return false;
      if (!ready && !poll_for<What>()) return false;
    }
    has_news_ = true;
    return true;
  }

  template <awaited What>
  SEAM_DETAIL_ANYWHERE bool poll_for() noexcept {
    if (has_news_) publish();
    const std::uint64_t start = detail::clock_ns();
    // The time is read before the poll, so a thread that was only descheduled does not give up.
    for (std::uint64_t waited = 0;; waited = detail::clock_ns() - start) {
      if (port_.template poll<What>()) return true;
      if (is_closed() || waited > timeout_ns_) break;
      detail::back_off(waited);
    }
    // Running out of requests is how a closed channel ends. A reply that is dropped is reported.
    if constexpr (What == awaited::room) {
      port_.announce(port_state::no_room);
    } else if (!is_closed()) {
      port_.announce(port_state::no_request);
    }
    return false;
  }

  detail::channel_port<Request, Reply> port_;
  std::uint64_t timeout_ns_;
  bool has_news_ = false;  // Whether a slot was taken since the last `publish`.
  Owner owner_;
};

/// The end of a channel on `host`, whose kernel is a thread. It keeps the channel's memory alive,
/// and the kernel counts as having returned once every copy is destroyed. So the channel's
/// destructor does not wait for that thread.
template <detail::channel_message Request, detail::channel_message Reply>
using channel_thread_end = channel_end<Request, Reply, std::shared_ptr<const void>>;

static_assert(std::is_trivially_copyable_v<channel_end<int, int>>);

}  // namespace seam

#undef SEAM_DETAIL_ANYWHERE
