#pragma once

#include <vector>

namespace seam::bench {

/// Lets several sources share one program. The function opens its device and registers its rows
/// once `main` runs; if it throws `seam::unsupported`, they are left out and the reason is printed.
struct rows {
  using function = void (*)();

  explicit rows(function add) { all().push_back(add); }

  static std::vector<function>& all() {
    static std::vector<function> functions;
    return functions;
  }
};

}  // namespace seam::bench
