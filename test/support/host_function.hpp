#pragma once

#include <memory>
#include <stdexcept>
#include <utility>

namespace seam::test {

/// Enqueues `work` through `cudaLaunchHostFunc` or its like: the stand-in runtimes' kernel launch.
template <class Launch, class Stream, class Work>
void launch_on_host(Launch launch, Stream stream, Work work) {
  auto* const queued = new Work{std::move(work)};
  const auto run = [](void* erased) { (*std::unique_ptr<Work>{static_cast<Work*>(erased)})(); };
  if (static_cast<int>(launch(stream, run, queued)) == 0) return;
  delete queued;
  throw std::runtime_error{"the stand-in refused a launch"};
}

}  // namespace seam::test
