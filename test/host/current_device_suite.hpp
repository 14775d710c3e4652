#pragma once

#include <catch2/catch_test_macros.hpp>

#include <atomic>
#include <span>
#include <stdexcept>
#include <tuple>
#include <vector>

#include <seam/seam.hpp>

namespace seam::test::staging {

/// The function of a pipeline finds its policy's device current, and the caller gets its own back.
/// With one device there is only the context to check, which a new thread does not have.
template <class B>
void makes_devices_current(const B& first) {
  using api = typename B::driver_type::api;
  std::vector<B> policies{first};
  try {
    policies.push_back(B::on_device(1));
  } catch (const std::invalid_argument&) {  // There is only one.
    policies.push_back(B::on_device(0));
  }
  const typename api::scope callers{first.driver().place()};
  const std::vector<int> input(64 * 100);
  const std::tuple arrays{tile_input{input, tiling<1>{input.size(), 100}}};
  std::atomic<int> right{0};
  const auto count = [&](const B& policy, auto& /*tile*/) {
    if (api::current_place() == policy.driver().place()) ++right;
  };

  for_each_tile(std::span{policies}, arrays, count);
  for_each_tile(std::span{policies}.last(1), arrays, count);
  for_each_tile(policies[1], arrays, [&](auto& tile) { count(policies[1], tile); });
  auto zeros = [left = 64](std::span<int> into) mutable -> std::size_t {
    into[0] = 0;
    return left-- > 0 ? 1 : 0;
  };
  for_each_chunk(policies[1], chunk_input<int>(zeros, {.size = 1}),
                 [&](auto& chunk) { count(policies[1], chunk); });
  CHECK(right == 4 * 64);
  CHECK(api::current_place() == first.driver().place());

  const auto fail = [](auto& /*tile*/) { throw std::range_error{"planted"}; };
  CHECK_THROWS_AS(for_each_tile(policies[1], arrays, fail), std::range_error);
  CHECK(api::current_place() == first.driver().place());
}

}  // namespace seam::test::staging
