#pragma once

#include <utility>

namespace seam::detail {

/// The library's own way into the private parts of its public types.
struct internals {
  template <class T>
  static decltype(auto) of(T&& object) noexcept {
    return std::forward<T>(object).internal();
  }

  /// The guard inside a `mapped_span` or a `device_span`.
  template <class T>
  static auto& claim_of(T& span) noexcept {
    return span.claim();
  }

  /// Gives an empty `pending_copy` its state.
  template <class T>
  static auto& begin(T& pending) {
    return pending.begin();
  }

  template <class T, class... Args>
  static T make(Args&&... args) {
    return T{std::forward<Args>(args)...};
  }
};

}  // namespace seam::detail
