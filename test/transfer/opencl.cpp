#include <catch2/catch_template_test_macros.hpp>

#include "support/opencl_rig.hpp"
#include "transfer/arrays_of.hpp"

namespace seam::test::transfers {

TEMPLATE_TEST_CASE("every pair of ends copies the named elements and no others", "[matrix]",
                   cl_buffer_rig<>) {
  arrays_of<TestType> under_test;
  check_every_pair(under_test);
}

TEMPLATE_TEST_CASE("random transfers agree with plain vectors", "[model]", cl_buffer_rig<>,
                   under_adaptors<cl_buffer_rig<>>) {
  arrays_of<TestType> under_test;
  check_against_model(under_test);
}

}  // namespace seam::test::transfers
