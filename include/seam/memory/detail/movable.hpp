#pragma once

#include <memory>
#include <vector>

#include <seam/memory/detail/block.hpp>
#include <seam/memory/detail/claim.hpp>
#include <seam/memory/detail/guard.hpp>
#include <seam/memory/driver_traits.hpp>

// What the ownership table does for a driver whose buffers have no fixed place on the device.
// `driver_traits` describes the object that such a driver's `movable` returns.
namespace seam::detail {

/// Calls `visit(movable)` if the block's memory may move.
template <driver D, class Visit>
void if_movable([[maybe_unused]] block<D>& target, [[maybe_unused]] Visit visit) {
  if constexpr (driver_traits<D>::moves_memory) {
    if (auto* const moving = target.owner.driver.movable(target.memory)) visit(*moving);
  }
}

/// Keeps a movable buffer on the device until the loan that this is given to has ended.
class device_residence final : public guard_owner {
 public:
  /// Brings the buffer in for `loan`, whose claim is `held`.
  template <driver D>
  static void begin(block<D>& target, const handover& loan, guard& held) {
    if_movable(target, [&](auto& moving) {
      auto made = std::make_unique<device_residence>();
      for_each_run(loan,
                   [&](const handover& run) { made->runs_.emplace_back() = moving.lend(run); });
      held.keep(*made.release());
    });
  }

 private:
  void guard_ended() noexcept override { delete this; }

  std::vector<std::shared_ptr<void>> runs_;
};

/// For work that goes on using a block's address after its loan, such as a graph's.
/// @throws unsupported if it is not on the device now.
template <driver D>
void keep_address(block<D>& target) {
  if_movable(target, [](auto& moving) { moving.keep_address(); });
}

}  // namespace seam::detail
