#pragma once

#include <cstddef>
#include <exception>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

#include <seam/memory/error_handler.hpp>
#include <seam/platform/fork.hpp>
#include <seam/transfer/copy.hpp>
#include <seam/transfer/detail/async_copy.hpp>

namespace seam {

/// A copy that is on its way: see `copy_async`. It may outlive the buffers and their policies.
class pending_copy {
 public:
  /// No copy, so it is ready.
  pending_copy() = default;
  /// Takes over; `other` then has no copy.
  pending_copy(pending_copy&& other) noexcept = default;

  /// Ends this copy as the destructor does, and takes over the other.
  pending_copy& operator=(pending_copy&& other) noexcept {
    const pending_copy ended{std::move(*this)};
    state_ = std::move(other.state_);
    return *this;
  }

  /// Waits. A failure that nobody was told of goes to the error handler.
  ~pending_copy() {
    if (state_ && !state_->made_in.inherited()) detail::report_failure_of([this] { wait(); });
  }

  /// Whether `wait` would return, or throw, at once.
  [[nodiscard]] bool ready() const noexcept {
    return !state_ || (state_->copy->done() && (!state_->queued || state_->queued->done()));
  }

  /// Waits until the copy is over, and helps with it meanwhile. Further calls do nothing.
  /// @throws error if it failed, unless a later guard or copy on its target has thrown that.
  void wait() {
    const std::shared_ptr<state> ending = std::move(state_);
    if (!ending) return;
    ending->copy->wait();
    const std::exception_ptr failure = ending->queued ? ending->queued->wait() : nullptr;
    ending->copy->throw_once();
    if (failure) std::rethrow_exception(failure);
  }

 private:
  friend detail::internals;

  struct state : detail::started_copy {
    detail::process_stamp made_in;
  };

  detail::started_copy& begin() {
    auto made = detail::make_shared_in_process<state>();
    made->copy = std::make_shared<detail::copy_in_flight>();
    state_ = std::move(made);
    return *state_;
  }

  std::shared_ptr<state> state_;
};

namespace detail {

/// Claims a host range for a copy, if it is a container of a policy.
template <class R>
struct host_claimer {
  R& range;
  access_mode mode;
  source_site where;

  void operator()([[maybe_unused]] copy_in_flight& copy,
                  [[maybe_unused]] earlier_copies& earlier) const {
    if constexpr (requires { requires backend<std::remove_cvref_t<decltype(policy_of(range))>>; }) {
      const auto& policy = policy_of(range);
      if (!policy.find(std::data(range))) return;  // A short string keeps its elements in itself.
      claim_for(copy, locate(internals::of(policy), std::as_bytes(as_span(range))), mode, earlier,
                where);
    }
  }
};

template <class R>
host_claimer(R&, access_mode, source_site) -> host_claimer<R>;

/// A host range that lasts as long as the copy. A temporary is moved into the copy.
template <class R>
auto& lasting(R&& range, copy_in_flight& copy) {
  if constexpr (std::is_lvalue_reference_v<R> ||
                std::ranges::enable_borrowed_range<std::remove_cv_t<R>>) {
    return range;
  } else {
    const auto owned = std::make_shared<std::remove_cv_t<R>>(std::forward<R>(range));
    copy.keep(owned);
    return *owned;
  }
}

}  // namespace detail

/// Starts what `copy` does, and returns without waiting, for pageable memory too. Later loans, maps
/// and copies of either side follow it, and a buffer or a container of a policy may be destroyed
/// meanwhile. Any other host range must stay alive, and untouched, until the copy is over; a
/// temporary is moved into the copy.
/// @throws what `copy` throws before it moves any data; std::system_error if no thread can start.
template <class From, class To>
  requires copy_operands<From, To>
[[nodiscard]] pending_copy copy_async(From&& from, To&& to,
                                      source_site where = source_site::here()) {
  pending_copy result;
  if (!detail::check_operands(from, to)) return result;
  const auto range = detail::trace_copy("copy_async", to);
  detail::started_copy& started = detail::internals::begin(result);
  if constexpr (!device_elements<From>) {
    started.host_side.emplace(detail::watched_bytes(from), access_mode::read_only);
  } else if constexpr (!device_elements<To>) {
    started.host_side.emplace(detail::watched_bytes(to), access_mode::overwrite);
  }
  if constexpr (!device_elements<From>) {
    auto& host = detail::lasting(std::forward<From>(from), *started.copy);
    detail::start_copy(started, detail::operand_of(to), std::as_bytes(detail::as_span(host)),
                       detail::host_claimer{host, access_mode::read_only, where}, where);
  } else if constexpr (device_elements<To>) {
    detail::start_copy(started, detail::operand_of(from), detail::operand_of(to), where);
  } else {
    auto& host = detail::lasting(std::forward<To>(to), *started.copy);
    detail::start_copy(started, detail::operand_of(from), detail::operand_of(host),
                       detail::host_claimer{host, access_mode::overwrite, where}, where);
  }
  return result;
}

}  // namespace seam
