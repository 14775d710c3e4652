#pragma once

#include <cstddef>
#include <optional>
#include <type_traits>
#include <utility>

#include <seam/memory/device_slice.hpp>
#include <seam/transfer/detail/device_copy.hpp>
#include <seam/transfer/detail/plain_transfer.hpp>
#include <seam/transfer/staging_engine.hpp>

namespace seam::detail {

template <class Engine>
struct link_of;

template <class Link>
struct link_of<staging_engine<Link>> {
  using type = Link;
};

template <driver D>
using default_engine_of = decltype(driver_traits<D>::root(std::declval<D&>()).default_engine());

/// A driver whose default engine is a `staging_engine`, which then carries its copies too.
template <class D>
concept staged_driver = requires { typename link_of<default_engine_of<D>>::type; };

/// One copy between a host side and a part of a device's memory, for that device's staging engine.
template <staged_driver D>
class engine_transfer {
  using link = typename link_of<default_engine_of<D>>::type;
  using native =
      std::remove_cvref_t<decltype(std::declval<D&>().device(std::declval<typename D::memory&>()))>;

 public:
  /// `host` goes to, or comes from, the part's packed bytes from `first` on.
  engine_transfer(const default_engine_of<D>& engine, const device_part<D>& part, std::size_t first,
                  const host_part& host, bool upload, copy_job* job = nullptr)
      : stager_{internals::of(engine)},
        part_{part},
        transfer_{host, upload, {&part_.shape, first, link::template copies_boxes<native>}, job},
        route_{stager_.route_of(transfer_)} {}

  /// False if the engine cannot take it, because this memory must be mapped.
  [[nodiscard]] bool possible() const noexcept { return route_ != staging_route::mapped; }

  /// Starts it behind `after`. If the caller `will_wait`, it does the first steps itself.
  void start(std::optional<typename D::fence> after, bool will_wait) {
    block<D>& target = *part_.range.target;
    D& device = target.owner.driver;
    driver_traits<D>::engine_copies(device, transfer_.is_pull() ? side::device : side::host,
                                    transfer_.bytes());
    const bool here = will_wait || route_ == staging_route::direct;
    stager_.start(transfer_, link::address_of(device.device(target.memory), part_.range.offset),
                  after ? link::event_of(*std::move(after)) : typename link::event{}, route_,
                  here ? started_by::caller : started_by::worker);
  }

  /// Helps until it is over, and throws its failure.
  void finish() { stager_.finish(transfer_); }

  /// Makes later work on the policy's queue wait for it. False if it is over or has failed.
  bool hold_queue() { return !transfer_.done() && stager_.hold_queue_for(transfer_); }

 private:
  stager<link>& stager_;
  device_part<D> part_;
  plain_transfer transfer_;
  staging_route route_;
};

}  // namespace seam::detail
