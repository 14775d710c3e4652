#pragma once

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <string>

#include "control.hpp"

namespace standin {

/// Requires that exactly one rule was broken since the last look, and that `words` describe it.
inline void expect_violation(const std::string& words) {
  const auto broken = take_violations();
  REQUIRE(broken.size() == 1);
  REQUIRE_THAT(broken.front(), Catch::Matchers::ContainsSubstring(words));
}

}  // namespace standin
