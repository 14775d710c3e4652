#pragma once

#include <chrono>
#include <thread>

#include <seam/pipeline/pipeline_report.hpp>
#include <seam/transfer/detail/wait_times.hpp>

namespace seam::detail {

/// Fills in the times and routes of a pipeline's report, when it ends. Without a report it reads no
/// clock.
template <class Engine>
class pipeline_timer {
 public:
  pipeline_timer(pipeline_report* report, const Engine& engine) noexcept
      : report_{report}, engine_{engine} {
    if (report_ == nullptr) return;
    *report_ = {};
    count_routes();
    timed_waits = &waits_;
    began_ = clock::now();
  }

  pipeline_timer(const pipeline_timer&) = delete;
  pipeline_timer& operator=(const pipeline_timer&) = delete;

  ~pipeline_timer() {
    if (report_ == nullptr) return;
    timed_waits = nullptr;
    count_routes();
    report_->on_link = waits_[wait_cause::link];
    report_->on_kernels = waits_[wait_cause::kernels];
    report_->on_copies = seconds_since(began_) - report_->seconds();
    if constexpr (requires { engine_.threads(); }) report_->workers = engine_.threads();
  }

  /// Makes one call of the user's function.
  template <class Function, class... Tiles>
  void step(Function& function, Tiles&... tiles) {
    if (report_ == nullptr) return static_cast<void>(function(tiles...));
    timed_waits = nullptr;
    const auto began = clock::now();
    function(tiles...);
    report_->in_function += seconds_since(began);
    ++report_->steps;
    timed_waits = &waits_;
  }

 private:
  using clock = std::chrono::steady_clock;

  static double seconds_since(clock::time_point then) noexcept {
    return std::chrono::duration<double>{clock::now() - then}.count();
  }

  /// Called before and after the run, it leaves the differences.
  void count_routes() noexcept {
    if constexpr (requires { engine_.status().staged; }) {
      const auto now = engine_.status();
      report_->staged = now.staged - report_->staged;
      report_->direct = now.direct - report_->direct;
      report_->mapped = now.mapped - report_->mapped;
      report_->workers = now.threads;
    }
  }

  pipeline_report* report_;
  const Engine& engine_;
  wait_times waits_;
  clock::time_point began_;
};

}  // namespace seam::detail
