#pragma once

#include <exception>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include <seam/memory/detail/background_work.hpp>
#include <seam/memory/detail/guard.hpp>
#include <seam/platform/trace.hpp>

namespace seam::detail {

/// The state of one `copy_async`. Its claims point at it, so that a later guard which conflicts
/// with one can follow the copy. They are ended by whoever finds the copy over, and never by the
/// thread that copies: ending a claim may free a policy, and with it that thread's engine.
class copy_in_flight : public std::enable_shared_from_this<copy_in_flight> {
 public:
  /// Calls `begin()`, which takes the claims and returns the work. Others wait for that.
  template <class Begin>
  void start(Begin begin) {
    const std::lock_guard lock{mutex_};
    try {
      work_ = begin();
    } catch (...) {
      end_claims();
      throw;
    }
  }

  /// For `begin`: holds a claim until the copy is over.
  void hold(guard claim) noexcept {
    (first_.block() == nullptr ? first_ : second_) = std::move(claim);
  }

  /// For `begin`: says how the first claim ends if the policy's queue is made to follow the copy.
  void when_ordered(const guard_ops& ending) noexcept { ordered_ = &ending; }

  /// Keeps an object alive for as long as the copy.
  void keep(std::shared_ptr<const void> object) { kept_.push_back(std::move(object)); }

  [[nodiscard]] bool done() noexcept {
    background_work* const running = work();
    return running == nullptr || running->done();
  }

  /// Waits until the copy is over, and ends its claims.
  void wait() noexcept {
    const trace_range range{"wait for copy"};
    background_work* const running = work();
    const std::exception_ptr failure = running != nullptr ? running->wait() : nullptr;
    const std::lock_guard lock{mutex_};
    if (!std::exchange(over_, true)) failure_ = failure;
    end_claims();
  }

  /// Tries to turn the claim on `block` into pending work on its queue, without waiting.
  bool order_queue_after(const void* block) {
    const std::lock_guard lock{mutex_};
    if (ordered_ == nullptr || first_.block() != block || !work_->order_queue_after()) return false;
    first_.end_with(*ordered_);
    first_ = {};
    return true;
  }

  /// After `wait`: throws the copy's failure, unless somebody has been told of it.
  void throw_once() {
    const std::lock_guard lock{mutex_};
    if (failure_ && !std::exchange(told_, true)) std::rethrow_exception(failure_);
  }

  /// After `wait`: throws the copy's failure, which does not count as telling the user.
  void throw_if_failed() {
    const std::lock_guard lock{mutex_};
    if (failure_) std::rethrow_exception(failure_);
  }

  /// Ends the claims if the copy has succeeded. It does not wait.
  bool end_if_succeeded() noexcept {
    background_work* const running = work();
    if (running == nullptr || !running->done() || running->wait()) return false;
    wait();
    return true;
  }

 private:
  background_work* work() noexcept {
    const std::lock_guard lock{mutex_};
    return work_.get();
  }

  void end_claims() noexcept {
    first_ = {};
    second_ = {};
  }

  std::vector<std::shared_ptr<const void>> kept_;
  std::mutex mutex_;
  std::unique_ptr<background_work> work_;
  guard first_;
  guard second_;
  const guard_ops* ordered_ = nullptr;
  bool over_ = false;
  bool told_ = false;
  std::exception_ptr failure_;
};

/// The copies in flight that a later asynchronous copy or map has to wait for, on its own thread.
class earlier_copies {
 public:
  /// If the copy `writes` what the later one uses, the later one fails if it does.
  void add(copy_in_flight& copy, bool writes) {
    copies_.emplace_back(copy.shared_from_this(), writes);
  }

  [[nodiscard]] bool empty() const noexcept { return copies_.empty(); }

  [[nodiscard]] bool done() const noexcept {
    for (const auto& [copy, writes] : copies_) {
      if (!copy->done()) return false;
    }
    return true;
  }

  /// Ends those that have succeeded. If `block` is not null, its queue follows the others if it
  /// can.
  void end_or_follow(const void* block) {
    for (const auto& [copy, writes] : std::exchange(copies_, {})) {
      if (!copy->end_if_succeeded() && block != nullptr) copy->order_queue_after(block);
    }
  }

  /// Makes the queue of `block`, if that is not null, follow those that allow it. It waits for the
  /// others, and throws the failure of one that writes.
  void follow_or_wait(const void* block) {
    for (const auto& [copy, writes] : std::exchange(copies_, {})) {
      if (block != nullptr && copy->order_queue_after(block)) continue;
      copy->wait();
      if (writes) copy->throw_once();
    }
  }

  /// Throws the failure of one that writes. It is still to be reported by that copy's owner.
  void wait() { wait_then(&copy_in_flight::throw_if_failed); }

  /// The same for a caller that passes the failure on to the user, who is told only once.
  void wait_and_report() { wait_then(&copy_in_flight::throw_once); }

 private:
  template <class Check>
  void wait_then(Check check) {
    const auto copies = std::exchange(copies_, {});
    for (const auto& [copy, writes] : copies) copy->wait();
    for (const auto& [copy, writes] : copies) {
      if (writes) (*copy.*check)();
    }
  }

  std::vector<std::pair<std::shared_ptr<copy_in_flight>, bool>> copies_;
};

}  // namespace seam::detail
