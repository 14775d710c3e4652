#include <catch2/catch_test_macros.hpp>

#include "pad_scenarios.hpp"
#include "spilling_scenario.hpp"

namespace faults::on_host {

struct rig {
  static seam::host policy() { return seam::host{}; }
  template <class Loan>
  static void add_one(const Loan& loan, seam::host_queue /*queue*/) {
    for (int& value : loan.view()) ++value;
  }
  static void settle() {}
};

TEST_CASE("host survives every fault") {
  rig plain;
  sweep_core("host", plain);
  sweep_pad("host", plain);
  sweep("host: existing memory", plain, existing_memory<rig>);
}

TEST_CASE("spilling over host survives every fault", "[spilling]") {
  rig plain;
  sweep_spilling("spilling<host>", plain);
}

}  // namespace faults::on_host
