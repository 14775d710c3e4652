#pragma once

#include <catch2/catch_test_macros.hpp>

#include <cstdlib>
#include <string>
#include <string_view>

namespace seam::test {

/// Whether `policy` is in SEAM_EXPECT, the comma-separated list of what must work on this machine.
inline bool is_expected(std::string_view policy) {
  const char* list = std::getenv("SEAM_EXPECT");
  return list != nullptr &&
         (',' + std::string{list} + ',').find(',' + std::string{policy} + ',') != std::string::npos;
}

/// Ends the running test as skipped, or as failed where `policy` is expected to work.
[[noreturn]] inline void skip_unless_expected(std::string_view policy, std::string_view reason) {
  if (is_expected(policy)) {
    FAIL(policy << " is in SEAM_EXPECT but is not usable: " << reason);
  }
  SKIP(policy << ": " << reason);
  std::abort();  // Both macros throw, which their declarations do not say.
}

}  // namespace seam::test
