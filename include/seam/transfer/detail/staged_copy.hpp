#pragma once

#include <cstddef>
#include <exception>
#include <memory>
#include <optional>
#include <utility>

#include <seam/memory/detail/background_work.hpp>
#include <seam/transfer/detail/span_transfer.hpp>
#include <seam/transfer/detail/stager.hpp>

namespace seam::detail {

/// A `copy_async` that a staging engine carries out. The engine must outlive it.
template <staging_link Link>
class staged_copy final : public background_work {
 public:
  /// The mapped route is of no use to it.
  template <class Host>
  static bool can_start(const stager<Link>& engine, const Host& host) {
    return engine.route_of(host) != staging_route::mapped;
  }

  /// Starts a copy behind `after`. `host` is what a `span_transfer` takes.
  template <class Host, class Fence>
  static std::unique_ptr<background_work> start(stager<Link>& engine, const Host& host,
                                                const typename Link::address& device,
                                                std::optional<Fence> after) {
    const staging_route route = engine.route_of(host);
    auto made = std::make_unique<staged_copy>(engine, host);
    engine.start(made->job_, device,
                 after ? Link::event_of(std::move(*after)) : typename Link::event{}, route,
                 route == staging_route::staged ? started_by::worker : started_by::caller);
    return made;
  }

  template <class Host>
  staged_copy(stager<Link>& engine, const Host& host) : engine_{engine}, job_{host} {}

  [[nodiscard]] bool done() noexcept override { return job_.done(); }

  std::exception_ptr wait() noexcept override {
    return failure_of([this] { engine_.finish(job_); });
  }

  /// Reading a file may fail, and the queue's work must not then run on what the ring held before.
  bool order_queue_after() override {
    if (job_.is_pull() && job_.array().empty()) return false;
    return !job_.done() && engine_.hold_queue_for(job_);
  }

 private:
  stager<Link>& engine_;
  span_transfer job_;
};

}  // namespace seam::detail
