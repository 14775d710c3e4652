// Built twice: against the stand-in, and by nvcc for a GPU.
#include <catch2/catch_template_test_macros.hpp>

#include "support/cuda_rig.hpp"
#include "transfer/arrays_of.hpp"

namespace seam::test::transfers {

TEMPLATE_TEST_CASE("every pair of ends copies the named elements and no others", "[matrix]",
                   cuda_device_rig) {
  arrays_of<TestType> under_test;
  check_every_pair(under_test);
}

TEMPLATE_TEST_CASE("random transfers agree with plain vectors", "[model]", cuda_device_rig,
                   under_adaptors<cuda_device_rig>) {
  arrays_of<TestType> under_test;
  check_against_model(under_test);
}

}  // namespace seam::test::transfers
