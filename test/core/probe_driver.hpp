#pragma once

#include "support/worker_rig.hpp"

#include <atomic>

namespace seam::test {

/// Counts fences and live allocations, and fails write-backs on request.
struct probe_driver : worker_driver {
  memory allocate(const allocation_request& request) {
    memory made = worker_driver::allocate(request);
    ++live;
    return made;
  }

  void deallocate(memory& /*freed*/) noexcept { --live; }

  fence record() {
    ++fences;
    return worker_driver::record();
  }

  std::byte* to_host(memory& of, const handover& change) {
    maybe_fail(change);
    return worker_driver::to_host(of, change);
  }

  void to_device(memory& of, const handover& change) {
    maybe_fail(change);
    worker_driver::to_device(of, change);
  }

  void maybe_fail(const handover& change) {
    if (failures == 0 || !change.contents) return;
    --failures;
    throw error{"probeCopy", 7, "PROBE_FAULT", "try again"};
  }

  std::atomic<int> fences{0};
  std::atomic<int> live{0};
  int failures = 0;
};

using probe_rig = worker_rig<probe_driver>;

}  // namespace seam::test
