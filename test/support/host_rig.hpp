#pragma once

#include <seam/seam.hpp>

#include <cstddef>

namespace seam::test {

/// The kernel of any policy whose device is the calling thread.
struct cpu_kernels {
  template <class To, class From>
  static void add(const To& to, const From& from, int amount) {
    for (std::size_t i = 0; i < to.size(); ++i) to.view()[i] = from.view()[i] + amount;
  }
};

struct host_rig : cpu_kernels {
  host policy;
};

}  // namespace seam::test
