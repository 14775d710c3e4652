#pragma once

#include <cstddef>
#include <optional>
#include <type_traits>
#include <utility>

#include <seam/transfer/transfer.hpp>

namespace seam {

/// A slot as a device's copy engine needs it.
template <class Native, class Fence>
struct device_slot {
  Native memory;               ///< The allocation: a `std::byte*` of the device, or a handle.
  std::size_t offset = 0;      ///< The bytes from there to the image.
  std::optional<Fence> after;  ///< Earlier work on the slot, which the copy must follow.
};

/// A transfer that also offers its slot to the device's own API. Its type depends only on that API,
/// so an engine written for a policy also serves the adaptors over it.
template <class Native, class Fence>
class device_transfer : public transfer {
 public:
  /// Lends the slot to the engine until `complete`, in place of `run`. Call it once, on any thread.
  /// It does not wait for the device.
  /// @throws coherence_error if the user still holds a guard on the tile; the policy's errors.
  [[nodiscard]] device_slot<Native, Fence> open_slot() {
    return static_cast<const device_steps*>(steps_)->open(*this);
  }

 protected:
  /// @cond INTERNAL
  struct device_steps : steps {
    device_slot<Native, Fence> (*open)(device_transfer&);
  };

  explicit device_transfer(const device_steps& table) noexcept : transfer{table} {}
  ~device_transfer() = default;
  /// @endcond
};

/// The transfers that pads give to an engine when their policy's driver is `Driver`.
template <class Driver>
using transfer_for = device_transfer<std::remove_cvref_t<decltype(std::declval<Driver&>().device(
                                         std::declval<typename Driver::memory&>()))>,
                                     typename Driver::fence>;

}  // namespace seam
