#include "support/churn.hpp"
#include "support/fill.hpp"
#include "support/footprint.hpp"
#include "support/rows.hpp"

#include <thread>

namespace seam::bench::host_pool {

const rows added{[] {
  add_churn_rows("_host", host{}, static_cast<int>(std::thread::hardware_concurrency()));
  add_fill_rows("_host", host{});
  add_footprint_rows("_host", host{});
}};

}  // namespace seam::bench::host_pool
