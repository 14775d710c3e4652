#include <catch2/catch_template_test_macros.hpp>

#include "support/host_rig.hpp"
#include "support/worker_rig.hpp"
#include "transfer/arrays_of.hpp"

namespace seam::test::transfers {

TEMPLATE_TEST_CASE("every pair of ends copies the named elements and no others", "[matrix]",
                   host_rig, worker_rig<>) {
  arrays_of<TestType> under_test;
  check_every_pair(under_test);
}

TEMPLATE_TEST_CASE("random transfers agree with plain vectors", "[model]", host_rig, worker_rig<>,
                   under_adaptors<host_rig>, under_adaptors<worker_rig<>>) {
  arrays_of<TestType> under_test;
  check_against_model(under_test);
}

}  // namespace seam::test::transfers
