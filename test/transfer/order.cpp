// Whatever seam does to some bytes follows its earlier copies of them, and meets their failure.
// In each case a held source keeps the first copy pending, so a missing wait shows on every run.
#include <algorithm>
#include <filesystem>
#include <optional>
#include <span>
#include <thread>
#include <vector>

#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "support/temporary_folder.hpp"
#include "support/testing.hpp"
#include "transfer/memory_source.hpp"

namespace seam::test::transfers::order {

using Catch::Matchers::Equals;

using ints = buffer<int, host>;

/// A buffer whose copies cannot start until the stall has ended.
struct late_buffer {
  memory_source source{counting(64, 7)};
  ints data{64, host{}};
  stall held{source.hold(), stall::briefly};
  pending_copy load = copy_async(source, data);
};

TEST_CASE("a copy of part of a host range follows earlier copies of the range", "[order]") {
  std::vector<int> plain(64);
  vector<int, host> container(64, 0, host{});
  const std::span<int> relay = GENERATE(false, true) ? std::span{container} : std::span{plain};
  const std::span part = relay.subspan(8, 16);
  ints other = counting_buffer(16, host{});
  const bool asynchronous = GENERATE(false, true);
  const auto copy_part = [&](auto& from, auto& to) {
    asynchronous ? copy_async(from, to).wait() : seam::copy(from, to);
  };
  late_buffer late;

  SECTION("a read follows a write") {
    const auto download = copy_async(late.data, relay);
    copy_part(part, other);
    CHECK(contents(other) == counting(16, 15));
  }
  SECTION("a write follows a read") {
    const auto upload = copy_async(relay, late.data);
    copy_part(other, part);
    CHECK(contents(late.data) == std::vector<int>(64, 0));
  }
  SECTION("a write follows a write") {
    auto download = copy_async(late.data, relay);
    copy_part(other, part);
    download.wait();
    CHECK(contents(part) == counting(16));
  }
}

TEST_CASE("a copy does not wait for copies of other parts of a host range", "[order]") {
  std::vector<int> relay = counting(128);
  memory_source source{counting(64)};
  ints other{64, host{}};
  stall held{source.hold()};
  const auto load = copy_async(source, std::span{relay}.first(64));
  seam::copy(std::span{relay}.last(64), other);
  CHECK(held.stalled());
  held.end();
  CHECK(contents(other) == counting(64, 64));
}

TEST_CASE("sync and close follow a pending copy into the file", "[order]") {
  const temporary_folder folder;
  file_array<int>::create(folder.path("saved"), 64).close();
  const file_array<int> file{folder.path("saved")};
  late_buffer late;
  const auto save = copy_async(late.data, file);
  GENERATE(true, false) ? file.sync() : file.close();
  const std::string bytes = folder.read("saved");
  CHECK(std::ranges::equal(std::as_bytes(std::span{bytes}),
                           std::as_bytes(std::span{late.source.values()})));
}

TEST_CASE("a loan meets a failed read, though another copy came in between", "[order]") {
  const temporary_folder folder;
  file_array<int>::create(folder.path("short"), 64).close();
  const file_array<const int> file{folder.path("short")};
  std::filesystem::resize_file(file.path(), 16);
  ints weights{64, host{}};
  std::vector<int> header(4);
  const reported_errors reported;
  {
    auto load = copy_async(file, weights);
    auto peek = copy_async(weights.slice(0, 4), header);
    const auto names_the_file = Catch::Matchers::ContainsSubstring(file.path());
    CHECK_THROWS_WITH(peek.wait(), names_the_file);
    CHECK_THROWS_WITH(lend(weights, read_only), names_the_file);
    CHECK_NOTHROW(load.wait());
  }
  CHECK_THAT(reported_errors::take(), Equals(""));
}

TEST_CASE("a copy over a failed one takes its failure, pending or not", "[order]") {
  memory_source broken{counting(64), true};
  const std::vector<int> input = counting(64);
  ints data{64, host{}};
  stall held{broken.hold()};
  const auto load = copy_async(broken, data);
  if (GENERATE(false, true)) {
    held.end();
    while (!load.ready()) std::this_thread::yield();
  }
  const auto over = copy_async(input, data);
  held.end();
  CHECK_THROWS_WITH(over.wait(), "an injected failure");
  CHECK_NOTHROW(seam::copy(input, data));
  CHECK_THROWS_WITH(load.wait(), "an injected failure");
}

TEST_CASE("checked lets a container be lent while a copy from it is pending", "[order]") {
  const checked policy{host{}};
  auto input = counting_vector(4096, policy);
  buffer<int, checked<host>> data{input.size(), policy};
  memory_source source{std::vector<int>(input.size())};
  const stall held{source.hold(), stall::briefly};
  const auto first = copy_async(source, data);
  auto upload = copy_async(input, data);
  const auto loan = lend(input, read_only);
  upload.wait();
  CHECK(contents(data) == counting(4096));
}

TEST_CASE("the free of a container follows a pending copy from part of it", "[order]") {
  std::optional input{counting_vector(128, host{})};
  late_buffer late;
  const auto upload = copy_async(std::span{*input}.last(64), late.data);
  input.reset();
  CHECK_FALSE(late.held.stalled());
  CHECK(contents(late.data) == counting(64, 64));
}

}  // namespace seam::test::transfers::order
