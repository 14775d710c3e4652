#pragma once

#include <seam/memory/basic_policy.hpp>
#include <seam/transfer/engine.hpp>
#include <seam/transfer/inline_engine.hpp>

namespace seam {

/// An engine that can serve the pads of policy `B`.
template <class E, class B>
concept engine_for = backend<B> && engine<E, transfer_for<typename B::driver_type>>;

/// The engine that pads of `policy` use unless they are given one: what `default_engine()` of the
/// driver under all adaptors returns, or an `inline_engine` if it has no such member.
/// @throws whatever that member throws.
template <backend B>
[[nodiscard]] engine_for<B> auto default_engine(const B& policy) {
  auto& root = detail::root_driver(policy);
  if constexpr (requires { root.default_engine(); }) {
    return root.default_engine();
  } else {
    return inline_engine{};
  }
}

}  // namespace seam
