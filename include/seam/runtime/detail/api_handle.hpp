#pragma once

#include <cstddef>
#include <optional>
#include <utility>

#include <seam/channel/detail/release_hold.hpp>
#include <seam/memory/error_handler.hpp>
#include <seam/runtime/detail/runtime_exit.hpp>
#include <seam/runtime/stream_api.hpp>

namespace seam::detail {

/// Owns a handle of a `stream_api`. Any thread may destroy it: the release runs with the handle's
/// own device and context current. A release that `WaitsForDevice` is held back while any
/// `channel` has a kernel.
template <class Api, class Handle, void (*Release)(Handle), bool WaitsForDevice = false>
class api_handle {
 public:
  /// Owns nothing.
  api_handle() = default;
  /// Takes over `handle`, which was made in `place`.
  api_handle(const typename Api::place& place, Handle handle) noexcept
      : place_{place}, handle_{handle} {}

  /// `other` is left empty.
  api_handle(api_handle&& other) noexcept
      : place_{other.place_}, handle_{std::exchange(other.handle_, nullptr)} {}

  /// Releases the present handle, and takes over the other.
  api_handle& operator=(api_handle other) noexcept {
    std::swap(place_, other.place_);
    std::swap(handle_, other.handle_);
    return *this;
  }

  ~api_handle() {
    if (handle_ == nullptr) return;
    if constexpr (WaitsForDevice) {
      release_or_hold([place = place_, handle = handle_] { release(place, handle); });
    } else {
      release(place_, handle_);
    }
  }

  /// The handle, or null.
  [[nodiscard]] Handle get() const noexcept { return handle_; }

 private:
  static void release(const typename Api::place& place, Handle handle) noexcept {
    if (runtimes_closed()) return;
    // If the device cannot be made current, the handle is released anyway: that usually works, and
    // at worst leaks it.
    std::optional<typename Api::scope> scope;
    insist_on([&] { scope.emplace(place); });
    report_failure_of([&] { Release(handle); });
  }

  typename Api::place place_{};
  Handle handle_ = nullptr;
};

/// A stream that is destroyed with this.
template <class Api>
using owned_stream = api_handle<Api, typename Api::stream, &Api::destroy_stream>;
/// An event that is destroyed with this.
template <class Api>
using owned_event = api_handle<Api, typename Api::event, &Api::destroy_event>;

/// Existing host memory that stays pinned until this is destroyed. That waits for the device too,
/// but cannot be held back: the user may free the memory next, and reuse its address.
template <class Api>
using host_registration = api_handle<Api, std::byte*, &Api::unregister_host>;

}  // namespace seam::detail
