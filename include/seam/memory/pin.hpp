#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <utility>

#include <seam/memory/basic_policy.hpp>

namespace seam {

/// Keeps host memory pinned: see `pin`. The memory must outlive it.
class pinned_range {
 public:
  /// Pins nothing.
  pinned_range() = default;
  /// Takes over; `other` then pins nothing.
  pinned_range(pinned_range&& other) noexcept { *this = std::move(other); }
  /// Unpins this range, and takes over the other.
  pinned_range& operator=(pinned_range&& other) noexcept {
    registration_ = std::exchange(other.registration_, nullptr);
    obstacle_ = std::exchange(other.obstacle_, empty);
    return *this;
  }
  /// Unpins. On CUDA and HIP that waits for the device.
  ~pinned_range() = default;

  /// Whether the device reaches the memory without staging.
  [[nodiscard]] bool direct() const noexcept { return obstacle_ == nullptr; }

  /// Why it does not; "" if it does.
  [[nodiscard]] const char* reason() const noexcept { return direct() ? "" : obstacle_; }

 private:
  friend detail::internals;

  static constexpr const char* empty = "this pinned_range is empty";

  pinned_range(std::shared_ptr<void> registration, const char* obstacle) noexcept
      : registration_{std::move(registration)}, obstacle_{obstacle} {}

  std::shared_ptr<void> registration_;
  const char* obstacle_ = empty;
};

/// Lets the device's copy engines reach `elements` while the result lives, so that copies and
/// pipelines over them need no copying threads. Pinning costs more than one staged pass, so it pays
/// for an array that is streamed several times. Memory that is pinned already stays its owner's.
/// Read-only memory, such as a constant or a file mapped with `PROT_READ`, is pinned for uploads,
/// and must stay read-only meanwhile.
///
/// CUDA pins read-only memory if the device has `cudaDevAttrHostRegisterReadOnlySupported`, and HIP
/// where it has the flag for that. A range of which only a part can be written is refused, and so
/// is a writable shared mapping of a file on a disk.
///
/// OpenCL cannot pin existing memory. On a discrete GPU, the result's `direct()` is then false, its
/// `reason()` says why, and copies are still staged.
/// @throws std::invalid_argument if only a part of the range is pinned already.
/// @throws unsupported if the driver cannot pin this kind of memory; out_of_memory, error
template <class T, std::size_t Extent, backend B>
[[nodiscard]] pinned_range pin(std::span<T, Extent> elements, const B& policy) {
  auto& root = detail::root_driver(policy);
  using traits = driver_traits<detail::root_driver_of<B>>;
  return detail::internals::make<pinned_range>(
      elements.empty() ? nullptr : traits::pin(root, std::as_bytes(elements)),
      traits::cannot_pin(root));
}

}  // namespace seam
