#pragma once

#include <cstddef>
#include <memory>

#include <seam/memory/detail/internals.hpp>
#include <seam/platform/fork.hpp>
#include <seam/transfer/detail/stager.hpp>
#include <seam/transfer/engine.hpp>
#include <seam/transfer/staging_link.hpp>
#include <seam/transfer/staging_options.hpp>

namespace seam {

/// What `cuda_engine`, `hip_engine` and `cl_engine` are: an engine that uploads and downloads on
/// queues of its own, beside the policy's kernels.
///
/// Pinned memory goes straight to the device. Pageable memory is copied by several threads through
/// a ring of pinned windows. Engines share the threads and the rings, and acquire them on first
/// use.
template <staging_link Link>
class staging_engine {
 public:
  /// An engine for the pads of the policy that works on `queue`, which must outlive it.
  /// @throws std::invalid_argument if an option or its environment variable is out of range;
  /// error if the driver does not know `queue`.
  explicit staging_engine(const typename Link::endpoint& queue, const staging_options& options = {})
      : state_{detail::make_shared_in_process<detail::stager<Link>>(queue, options)} {}

  /// The queue or stream that it was made for.
  [[nodiscard]] decltype(auto) queue() const noexcept { return state_->endpoint().queue(); }
  /// Its threads and pinned memory, and how many copies took each route.
  [[nodiscard]] staging_status status() const noexcept { return state_->status(); }

  /// Host memory that the device reaches without staging, aligned to 256 bytes. It is null if the
  /// device has no use for that, or the engine could not tell such memory from any other.
  /// @throws out_of_memory, error
  [[nodiscard]] std::shared_ptr<std::byte> allocate_pinned(std::size_t bytes) const {
    if (!state_->gains_by_pinning()) return nullptr;
    const auto owner =
        std::make_shared<typename Link::pinned_memory>(state_->endpoint().allocate_pinned(bytes));
    return {owner, owner->get()};
  }

  /// Starts `job`, and does not wait for it.
  /// @throws out_of_memory if no memory can be pinned; std::system_error if a thread cannot start;
  /// what `open_slot` throws.
  template <class Native, class Fence>
  void submit(device_transfer<Native, Fence>& job) const {
    state_->submit(job);
  }

  /// Takes `job` back unless it has started.
  bool withdraw(transfer& job) const noexcept { return state_->withdraw(job); }
  /// Copies on this thread too, until `job` is complete or only the device has work left.
  void assist(transfer& job) const noexcept { state_->assist(job); }

  /// Makes later work on the queue follow the pull `job`, without waiting for it. Returns false if
  /// `job` took the mapped route, has failed or is over.
  /// @throws error if the driver refuses.
  bool order_queue_after(transfer& job) const { return state_->order_queue_after(job); }

 private:
  friend detail::internals;
  [[nodiscard]] detail::stager<Link>& internal() const noexcept { return *state_; }

  std::shared_ptr<detail::stager<Link>> state_;
};

}  // namespace seam
