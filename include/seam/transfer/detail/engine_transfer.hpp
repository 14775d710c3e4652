#pragma once

#include <cstddef>
#include <optional>
#include <type_traits>
#include <utility>

#include <seam/memory/device_slice.hpp>
#include <seam/transfer/detail/device_copy.hpp>
#include <seam/transfer/detail/link_route.hpp>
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

template <staged_driver D>
using link_for = typename link_of<default_engine_of<D>>::type;

template <staged_driver D>
typename link_for<D>::address link_address(const region<D>& of) noexcept {
  return link_for<D>::address_of(of.target->owner.driver.device(of.target->memory), of.offset);
}

template <staged_driver D>
link_route link_route_of(const default_engine_of<D>& engine, const device_part<D>& part,
                         const host_part& host) {
  const auto& stager = internals::of(engine);
  const auto device = link_address(part.range);
  return link_router<link_for<D>>{stager.endpoint(), stager.forced_route(), device}.choose(
      host, part.shape);
}

/// Loading the copy kernel may wait for all the kernels on the device. So a loan of blocks loads it
/// before its own kernel is launched, beside which other blocks are about to be copied.
template <driver D>
void prepare_for_blocks([[maybe_unused]] const region<D>& of) {
  if constexpr (staged_driver<D>) {
    if constexpr (has_copy_kernel<link_for<D>>) {
      if (driver_traits<D>::capturing(of.target->owner.driver)) return;
      internals::of(root_of(of).default_engine()).endpoint().load_block_kernel();
    }
  }
}

/// One copy between a host side and a part of a device's memory, for that device's staging engine.
template <staged_driver D>
class engine_transfer {
  using link = link_for<D>;
  using native =
      std::remove_cvref_t<decltype(std::declval<D&>().device(std::declval<typename D::memory&>()))>;

 public:
  /// `host` goes to, or comes from, the part's packed bytes from `first` on.
  engine_transfer(const default_engine_of<D>& engine, const device_part<D>& part, std::size_t first,
                  const host_part& host, bool upload, copy_job* job = nullptr)
      : stager_{internals::of(engine)},
        part_{part},
        route_{link_route_of(engine, part, host)},
        transfer_{host,
                  upload,
                  {&part_.shape, first, link::template copies_boxes<native>, route_.means},
                  job} {}

  /// False if the engine cannot take it, because this memory must be mapped.
  [[nodiscard]] bool possible() const noexcept { return route_.route != staging_route::mapped; }

  [[nodiscard]] bool is_direct() const noexcept { return route_.route == staging_route::direct; }

  /// Starts it behind `after`. If the caller `will_wait`, it does the first steps itself.
  void start(std::optional<typename D::fence> after, bool will_wait) {
    D& device = part_.range.target->owner.driver;
    driver_traits<D>::engine_copies(device, part_.range.target->memory,
                                    transfer_.is_pull() ? side::device : side::host,
                                    transfer_.bytes());
    // One command costs less than waking a worker for it.
    const bool here = will_wait || (is_direct() && !is_scattered());
    stager_.start(transfer_, link_address(part_.range),
                  after ? link::event_of(*std::move(after)) : typename link::event{}, route_.route,
                  here ? started_by::caller : started_by::worker);
  }

  /// Helps until it is over, and throws its failure.
  void finish() { stager_.finish(transfer_); }

  /// Makes later work on the policy's queue wait for it. False if it is over or has failed.
  bool hold_queue() { return !transfer_.done() && stager_.hold_queue_for(transfer_); }

 private:
  [[nodiscard]] bool is_scattered() const noexcept {
    return part_.shape.blocks() != nullptr || !transfer_.is_one_run();
  }

  stager<link>& stager_;
  device_part<D> part_;
  link_route route_;
  plain_transfer transfer_;
};

}  // namespace seam::detail
