#pragma once

#include <atomic>
#include <cstddef>
#include <optional>
#include <span>

#include <seam/memory/detail/internals.hpp>
#include <seam/pipeline/pipeline_report.hpp>

namespace seam {

/// Watches and stops a pipeline, from any thread or from the pipeline's own function.
class pipeline_control {
 public:
  /// The steps whose function has returned.
  [[nodiscard]] std::size_t done() const noexcept { return progress_.done; }
  /// The steps of the whole run; 0 before it starts.
  [[nodiscard]] std::size_t total() const noexcept { return progress_.total; }
  /// Ends the run after the current step. The tiles that are done are still written. The request
  /// stands, so another run needs another control.
  void request_stop() noexcept { stop_ = true; }
  /// Whether `request_stop` was called.
  [[nodiscard]] bool stop_requested() const noexcept { return stop_; }

 private:
  friend detail::internals;

  struct progress {
    std::atomic<std::size_t> done{0};
    std::atomic<std::size_t> total{0};
  };

  progress& internal() noexcept { return progress_; }

  progress progress_;
  std::atomic<bool> stop_{false};
};

// Qt defines `slots` as a macro.
#pragma push_macro("slots")
#undef slots

/// The settings of `for_each_tile`.
struct pipeline_options {
  /// The slots of each array. 0 chooses 8, or 4 if the policy cannot split allocations, or as few
  /// as 3 to stay within 64 MiB an array. Any other value also keeps tiles from moving in groups.
  std::size_t slots = 0;
  /// The numbers of the tiles to visit, in order; any may be left out or repeated. By default it is
  /// all of them in row-major order, except that tiles which share a chunk of a chunked source come
  /// together.
  std::optional<std::span<const std::size_t>> order{};
  /// Reports progress and stops the run, if it is not null.
  pipeline_control* control = nullptr;
  /// Is told where the time went, if it is not null. Without it, the pipeline takes no timings.
  pipeline_report* report = nullptr;

  /// `slots`, for programs in which Qt has made that word a macro.
  [[nodiscard]] constexpr std::size_t slot_count() const noexcept { return slots; }
  /// A copy with another `slots`, for the same programs.
  [[nodiscard]] constexpr pipeline_options with_slots(std::size_t count) const noexcept {
    pipeline_options changed = *this;
    changed.slots = count;
    return changed;
  }
};

#pragma pop_macro("slots")

}  // namespace seam
