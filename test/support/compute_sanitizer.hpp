#pragma once

#include <catch2/catch_test_macros.hpp>

#include <cstdlib>

namespace seam::test {

/// For a test that the tool itself would make fail. scripts/gpu-check sets the variable.
inline void skip_under_compute_sanitizer(const char* because_it) {
  if (std::getenv("SEAM_TEST_COMPUTE_SANITIZER") != nullptr)
    SKIP("compute-sanitizer " << because_it);
}

}  // namespace seam::test
