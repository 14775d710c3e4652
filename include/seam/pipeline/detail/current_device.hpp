#pragma once

#include <seam/memory/basic_policy.hpp>

namespace seam::detail {

/// On CUDA and HIP, makes the policy's device and context current on this thread for as long as the
/// result lives, so that the user's function can launch kernels. Other APIs have no such state.
template <backend B>
[[nodiscard]] auto make_current([[maybe_unused]] const B& policy) {
  using root = root_driver_of<B>;
  if constexpr (requires {
                  typename root::api::scope;
                  root_driver(policy).place();
                }) {
    return typename root::api::scope{root_driver(policy).place(), /*relax_capture*/ false};
  } else {
    return nullptr;
  }
}

}  // namespace seam::detail
