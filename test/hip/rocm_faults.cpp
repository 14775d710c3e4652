// What ROCm does differently from CUDA and from its own documentation, as the stand-in plays it.
#include <chrono>
#include <span>
#include <stdexcept>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "support/hip_rig.hpp"
#include "support/testing.hpp"

namespace seam::test::rocm_faults {

TEST_CASE("HIP streams work again after a capture that was invalidated", "[hip]") {
  hip_rig rig;
  hip_rig other;
  auto data = counting_buffer(256, rig.policy);
  const reported_errors reported;
  const auto add_on_both = [&] {
    add_to(rig, data, 1);
    auto loan = lend(data, read_write);
    loan.also_on(other.policy.queue());
    other.add(loan, loan, 10);
  };
  const auto spoil = [&] {
    add_on_both();
    static_cast<void>(hipStreamSynchronize(rig.policy.queue()));
  };
  CHECK_THROWS_WITH(capture(rig.policy, spoil),
                    Catch::Matchers::ContainsSubstring("hipErrorStreamCaptureInvalidated"));
  CHECK_THROWS_AS(capture(rig.policy, [&] { spoil(), throw std::range_error{""}; }),
                  std::range_error);

  add_on_both();
  CHECK(contents(data) == counting(256, 11));
  CHECK(contents(counting_buffer(8, other.policy)) == counting(8));
  capture(rig.policy, add_on_both).launch();
  CHECK(contents(data) == counting(256, 22));
  CHECK(reported_errors::take().empty());
}

TEST_CASE("HIP streams work again after a capture that left one of them unjoined", "[hip]") {
  hip_rig rig;
  hip_rig other;
  auto data = counting_buffer(256, rig.policy);
  const reported_errors reported;
  const detail::owned_event<hip_api> forked{rig.policy.driver().place(), hip_api::create_event()};
  const auto fork_only = [&] {
    auto loan = lend(data, read_write);
    hip_api::record(forked.get(), rig.policy.queue());
    hip_api::follow(other.policy.queue(), forked.get());
    other.add(loan, loan, 10);
  };
  CHECK_THROWS_WITH(capture(rig.policy, fork_only),
                    Catch::Matchers::ContainsSubstring("hipErrorStreamCaptureUnjoined"));

  CHECK(contents(counting_buffer(8, other.policy)) == counting(8));
  capture(rig.policy, [&] { add_to(rig, data, 1); }).launch();
  CHECK(contents(data) == counting(256, 1));
  CHECK(reported_errors::take().empty());
}

TEST_CASE("a fence from before a HIP capture does not spoil it", "[hip]") {
  hip_rig rig;
  hip_rig other;
  auto data = counting_buffer(256, rig.policy);
  const auto older = rig.policy.driver().record();
  auto step = capture(rig.policy, [&] {
    CHECK_FALSE(older.reached());
    CHECK_THROWS_AS(older.wait(), unsupported);
    CHECK_THROWS_AS(other.policy.driver().join(older), unsupported);
    add_to(rig, data, 1);
  });
  older.wait();
  CHECK(older.reached());
  step.launch();
  CHECK(contents(data) == counting(256, 1));
}

TEST_CASE("a HIP pool polls no freed block's fence during a capture", "[hip]") {
  hip_rig rig;
  const hip_rig other;
  const pool pooled{rig.policy, {.limit = 3 << 20}};
  const auto beside = pooled.on(other.policy.queue());
  auto data = counting_buffer(256, rig.policy);
  const reported_errors reported;
  stall queue{rig.hold(), std::chrono::seconds{3}};
  {
    buffer<int, pool<hip_unified>> freed{1 << 18, pooled};
    seam::fill(freed, 0);
  }
  CHECK(pooled.trim() == 0);  // Which puts a fence behind the fill.
  auto step = capture(rig.policy, [&] {
    CHECK(pooled.trim() == 0);
    CHECK_THROWS_AS((buffer<int, pool<hip_unified>>{5 << 17, pooled}), out_of_memory);
    CHECK(buffer<int, pool<hip_unified>>{1 << 18, beside}.size() == 1 << 18);
    add_to(rig, data, 1);
  });
  queue.end();
  step.launch();
  CHECK(contents(data) == counting(256, 1));
  CHECK(reported_errors::take().empty());
}

TEST_CASE("a HIP capture that forks at once inherits nothing from an earlier one", "[hip]") {
  hip_rig rig;
  hip_rig other;
  auto data = counting_buffer(256, rig.policy);
  const auto add_beside = [&] {
    auto loan = lend(data, read_write);
    loan.also_on(other.policy.queue());
    other.add(loan, loan, 1);
  };
  for (int round = 1; round <= 3; ++round) {
    capture(rig.policy, add_beside).launch();
    CHECK(contents(data) == counting(256, round));
  }

  hip_api::begin_capture(rig.policy.queue());
  add_beside();
  const hipGraphExec_t own = hip_api::end_capture(rig.policy.queue());
  hip_api::launch(own, rig.policy.queue());
  CHECK(contents(data) == counting(256, 4));
  hip_api::destroy_graph(own);
}

TEST_CASE("an array that was registered with HIP is known to be pinned, to its last byte",
          "[hip]") {
  const hip_rig rig;
  std::vector<int> values = counting(1 << 20);
  const std::span<int> middle = std::span{values}.subspan(1024, 1 << 19);
  const auto pinned = pin(middle, rig.policy);
  CHECK(hip_api::kind_of(middle.data(), middle.size_bytes()) == memory_kind::pinned);
  CHECK(hip_api::kind_of(&middle.back(), sizeof(int)) == memory_kind::pinned);
  CHECK(hip_api::kind_of(&middle.back(), sizeof(int) + 1) == memory_kind::mixed);
  CHECK_NOTHROW(pin(middle.first(100), rig.policy));

  buffer<int, hip_unified> data{middle.size(), rig.policy};
  seam::copy(middle, data);
  CHECK(rig.policy.driver().default_engine().status().staged == 0);
  CHECK(bool{contents(data) == counting(middle.size(), 1024)});
}

}  // namespace seam::test::rocm_faults
