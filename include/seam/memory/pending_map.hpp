#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <utility>

#include <seam/memory/detail/map_claim.hpp>
#include <seam/memory/detail/other_data.hpp>
#include <seam/memory/detail/pending_job.hpp>
#include <seam/memory/detail/time_limit.hpp>
#include <seam/memory/device_slice.hpp>
#include <seam/memory/mapped_span.hpp>

namespace seam {

namespace detail {

/// The claim of one `map_async`, and then its result.
struct map_in_flight {
  claimed_map claimed;
  std::optional<mapping> result;
};

template <driver D>
class map_job final : public copy_job {
 public:
  map_job(block<D>& target, map_in_flight& map) noexcept : target_{target}, map_{map} {}

 private:
  void run() override {
    map_.result = complete_map(target_, map_.claimed);
    hide_other_data(target_, map_.claimed.change, map_.result->address);
  }

  block<D>& target_;
  map_in_flight& map_;
};

template <driver D>
pending_job start_map(block<D>& target, const handover& change, map_in_flight& map) {
  using traits = driver_traits<D>;
  domain<D>& owner = target.owner;
  traits::admit(owner.driver, target.memory, side::host, change.mode);
  traits::check_queue(owner.driver);
  refuse_if_recorded(&target, change);
  wait_for_pads(bytes_in(target, change), change.mode);
  const claim wanted = map_claim_for(change, claim_kind::map);
  const auto job = make_job<map_job<D>>(target, map);
  job->is_followed = false;
  job->uses[0] = use_of(target, wanted);
  {
    const block_lock lock{target.mutex};
    map.claimed = hold_map(target, wanted, work_before(target, wanted).value_or(0), false);
    job->follow(owner.line, map.claimed.work);
    owner.keep_workers(copies().enter(*job));
  }
  const bool here =
      traits::single_threaded(owner.driver) || (traits::transparent && !job->has_predecessors());
  job->runner = here ? run_by::caller : run_by::worker;
  copies().release(*job);
  if (here) copies().wait(*job);
  return pending_job{job};
}

}  // namespace detail

/// A map that is on its way: see `buffer::map_async`. It may outlive the buffer.
template <class T>
class pending_map {
 public:
  /// Holds nothing.
  pending_map() = default;
  /// Takes over; `other` then holds nothing.
  pending_map(pending_map&& other) noexcept { *this = std::move(other); }

  /// Ends this map as the destructor does, and takes over the other.
  pending_map& operator=(pending_map&& other) noexcept {
    job_ = std::move(other.job_);
    map_ = std::move(other.map_);
    size_ = std::exchange(other.size_, std::nullopt);
    return *this;
  }

  /// Waits for the map, and ends it. A failure goes to the error handler.
  ~pending_map() = default;

  /// Whether `get` may still be called.
  [[nodiscard]] bool valid() const noexcept { return size_.has_value(); }

  /// Whether `wait` and `get` would return, or throw, at once.
  [[nodiscard]] bool ready() const noexcept { return job_.ready_by({}); }

  /// Waits until the data is there. If it throws, this holds nothing afterwards.
  /// @throws error if the driver or earlier work failed.
  void wait() try { job_.wait(); } catch (...) {
    *this = {};
    throw;
  }

  /// Like `wait`, but returns false if the data is not there within `limit`.
  template <class Rep, class Period>
  [[nodiscard]] bool wait_for(const std::chrono::duration<Rep, Period>& limit) {
    if (!job_.ready_by(detail::deadline_after(limit))) return false;
    wait();
    return true;
  }

  /// Waits for the map and returns it, once.
  /// @throws std::invalid_argument unless `valid()`; what `wait` throws.
  [[nodiscard]] mapped_span<T> get() {
    if (!valid())
      throw std::invalid_argument{"this pending_map is empty; get() gives its map once"};
    wait();
    const pending_map taken = std::move(*this);
    if (!taken.map_ || !taken.map_->result) return {};
    detail::mapping& result = *taken.map_->result;
    return detail::internals::make<mapped_span<T>>(
        std::move(result.claim),
        std::span<T>{reinterpret_cast<T*>(result.address), taken.size_.value_or(0)});
  }

 private:
  friend detail::internals;

  template <driver D>
  pending_map(const detail::region<D>& part, access_mode mode, source_site where)
      : size_{part.bytes / sizeof(T)} {
    if (part.target == nullptr) return;
    map_ = detail::make_shared_in_process<detail::map_in_flight>();
    job_ = detail::start_map(*part.target, part.change(mode, where), *map_);
  }

  std::shared_ptr<detail::map_in_flight> map_;  // Null for no elements. It outlasts the job.
  detail::pending_job job_;
  std::optional<std::size_t> size_;
};

}  // namespace seam
