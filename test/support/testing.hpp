#pragma once

// The installed conformance suite and its helpers, under the tests' own namespace.
#include <seam/testing/conformance.hpp>
#include <seam/testing/detail/reported_errors.hpp>
#include <seam/testing/detail/sample_data.hpp>
#include <seam/testing/detail/stall.hpp>
#include <seam/testing/rig.hpp>

namespace seam::test {

using testing::adapted;
using testing::conformance_rig;
using testing::conformance_suite;
using testing::detail::add_to;
using testing::detail::contents;
using testing::detail::count_into;
using testing::detail::counting;
using testing::detail::counting_buffer;
using testing::detail::counting_vector;
using testing::detail::has_queue;
using testing::detail::policy_t;
using testing::detail::raised;
using testing::detail::reported_errors;
using testing::detail::stall;

}  // namespace seam::test
