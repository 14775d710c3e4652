#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <thread>
#include <type_traits>
#include <utility>

#include <seam/platform/pages.hpp>
#include <seam/transfer/detail/pinned_store.hpp>
#include <seam/transfer/detail/plain_transfer.hpp>
#include <seam/transfer/detail/ring_store.hpp>
#include <seam/transfer/detail/staging_crew.hpp>
#include <seam/transfer/detail/staging_lane.hpp>
#include <seam/transfer/detail/staging_plan.hpp>
#include <seam/transfer/detail/wait_times.hpp>
#include <seam/transfer/detail/worker_pool.hpp>
#include <seam/transfer/device_transfer.hpp>
#include <seam/transfer/staging_link.hpp>
#include <seam/transfer/staging_options.hpp>
#include <seam/transfer/thread_engine.hpp>

namespace seam::detail {

/// Who makes a transfer's first driver calls and wakes the workers for it. That takes tens of
/// microseconds, which a call that must return at once leaves to one worker.
enum class started_by : unsigned char { caller, worker };

/// The state of a GPU engine: it picks each copy's route, and has two lanes for each direction.
/// Threads, queues and pinned memory are acquired by the first copy that needs them.
template <staging_link Link>
class stager {
 public:
  using address = typename Link::address;

  stager(const typename Link::endpoint& endpoint, const staging_options& options)
      : endpoint_{endpoint}, plan_{options} {}
  ~stager() { crew_->leave(seat_); }

  [[nodiscard]] const typename Link::endpoint& endpoint() const noexcept { return endpoint_; }
  [[nodiscard]] pinned_store<Link>& store() noexcept { return store_; }

  [[nodiscard]] staging_status status() const noexcept {
    return {plan_.threads, plan_.window, rings_->pinned_bytes(), staged_, direct_, mapped_};
  }

  template <class Native, class Fence>
  void submit(device_transfer<Native, Fence>& job) {
    if (job.stays_on_device()) {
      ++direct_;
      return job.run_and_complete();
    }
    const staging_route route = route_of(job, Link::template copies_boxes<Native>);
    if (route == staging_route::mapped) {
      ++mapped_;
      return endpoint_.single_threaded() ? job.run_and_complete() : mapping_engine().submit(job);
    }
    const bool staged = route == staging_route::staged;
    workers_.start(staged && job.bytes() > staging_plan::smallest_piece ? plan_.threads : 1);
    auto slot = job.open_slot();
    enqueue_on(tile_lane(job), job, Link::address_of(slot.memory, slot.offset),
               slot.after ? Link::event_of(std::move(*slot.after)) : typename Link::event{},
               staged ? plan_.window_of(job.is_pull()) : 0, started_by::caller);
  }

  bool withdraw(transfer& job) noexcept {
    if (tile_lane(job).find(job) != nullptr) return tile_lane(job).withdraw(job);
    return has_mapper_ && mapper_->withdraw(job);
  }

  void assist(transfer& job) noexcept {
    staging_lane<Link>& lane = tile_lane(job);
    const auto* const last = lane.find(job);
    if (last == nullptr) return has_mapper_ ? mapper_->assist(job) : void();
    const auto done = [&] { return last->job != &job; };
    if (timed_waits != nullptr) return wait_timed(lane, done, *timed_waits);
    auto progress = worker_clock::now();
    workers_.help(done, progress, [this] { return step(); });
  }

  bool order_queue_after(transfer& job) {
    return job.is_pull() && up_.find(job) != nullptr && up_.order_queue_after(job);
  }

  /// The route that the user has set, or `automatic`.
  [[nodiscard]] staging_route forced_route() const noexcept { return plan_.route; }

  /// Whether a copy of memory from `allocate_pinned` would take the direct route, and one of other
  /// memory would not. OpenCL cannot be asked which is which.
  [[nodiscard]] bool gains_by_pinning() const noexcept {
    constexpr bool recognises_pinned = requires { requires Link::kernels_reach_host; };
    return recognises_pinned && plan_.route == staging_route::automatic;
  }

  /// Whether `stage` beats the driver's own copy of `host`. Ask once for each blocking copy.
  [[nodiscard]] bool worth_staging(std::span<const std::byte> host) const {
    if (host.size() < plan_.stage_from || endpoint_.single_threaded()) return false;
    return wanted_route(host) == staging_route::staged &&
           (plan_.stages_at_once || rings_->pays_for(host.size(), plan_.ring_bytes(true)));
  }

  /// Copies between `host` and `device` behind `after`, through the rings and to completion. It
  /// uploads if `host` is const.
  template <class Byte>
  void stage(std::span<Byte> host, const address& device, typename Link::event after) {
    plain_transfer job{host_part::of(host), std::is_const_v<Byte>};
    start(job, device, std::move(after), staging_route::staged, started_by::caller);
    finish(job);
  }

  /// Starts `job` on the staged or the direct route.
  void start(plain_transfer& job, const address& device, typename Link::event after,
             staging_route route, started_by who) {
    const bool staged = route == staging_route::staged;
    if (staged && !job.is_pull() && job.is_one_run()) {
      prepare_to_overwrite(job.array().data(), job.array().size());
    }
    workers_.start(staged && job.bytes() > staging_plan::smallest_piece ? plan_.threads : 1);
    // Several windows even for a small copy, so that the host's copies overlap with the link's.
    constexpr std::size_t smallest_window = std::size_t{512} << 10;
    const std::size_t window =
        std::min(plan_.window_of(job.is_pull()), std::max(job.bytes() / 4, smallest_window));
    enqueue(job, device, std::move(after), staged ? window : 0, who);
  }

  /// Helps until `job` is complete, and throws its failure.
  void finish(const plain_transfer& job) {
    wait([&] { return job.done(); }, [] {});
    job.rethrow_failure();
  }

  /// `order_queue_after` for a job that was started, in either direction.
  bool hold_queue_for(plain_transfer& job) { return lane_of(job).order_queue_after(job); }

  /// What every worker repeats, and every thread that waits for a copy.
  bool step() noexcept {
    bool progress = false;
    for (auto* each : {&up_, &down_, &free_up_, &free_down_}) progress = each->drive() || progress;
    if (seat_.pages.step()) return true;
    // This thread takes one piece, and others are woken for the rest.
    if (const std::size_t pieces = backlog(); pieces > 1) workers_.wake(pieces);
    // Downloads go first, because they free the slots that further uploads need. Each pair of lanes
    // gets a turn, so that neither starves the other.
    const bool copied = down_.copy_piece() || up_.copy_piece();
    return free_down_.copy_piece() || free_up_.copy_piece() || copied || progress;
  }

 private:
  /// Beyond this many commands for one tile, gathering it is cheaper.
  static constexpr std::size_t most_boxes = 32;
  /// A staged copy of up to this size counts as small while its lane is busy.
  static constexpr std::size_t largest_batched = std::size_t{1} << 20;

  staging_lane<Link>& tile_lane(const transfer& job) noexcept {
    return job.is_pull() ? up_ : down_;
  }

  /// The lane of a plain copy that was started.
  static staging_lane<Link>& lane_of(const transfer& job) noexcept {
    return *static_cast<const staging_part<Link>*>(job.engine_data)->lane;
  }

  [[nodiscard]] std::size_t backlog() const noexcept {
    return up_.backlog() + down_.backlog() + free_up_.backlog() + free_down_.backlog();
  }

  staging_route wanted_route(std::span<const std::byte> array) const {
    return plan_.route == staging_route::automatic ? endpoint_.route_for(array) : plan_.route;
  }

  staging_route route_of(const transfer& job, bool copies_boxes) const {
    if (!job.stageable() || endpoint_.single_threaded()) return staging_route::mapped;
    if (job.array().empty()) {
      // Where the memory is the host's own, a file is best read straight into the slot.
      const bool maps = plan_.route == staging_route::mapped ||
                        (plan_.route == staging_route::automatic && endpoint_.shares_memory());
      return maps ? staging_route::mapped : staging_route::staged;
    }
    const staging_route wanted = wanted_route(job.array());
    if (wanted != staging_route::direct) return wanted;
    std::size_t boxes = 0;
    bool possible = true;
    job.for_each_box([&](const strided_box& box) {
      const bool fits = copies_boxes && std::max(box.array_pitch, box.slot_pitch) <= largest_pitch;
      possible = possible && !box.constant && (box.rows == 1 || fits) && ++boxes <= most_boxes;
    });
    if (possible) return staging_route::direct;
    return endpoint_.shares_memory() ? staging_route::mapped : staging_route::staged;
  }

  /// Queues a plain copy. A `window` of 0 means the direct route.
  void enqueue(transfer& job, const address& device, typename Link::event after, std::size_t window,
               started_by who) {
    if (!Link::reached(after)) {
      return enqueue_on(tile_lane(job), job, device, std::move(after), window, who);
    }
    staging_lane<Link>& lane = job.is_pull() ? free_up_ : free_down_;
    // Small copies that follow others are left to a worker, which enqueues them in batches.
    const bool follows = !lane.idle();
    const bool is_small =
        job.bytes() <= (follows && window != 0 ? largest_batched : staging_plan::smallest_piece);
    if (is_small && follows) who = started_by::worker;
    enqueue_on(lane, job, device, {}, window, who, is_small);
  }

  void enqueue_on(staging_lane<Link>& lane, transfer& job, const address& device,
                  typename Link::event after, std::size_t window, started_by who,
                  bool is_small = false) {
    if (window != 0 && !job.is_pull() && !job.array().empty() && blocks_of(job) == nullptr) {
      job.for_each_box([&](const strided_box& box) {
        if (box.rows != 1) return;
        seat_.pages.expect(job.array(), job.array().subspan(box.array_offset, box.row_bytes));
      });
    }
    const std::size_t pieces = window != 0 ? job.bytes() / staging_plan::smallest_piece : 0;
    lane.submit(job, device, std::move(after), window, is_small);
    ++(window != 0 ? staged_ : direct_);
    if (who == started_by::worker) return workers_.wake(1);
    lane.issue_now();
    workers_.wake(std::max<std::size_t>(1, pieces / 2));
  }

  /// Helps until `done()`, and naps whenever only the device has work. `idle()` is called after
  /// each step that found nothing. A caller helps only this engine, so no other can hold it up.
  template <class Done, class Idle>
  void wait(Done done, Idle idle) noexcept {
    const auto step_or_idle = [&] {
      const bool found = step();
      if (!found) idle();
      return found;
    };
    for (auto progress = worker_clock::now();;) {
      workers_.help(done, progress, step_or_idle);
      if (done()) return;
      std::this_thread::sleep_for(workers_.nap(progress));
    }
  }

  /// `wait`, with timing. While this thread has nothing to copy, its time is charged to whatever
  /// `lane` is waiting for; the rest is charged to the host's copies.
  template <class Done>
  void wait_timed(staging_lane<Link>& lane, Done done, wait_times& times) noexcept {
    auto since = worker_clock::now();
    wait_cause cause = wait_cause::host_copies;
    const auto lap = [&] {
      const auto now = worker_clock::now();
      times[cause] += std::chrono::duration<double>{now - std::exchange(since, now)}.count();
      if (backlog() != 0) cause = wait_cause::host_copies;
      return done();
    };
    wait(lap, [&] { cause = lane.waiting_for().value_or(cause); });
  }

  /// These copies block on the device, so they must not take the workers that poll it.
  const thread_engine& mapping_engine() {
    const std::lock_guard lock{mutex_};
    if (!mapper_) mapper_.emplace(plan_.threads);
    has_mapper_ = true;
    return *mapper_;
  }

  typename Link::endpoint endpoint_;
  staging_plan plan_;
  pinned_store<Link> store_{endpoint_};
  std::shared_ptr<ring_store<Link>> rings_ = ring_store<Link>::of(endpoint_);
  std::shared_ptr<staging_crew> crew_ = staging_crew::of(plan_);
  worker_pool<staging_crew>& workers_ = crew_->workers();
  staging_crew::seat& seat_ = crew_->join(*this);
  std::atomic<std::size_t> staged_{0};
  std::atomic<std::size_t> direct_{0};
  std::atomic<std::size_t> mapped_{0};
  // A lane is first in, first out. So tiles and copies that may wait for a kernel take the first
  // pair, and copies that are free to start take the second.
  staging_lane<Link> up_{endpoint_, true, plan_, *rings_, seat_.transfers};
  staging_lane<Link> down_{endpoint_, false, plan_, *rings_, seat_.transfers};
  staging_lane<Link> free_up_{endpoint_, true, plan_, *rings_, seat_.transfers};
  staging_lane<Link> free_down_{endpoint_, false, plan_, *rings_, seat_.transfers};
  std::mutex mutex_;
  std::atomic<bool> has_mapper_{false};
  std::optional<thread_engine> mapper_;  // Last, so that its threads stop first.
};

}  // namespace seam::detail
