#include "support/host_rig.hpp"
#include "support/testing.hpp"
#include "support/worker_rig.hpp"

#include <catch2/matchers/catch_matchers_string.hpp>

#include <seam/memory/detail/copy_claim.hpp>

#include <sstream>
#include <stdexcept>

namespace seam::test::tracked_test {

using Catch::Matchers::ContainsSubstring;

TEST_CASE("tracked counts allocations, bytes in use and the peak", "[tracked]") {
  const tracked counted{host{}};
  CHECK(counted.info().name == "tracked<host>");
  {
    const buffer<int, tracked<host>> first{100, counted};
    {
      const vector<int, tracked<host>> second(50, counted);
    }
    int existing[8] = {};
    const shared_array adopted{std::span{existing}, counted};
    const buffer<int, host> beside{1000, counted.upstream()};
    CHECK_THROWS_AS(counted.allocate(std::size_t{1} << 58U), out_of_memory);
    CHECK(counted.stats().bytes_in_use == 400);
  }
  const usage_stats stats = counted.stats();
  CHECK(stats.allocations == 2);
  CHECK(stats.deallocations == 2);
  CHECK(stats.bytes_in_use == 0);
  CHECK(stats.peak_bytes == 600);
  CHECK(stats.bytes_to_device + stats.bytes_to_host + stats.maps + stats.loans == 0);
}

TEST_CASE("tracked counts the bytes that each access moves", "[tracked]") {
  const tracked counted{host{}};
  buffer<char, tracked<host>> data{1000, counted};
  vector<char, tracked<host>> values(100, counted);
  std::size_t up = 0;
  std::size_t down = 0;
  const auto moved = [&](std::size_t to_device, std::size_t to_host) {
    const usage_stats now = counted.stats();
    return now.bytes_to_device == (up += to_device) && now.bytes_to_host == (down += to_host);
  };
  data.map(overwrite).unmap();
  CHECK(moved(1000, 0));
  data.map(read_only, 5, 10).unmap();
  CHECK(moved(0, 10));
  data.map(read_write, 5, 20).unmap();
  CHECK(moved(20, 20));
  lend(data, read_write).give_back();
  fill(data, 'x');
  CHECK(moved(0, 0));
  lend(values, read_only).give_back();
  CHECK(moved(100, 0));
  lend(values, overwrite, 0, 30).give_back();
  CHECK(moved(0, 30));
  seam::copy(values, data.slice(0, 100));
  seam::copy(data.slice(0, 7), std::span{values}.first(7));
  CHECK(moved(100, 7));
  detail::copy_claim{detail::internals::of(data), access_mode::overwrite, detail::claim_kind::pull}
      .release(false);
  CHECK(moved(1000, 0));
  CHECK(counted.stats().maps == 3);
  CHECK(counted.stats().loans == 3);
}

TEST_CASE("tracked times a wait for the device", "[tracked]") {
  adapted<worker_rig<>, tracked> rig;
  auto values = counting_vector(16, rig.policy);
  CHECK(rig.policy.stats().seconds_waiting == 0);
  add_to(rig, values, 1);
  const double after_loan = rig.policy.stats().seconds_waiting;
  CHECK(after_loan > 0);
  rig.policy.finish();
  CHECK(rig.policy.stats().seconds_waiting > after_loan);
}

TEST_CASE("tracked tells its hook of each event, with the place", "[tracked]") {
  std::vector<usage_kind> kinds;
  std::vector<int> lines;
  const tracked counted{host{}, [&](const usage_event& event) {
                          if (event.kind == usage_kind::wait) return;
                          kinds.push_back(event.kind);
                          lines.push_back(event.where.line);
                        }};
  const int line = __LINE__ + 2;
  {
    buffer<int, tracked<host>> data{4, counted};
    data.map(read_write).unmap();
    lend(data, read_only).give_back();
  }
  CHECK(kinds == std::vector{usage_kind::allocate, usage_kind::map, usage_kind::to_host,
                             usage_kind::to_device, usage_kind::lend, usage_kind::deallocate});
  CHECK(lines == std::vector{line, line + 1, line + 1, line + 1, line + 2, line});
}

TEST_CASE("a hook that throws loses nothing", "[tracked]") {
  const reported_errors reported;
  const tracked counted{host{}, [](const usage_event&) { throw std::domain_error{"my hook"}; }};
  CHECK(contents(counting_buffer(4, counted)) == counting(4));
  CHECK(counted.stats().deallocations == 1);
  CHECK_THAT(reported_errors::take(), ContainsSubstring("my hook"));
}

TEST_CASE("the summary names every figure", "[tracked]") {
  std::ostringstream out;
  out << usage_stats{9, 8, 1023, 1536, 7, 6, std::size_t{5} << 20U, std::size_t{3} << 30U, 0.25};
  CHECK(out.str() ==
        "memory:  9 allocated, 8 freed, 1023 B in use, 1.5 KiB at peak\n"
        "guards:  7 mapped, 6 lent\n"
        "moved:   5.0 MiB to the device, 3.0 GiB to the host\n"
        "waiting: 250.000 ms");
}

}  // namespace seam::test::tracked_test
