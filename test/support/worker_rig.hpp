#pragma once

#include "custom_policy/worker_policy.hpp"

#include <functional>
#include <future>
#include <memory>

namespace seam::test {

/// The example's policy: asynchronous, with separate device memory, and in need of no SDK.
template <class Driver = worker_driver>
struct worker_rig {
  template <class To, class From>
  void add(const To& to, const From& from, int amount) const {
    policy.queue().enqueue([out = to.view(), in = from.view(), amount] {
      for (std::size_t i = 0; i < out.size(); ++i) out[i] = in[i] + amount;
    });
  }

  [[nodiscard]] std::function<void()> hold() const {
    const auto go = std::make_shared<std::promise<void>>();
    policy.queue().enqueue([told = go->get_future().share()] { told.wait(); });
    return [go] { go->set_value(); };
  }

  basic_policy<Driver> policy{std::in_place};
};

}  // namespace seam::test
