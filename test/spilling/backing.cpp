// `backed_by`.
#include <filesystem>
#include <vector>

#include <catch2/generators/catch_generators.hpp>

#include "spilling/cases.hpp"
#include "support/temporary_folder.hpp"
#include "support/worker_rig.hpp"
#include "transfer/memory_source.hpp"

namespace seam::test::spills::backing {

constexpr std::size_t count = 1000;

struct fixture : with_budget<worker_rig<>, count * sizeof(int)> {
  using ints = buffer<int, decltype(policy)>;

  fixture() { seam::copy(counting(2 * count), file_array<int>::create(path, 2 * count)); }

  [[nodiscard]] ints half(std::size_t which) const {
    return {backed_by, file_array<const int>{path}.slice(which * count, count), policy};
  }

  temporary_folder folder;
  std::string path = folder.path("weights");
};

TEST_CASE_METHOD(fixture, "a backed buffer takes no host memory until it is written",
                 "[spilling]") {
  ints first = half(0);
  ints second = half(1);
  CHECK(policy.stats().bytes_in + policy.stats().resident_bytes == 0);
  std::vector<int> got(count);
  for (int pass = 0; pass < 2; ++pass) {
    seam::copy(lend(first, read_only), got);
    check_same(got, counting(count));
    seam::copy(lend(second, read_only), got);
    check_same(got, counting(count, count));
  }
  CHECK(first.map(read_only, 7, 2)[1] == 8);
  seam::copy(first.slice(3, 2), std::span{got}.first(2));
  CHECK(got[1] == 4);
  CHECK(policy.stats().host_bytes + policy.stats().bytes_out == 0);

  first.map(read_write, 5, 1)[0] += 10;
  add_to(*this, second, 1);
  add_to(*this, first, 0);
  check_same(contents(first), raised(counting(count), 5, 1, 10));
  check_same(contents(second), counting(count, count + 1));
  got.resize(2 * count);
  seam::copy(file_array<const int>{path}, got);
  check_same(got, counting(2 * count));
}

TEST_CASE_METHOD(fixture, "a read that fails runs no kernel, and may be tried again",
                 "[spilling]") {
  const reported_errors reported;
  ints other = half(0);
  ints layer = half(1);
  add_to(*this, other, 1);
  std::filesystem::resize_file(path, 6 * count);
  const int prefetches = GENERATE(0, 1, 2);
  if (prefetches != 0) CHECK(prefetch(layer));
  if (prefetches == 2) add_to(*this, other, 0);  // It takes the frame of the failed fetch.
  for (int attempt = 0; attempt < 2; ++attempt) {
    CHECK_THROWS_WITH(lend(layer, read_write), Catch::Matchers::ContainsSubstring("has shrunk"));
  }
  std::filesystem::resize_file(path, 8 * count);
  seam::copy(counting(2 * count), file_array<int>{path});
  add_to(*this, layer, 2);
  check_same(contents(layer), counting(count, count + 2));
  check_same(contents(other), counting(count, 1));
  CHECK(reported_errors::take().empty());
}

TEST_CASE_METHOD(fixture, "freeing a backed buffer waits for the copies that read its range",
                 "[spilling]") {
  transfers::memory_source slow{counting(count)};
  std::vector<int> got(count);
  const stall held{slow.hold(), stall::briefly};
  const pending_copy before = copy_async(slow, got);
  pending_copy after;
  {
    std::vector<int> weights = counting(count, 5);
    after = copy_async(ints{backed_by, weights, policy}, got);
    weights.assign(count, 0);
  }
  after.wait();
  check_same(got, counting(count, 5));
}

TEST_CASE("any other policy copies the source at once", "[spilling]") {
  std::vector<int> source = counting(count);
  const buffer<int, host> data{backed_by, source, host{}};
  source.assign(count, 0);
  CHECK(prefetch(data));
  check_same(contents(data), counting(count));
}

}  // namespace seam::test::spills::backing
