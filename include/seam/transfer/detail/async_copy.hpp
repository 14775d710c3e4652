#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include <seam/memory/detail/pending_job.hpp>
#include <seam/transfer/detail/copy_jobs.hpp>
#include <seam/transfer/detail/present_end.hpp>
#include <seam/transfer/detail/run_copy.hpp>

// Starts the copies of `copy_async`. It makes the job, checks both ends as a claim would, and
// enters the job in the process's `copy_order`.
namespace seam::detail {

/// What starting a copy has to know and do about one end.
template <transfer_end End>
class starting_end;

template <>
class starting_end<host_part> {
 public:
  starting_end(const host_part& part, access_mode mode, source_site /*where*/)
      : use{bytes_of_end(part), mode != access_mode::read_only},
        is_memory{part.side.in_memory() && part.side.chunks == nullptr},
        needs_users_thread{part.side.single_threaded} {
    wait_for_pads(use.bytes, mode);
  }

  static void admit_host() noexcept {}
  static std::mutex* mutex() noexcept { return nullptr; }
  static void follow_queue(copy_job& /*job*/) noexcept {}
  static void keep(const std::shared_ptr<const void>& /*workers*/) noexcept {}
  static void finish() noexcept {}

  byte_use use;
  bool is_memory;
  bool needs_users_thread;
  static constexpr bool lent = false;
};

template <driver D>
class starting_end<device_part<D>> {
 public:
  starting_end(const device_part<D>& part, access_mode mode, source_site where)
      : use{bytes_of_end(part), mode != access_mode::read_only, part.range.target},
        needs_users_thread{driver_traits<D>::single_threaded(part.range.target->owner.driver)},
        lent{part.range.lent},
        target_{*part.range.target},
        wanted_{part.span().change(mode, where), side::device, claim_kind::host_copy} {
    target_.owner.check_process();
    refuse_if_recorded(&target_, wanted_.change);
    wait_for_pads(use.bytes, mode);
    if (lent) through_loan_.emplace(part.span(), mode, claim_kind::host_copy, where);
  }

  /// Throws if the memory's flags keep the host from it.
  void admit_host() const {
    driver_traits<D>::admit(target_.owner.driver, target_.memory, side::host, wanted_.change.mode);
  }

  [[nodiscard]] std::mutex* mutex() const noexcept { return &target_.mutex; }

  /// With the block's lock held.
  /// @throws coherence_error if a guard conflicts; an earlier failure that the block has kept.
  void follow_queue(copy_job& job) const {
    domain<D>& owner = target_.owner;
    job.kept_memory.push_back(owner.shared_from_this());
    if (lent) return job.follow(owner.line, owner.line.now());
    // On a buffer, no claim is of a kind that a copy waits for.
    job.follow(owner.line,
               std::max(work_before(target_, wanted_).value_or(0), target_.written_back));
  }

  void keep(const std::shared_ptr<const void>& workers) const noexcept {
    target_.owner.keep_workers(workers);
  }

  /// Puts the loan's other queues behind the copy too.
  void finish() {
    if (!through_loan_) return;
    through_loan_->enqueued();
    through_loan_->finish();
  }

  byte_use use;
  static constexpr bool is_memory = driver_traits<D>::synchronous;
  bool needs_users_thread;
  bool lent;

 private:
  block<D>& target_;
  claim wanted_;
  std::optional<copy_claim<D>> through_loan_;
};

/// A job for the engine of `device`, if it has one that takes this copy.
template <transfer_end Device, transfer_end Other>
std::shared_ptr<copy_job> engine_job_for(const Device& /*end*/, const Other& /*other*/,
                                         bool /*upload*/) {
  return nullptr;
}

template <staged_driver D, transfer_end Other>
std::shared_ptr<copy_job> engine_job_for(const device_part<D>& device, const Other& other,
                                         bool upload) {
  const std::optional<host_part> host = as_host_part(other);
  if (!host || (holds_up_ring(*host, upload) && !device.range.lent)) return nullptr;
  const auto engine =
      std::make_shared<default_engine_of<D>>(root_of(device.range).default_engine());
  // Pinning a file's pages may wait for the disk, which an engine's steps must not.
  if (page_cache_obstacle(*engine, device, *host, upload) == nullptr) return nullptr;
  const auto job = make_job<engine_job<D>>(*engine, device, *host, upload);
  if (!job->possible()) return nullptr;
  job->kept_memory.push_back(engine);
  return job;
}

/// An entered job that only waits for the work that is on the queue now.
template <driver D>
std::shared_ptr<copy_job> job_behind_queue(domain<D>& owner) {
  const auto job = make_job<copy_job>();
  job->kept_memory.push_back(owner.shared_from_this());
  job->follow(owner.line, owner.line.now());
  copies().enter(*job);
  copies().release(*job);
  return job;
}

/// Enqueues a copy that stays on the device, unless this thread would have to wait for an earlier
/// copy first. The job that it returns only waits for the queue.
template <driver From, driver To>
std::shared_ptr<copy_job> try_to_enqueue(const device_part<From>& from, const device_part<To>& to,
                                         source_site where) {
  if (driver_traits<To>::synchronous || !stays_on_device(from.range, to.range)) return nullptr;
  const auto queue_follows = [](const auto& end, bool written) {
    const byte_use use{bytes_of_end(end), written, end.range.target};
    return !copies().any() || copies().follow(copies().before(use), following::queue_only);
  };
  const bool lent = from.range.lent || to.range.lent;
  if (!lent && (!queue_follows(from, false) || !queue_follows(to, true))) return nullptr;
  run_copy(from, to, where);
  return job_behind_queue(to.range.target->owner);
}

/// Enters the job under the locks of both blocks, so that no guard slips in between the check for
/// conflicts and the entry.
template <class Source, class Target>
void enter_job(copy_job& job, const Source& source, const Target& target) {
  std::mutex* first = std::min(source.mutex(), target.mutex(), std::less{});
  std::mutex* second = std::max(source.mutex(), target.mutex(), std::less{});
  const auto outer = first != nullptr && first != second ? block_lock{*first} : block_lock{};
  const auto inner = second != nullptr ? block_lock{*second} : block_lock{};
  job.uses = {source.use, target.use};
  source.follow_queue(job);
  target.follow_queue(job);
  const std::shared_ptr<const void> workers = copies().enter(job);
  source.keep(workers);
  target.keep(workers);
}

/// Throws what `start_copy` would refuse an end for, without starting anything.
template <transfer_end End>
void refuse_start(const End& end, access_mode mode, source_site where) {
  refuse_capture(end);
  refuse_if_lent(end, mode, where);
  if constexpr (is_on_device<End>) {
    auto& target = *end.range.target;
    const block_lock lock{target.mutex};
    if (!end.range.lent) {
      work_before(target, {end.span().change(mode, where), side::device, claim_kind::host_copy});
      return;
    }
    bool is_lent = false;
    target.claims.for_each_conflict(
        {end.span().change(access_mode::read_write, where), side::device}, true,
        [&](const claim& held) { is_lent = is_lent || held.holder == side::device; });
    if (!is_lent)
      throw coherence_error{
          "a copy of this batch goes through a loan that has ended; add the buffer instead"};
  }
}

/// Takes what an end owns out of it. Ending a container or a file may wait for copies, so the
/// user's handle must do that, and not whichever thread lets go of the job last.
template <transfer_end End>
void take_keeper([[maybe_unused]] End& end,
                 [[maybe_unused]] std::vector<std::shared_ptr<const void>>& kept) {
  if constexpr (!is_on_device<End>) {
    if (end.side.keeper) kept.push_back(std::move(end.side.keeper));
  }
}

/// `start_copy` of ends that do not move.
template <transfer_end From, transfer_end To>
pending_job start_job(From from, To to, source_site where) {
  std::vector<std::shared_ptr<const void>> kept;
  take_keeper(from, kept);
  take_keeper(to, kept);
  refuse_if_lent(from, access_mode::read_only, where);
  refuse_if_lent(to, access_mode::overwrite, where);
  refuse_capture(from);
  refuse_capture(to);
  if constexpr (is_on_device<From> && is_on_device<To>) {
    if (auto job = try_to_enqueue(from, to, where)) return pending_job{std::move(job)};
  }
  starting_end<From> source{from, access_mode::read_only, where};
  starting_end<To> target{to, access_mode::overwrite, where};
  if (as_host_part(to)) source.admit_host();
  if (as_host_part(from)) target.admit_host();
  std::shared_ptr<copy_job> job = engine_job_for(to, from, true);
  if (!job) job = engine_job_for(from, to, false);
  if (!job) job = make_job<thread_job<From, To>>(from, to, where);
  job->kept_ends = std::move(kept);
  enter_job(*job, source, target);
  pending_job handle{job};

  // Waking a thread costs more than a small `memcpy`.
  constexpr std::size_t small_copy = std::size_t{256} << 10U;
  const bool is_quick = source.is_memory && target.is_memory && to.shape.bytes() <= small_copy &&
                        !job->has_predecessors();
  const bool lent = source.lent || target.lent;
  const bool here = job->runner == run_by::worker &&
                    (is_quick || lent || source.needs_users_thread || target.needs_users_thread);
  if (here) job->runner = run_by::caller;
  copies().release(*job);

  // A loan's next kernel could overtake the copy. So its queue must wait for it, or else the host.
  const void* const block = source.lent ? source.use.block : target.use.block;
  const bool ordered = lent && source.lent != target.lent && !here &&
                       copies().order_queue_after(job, block, following::on_queue);
  if (here || (lent && !ordered)) copies().wait(*job);
  if (lent && !ordered) copies().throw_once(*job);
  target.finish();
  source.finish();
  return handle;
}

/// The ends have passed `refuse_mismatch`.
template <transfer_end From, transfer_end To>
pending_job start_copy(From from, To to, source_site where) {
  announce_copy(to);
  pending_job started;
  with_present_ends(from, to, where, [&](auto& source, auto& target) {
    started = start_job(std::move(source), std::move(target), where);
  });
  return started;
}

}  // namespace seam::detail
