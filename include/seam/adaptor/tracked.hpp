#pragma once

#include <concepts>
#include <utility>

#include <seam/adaptor/detail/tracked_driver.hpp>
#include <seam/adaptor/usage_stats.hpp>
#include <seam/memory/basic_policy.hpp>

namespace seam {

/// A policy that counts what is done through it. `tracked<pool<B>>` counts what the program asks
/// for, and `pool<tracked<B>>` what reaches the driver.
template <backend B>
class tracked : public basic_policy<detail::tracked_driver<B>> {
 public:
  /// Counts from zero. What is done through `adapted` itself is not counted.
  /// @throws std::bad_alloc
  explicit tracked(const B& adapted) : tracked::basic_policy{std::in_place, adapted} {}

  /// Also calls `hook` after each event, on the thread that caused it, so perhaps on several at
  /// once. The hook must not use this policy or its memory. What it throws goes to the error
  /// handler.
  /// @throws std::bad_alloc
  template <std::invocable<const usage_event&> Hook>
  tracked(const B& adapted, Hook hook)
      : tracked::basic_policy{std::in_place, adapted, std::move(hook)} {}

  /// The totals so far, all of one moment. A freed block counts until the upstream has it.
  /// @throws error if the driver fails when asked about that.
  [[nodiscard]] usage_stats stats() const {
    detail::internals::of(*this).collect(true);
    return this->driver().totals();
  }

  /// The same adaptor over `upstream().on(queue)`, and throws what that throws. The two share their
  /// totals and their hook.
  [[nodiscard]] tracked on(const queue_of<B>& queue) const
    requires multi_queue_backend<B>
  {
    return tracked{*this, upstream().on(queue), std::in_place};
  }

  /// The policy under this one.
  [[nodiscard]] const B& upstream() const noexcept { return this->driver().upstream(); }

 private:
  tracked(const tracked& other, const B& adapted, std::in_place_t tag)
      : tracked::basic_policy{tag, other.driver(), adapted} {}
};

}  // namespace seam
