#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>

#include <seam/adaptor/usage_stats.hpp>
#include <seam/memory/error_handler.hpp>

namespace seam::detail {

/// Adds events up, and passes each on to the user's hook.
class usage_ledger {
 public:
  /// Notes the time between its construction and its destruction as a wait.
  class stopwatch {
   public:
    explicit stopwatch(usage_ledger& ledger, source_site where = {}) noexcept
        : ledger_{ledger}, where_{where} {}
    stopwatch(const stopwatch&) = delete;
    stopwatch& operator=(const stopwatch&) = delete;
    ~stopwatch() {
      const std::chrono::duration<double> passed = std::chrono::steady_clock::now() - start_;
      ledger_.note({usage_kind::wait, 0, where_, passed.count()});
    }

   private:
    usage_ledger& ledger_;
    source_site where_;
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  };

  usage_ledger() = default;

  // The hook is held by a pointer because it may be move-only, which std::function refuses.
  template <class Hook>
  explicit usage_ledger(Hook hook)
      : hook_{[held = std::make_shared<Hook>(std::move(hook))](const usage_event& event) {
          (*held)(event);
        }} {}

  void note(const usage_event& event) noexcept {
    add(event);
    if (hook_) report_failure_of([&] { hook_(event); });
  }

  [[nodiscard]] usage_stats totals() const noexcept {
    const std::lock_guard lock{mutex_};
    return totals_;
  }

 private:
  void add(const usage_event& event) noexcept {
    const std::lock_guard lock{mutex_};
    switch (event.kind) {
      case usage_kind::allocate:
        ++totals_.allocations;
        totals_.bytes_in_use += event.bytes;
        if (totals_.bytes_in_use > totals_.peak_bytes) totals_.peak_bytes = totals_.bytes_in_use;
        break;
      case usage_kind::deallocate:
        ++totals_.deallocations;
        totals_.bytes_in_use -= event.bytes;
        break;
      case usage_kind::map:
        ++totals_.maps;
        break;
      case usage_kind::lend:
        ++totals_.loans;
        break;
      case usage_kind::to_device:
        totals_.bytes_to_device += event.bytes;
        break;
      case usage_kind::to_host:
        totals_.bytes_to_host += event.bytes;
        break;
      case usage_kind::wait:
        totals_.seconds_waiting += event.seconds;
    }
  }

  mutable std::mutex mutex_;
  usage_stats totals_;
  std::function<void(const usage_event&)> hook_;
};

}  // namespace seam::detail
