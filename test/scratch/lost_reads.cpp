// Every failed pull is either thrown or reported.
#include <algorithm>
#include <array>
#include <latch>
#include <stdexcept>
#include <string>

#include "scratch/manual_engine.hpp"
#include "support/testing.hpp"

namespace seam::test::lost_reads {

/// Cannot take a copy back, and claims to have put the queue behind it.
struct eager_engine {
  void submit(transfer& job) { inner.submit(job); }
  static bool order_queue_after(transfer& /*job*/) { return true; }

  manual_engine inner;
};

struct bench {
  [[nodiscard]] static bool told_once_of(const std::string& tile) {
    const std::string heard = reported_errors::take();
    return heard.starts_with("the pull of tile " + tile) && heard.ends_with("planted fault\n") &&
           std::ranges::count(heard, '\n') == 1;
  }

  reported_errors reports;
  std::vector<int> array = counting(40);
  manual_engine engine;
  scratchpad<int, 1, host> pad{array, tiling<1>{40, 10}, 2, host{}, eager_engine{engine}};
};

TEST_CASE_METHOD(bench, "a failed pull that nobody waits for is reported", "[scratchpad]") {
  SECTION("if its request has ended") {
    static_cast<void>(pad.pull(1));
    engine.fail_next();
  }
  SECTION("when its last request ends") {
    const auto first = pad.pull(1);
    static_cast<void>(pad.pull(1));
    engine.fail_next();
    CHECK(reports.take().empty());
  }
  SECTION("if it was lent, even during unwinding") {
    const auto lend_and_throw = [&] {
      auto pending = pad.pull(1);
      lend(pending, read_only).give_back();
      throw std::range_error{"another failure"};
    };
    CHECK_THROWS_AS(lend_and_throw(), std::range_error);
    engine.fail_next();
  }
  CHECK(told_once_of("1"));
}

TEST_CASE_METHOD(bench, "a failed pull is not reported if the user has an exception",
                 "[scratchpad]") {
  const auto fail_both = [&] {
    auto first = pad.pull(0);
    const auto prefetched = pad.pull(1);
    engine.fail_next();
    engine.fail_next();
    static_cast<void>(first.get());
  };
  CHECK_THROWS_AS(fail_both(), planted_fault);
  CHECK(reports.take().empty());
}

TEST_CASE("the second failure of a pipeline over two policies is reported") {
  const reported_errors reports;
  const std::array<host, 2> policies{};
  const std::vector<int> data(100);
  std::latch both{2};
  const auto fail = [&](const host&, auto&) {
    both.arrive_and_wait();
    throw planted_fault{};
  };
  CHECK_THROWS_AS(
      for_each_tile(std::span{policies}, std::tuple{tile_input{data, tiling<1>{100, 1}}}, fail),
      planted_fault);
  CHECK(reports.take() == "planted fault\n");
}

}  // namespace seam::test::lost_reads
