#pragma once

#include <future>
#include <memory>
#include <string>

#include <seam/memory/error.hpp>

#include "support/host_function.hpp"
#include "support/require.hpp"

namespace seam::test {

/// A CUDA or HIP policy on device 0, or a skip.
template <class Policy>
Policy open_or_skip(const char* name, const typename Policy::options_type& options = {}) {
  std::string reason;
  try {
    return Policy::on_device(0, options);
  } catch (const unsupported& refusal) {
    reason = refusal.what();
  }
  skip_unless_expected(name, reason);
}

/// Stalls a stream in a host function, and returns the function that lets it go on.
template <class Launch, class Stream>
auto hold_stream(Launch launch, Stream stream) {
  const auto gate = std::make_shared<std::promise<void>>();
  launch_on_host(launch, stream, [opened = gate->get_future()] { opened.wait(); });
  return [gate] { gate->set_value(); };
}

}  // namespace seam::test
