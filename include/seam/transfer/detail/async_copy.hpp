#pragma once

#include <algorithm>
#include <cstddef>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>

#include <seam/memory/detail/background_work.hpp>
#include <seam/memory/detail/claim_notices.hpp>
#include <seam/memory/detail/copy_in_flight.hpp>
#include <seam/memory/detail/map_claim.hpp>
#include <seam/platform/fork.hpp>
#include <seam/transfer/detail/part_copy.hpp>

// Starts the copies of `copy_async`. A copy that stays on the device only needs a fence. One to or
// from the host goes to the staging engine if the driver has one, and otherwise to a thread.
namespace seam::detail {

/// The work on a queue up to now.
template <driver D>
class queued_work final : public background_work {
 public:
  explicit queued_work(domain<D>& owner)
      : owner_{owner.shared_from_this()}, work_{owner.line.now()} {
    owner.line.mark(work_);
  }

  /// A failure counts as done: `wait` meets it again.
  [[nodiscard]] bool done() noexcept override {
    bool over = true;
    failure_of([&] { over = owner_->line.poll(work_); });
    return over;
  }

  std::exception_ptr wait() noexcept override {
    return failure_of([this] { owner_->line.wait(work_); });
  }

 private:
  std::shared_ptr<domain<D>> owner_;
  ticket work_;
};

/// What a `pending_copy` waits for: a copy with claims, or work on a queue, or one after the other.
struct started_copy {
  /// The copy's file. It is not among what `copy` keeps, which a later copy's thread may hold on
  /// to: a created file must get its name by the time that the wait returns.
  std::shared_ptr<const void> outside;
  std::shared_ptr<copy_in_flight> copy;
  std::unique_ptr<background_work> queued;
  std::optional<announced_access> host_side;  ///< The host range or the file, if there is one.
};

/// Waits for the pads' copies that conflict. A copy does so before it takes any lock or claim.
template <driver D>
void follow_pads(const region<D>& part, access_mode mode) {
  before_access(bytes_in(*part.target, part.change(mode, {})), mode);
}

/// Claims a region for `copy`, and returns the work on its queue that the copy must follow.
template <driver D>
ticket claim_for(copy_in_flight& copy, const region<D>& part, access_mode mode,
                 earlier_copies& earlier, source_site where) {
  block<D>& target = *part.target;
  refuse_if_recorded(&target, part.change(mode, where));
  copy.keep(target.owner.shared_from_this());
  const claim wanted{.change = part.change(mode, where),
                     .holder = target.home,
                     .kind = claim_kind::host_copy,
                     .copy = &copy};
  block_lock lock{target.mutex};
  const ticket work = check_conflicts(target, wanted, lock, {.deferred = &earlier});
  copy.hold({&target, hold(target, wanted), finished_loan<D>});
  return std::max(work, target.written_back);
}

/// Two threads that each took one of two claims first would wait for each other's copy.
inline std::mutex& claiming_mutex() noexcept {
  static std::mutex mutex;
  return mutex;
}

template <driver D>
device_part<D> as_idle(device_part<D> part) noexcept {
  part.range.idle = true;
  return part;
}

/// Whether a copy should be made at once: a thread costs more than a small `memcpy`.
template <driver D>
bool runs_here(const device_part<D>& part, const earlier_copies& earlier) noexcept {
  constexpr std::size_t small_copy = std::size_t{256} << 10U;
  return driver_traits<D>::single_threaded(part.range.target->owner.driver) ||
         (driver_traits<D>::synchronous && earlier.empty() && part.shape.bytes() <= small_copy);
}

template <driver D, class Host>
bool engine_takes([[maybe_unused]] const region<D>& part, [[maybe_unused]] const Host& host) {
  if constexpr (driver_traits<D>::copies_boxes &&
                requires { root_of(part).can_start_copy(host); }) {
    return root_of(part).can_start_copy(host);
  } else {
    return false;
  }
}

/// Ends the claims of the earlier copies that conflict with a new one, as far as that needs no
/// wait. With `on_queue`, the new one can follow the policy's queue in their place.
template <driver D>
void follow_earlier_copies(const region<D>& part, access_mode mode, bool on_queue) {
  earlier_copies earlier;
  {
    const block_lock lock{part.target->mutex};
    collect_copies(*part.target, {part.change(mode, {}), side::device}, earlier);
  }
  earlier.end_or_follow(on_queue ? part.target : nullptr);
}

/// Starts a copy between `host` and a part of a buffer. `host` is a span or `outside_bytes`, and is
/// uploaded if it is const.
/// `claim_host(copy, earlier)` claims the host's side, where that is seam's memory.
template <driver D, class Host, class ClaimHost>
void start_host_copy(copy_in_flight& copy, const device_part<D>& part, Host host,
                     ClaimHost claim_host, bool by_engine, source_site where) {
  constexpr bool upload = std::is_const_v<typename Host::element_type>;
  constexpr access_mode mode = upload ? access_mode::overwrite : access_mode::read_only;
  domain<D>& owner = part.range.target->owner;
  follow_earlier_copies(part.span(), mode, by_engine);
  std::unique_lock claiming{claiming_mutex()};
  copy.start([&]() -> std::unique_ptr<background_work> {
    earlier_copies earlier;
    const ticket after = claim_for(copy, part.span(), mode, earlier, where);
    claim_host(copy, earlier);
    claiming.unlock();
    owner.line.mark(after);
    auto& root = root_of(part.range);
    if constexpr (requires { root.start_copy(copy_end_of(part.range), host, {}); }) {
      if (by_engine && earlier.empty()) {
        auto staged =
            root.start_copy(copy_end_of(part.span()), host, owner.line.fence_behind(after));
        driver_traits<D>::engine_copies(owner.driver, upload ? side::device : side::host,
                                        host.size());
        copy.when_ordered(queued_loan<D>);
        return staged;
      }
    }
    const bool here = runs_here(part, earlier);
    return std::make_unique<thread_work>(
        [=, &owner, idle = as_idle(part), earlier = std::move(earlier)]() mutable {
          earlier.wait();
          owner.line.wait(after);
          if constexpr (upload) {
            copy_part(host, idle, where);
          } else {
            copy_part(idle, host, where);
          }
        },
        here);
  });
}

/// A loan may end, and a box's gaps may be wanted, long before the bytes have crossed the link. So
/// both go through packed memory of the copy's own, which the queue fills or empties in its order.
template <driver D, class Host, class ClaimHost>
void start_copy(started_copy& started, const device_part<D>& part, Host host, ClaimHost claim_host,
                source_site where) {
  constexpr bool upload = std::is_const_v<typename Host::element_type>;
  domain<D>& owner = part.range.target->owner;
  driver_traits<D>::check_queue(owner.driver);
  driver_traits<D>::admit(owner.driver, part.range.target->memory, side::host,
                          upload ? access_mode::overwrite : access_mode::read_only);
  follow_pads(part.span(), upload ? access_mode::overwrite : access_mode::read_only);
  copy_in_flight& copy = *started.copy;
  const bool by_engine = engine_takes(part.range, host);
  // Only an engine's upload from memory can be unpacked without waiting for it. A file may be too
  // large for a second copy on the device.
  const bool unpacks_at_once = by_engine && !is_outside<Host>;
  const bool packs =
      part.range.lent ? !is_outside<Host> : !part.shape.dense() && (!upload || unpacks_at_once);
  if (packs && packed_copy<D>::possible(part.range)) {
    const auto packed = std::make_shared<packed_copy<D>>(part, where);
    copy.keep(packed);
    if (!upload) copy_part_on_device(part, packed->part(), where);
    start_host_copy(copy, packed->part(), host, claim_host, by_engine, where);
    if (!upload) return;
    copy_part_on_device(packed->part(), part, where);
    started.queued = std::make_unique<queued_work<D>>(owner);
  } else if (!part.range.lent) {
    start_host_copy(copy, part, host, claim_host, by_engine && part.shape.dense(), where);
  } else {
    // Only a copy that is over on return comes before the loan's later work.
    copy.start([&] {
      earlier_copies earlier;
      claim_host(copy, earlier);
      earlier.wait_and_report();
      if constexpr (upload) {
        copy_part(host, part, where);
      } else {
        copy_part(part, host, where);
      }
      return std::make_unique<queued_work<D>>(owner);
    });
  }
}

template <driver From, driver To>
void start_copy(started_copy& started, const device_part<From>& from, const device_part<To>& to,
                source_site where) {
  domain<From>& giver = from.range.target->owner;
  domain<To>& taker = to.range.target->owner;
  driver_traits<From>::check_queue(giver.driver);
  driver_traits<To>::check_queue(taker.driver);
  const bool enqueues = route_between(from.range, to.range).route != copy_route::host &&
                        !driver_traits<To>::synchronous;
  if (enqueues || from.range.lent || to.range.lent) {
    copy_part(from, to, where);
    started.queued = std::make_unique<queued_work<To>>(taker);
    return;
  }
  refuse_overlap(from, to);
  refuse_other_shape(from.shape, to.shape);
  follow_pads(from.span(), access_mode::read_only);
  follow_pads(to.span(), access_mode::overwrite);
  copy_in_flight& copy = *started.copy;
  std::unique_lock claiming{claiming_mutex()};
  copy.start([&] {
    earlier_copies earlier;
    region<To> written = to.span();
    bool one_claim = false;
    if constexpr (std::is_same_v<From, To>) {
      one_claim = interleave(from.span(), written);
      if (one_claim) written = covering(from.span(), written);
    }
    const ticket after_to = claim_for(copy, written, access_mode::read_write, earlier, where);
    const ticket after_from =
        one_claim ? 0 : claim_for(copy, from.span(), access_mode::read_only, earlier, where);
    claiming.unlock();
    giver.line.mark(after_from);
    taker.line.mark(after_to);
    const bool here = driver_traits<From>::single_threaded(giver.driver) ||
                      driver_traits<To>::single_threaded(taker.driver) ||
                      (runs_here(from, earlier) && runs_here(to, earlier));
    return std::make_unique<thread_work>(
        [=, &giver, &taker, earlier = std::move(earlier)]() mutable {
          earlier.wait();
          giver.line.wait(after_from);
          taker.line.wait(after_to);
          copy_part(as_idle(from), as_idle(to), where);
        },
        here);
  });
}

}  // namespace seam::detail
