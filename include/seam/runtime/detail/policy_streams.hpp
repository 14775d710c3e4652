#pragma once

#include <atomic>
#include <concepts>
#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>

#include <seam/runtime/detail/api_handle.hpp>
#include <seam/runtime/detail/default_streams.hpp>
#include <seam/runtime/stream_api.hpp>

namespace seam::detail {

/// The streams whose work a policy's loans cover.
///
/// A stream of the user's is the only one. A policy that makes its own must also cover launches
/// that name no stream, so it makes a blocking stream, which the runtime orders with the legacy
/// default stream at no cost. Two cases need *side streams*, which seam orders by events:
///
/// - A channel's kernel on a blocking stream would stall the legacy stream. So while a channel is
///   open, the policy works on a non-blocking twin, and whichever of the two is idle is a side
///   stream from then on.
/// - A per-thread default stream is not ordered with other blocking streams.
template <stream_api Api>
class policy_streams {
 public:
  using stream = typename Api::stream;

  policy_streams(const typename Api::place& place, std::optional<stream> given) {
    if (!given) {
      const typename Api::scope inside{place};
      blocking_ = {place, Api::create_blocking_stream()};
    }
    current_->store(given.value_or(blocking_.get()));
  }

  /// The stream that the policy works on now.
  [[nodiscard]] stream current() const noexcept { return current_->load(); }

  /// Always holds `current()`.
  [[nodiscard]] std::shared_ptr<const std::atomic<stream>> shared() const noexcept {
    return current_;
  }

  [[nodiscard]] bool are_own() const noexcept { return blocking_.get() != nullptr; }

  /// The one of the blocking stream and its twin that is not current; null if there is no twin.
  [[nodiscard]] stream idle() const noexcept { return idle_.load(); }

  /// Calls `visit(stream)` for the calling thread's side streams.
  template <std::invocable<stream> Visit>
  void for_each_side(Visit visit) const {
    if (!are_own()) return;
    if (const stream other = idle()) visit(other);
    if (process_wide<default_streams>().per_thread) visit(Api::per_thread_stream());
  }

  /// `order(later, earlier)` puts one stream behind the work on the other.
  template <std::invocable<stream, stream> Order>
  void channel_opens(const typename Api::place& place, Order order) {
    const std::lock_guard lock{mutex_};
    if (twin_.get() == nullptr) {
      const typename Api::scope inside{place};
      twin_ = {place, Api::create_stream()};
    }
    move_to(twin_.get(), order);
    ++channels_;
  }

  /// If `order` throws, the policy stays on the twin, which is slower but as correct.
  template <std::invocable<stream, stream> Order>
  void channel_ends(Order order) {
    const std::lock_guard lock{mutex_};
    if (--channels_ == 0) move_to(blocking_.get(), order);
  }

 private:
  template <class Order>
  void move_to(stream next, Order order) {
    const stream last = current();
    if (next == last) return;
    order(next, last);
    idle_ = last;
    current_->store(next);
  }

  std::shared_ptr<std::atomic<stream>> current_ = std::make_shared<std::atomic<stream>>();
  std::atomic<stream> idle_{nullptr};
  owned_stream<Api> blocking_;
  std::mutex mutex_;  // Guards the rest.
  owned_stream<Api> twin_;
  std::size_t channels_ = 0;
};

}  // namespace seam::detail
