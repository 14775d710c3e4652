#pragma once

#include <cstddef>
#include <optional>
#include <utility>

#include <seam/core/error_handler.hpp>
#include <seam/host/detail/stream_api.hpp>

namespace seam::detail {

/// Owns a handle of a `stream_api`, and releases it in the place where it was made, on any thread.
template <class Api, class Handle, void (*Release)(Handle)>
class api_handle {
 public:
  api_handle() = default;
  api_handle(const typename Api::place& place, Handle handle) noexcept
      : place_{place}, handle_{handle} {}

  api_handle(api_handle&& other) noexcept
      : place_{other.place_}, handle_{std::exchange(other.handle_, nullptr)} {}

  api_handle& operator=(api_handle other) noexcept {
    std::swap(place_, other.place_);
    std::swap(handle_, other.handle_);
    return *this;
  }

  ~api_handle() {
    if (handle_ == nullptr || runtimes_closed()) return;
    // A release outside its scope usually works, and never does worse than a leak.
    std::optional<typename Api::scope> scope;
    insist_on([&] { scope.emplace(place_); });
    report_failure_of([&] { Release(handle_); });
  }

  [[nodiscard]] Handle get() const noexcept { return handle_; }

 private:
  typename Api::place place_{};
  Handle handle_ = nullptr;
};

template <class Api>
using owned_stream = api_handle<Api, typename Api::stream, &Api::destroy_stream>;
template <class Api>
using owned_event = api_handle<Api, typename Api::event, &Api::destroy_event>;
template <class Api>
using owned_device_memory = api_handle<Api, std::byte*, &Api::free_device>;
template <class Api>
using owned_pinned_memory = api_handle<Api, std::byte*, &Api::free_pinned>;

}  // namespace seam::detail
